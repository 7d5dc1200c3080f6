// Exact integer roots: a floating-point guess, off by at most one, then corrected.
#pragma once

#include <math.h>

#include "kernels/math/portable.h"

MATH_INLINE uint64_t square_root(const uint64_t n) {
    uint64_t root = min_u64((uint64_t)sqrt((double)n), UINT32_MAX);
    root -= root * root > n;
    return root + (root < UINT32_MAX && (root + 1) * (root + 1) <= n);
}

MATH_INLINE uint64_t cube_root(const uint64_t n) {
    const uint64_t largest = 2642245; // the last whose cube fits 64 bits
    uint64_t root = min_u64((uint64_t)cbrt((double)n), largest);
    root -= root * root * root > n;
    return root + (root < largest && (root + 1) * (root + 1) * (root + 1) <= n);
}
