// The same query for each of many values of n. Numbers of different sizes take different paths, so
// a batch holds one size, and a request's rows are sorted into one batch for each.
#pragma once

#include "daemon/query/solver.h"

enum batch_size {
    BATCH_BIG,    // or with an answer that may be, or wide and in a class: a solver for each row
    BATCH_WIDE,   // to 128 bits
    BATCH_NARROW, // to 64 bits, answers included
    BATCH_SIZES,
};

// Starts as zeros but for the first three fields.
struct batch {
    const struct query *query; // one that takes a number, with any options; its n is ignored
    enum batch_size size;
    struct budget *memory; // this request's share of what all batches may take, or NULL
    size_t count;
    size_t used_words, capacity_words; // of big rows
    union {
        uint64_t *inputs;
        uint128_t *wide_inputs;
        uint64_t *big_rows; // see batch_load_big
    };
    union {
        void *results;
        uint64_t *values; // as answer.value
        uint128_t *wide_values;
        struct factorization *factors;
        struct wide_factorization *wide_factors;
    };
    uint8_t *problems; // each row's enum problem_code
    size_t read_rows, read_words;
};

// Appends each value to the batch of its size, and notes that in `sizes`. A `big` that is not empty
// belongs to a lone value. `max_rows` is how many may come in all.
bool batches_add(struct batch batches[BATCH_SIZES], const uint128_t *values, const struct big *big,
                 size_t count, size_t max_rows, uint8_t *sizes, struct problem *problem);

// As solver_open, after the last row. False if memory is short, which the solver's problem then
// says. The rows have their results if the solver ends without a problem.
bool batch_open_solver(struct solver *solver, struct engine *engine, struct batch *batch);

// Reads the rows in turn: sets the query's n, and its answer or else its problem.
bool batch_read_row(struct batch *batch, struct query *query, struct answer *answer,
                    struct problem *problem);

void batch_release(struct batch *batch);

// A big row is its number of limbs, so many limbs of n, and as many of the answer. Sets the query's
// n, and returns where the answer is, and its length.
uint64_t *batch_load_big(uint64_t *row, struct query *query, size_t *limbs);

// Says why a batch's share refused `bytes` more: it could never have them, or cannot now.
bool batch_refuse_memory(const struct budget *share, uint64_t bytes, struct problem *problem);

// budget_allocate, with that problem on failure.
void *batch_allocate(struct budget *share, size_t count, size_t size, struct problem *problem);
