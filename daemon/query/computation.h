// Slow work, cut into steps of a few milliseconds. Any thread may step a computation, one thread
// at a time; different computations may be stepped at once. Closing one early cancels it.
#pragma once

#include "daemon/query/engine.h"

struct computation;

// The caller's buffer for part of a list. It may be a different one at each step.
struct list_block {
    uint64_t *numbers;
    size_t capacity; // at least BACKEND_MIN_LIST_CAPACITY * query_item_width(query)
    size_t count;    // of numbers that the step left: whole items, perhaps none
};

// The same query for each of many values of n. The arrays are the caller's, hold `count` rows
// each, and outlive the computation.
struct batch {
    struct query query; // QUERY_IS_PRIME to QUERY_FACTOR, with any options; n is ignored
    size_t count;
    const uint64_t *inputs;
    uint8_t *statuses;             // each row's enum answer_status
    uint64_t *values;              // as answer.value; unused by QUERY_FACTOR
    struct factorization *factors; // QUERY_FACTOR only: see factorization_expand
};

// Both are quick, never wait for the back end, and copy their argument. NULL if out of memory.
struct computation *computation_open(struct engine *engine, const struct query *query);
struct computation *computation_open_batch(struct engine *engine, const struct batch *batch);

// Returns true while there is more to do. A list needs a block, which the last step may fill too;
// anything else takes NULL. A list that fails for want of primes does so before its first item.
bool computation_step(struct computation *computation, struct list_block *block);

// From 0 to 1, never falling. Not while another thread steps it.
double computation_progress(const struct computation *computation);

// Its source is set from the first step on, so a stream can send its headers; the rest is valid
// once a step returns false. A batch's rows are valid if this is ANSWER_OK.
const struct answer *computation_answer(const struct computation *computation);

// May wait for one step of another computation, so not for event loops once it has been stepped
// and has not finished. Accepts NULL.
void computation_close(struct computation *computation);

// Spells out the error of a row whose status is not ANSWER_OK.
void batch_row_error(const struct batch *batch, size_t row, struct answer *answer);
