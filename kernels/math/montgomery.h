// Arithmetic modulo an odd 64-bit number without division. A value a is held as a * 2^64 mod n.
#pragma once

#include "kernels/math/portable.h"

struct montgomery {
    uint64_t modulus;
    uint64_t inverse; // of the modulus, mod 2^64
    uint64_t one;
};

// The inverse of an odd number mod 2^64; each Newton step doubles the five correct bits.
MATH_INLINE uint64_t odd_inverse(const uint64_t n) {
    uint64_t inverse = 3 * n ^ 2;
    for (uint32_t step = 0; step < 4; step++) {
        inverse *= 2 - n * inverse;
    }
    return inverse;
}

MATH_INLINE struct montgomery montgomery_for(const uint64_t modulus) {
    const struct montgomery ring = {modulus, odd_inverse(modulus), (0 - modulus) % modulus};
    return ring;
}

// Both operands are below the modulus, which may be even.
MATH_INLINE uint64_t subtract_mod(const uint64_t a, const uint64_t b, const uint64_t modulus) {
    return a - b + (a < b ? modulus : 0);
}

MATH_INLINE uint64_t add_mod(const uint64_t a, const uint64_t b, const uint64_t modulus) {
    return subtract_mod(a, modulus - b, modulus);
}

MATH_INLINE uint64_t montgomery_multiply(const struct montgomery *ring, const uint64_t a,
                                         const uint64_t b) {
    const uint64_t cancel = multiply_high(a * b * ring->inverse, ring->modulus);
    return subtract_mod(multiply_high(a, b), cancel, ring->modulus);
}

MATH_INLINE uint64_t montgomery_square(const struct montgomery *ring, const uint64_t a) {
    return montgomery_multiply(ring, a, a);
}

// 2^128 mod n: multiplying by it brings a plain value into Montgomery form.
MATH_INLINE uint64_t montgomery_converter(const struct montgomery *ring) {
    uint64_t power = add_mod(ring->one, ring->one, ring->modulus);
    for (uint32_t squarings = 0; squarings < 6; squarings++) {
        power = montgomery_square(ring, power);
    }
    return power;
}
