// The reference sieve: every odd multiple of every prime, one at a time. It shares no marking
// code with the tuned sieve, which must match it bit for bit.
#pragma once

#include "kernels/cpu/sieve/segment_sieve.h"

// As sieve_segment. Only the table of primes is read from `sieve`.
void plain_sieve_segment(const struct segment_sieve *sieve, uint128_t first, uint64_t count,
                         uint64_t *words);

// Clears from a window, which threads may share, the multiples of each prime set in `primes`:
// `count` words of the bitmap from word `first`.
void plain_strike_large_primes(const struct bitmap_span *window, uint64_t first, uint64_t count,
                               const uint64_t *primes);
