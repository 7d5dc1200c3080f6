// The reference sieve: one thread for each prime strikes out its multiples in device memory.
// It shares no marking code with the tuned sieve, and must give the same bits.
#pragma once

#include "kernels/cuda/page_window.h"
#include "kernels/cuda/prime_list.h"

BEGIN_C_LINKAGE

// Always stores the bitmap.
void simple_sieve_run(struct gpu *gpu, const struct prime_list *primes,
                      const struct sieve_order *order);

END_C_LINKAGE
