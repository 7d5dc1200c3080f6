// The primes below 2^32 in device memory, at two bytes each, and the table that ranks them.
#pragma once

#include <math.h>

#include "kernels/cuda/runtime/gpu.h"
#include "kernels/formula/rank_table.h"

BEGIN_C_LINKAGE

enum {
    PRIME_GROUP = 32,           // so many neighbouring primes span far less than 2^16
    SMALL_PRIMES = 6542,        // those below 2^16
    SMALL_PRIMES_REACH = 65536, // the root of the end of the page that holds 2^32
};

// Plain pointers, for kernels. Index 0 is the prime 2.
struct prime_list {
    uint16_t *low_bits;
    uint32_t *group_starts; // every 32nd prime in full
    struct rank_entry *ranks;
    uint32_t *small; // the first SMALL_PRIMES in full
};

MATH_INLINE uint32_t prime_in_group(const uint32_t group_start, const uint32_t low_bits) {
    return group_start + (uint16_t)(low_bits - group_start);
}

MATH_INLINE uint32_t prime_at(const struct prime_list *list, const uint32_t index) {
    return prime_in_group(list->group_starts[index / PRIME_GROUP], list->low_bits[index]);
}

MATH_INLINE void prime_put(const struct prime_list *list, const uint32_t index,
                           const uint32_t prime) {
    list->low_bits[index] = (uint16_t)prime;
    if (index % PRIME_GROUP == 0) {
        list->group_starts[index / PRIME_GROUP] = prime;
    }
}

// pi(min(n, 2^16)), from the host's copy of the small primes.
static inline uint32_t small_primes_to(const uint32_t *small, const uint32_t n) {
    uint32_t count = 0;
    for (uint32_t step = 4096; step > 0; step /= 2) {
        count += count + step <= SMALL_PRIMES && small[count + step - 1] <= n ? step : 0;
    }
    return count;
}

// Near pi(n), for cost models.
static inline double primes_about(const double n) {
    return n / (log(n + 20) - 1.08);
}

END_C_LINKAGE
