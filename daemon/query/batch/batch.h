// The same query for each of many values of n.
#pragma once

#include "daemon/query/solver.h"

// The arrays are the caller's, hold `count` rows each, and outlive the solver.
struct batch {
    struct query query; // one that takes a number, with any options; its n is ignored
    size_t count;
    const uint64_t *inputs;
    uint8_t *problems;             // each row's enum problem_code
    uint64_t *values;              // as answer.value; unused by QUERY_FACTOR
    struct factorization *factors; // QUERY_FACTOR only: see factorization_expand
    struct budget *memory;         // this batch's own share of what all may take, or NULL
};

// As solver_open. The rows are valid if the solver ends without a problem.
void batch_open_solver(struct solver *solver, struct engine *engine, const struct batch *batch);

// One row's answer, or else its problem.
bool batch_read_row(const struct batch *batch, size_t row, struct answer *answer,
                    struct problem *problem);

// Says why a batch's share refused `bytes` more: it could never have them, or cannot now.
bool batch_refuse_memory(const struct budget *share, uint64_t bytes, struct problem *problem);

// budget_allocate, with that problem on failure.
void *batch_allocate(struct budget *share, size_t count, size_t size, struct problem *problem);
