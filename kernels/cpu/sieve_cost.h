// What sieving costs one core, in seconds. It sizes pieces, weighs progress and feeds the planner.
#pragma once

#include "kernels/cpu/cpu_state.h"

// Sieving `words` words that end before word `end`, by the primes below MIN_LARGE_PRIME.
double segment_cost(const struct cpu_state *cpu, uint64_t end, uint64_t words);

// Striking a window of `words` words with the large primes before word `primes_end`.
double large_prime_cost(const struct cpu_state *cpu, uint64_t words, uint64_t primes_end);

// Reducing `words` finished words of a scan.
double tally_cost(const struct scan_spec *spec, uint64_t words);
