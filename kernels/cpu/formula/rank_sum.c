// The arithmetic and the look-ups are separate loops, so that the compiler vectorises the first.
// The second then takes seven instructions a leaf, and needs no gather.
#include "kernels/cpu/formula/rank_sum.h"

#include "kernels/cpu/vectors.h"
#include "kernels/formula/reciprocal.h"

// Two bits for each s below 15: wheel_bits_through(2 * s + 1) - s / 2.
#define WHEEL_BITS_EXCESS 0x15995445u

void divisor_tile_fill(struct divisor_tile *tile, const uint32_t *divisors,
                       const uint32_t available) {
    const uint32_t count = (uint32_t)min_u64(available, TILE_DIVISORS);
    tile->divisors = divisors;
    tile->count = count;
    for (uint32_t i = 0; i < count; i++) {
        tile->inverses[i] = reciprocal_of(divisors[i]);
    }
}

VECTOR_BODY uint64_t sum_run(const struct rank_entry *table, const uint64_t u,
                             const uint32_t *divisors, const double *inverses, const size_t count) {
    uint32_t entries[TILE_DIVISORS], shifts[TILE_DIVISORS];
    for (size_t i = 0; i < count; i++) {
        const uint32_t n = (uint32_t)reciprocal_divide(u, (double)u, divisors[i], inverses[i]);
        // Rounded down to an odd number, n keeps from 1 to 32 flags: one shift drops the others.
        const uint32_t half = (n - 1) / 2;
        const uint32_t byte = half / 15;
        const uint32_t s = (half + byte) % 16; // half % 15
        entries[i] = byte / 4;
        shifts[i] = 0 - (8 * byte + s / 2 + (WHEEL_BITS_EXCESS >> 2 * s & 3));
    }
    uint64_t sum = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        const struct rank_entry *entry = &table[entries[i]];
        sum += entry->count + popcount32(entry->flags << shifts[i] % 32);
    }
    return sum;
}

WIDE_VECTORS static uint64_t sum_run_wide(const struct rank_entry *table, const uint64_t u,
                                          const uint32_t *divisors, const double *inverses,
                                          const size_t count) {
    return sum_run(table, u, divisors, inverses, count);
}

uint64_t rank_sum(const struct rank_entry *table, const uint64_t u, const struct divisor_tile *tile,
                  const uint32_t from, const uint32_t to, const bool wide_vectors) {
    const uint32_t *divisors = tile->divisors + from;
    const double *inverses = tile->inverses + from;
    return wide_vectors ? sum_run_wide(table, u, divisors, inverses, to - from)
                        : sum_run(table, u, divisors, inverses, to - from);
}
