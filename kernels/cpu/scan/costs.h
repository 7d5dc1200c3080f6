// What each part of a scan costs one core, in seconds. It sizes pieces, weighs progress, chooses
// how deep to sieve and feeds the planner.
#pragma once

#include "kernels/cpu/runtime/cpu_state.h"

// Sieving `words` words by the primes up to `depth` that are below MIN_LARGE_PRIME.
double segment_cost(const struct cpu_state *cpu, uint64_t depth, uint64_t words);

// Striking a window of `words` words with the large primes before word `primes_end`.
double large_prime_cost(const struct cpu_state *cpu, uint64_t primes_end, uint64_t words);

// Testing what a scan needs of `words` words that were sieved to `depth`.
double test_cost(const struct scan_spec *spec, uint64_t depth, uint64_t words);

// Reducing `words` finished words.
double reduce_cost(const struct scan_spec *spec, uint64_t words);
