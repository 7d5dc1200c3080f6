// Repeatable random numbers for property tests, from SplitMix64.
#pragma once

#include "kernels/math/portable.h"

static inline uint64_t seeded_next(uint64_t *seed) {
    uint64_t bits = *seed += UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
    return bits ^ bits >> 31;
}

// From lo to hi, both included.
static inline uint64_t seeded_between(uint64_t *seed, const uint64_t lo, const uint64_t hi) {
    return lo + (uint64_t)(seeded_next(seed) * ((uint128_t)(hi - lo) + 1) >> 64);
}

// The same for lo >= 1, with every bit length equally likely.
static inline uint64_t seeded_magnitude(uint64_t *seed, const uint64_t lo, const uint64_t hi) {
    const uint64_t top = (uint64_t)1 << seeded_between(seed, highest_bit(lo), highest_bit(hi));
    return seeded_between(seed, max_u64(top, lo), min_u64(top + (top - 1), hi));
}
