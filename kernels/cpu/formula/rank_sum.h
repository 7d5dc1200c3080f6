// The inner loop of A and C: the sum of pi(u / q) over a run of primes q.
#pragma once

#include "kernels/formula/rank_table.h"

enum { TILE_DIVISORS = 512 };

struct divisor_tile {
    const uint32_t *divisors;
    uint32_t count;
    double inverses[TILE_DIVISORS];
};

// Takes as many of the `available` divisors as fit.
void divisor_tile_fill(struct divisor_tile *tile, const uint32_t *divisors, uint32_t available);

// Over the tile's divisors [from, to). Every quotient is at least 5 and within the table.
uint64_t rank_sum(const struct rank_entry *table, uint64_t u, const struct divisor_tile *tile,
                  uint32_t from, uint32_t to, bool wide_vectors);
