// Primality below 2^128. The primes up to 41 as bases prove it as far as MAX_PROVED_NUMBER
// (Sorenson and Webster). Above that it is Baillie-PSW, which no known composite passes.
#pragma once

#include "kernels/math/primality.h"
#include "kernels/math/wide/montgomery.h"

// 3317044064679887385961980
#define MAX_PROVED_NUMBER ((uint128_t)3317044064679 * 1000000000000 + 887385961980)

enum {
    LAST_PROVING_BASE = 41,
    // Under the Riemann hypothesis for L-functions, the search ends below 2 ln^2 n < 16,000.
    MAX_DISCRIMINANT = 1 << 16,
    SQUARE_SUSPECTED_AT = 61,
    // Bounds every search for a prime. Gaps are expected to stay near ln^2 n < 8,000.
    MAX_WIDE_PRIME_GAP = 1 << 20,
};

// Whether a prime up to 53 divides n.
MATH_INLINE bool wide_has_tiny_factor(const uint128_t n) {
    // A Montgomery reduction by the product of the odd ones keeps the factors that they share.
    const uint64_t product = UINT64_C(16294579238595022365);
    const uint64_t cancel = multiply_high((uint64_t)n * odd_inverse(product), product);
    const uint64_t folded = max_u64(high_half(n), cancel) - min_u64(high_half(n), cancel);
    return n % 2 == 0 || folded == 0 || has_tiny_factor(folded >> lowest_bit(folded));
}

// The end of a strong test: `power` is the base raised to the odd part of n - 1.
MATH_INLINE ALWAYS_INLINE bool wide_squares_to_minus_one(const struct wide_montgomery *ring,
                                                         uint128_t power, const uint32_t limbs) {
    const uint128_t minus_one = ring->modulus - ring->one;
    if (power == ring->one) {
        return true;
    }
    for (uint32_t left = wide_lowest_bit(ring->modulus - 1); left > 1 && power != minus_one;
         left--) {
        power = wide_multiply_in(ring, power, power, limbs);
    }
    return power == minus_one;
}

MATH_INLINE ALWAYS_INLINE bool wide_passes_base_2_in(const uint128_t n, const uint32_t limbs) {
    const struct wide_montgomery ring = wide_montgomery_in(n, limbs);
    const uint32_t top = wide_highest_bit(n);
    uint128_t bits = n << (127 - top);
    uint128_t power = wide_add_mod(ring.one, ring.one, n);
    for (uint32_t left = top - wide_lowest_bit(n - 1); left > 0; left--) {
        bits <<= 1;
        power = wide_multiply_in(&ring, power, power, limbs);
        power = wide_add_mod(power, bits >> 127 ? power : 0, n);
    }
    return wide_squares_to_minus_one(&ring, power, limbs);
}

// The strong test to base 2, for odd n >= 3.
MATH_INLINE bool wide_passes_base_2(const uint128_t n) {
    return n >> 96 == 0 ? wide_passes_base_2_in(n, 3) : wide_passes_base_2_in(n, 4);
}

enum { PROVING_LIMBS = 3 }; // MAX_PROVED_NUMBER has 82 bits

// The strong test to a base in Montgomery form, two bits of the exponent at a time.
MATH_INLINE bool wide_passes_base(const struct wide_montgomery *ring, const uint128_t base) {
    const uint32_t limbs = PROVING_LIMBS;
    const uint128_t odd = (ring->modulus - 1) >> wide_lowest_bit(ring->modulus - 1);
    const uint128_t square = wide_multiply_in(ring, base, base, limbs);
    const uint128_t cube = wide_multiply_in(ring, square, base, limbs);
    const uint32_t digits = wide_highest_bit(odd) / 2 + 1;
    uint128_t bits = odd << (128 - 2 * digits);
    uint128_t power = ring->one;
    for (uint32_t left = digits; left > 0; left--, bits <<= 2) {
        const uint32_t digit = (uint32_t)(bits >> 126);
        const uint128_t factor = digit & 2 ? (digit & 1 ? cube : square) : digit ? base : ring->one;
        power = wide_multiply_in(ring, power, power, limbs);
        power = wide_multiply_in(ring, power, power, limbs);
        power = wide_multiply_in(ring, power, factor, limbs);
    }
    return wide_squares_to_minus_one(ring, power, limbs);
}

// The strong tests to the odd primes up to LAST_PROVING_BASE, for a greater n below 2^96.
MATH_INLINE bool wide_passes_odd_bases(const uint128_t n) {
    const struct wide_montgomery ring = wide_montgomery_in(n, PROVING_LIMBS);
    const uint128_t two = wide_add_mod(ring.one, ring.one, n);
    uint128_t base = ring.one;
    for (uint32_t plain = 3; plain <= LAST_PROVING_BASE; plain += 2) {
        base = wide_add_mod(base, two, n);
        if ((SMALL_PRIME_BITS >> plain & 1) != 0 && !wide_passes_base(&ring, base)) {
            return false;
        }
    }
    return true;
}

// The Jacobi symbol (top / odd). Every two rounds at least halve `top`.
MATH_INLINE int32_t jacobi_symbol(uint32_t top, uint32_t odd) {
    uint32_t flips = 0; // in bit 1
    for (uint32_t round = 0; round < 64 && top != 0; round++) {
        const uint32_t twos = lowest_bit(top);
        const uint32_t rest = top >> twos;
        flips ^= (twos << 1 & (odd ^ odd >> 1)) ^ (rest & odd);
        top = odd % rest;
        odd = rest;
    }
    return odd != 1 ? 0 : 1 - (int32_t)(flips & 2);
}

// |D| for Selfridge's D: the first of 5, -7, 9, -11, ... with (D / n) = -1, which by reciprocity
// is (n / |D|). Returns 0 if the search shows n to be composite; a square has no such D.
MATH_INLINE uint32_t selfridge_discriminant(const uint128_t n) {
    for (uint32_t size = 5; size < MAX_DISCRIMINANT; size += 2) {
        const int32_t symbol = jacobi_symbol(wide_remainder(n, size), size);
        if (symbol != 1) {
            return symbol == 0 ? 0 : size;
        }
        if (size == SQUARE_SUSPECTED_AT) {
            const uint128_t root = wide_square_root(n);
            if (root * root == n) {
                return 0;
            }
        }
    }
    return 0;
}

// 1 / small in Montgomery form, for a number below 2^16 that is coprime to the modulus.
MATH_INLINE uint128_t wide_small_inverse(const struct wide_montgomery *ring, const uint32_t small) {
    const uint32_t odd = small >> lowest_bit(small);
    const uint32_t step = wide_remainder(ring->modulus, odd);
    uint128_t multiple = ring->one; // of `odd`, in the end; its overflow cancels in the division
    uint32_t rest = wide_remainder(multiple, odd);
    for (uint32_t added = 0; added < odd && rest != 0; added++) {
        multiple += ring->modulus;
        rest = (uint32_t)add_mod(rest, step, odd);
    }
    uint128_t inverse = multiple * wide_odd_inverse(odd);
    for (uint32_t twos = lowest_bit(small); twos > 0; twos--) {
        inverse = inverse / 2 + (inverse % 2 != 0 ? ring->modulus / 2 + 1 : 0);
    }
    return inverse;
}

// The strong Lucas test with P = 1 and Q = (1 - D) / 4, for odd n > 11. It follows
// W(k) = V(2k) / Q^k, a Lucas sequence with Q = 1, which takes two multiplications a bit. With
// n + 1 = d * 2^s and d = 2m + 1: U(d) = 0 just if W(m) = W(m + 1), V(d) = 0 just if
// W(m) = -W(m + 1), and V(2k) = 0 just if W(k) = 0.
MATH_INLINE bool wide_passes_lucas(const uint128_t n) {
    const uint32_t size = selfridge_discriminant(n);
    if (size == 0) {
        return false;
    }
    const struct wide_montgomery ring = wide_montgomery_for(n);
    const uint128_t two = wide_add_mod(ring.one, ring.one, n);
    const uint128_t inverse = wide_small_inverse(&ring, (size + 1) / 4);
    const uint128_t first = wide_subtract_mod(size % 4 == 1 ? n - inverse : inverse, two, n);
    const uint32_t twos = wide_lowest_bit(n / 2 + 1) + 1;
    const uint128_t half = n / 2 >> (twos - 1) >> 1; // m
    const uint32_t top = wide_highest_bit(half | 1);
    uint128_t bits = half << (127 - top);
    uint128_t low = two;
    uint128_t high = first;
    for (uint32_t left = top + 1; left > 0; left--, bits <<= 1) {
        const bool set = bits >> 127 != 0;
        const uint128_t mixed =
            wide_subtract_mod(wide_montgomery_multiply(&ring, low, high), first, n);
        const uint128_t doubled =
            wide_subtract_mod(wide_montgomery_square(&ring, set ? high : low), two, n);
        low = set ? mixed : doubled;
        high = set ? doubled : mixed;
    }
    bool passed = low == high || low == n - high;
    uint128_t term = wide_subtract_mod(wide_montgomery_multiply(&ring, low, high), first, n);
    for (uint32_t left = twos - 1; left > 0 && !passed; left--) {
        passed = term == 0;
        term = wide_subtract_mod(wide_montgomery_square(&ring, term), two, n);
    }
    return passed;
}

// All the rest of the test, for an n that passed base 2.
MATH_INLINE bool wide_confirm(const uint128_t n) {
    if (!exceeds_64_bits(n)) {
        return is_prime((uint64_t)n);
    }
    return n <= MAX_PROVED_NUMBER ? wide_passes_odd_bases(n) : wide_passes_lucas(n);
}

// Whether n is worth a strong test.
MATH_INLINE bool wide_is_plausible(const uint128_t n) {
    return n < 64 ? (SMALL_PRIME_BITS >> (uint32_t)n & 1) != 0 : !wide_has_tiny_factor(n);
}

MATH_INLINE bool wide_is_prime(const uint128_t n) {
    return wide_is_plausible(n) && (!exceeds_64_bits(n) || wide_passes_base_2(n)) &&
           wide_confirm(n);
}

// How many numbers a search from n may try.
MATH_INLINE uint32_t wide_search_length(const uint128_t n, const bool upwards) {
    const uint128_t room = upwards ? ~n : n;
    return room < MAX_WIDE_PRIME_GAP ? (uint32_t)room : (uint32_t)MAX_WIDE_PRIME_GAP;
}

// The nearest prime on one side of n, or 0 where there is none below 2^128.
MATH_INLINE uint128_t wide_neighbouring_prime(uint128_t n, const bool upwards) {
    for (uint32_t left = wide_search_length(n, upwards); left > 0; left--) {
        n = upwards ? n + 1 : n - 1;
        if (wide_is_prime(n)) {
            return n;
        }
    }
    return 0;
}

MATH_INLINE uint128_t wide_next_prime(const uint128_t n) {
    return wide_neighbouring_prime(n, true);
}

MATH_INLINE uint128_t wide_previous_prime(const uint128_t n) {
    return wide_neighbouring_prime(n, false);
}
