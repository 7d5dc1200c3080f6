// What analysis says about the primes without finding any: estimates to plan by, and proven
// bounds to check by.
#pragma once

#include "kernels/math/portable.h"

uint64_t clamp_to_64_bits(double value);

// The mean gap between primes near x.
double mean_gap(uint64_t x);

// About where the primes-th prime above x lies, or below it if negative; clamped to 64 bits.
uint64_t estimate_position(uint64_t x, int64_t primes);

struct count_bounds {
    uint64_t min, max;
};

// Certain bounds on the number of primes in [lo, hi].
struct count_bounds bound_count(uint64_t lo, uint64_t hi);
