// The smallest primes make most of the marks, but their marks repeat. ANDing stored patterns
// with vector loads strikes them faster than one store for each multiple.
#pragma once

#include "kernels/cpu/segment_sieve.h"

enum { PRESIEVED_PRIMES = 59 }; // 7 to 293

// Patterns for the first PRESIEVED_PRIMES of `primes`, or NULL. Release them with free.
struct presieve *presieve_create(const struct sieving_prime *primes);

// Fills `count` bytes of the bitmap from byte `first`. Those primes are struck too.
void presieve_fill(const struct presieve *presieve, bool wide_vectors, uint64_t first,
                   uint32_t count, uint8_t *bytes);
