// Exactly uniform draws. Each try is keyed by (seed, draw, try), so a draw is the same wherever
// and in whatever order it is computed.
#pragma once

#include "kernels/math/philox.h"
#include "kernels/math/primality.h"

enum {
    // Any range this wide has a prime in about every 45 numbers or fewer, so that a draw's tries
    // run out less often than once in 10^38.
    RANDOM_MIN_WIDTH = 1 << 20,
    RANDOM_PRIME_TRIES = 8192,
    RANDOM_BELOW_TRIES = 128,
};

MATH_INLINE struct philox_block random_block(const uint64_t seed, const uint64_t draw,
                                             const uint32_t attempt) {
    const struct philox_block counter = {(uint32_t)draw, (uint32_t)(draw >> 32), attempt, 0};
    return philox(seed, counter);
}

// One try at a number from 0 to `last`. At least half of all tries succeed; the rest would
// favour some values, and return false.
MATH_INLINE bool random_try(const uint64_t last, const uint64_t seed, const uint64_t draw,
                            const uint32_t attempt, uint64_t *value) {
    const struct philox_block block = random_block(seed, draw, attempt);
    *value = ((uint64_t)block.b << 32 | block.a) >> (63 - highest_bit(last | 1));
    return *value <= last;
}

// A number below `bound` >= 1.
MATH_INLINE uint64_t random_below(const uint64_t bound, const uint64_t seed, const uint64_t draw) {
    uint64_t value = 0;
    for (uint32_t attempt = 0; attempt < RANDOM_BELOW_TRIES; attempt++) {
        if (random_try(bound - 1, seed, draw, attempt, &value)) {
            return value;
        }
    }
    return 0;
}

// A prime of [lo, hi], or 0 if the tries ran out.
MATH_INLINE uint64_t random_prime_draw(const uint64_t lo, const uint64_t hi, const uint64_t seed,
                                       const uint64_t draw) {
    for (uint32_t attempt = 0; attempt < RANDOM_PRIME_TRIES;) {
        // The cheap rejections get their own loop, so that GPU lanes reach the test together.
        uint64_t offset = 0;
        bool plausible = false;
        while (!plausible && attempt < RANDOM_PRIME_TRIES) {
            plausible = random_try(hi - lo, seed, draw, attempt++, &offset) &&
                        (lo + offset < 64 || !has_tiny_factor(lo + offset));
        }
        if (plausible && is_prime(lo + offset)) {
            return lo + offset;
        }
    }
    return 0;
}
