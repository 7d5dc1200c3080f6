// The parameters of one run of Gourdon's method, which docs/prime-counting.md explains.
//
// All of the method's files share its notation. primes[i] is p_(i+1), so pi(n) is the index of the
// first prime above n. "Level" j belongs to p_j. Sums wrap mod 2^64. A "cofactor" is a
// squarefree m <= z whose prime factors all lie in (p_k, y]; a "leaf" pairs one with a level.
#pragma once

#include "kernels/math/wide/integers.h"

BEGIN_C_LINKAGE

enum {
    FORMULA_K = 8,          // levels that phi_tiny covers
    FORMULA_K_PRIME = 19,   // p_k
    FORMULA_MIN_X = 130321, // 19^4: from here every y and z allow k = 8
};

// Bounds the tables. Up to 2^36 the index of a prime fits 32 bits.
MATH_INLINE uint64_t formula_max_z(const uint128_t x) {
    return UINT64_C(1) << (exceeds_64_bits(x) ? 36 : 28);
}

struct formula_plan {
    uint128_t x;
    uint64_t sqrt;   // of x
    uint64_t y, z;   // cbrt < y <= z < sqrt
    uint32_t w;      // sqrt(x / y)
    uint32_t x_star; // levels up to it belong to C and D, later ones to A; root4 <= x_star <= w
    uint32_t root4, cbrt; // of x
    uint32_t sqrt_z;      // only levels up to it have leaves with a composite m
};

// What a back end finds fastest: y = alpha_y * cbrt(x) and z = alpha_z * y.
struct formula_tuning {
    double alpha_y, alpha_z;
};

// Clamps y and z to their valid range. False if x is not in [FORMULA_MIN_X, MAX_FORMULA_X].
bool formula_plan_make(struct formula_plan *plan, uint128_t x, uint64_t y, uint64_t z);

// The same, but a y or z of 0 comes from the tuning: with `second_opinion`, well away from it.
bool formula_plan_choose(struct formula_plan *plan, uint128_t x, uint64_t y, uint64_t z,
                         struct formula_tuning tuning, bool second_opinion);

// Lowers z, or y once z is down to it, by a fifth, to save memory. False if both are at their
// least.
bool formula_plan_shrink(struct formula_plan *plan);

END_C_LINKAGE
