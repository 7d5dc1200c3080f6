// Exact division by one multiplication. Every leaf of A, C and D costs one such quotient.
#pragma once

#include <string.h>

#include "kernels/math/roots.h"
#include "kernels/math/wide/integers.h"

// Adding it rounds a double below 2^52 to an integer, which then fills the low bits.
#define RECIPROCAL_ROUNDER 4503599627370496.0

MATH_INLINE double reciprocal_of(const uint32_t m) {
    return 1.0 / (int32_t)m;
}

// Whether reciprocal_divide is exact up to this divisor and this quotient.
MATH_INLINE bool reciprocal_suffices(const uint64_t m, const uint64_t quotient) {
    return m < UINT64_C(1) << 31 && quotient < UINT64_C(1) << 50;
}

// (double)u to within two roundings, without the compiler's slow conversion.
MATH_INLINE double wide_to_double(const uint128_t u) {
    return (double)high_half(u) * 0x1p64 + (double)(uint64_t)u;
}

// u / m, where reciprocal_suffices. `u` may be the low word of a longer number; `rounded` is
// wide_to_double of all of it, and `inverse` reciprocal_of(m).
//
// At most four roundings of 2^-53 each move the product by less than a half, fused or not. So the
// nearest integer is the quotient or one more, and the low bits of the remainder tell which.
MATH_INLINE uint64_t reciprocal_divide(const uint64_t u, const double rounded, const uint32_t m,
                                       const double inverse) {
    const double sum = rounded * inverse + RECIPROCAL_ROUNDER;
    uint64_t bits;
    memcpy(&bits, &sum, sizeof bits);
    const uint64_t nearest = bits & (((uint64_t)1 << 52) - 1);
    return nearest - (((uint32_t)u - (uint32_t)nearest * m) >> 31);
}

// The same for any number below 2^100, m below 2^61 and a quotient below 2^62, with `inverse` as
// 1.0 / m. The first guess leaves a remainder that fits a word, and dividing that mends it.
MATH_INLINE uint64_t reciprocal_divide_wide(const uint64_t u, const double rounded,
                                            const uint64_t m, const double inverse) {
    const uint64_t guess = (uint64_t)(int64_t)(rounded * inverse);
    const double excess = (double)(int64_t)(u - guess * m) * inverse;
    const double lift = 1 << 20; // above any excess, so that truncation rounds one way
    const uint64_t nearest = guess + (uint64_t)((int64_t)(excess + (lift + 0.5)) - (int64_t)lift);
    return nearest - ((u - nearest * m) >> 63);
}

// u / m within the same bounds, or for any u that fits a word.
MATH_INLINE uint64_t formula_quotient(const uint128_t u, const uint64_t m) {
    return exceeds_64_bits(u)
               ? reciprocal_divide_wide((uint64_t)u, wide_to_double(u), m, 1.0 / (double)(int64_t)m)
               : (uint64_t)u / m; // NOLINT(clang-analyzer-core.DivideZero): m >= 1
}

// u / m clamped to [low, high], however large it is; high < 2^61. An m of 0 gives `high`.
MATH_INLINE uint64_t quotient_within(const uint128_t u, const uint64_t m, const uint64_t low,
                                     const uint64_t high) {
    return u >= (uint128_t)m * high ? high : max_u64(formula_quotient(u, m), low);
}

// x / p in full.
MATH_INLINE uint128_t formula_full_quotient(const uint128_t x, const uint64_t p) {
    return exceeds_64_bits(x) ? x / p : (uint64_t)x / p;
}

// For n below 2^100.
MATH_INLINE uint64_t formula_square_root(const uint128_t n) {
    uint64_t root = (uint64_t)(int64_t)sqrt(wide_to_double(n));
    root -= (uint128_t)root * root > n;
    return root + ((uint128_t)(root + 1) * (root + 1) <= n);
}

// For n below 2^93.
MATH_INLINE uint32_t formula_cube_root(const uint128_t n) {
    uint64_t root = (uint64_t)fmin(cbrt(wide_to_double(n)), (double)INT32_MAX);
    root -= (uint128_t)(root * root) * root > n;
    return (uint32_t)root + ((uint128_t)((root + 1) * (root + 1)) * (root + 1) <= n);
}
