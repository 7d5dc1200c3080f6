// Arithmetic modulo any odd number below 2^128. A value a is held as a * 2^128 mod n.
#pragma once

#include "kernels/math/wide/limbs.h"

struct wide_montgomery {
    uint128_t modulus;
    uint128_t inverse; // of the modulus, mod 2^128
    uint128_t one;
};

// `limbs` is the constant 4, or 3 for a modulus below 2^96. With 3 a GPU holds a as a * 2^96, and
// needs 18 products for 32. Every multiplication in the ring must then be told so.
MATH_INLINE struct wide_montgomery wide_montgomery_in(const uint128_t modulus,
                                                      const uint32_t limbs) {
#ifdef __CUDA_ARCH__
    const uint128_t radix = limbs == 3 ? (uint128_t)1 << 96 : 0;
#else
    (void)limbs;
    const uint128_t radix = 0;
#endif
    const struct wide_montgomery ring = {modulus, wide_odd_inverse(modulus),
                                         (radix - modulus) % modulus};
    return ring;
}

MATH_INLINE struct wide_montgomery wide_montgomery_for(const uint128_t modulus) {
    return wide_montgomery_in(modulus, 4);
}

MATH_INLINE uint128_t wide_add_mod(const uint128_t a, const uint128_t b, const uint128_t modulus) {
#ifdef __CUDA_ARCH__
    return reduce_sum(a, b, 0, modulus);
#else
    return wide_subtract_mod(a, modulus - b, modulus);
#endif
}

MATH_INLINE uint128_t wide_multiply_high(const uint128_t a, const uint128_t b) {
    const uint128_t low = (uint128_t)(uint64_t)a * (uint64_t)b;
    const uint128_t left = (uint128_t)high_half(a) * (uint64_t)b + high_half(low);
    const uint128_t right = (uint128_t)(uint64_t)a * high_half(b) + (uint64_t)left;
    return (uint128_t)high_half(a) * high_half(b) + high_half(left) + high_half(right);
}

// One of the operands is below the modulus.
MATH_INLINE ALWAYS_INLINE uint128_t wide_multiply_in(const struct wide_montgomery *ring,
                                                     const uint128_t a, const uint128_t b,
                                                     const uint32_t limbs) {
#ifdef __CUDA_ARCH__
    return limbs_montgomery_multiply(a, b, ring->modulus, (uint32_t)ring->inverse, limbs);
#else
    (void)limbs;
    const uint128_t cancel = wide_multiply_high(a * b * ring->inverse, ring->modulus);
    return wide_subtract_mod(wide_multiply_high(a, b), cancel, ring->modulus);
#endif
}

MATH_INLINE uint128_t wide_montgomery_multiply(const struct wide_montgomery *ring,
                                               const uint128_t a, const uint128_t b) {
    return wide_multiply_in(ring, a, b, 4);
}

MATH_INLINE uint128_t wide_montgomery_square(const struct wide_montgomery *ring,
                                             const uint128_t a) {
    return wide_montgomery_multiply(ring, a, a);
}

// 2^256 mod n: multiplying by it brings a plain value into Montgomery form.
MATH_INLINE uint128_t wide_montgomery_converter(const struct wide_montgomery *ring) {
    uint128_t power = wide_add_mod(ring->one, ring->one, ring->modulus);
    for (uint32_t squarings = 0; squarings < 7; squarings++) {
        power = wide_montgomery_square(ring, power);
    }
    return power;
}
