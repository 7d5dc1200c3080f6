// The hard leaves of one level, as a run of table entries, and their sum over one segment.
#pragma once

#include "kernels/cpu/formula/formula_run.h"
#include "kernels/cpu/formula/phi_sieve.h"
#include "kernels/formula/hard_leaves.h"

struct leaf_span {
    bool in_members; // the indices are into the member table, else into the primes
    uint32_t from, to;
};

struct leaf_sum {
    uint64_t survivors; // in the segment up to each leaf's argument, times the leaf's sign
    uint64_t signs;
};

static inline struct leaf_span leaf_span_of(const struct formula_run *run, const uint32_t p,
                                            const struct hard_level *level) {
    if (p <= run->plan.sqrt_z) {
        return (struct leaf_span){true, wheel_bits_through(level->above),
                                  wheel_bits_through(level->through)};
    }
    return (struct leaf_span){false, rank_pi(run->ranks, level->above),
                              rank_pi(run->ranks, level->through)};
}

// The span is not empty, and its arguments lie in the sieve's segment.
struct leaf_sum leaf_span_sum(const struct formula_run *run, struct phi_sieve *sieve, uint64_t u,
                              uint32_t p, struct leaf_span span);
