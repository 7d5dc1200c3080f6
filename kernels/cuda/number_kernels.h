// Questions about single numbers, a thread to each. All pointers are to device memory.
#pragma once

#include "kernels/cuda/gpu.h"
#include "kernels/math/factor.h"

BEGIN_C_LINKAGE

// Replaces each value with its answer, for every goal but NUMBERS_FACTOR.
void answer_numbers(struct gpu *gpu, const struct numbers_spec *spec, uint64_t *values,
                    uint32_t count);

// The numbers that are still being factored. Each round copies its survivors to a new queue, which
// keeps the warps full however few they become.
struct factor_queue {
    uint32_t *length;
    uint32_t *indexes;
};

struct factor_batch {
    uint64_t *inputs;
    struct factor_state *states;
    struct factorization *results;
};

// Starts `count` numbers. The queue begins empty.
void start_factoring(struct gpu *gpu, struct factor_batch batch, uint32_t count,
                     struct factor_queue unfinished);

// One bounded round for each number of `from`, which holds at most `most`.
void factoring_round(struct gpu *gpu, struct factor_batch batch, uint32_t most,
                     struct factor_queue from, struct factor_queue unfinished);

END_C_LINKAGE
