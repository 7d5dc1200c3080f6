// A deterministic primality test for 64 bits: trial division, then Miller-Rabin with bases that no
// composite passes: Jaeschke's sets for small numbers, and Jim Sinclair's seven below 2^64.
#pragma once

#include "kernels/math/montgomery.h"
#include "kernels/math/wheel.h"

#define LARGEST_PRIME UINT64_C(18446744073709551557)
#define PRIMES_BELOW_2_64 UINT64_C(425656284035217743)
#define SMALL_PRIME_BITS UINT64_C(0x28208A20A08A28AC) // bit n is set for a prime n below 64

enum { LONGEST_PRIME_GAP = 1550 }; // below 2^64; it bounds every search for a prime

// Whether a prime up to 53 divides n.
MATH_INLINE bool has_tiny_factor(const uint64_t n) {
    return !wheel_has(n) || n % 7 == 0 || n % 11 == 0 || n % 13 == 0 || n % 17 == 0 ||
           n % 19 == 0 || n % 23 == 0 || n % 29 == 0 || n % 31 == 0 || n % 37 == 0 || n % 41 == 0 ||
           n % 43 == 0 || n % 47 == 0 || n % 53 == 0;
}

// The end of a strong test: `power` is the base raised to the odd part of n - 1.
MATH_INLINE bool squares_to_minus_one(const struct montgomery *ring, uint64_t power) {
    const uint64_t minus_one = ring->modulus - ring->one;
    if (power == ring->one) {
        return true;
    }
    for (uint32_t left = lowest_bit(ring->modulus - 1); left > 1 && power != minus_one; left--) {
        power = montgomery_square(ring, power);
    }
    return power == minus_one;
}

MATH_INLINE bool passes_base_two(const struct montgomery *ring) {
    const uint64_t odd = (ring->modulus - 1) >> lowest_bit(ring->modulus - 1);
    uint64_t power = ring->one;
    for (uint32_t bit = highest_bit(odd) + 1; bit-- > 0;) {
        power = montgomery_square(ring, power);
        power = add_mod(power, power & (0 - (odd >> bit & 1)), ring->modulus);
    }
    return squares_to_minus_one(ring, power);
}

enum { MAX_BASES = 6 };

// The bases advance together, so that their multiplications overlap. Overwrites them.
MATH_INLINE ALWAYS_INLINE bool passes_bases(const struct montgomery *ring, uint64_t *base,
                                            const uint32_t count) {
    const uint64_t odd = (ring->modulus - 1) >> lowest_bit(ring->modulus - 1);
    const uint64_t converter = montgomery_converter(ring);
    uint64_t power[MAX_BASES];
    for (uint32_t i = 0; i < count; i++) {
        power[i] = base[i] = montgomery_multiply(ring, base[i], converter);
    }
    for (uint32_t bit = highest_bit(odd); bit-- > 0;) {
        for (uint32_t i = 0; i < count; i++) {
            power[i] = montgomery_square(ring, power[i]);
        }
        if (odd >> bit & 1) {
            for (uint32_t i = 0; i < count; i++) {
                power[i] = montgomery_multiply(ring, power[i], base[i]);
            }
        }
    }
    bool passed = true;
    for (uint32_t i = 0; i < count; i++) {
        // A base that n divides says nothing about n.
        passed = passed && (base[i] == 0 || squares_to_minus_one(ring, power[i]));
    }
    return passed;
}

MATH_INLINE bool is_prime(const uint64_t n) {
    if (n < 64) {
        return (SMALL_PRIME_BITS >> n & 1) != 0;
    }
    if (has_tiny_factor(n)) {
        return false;
    }
    const struct montgomery ring = montgomery_for(n);
    if (n <= UINT32_MAX) {
        uint64_t bases[] = {2, 7, 61};
        return passes_bases(&ring, bases, 3);
    }
    if (n < UINT64_C(1122004669633)) {
        uint64_t bases[] = {2, 13, 23, 1662803};
        return passes_bases(&ring, bases, 4);
    }
    uint64_t bases[] = {325, 9375, 28178, 450775, 9780504, 1795265022};
    return passes_base_two(&ring) && passes_bases(&ring, bases, MAX_BASES);
}

// The least prime above n, or 0 where 64 bits hold none.
MATH_INLINE uint64_t next_prime(const uint64_t n) {
    for (uint64_t step = 1; n < LARGEST_PRIME && step <= LONGEST_PRIME_GAP; step++) {
        // The cheap rejections get their own loop, so that GPU lanes reach the test together.
        while (n + step >= 64 && has_tiny_factor(n + step)) {
            step++;
        }
        if (is_prime(n + step)) {
            return n + step;
        }
    }
    return 0;
}

// The greatest prime below n, or 0 where there is none.
MATH_INLINE uint64_t previous_prime(const uint64_t n) {
    for (uint64_t step = 1; step < n && step <= LONGEST_PRIME_GAP; step++) {
        while (n - step >= 64 && has_tiny_factor(n - step)) {
            step++;
        }
        if (is_prime(n - step)) {
            return n - step;
        }
    }
    return 0;
}
