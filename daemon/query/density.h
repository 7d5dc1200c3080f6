// What analysis says about the primes without finding any: estimates to plan by, and
// bounds to check by.
#pragma once

#include "kernels/math/portable.h"

uint64_t clamp_to_64_bits(double value);

// x + distance, or 2^128 - 1.
uint128_t advance_saturating(uint128_t x, double distance);

// The mean gap between primes near x.
double mean_gap(uint128_t x);

// About where the primes-th prime above x lies, or below it if negative; clamped to 64 bits.
uint64_t estimate_position(uint64_t x, int64_t primes);

struct count_bounds {
    uint64_t min, max;
};

// Bounds on the number of primes in [lo, hi]. Below 2^64 they are proven. Past it the range is at
// most 2^62 long, and they are ten standard deviations of a Poisson count, which primes vary less
// than.
struct count_bounds bound_count(uint128_t lo, uint128_t hi);
