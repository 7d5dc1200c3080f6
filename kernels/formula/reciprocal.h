// Exact division by one multiplication. Every leaf of A, C and D costs one such quotient.
#pragma once

#include <string.h>

#include "kernels/math/portable.h"

// Adding it rounds a double below 2^52 to an integer, which then fills the low bits.
#define RECIPROCAL_ROUNDER 4503599627370496.0

MATH_INLINE double reciprocal_of(const uint32_t m) {
    return 1.0 / (int32_t)m;
}

// u / m for m < 2^31 and a quotient below 2^50. `rounded` is (double)u, `inverse` reciprocal_of(m).
//
// At most three roundings of 2^-53 each move the product by less than a half, fused or not. So the
// nearest integer is the quotient or one more, and the low bits of the remainder tell which.
MATH_INLINE uint64_t reciprocal_divide(const uint64_t u, const double rounded, const uint32_t m,
                                       const double inverse) {
    const double sum = rounded * inverse + RECIPROCAL_ROUNDER;
    uint64_t bits;
    memcpy(&bits, &sum, sizeof bits);
    const uint64_t nearest = bits & (((uint64_t)1 << 52) - 1);
    return nearest - (((uint32_t)u - (uint32_t)nearest * m) >> 31);
}
