// Cuts the sieve of D into segments of about equal work, and those into launches.
//
// Leaves crowd just above (x / z)^(2/3) and thin out as 1 / n^2. One warp does all of a segment,
// so segments are short there and as long as shared memory allows elsewhere.
#pragma once

#include "kernels/formula/formula_plan.h"

BEGIN_C_LINKAGE

enum { HARD_SLICE_RUNS = 48, HARD_MIN_WORDS = 16 };

// Consecutive segments of one length. Words here have 32 bits, and lengths are multiples of 4.
struct hard_run {
    uint64_t first_word;
    uint32_t words, segments;
};

struct hard_slice {
    struct hard_run runs[HARD_SLICE_RUNS];
    uint32_t segments;
    uint32_t levels; // after FORMULA_K, that the first segment needs
};

// What the card offers.
struct hard_shape {
    uint32_t most_words; // in a segment
    uint32_t warps;      // that run at once
};

static inline uint64_t hard_run_end(const struct hard_run *run) {
    return run->first_word + (uint64_t)run->words * run->segments;
}

// Fills the slice with whole waves of segments from *word on, as far as the budget of model
// seconds and the room allow. Moves *word past them, and returns their cost.
double hard_slice_take(struct hard_slice *slice, const struct formula_plan *plan,
                       struct hard_shape shape, uint64_t *word, double budget, uint64_t room);

uint64_t hard_end_word(const struct formula_plan *plan);

// Model seconds for all of D.
double hard_total_cost(const struct formula_plan *plan, struct hard_shape shape);

END_C_LINKAGE
