// Builds the resident sieve, pins its low pages on the host, and checks it and the formula before
// any query may use them. Until then, only queries that need no sieve are answered.
#pragma once

#include "daemon/query/solver.h"

// Starts as zeros.
struct warmup {
    enum {
        WARMUP_SIEVE,
        WARMUP_PIN,
        WARMUP_COUNTS,
        WARMUP_SAMPLES,
        WARMUP_FORMULA,
        WARMUP_OVER
    } stage;
    uint64_t position;    // within the stage
    struct solver solver; // it holds the task, and the problem
    struct formula_result formula;
};

// Advances by a few milliseconds. Returns false once the engine is ready, or will never be.
bool warmup_step(struct warmup *warmup, struct engine *engine);
