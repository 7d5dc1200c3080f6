// Primes above 2^20 seldom hit a tile, and near 2^64 there are 203 million of them: too many to
// keep a position for each. They stream past a window of many tiles instead.
#pragma once

#include "kernels/cpu/hit_bins.h"

enum { MIN_LARGE_PRIME = 1 << 20 };

// Adds to the bins the multiples, in their window above 2^39, of each prime set in `primes`:
// `count` words of the bitmap from word `first`. Multiples of 7 and 11 are left out.
void strike_large_primes(const struct hit_bins *bins, uint32_t worker, uint64_t first,
                         uint64_t count, const uint64_t *primes);
