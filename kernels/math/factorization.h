// A factorisation in 64 bytes, so that a million of them travel cheaply.
#pragma once

#include "kernels/math/portable.h"

enum { MAX_DISTINCT_FACTORS = 15, MAX_FACTORS = 63 };

// The distinct prime factors below 2^32, ascending. What they leave is 1 or one larger prime.
struct factorization {
    uint32_t count;
    uint32_t primes[MAX_DISTINCT_FACTORS];
};

enum { MAX_WIDE_DISTINCT_FACTORS = 26, MAX_WIDE_FACTORS = 127 };

// The same for a number below 2^128: its distinct prime factors below 2^64.
struct wide_factorization {
    uint64_t count;
    uint64_t primes[MAX_WIDE_DISTINCT_FACTORS];
};

// Writes the prime factors of n >= 1, ascending and with repeats, and returns how many.
static inline uint32_t factorization_expand(uint64_t n, const struct factorization *found,
                                            uint64_t factors[MAX_FACTORS]) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < found->count && i < MAX_DISTINCT_FACTORS; i++) {
        for (const uint32_t prime = found->primes[i]; prime > 1 && n % prime == 0; n /= prime) {
            factors[count++] = prime;
        }
    }
    if (n > 1) {
        factors[count++] = n;
    }
    return count;
}

static inline uint32_t wide_factorization_expand(uint128_t n,
                                                 const struct wide_factorization *found,
                                                 uint128_t factors[MAX_WIDE_FACTORS]) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < found->count && i < MAX_WIDE_DISTINCT_FACTORS; i++) {
        for (const uint64_t prime = found->primes[i]; prime > 1 && n % prime == 0; n /= prime) {
            factors[count++] = prime;
        }
    }
    if (n > 1) {
        factors[count++] = n;
    }
    return count;
}
