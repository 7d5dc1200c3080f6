// The wheel-30 bitmap that every part of primed reads and writes.
//
// Only 8 of every 30 numbers are coprime to 2, 3 and 5. Bit i of byte k stands for
// 30k + {1, 7, 11, 13, 17, 19, 23, 29}[i], and is set when that number is prime. Words are
// little-endian. Tables are packed into integers because device code cannot index a host array.
#pragma once

#include "kernels/math/portable.h"

enum {
    WHEEL = 30,
    WHEEL_FIRST_PRIME = 7, // the least prime that has a bit
    WHEEL_PRIMES = 3,      // 2, 3 and 5, which have none
    WORD_NUMBERS = 240,    // numbers in a 64-bit word
    WORD32_NUMBERS = 120,  // and in a 32-bit one
    PAGE_BYTES = 4096,
    PAGE_WORDS = PAGE_BYTES / 8,
    PAGE_NUMBERS = PAGE_BYTES * WHEEL,
};

#define WHEEL_COPRIME_RESIDUES 0x208A2882u // bit r: r is coprime to 30
#define WHEEL_GAPS 0x26424246u             // nibble i: from the residue of bit i to the next
#define EACH_BYTE UINT64_C(0x0101010101010101)

// The number that a bit stands for, counted from the start of its bitmap.
MATH_INLINE uint32_t wheel_number(const uint32_t bit) {
    return bit / 8 * WHEEL + (uint32_t)(0x1D1713110D0B0701u >> bit % 8 * 8 & 0xFF);
}

// The bit of a number coprime to 30: floor(8n / 30) happens to rank the eight residues.
MATH_INLINE uint32_t wheel_bit(const uint32_t n) {
    return (uint32_t)((uint64_t)n * 4 / 15);
}

MATH_INLINE bool wheel_has(const uint64_t n) {
    return (WHEEL_COPRIME_RESIDUES >> n % WHEEL & 1) != 0;
}

// How many bits stand for numbers in [0, n].
MATH_INLINE uint32_t wheel_bits_through(const uint32_t n) {
    return n / WHEEL * 8 + popcount32(WHEEL_COPRIME_RESIDUES << (31 - n % WHEEL));
}

MATH_INLINE uint64_t long_wheel_bits_through(const uint64_t n) {
    return n / WHEEL * 8 + wheel_bits_through((uint32_t)(n % WHEEL));
}

// The bits of a word whose numbers are at most `offset` past its start; offset < 240.
MATH_INLINE uint64_t word_mask_through(const uint32_t offset) {
    const uint32_t bits = wheel_bits_through(offset);
    return bits == 64 ? UINT64_MAX : ((uint64_t)1 << bits) - 1;
}

// The bits of a word whose numbers are at least `offset` past its start; offset < 240.
MATH_INLINE uint64_t word_mask_from(const uint32_t offset) {
    return offset == 0 ? UINT64_MAX : ~word_mask_through(offset - 1);
}

// The one place where a position is widened. The last word's top bits lie past 2^64 and wrap.
MATH_INLINE uint64_t word_number(const uint64_t word_index, const uint32_t bit) {
    return word_index * WORD_NUMBERS + wheel_number(bit);
}
