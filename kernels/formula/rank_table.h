// pi(n) in one load and one popcount, for n up to 2^36, where the counts still fit 32 bits.
#pragma once

#include "kernels/math/wheel.h"

// Entry i covers the numbers from 120 * i. The alignment lets a GPU fetch it in one load.
struct __attribute__((aligned(8))) rank_entry {
    uint32_t flags; // four bytes of the wheel-30 bitmap
    uint32_t count; // the primes before them; 2, 3 and 5 count as before entry 0
};

// How many entries answer every n up to `last`.
MATH_INLINE uint32_t rank_entries(const uint64_t last) {
    return (uint32_t)(last / WORD32_NUMBERS) + 1;
}

// The flags of the numbers at most `offset` past an entry's start. Hot loops keep all 120.
MATH_INLINE uint32_t rank_mask(const uint32_t offset) {
    return (uint32_t)(((uint64_t)1 << wheel_bits_through(offset)) - 1);
}

MATH_INLINE uint32_t rank_within(const struct rank_entry entry, const uint32_t mask) {
    return entry.count + popcount32(entry.flags & mask);
}

MATH_INLINE uint32_t rank_pi(const struct rank_entry *table, const uint64_t n) {
    return n >= 5
               ? rank_within(table[n / WORD32_NUMBERS], rank_mask((uint32_t)(n % WORD32_NUMBERS)))
               : (uint32_t)(n >= 2) + (uint32_t)(n >= 3);
}
