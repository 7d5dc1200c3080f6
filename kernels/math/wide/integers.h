// What C lacks for 128-bit integers, without the compiler's division, which is slow on a GPU.
#pragma once

#include "kernels/math/montgomery.h"

// The analyzer takes a value widened from 64 bits to be that narrow still.
// NOLINTBEGIN(clang-analyzer-core.UndefinedBinaryOperatorResult)
MATH_INLINE uint64_t high_half(const uint128_t n) {
    return (uint64_t)(n >> 64);
}

MATH_INLINE bool exceeds_64_bits(const uint128_t n) {
    return high_half(n) != 0;
}

MATH_INLINE uint128_t join_halves(const uint64_t high, const uint64_t low) {
    return (uint128_t)high << 64 | low;
}
// NOLINTEND(clang-analyzer-core.UndefinedBinaryOperatorResult)

// `bits` is not 0.
MATH_INLINE uint32_t wide_lowest_bit(const uint128_t bits) {
    return (uint64_t)bits != 0 ? lowest_bit((uint64_t)bits) : 64 + lowest_bit(high_half(bits));
}

// `bits` is not 0.
MATH_INLINE uint32_t wide_highest_bit(const uint128_t bits) {
    return exceeds_64_bits(bits) ? 64 + highest_bit(high_half(bits)) : highest_bit((uint64_t)bits);
}

// The inverse of an odd number mod 2^128. Multiplying a multiple by it divides exactly.
MATH_INLINE uint128_t wide_odd_inverse(const uint128_t n) {
    const uint128_t inverse = odd_inverse((uint64_t)n);
    return inverse * (2 - n * inverse);
}

// For a divisor below 2^16.
MATH_INLINE uint32_t wide_remainder(const uint128_t n, const uint32_t divisor) {
    const uint64_t limb = (0 - divisor) % divisor; // 2^32, reduced
    const uint64_t high = (high_half(n) >> 32) * limb + (uint32_t)high_half(n);
    const uint64_t low = ((uint64_t)n >> 32) * limb + (uint32_t)n;
    return (uint32_t)((high % divisor * limb * limb + low) % divisor);
}

MATH_INLINE uint64_t wide_square_root(const uint128_t n) {
    uint64_t root = 0;
    for (uint64_t bit = UINT64_C(1) << wide_highest_bit(n | 1) / 2; bit != 0; bit >>= 1) {
        root |= (uint128_t)(root | bit) * (root | bit) <= n ? bit : 0;
    }
    return root;
}
