// The inner loops of the tuned sieve.
#pragma once

#include "kernels/cpu/segment_sieve.h"

// Clears every multiple of the primes in [from, to), themselves included, in `length` bytes of the
// bitmap from byte `first`. The eight bytes after those are scribbled on.
void mark_multiples(const struct sieving_prime *from, const struct sieving_prime *to,
                    bool wide_vectors, uint64_t first, uint32_t length, uint8_t *bytes);
