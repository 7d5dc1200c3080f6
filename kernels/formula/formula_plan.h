// The parameters of one run of Gourdon's method, which docs/prime-counting.md explains.
//
// All of the method's files share its notation. primes[i] is p_(i+1), so pi(n) is the index of the
// first prime above n. "Level" j belongs to p_j. Sums wrap mod 2^64. A "cofactor" is a
// squarefree m <= z whose prime factors all lie in (p_k, y]; a "leaf" pairs one with a level.
#pragma once

#include "kernels/math/portable.h"

BEGIN_C_LINKAGE

enum {
    FORMULA_K = 8,           // levels that phi_tiny covers
    FORMULA_K_PRIME = 19,    // p_k
    FORMULA_MIN_X = 130321,  // 19^4: from here every y and z allow k = 8
    FORMULA_MAX_Z = 1 << 28, // bounds the tables, and keeps reciprocal division exact
};

struct formula_plan {
    uint64_t x;
    uint32_t y, z;   // cbrt < y <= z < sqrt
    uint32_t w;      // sqrt(x / y)
    uint32_t x_star; // levels up to it belong to C and D, later ones to A; root4 <= x_star <= w
    uint32_t root4, cbrt, sqrt; // of x
    uint32_t sqrt_z;            // only levels up to it have leaves with a composite m
};

// What a back end finds fastest: y = alpha_y * cbrt(x) and z = alpha_z * y.
struct formula_tuning {
    double alpha_y, alpha_z;
};

// Clamps y and z to their valid range. False if x is below FORMULA_MIN_X.
bool formula_plan_make(struct formula_plan *plan, uint64_t x, uint64_t y, uint64_t z);

// The same, but a y or z of 0 comes from the tuning: with `second_opinion`, well away from it.
bool formula_plan_choose(struct formula_plan *plan, uint64_t x, uint64_t y, uint64_t z,
                         struct formula_tuning tuning, bool second_opinion);

END_C_LINKAGE
