// Exactly uniform draws below 2^128. A range below 2^64 gives what random_prime_draw gives.
#pragma once

#include "kernels/math/random_prime.h"
#include "kernels/math/wide/primality.h"

// Primes thin out to half the density that they have at 2^64.
MATH_INLINE uint32_t wide_random_tries(const uint128_t hi) {
    return exceeds_64_bits(hi) ? 2 * RANDOM_PRIME_TRIES : RANDOM_PRIME_TRIES;
}

// One try at a number of [lo, hi]. At least half of all tries succeed; the rest give 0.
MATH_INLINE uint128_t wide_random_try(const uint128_t lo, const uint128_t hi, const uint64_t seed,
                                      const uint64_t draw, const uint32_t attempt) {
    const struct philox_block block = random_block(seed, draw, attempt);
    const uint32_t limbs[] = {block.c, block.d, block.a, block.b};
    const uint128_t offset = join_limbs(limbs) >> (127 - wide_highest_bit((hi - lo) | 1));
    return offset <= hi - lo ? lo + offset : 0;
}

// A prime of [lo, hi], or 0 if the tries ran out.
MATH_INLINE uint128_t wide_random_prime_draw(const uint128_t lo, const uint128_t hi,
                                             const uint64_t seed, const uint64_t draw) {
    for (uint32_t attempt = 0; attempt < wide_random_tries(hi); attempt++) {
        const uint128_t candidate = wide_random_try(lo, hi, seed, draw, attempt);
        if (wide_is_prime(candidate)) {
            return candidate;
        }
    }
    return 0;
}
