// A scan reduces the bitmap of a range to one result. These are its small parts, each about one
// word: which bits are selected, and what they add. reducer.c and the GPU both loop over them.
#pragma once

#include "kernels/math/primality.h"
#include "kernels/math/wheel.h"

enum scan_goal { SCAN_COUNT, SCAN_SUM, SCAN_GAPS, SCAN_LIST };

// A complete sieve takes every prime to the square root, and goes no higher than this: 1e24.
#define MAX_SIEVED_NUMBER ((uint128_t)1000000000000 * 1000000000000)

// Every number in a spec and in its result is an offset from `base`, so that the loops stay in 64
// bits at any height. Only the sieve itself, and a primality test, need the base. A base is a
// multiple of 30, so offset 0 is never a prime and can stand for "none"; offset 1 may be one.
struct scan_spec {
    uint64_t lo, hi; // lo <= hi, both included; 7 <= base + lo
    enum scan_goal goal;
    uint32_t tuplet;           // 2 to 6 selects the last member of each tuplet in range; else 0
    uint64_t modulus, residue; // selects the offsets in one class, or all if modulus is 0
    bool resident;             // read the resident bitmap, which covers `hi` and has base 0
    // Sieve only as deep as pays, and test what survives. Needed above MAX_SIEVED_NUMBER.
    bool partial;
    // 0, or any multiple of PAGE_NUMBERS with hi below 2^63 and base + hi below 2^128; the last
    // page may reach past that. A range needs one only if it ends past 2^64, but any may have one.
    uint128_t base;
};

// Whether it selects every prime: no tuplet and no class.
MATH_INLINE bool scan_is_plain(const struct scan_spec *spec) {
    return spec->tuplet == 0 && spec->modulus == 0;
}

// The words that hold its range.
MATH_INLINE uint64_t scan_words(const struct scan_spec *spec) {
    return spec->hi / WORD_NUMBERS + 1 - spec->lo / WORD_NUMBERS;
}

// Why no back end can run a scan, or NULL if one can.
MATH_INLINE const char *scan_fault(const struct scan_spec *spec) {
    if (spec->lo > spec->hi) {
        return "a scan's range ends before it starts";
    }
    if (spec->base != 0 && (spec->base % PAGE_NUMBERS != 0 || spec->resident)) {
        return "a scan's base is a whole number of pages, and 0 in the resident sieve";
    }
    if (spec->base != 0 && (spec->hi > INT64_MAX || spec->base + spec->hi < spec->base)) {
        return "a scan ends below 2^128, and within 2^63 of its base";
    }
    if (!spec->partial && spec->base + spec->hi > MAX_SIEVED_NUMBER) {
        return "a complete sieve goes no higher than 1e24";
    }
    return NULL;
}

// A slot for each gap up to 8,190, and a last one for anything longer. That would be some 92
// average gaps at 2^128, twice the record, so in practice only a corrupt bitmap fills it.
enum { GAP_SLOTS = 8190 / 2 + 2 };

MATH_INLINE uint32_t gap_slot(const uint64_t gap) {
    return (uint32_t)min_u64(gap / 2, GAP_SLOTS - 1);
}

struct scan_result {
    uint128_t sum;  // SCAN_SUM: of the offsets
    uint64_t count; // selected so far, for every goal but SCAN_GAPS
    // SCAN_GAPS alone: gap_slot(g) holds the least prime seen that a gap of g follows, or
    // UINT64_MAX. A gap that is no record may be left out, so the table is only good for finding
    // records.
    uint64_t gap_starts[GAP_SLOTS];
    // SCAN_LIST: the caller's buffer. Each step of a scan refills it from the start.
    uint64_t *list;
    size_t list_capacity, listed;
};

// The bits of a word that lie in the scan's range.
MATH_INLINE uint64_t scan_range_mask(const struct scan_spec *spec, const uint64_t word_index) {
    const uint64_t first = spec->lo / WORD_NUMBERS;
    const uint64_t last = spec->hi / WORD_NUMBERS;
    uint64_t mask = word_index < first || word_index > last ? 0 : UINT64_MAX;
    if (word_index == first) {
        mask &= word_mask_from((uint32_t)(spec->lo % WORD_NUMBERS));
    }
    if (word_index == last) {
        mask &= word_mask_through((uint32_t)(spec->hi % WORD_NUMBERS));
    }
    return mask;
}

// The last member of each tuplet. From 7 up, a tuplet is a run of neighbouring bits that ends on
// certain residues. Only twins (29, 31) leave their byte, so one bit of the word before is enough.
MATH_INLINE uint64_t tuplet_ends(const uint32_t size, const uint64_t word,
                                 const bool prime_before) {
    // Byte `size`: the bits on which such a tuplet may end.
    const uint64_t endings = UINT64_C(0x0040602078290000) >> size * 8 & 0xFF;
    uint64_t ends = word & (word << 1 | prime_before) & endings * UINT64_C(0x0101010101010101);
    for (uint32_t member = 2; member < size; member++) {
        ends &= word << member;
    }
    return ends;
}

// How far the first number of the scan's class lies past the start of a word.
MATH_INLINE uint64_t class_offset(const struct scan_spec *spec, const uint64_t word_index) {
    return subtract_mod(spec->residue, word_index * WORD_NUMBERS % spec->modulus, spec->modulus);
}

// The class's bits in a word with that offset. Callers keep a table of offsets 0 to 240.
MATH_INLINE uint64_t class_mask(const uint64_t modulus, const uint32_t offset) {
    const uint32_t stride = (uint32_t)min_u64(modulus, WORD_NUMBERS);
    uint64_t mask = 0;
    for (uint32_t n = offset; n < WORD_NUMBERS; n += stride) {
        mask |= (uint64_t)wheel_has(n) << wheel_bit(n);
    }
    return mask;
}

// The sum of the set bits' offsets in their word, one binary digit of the offset at a time.
MATH_INLINE uint32_t word_offset_sum(const uint64_t word) {
    const uint64_t each_byte = UINT64_C(0x0101010101010101);
    const uint32_t residues = popcount64(word) + 2 * popcount64(word & 0x66 * each_byte) +
                              4 * popcount64(word & 0xCA * each_byte) +
                              8 * popcount64(word & 0x8C * each_byte) +
                              16 * popcount64(word & 0xF0 * each_byte);
    const uint32_t bytes = popcount64(word & UINT64_C(0xFF00FF00FF00FF00)) +
                           2 * popcount64(word & UINT64_C(0xFFFF0000FFFF0000)) +
                           4 * popcount64(word >> 32);
    return residues + WHEEL * bytes;
}

// The primes of a word whose gap to the prime before may beat `record`: once that is longer than
// a word, only the first.
MATH_INLINE uint64_t gap_candidates(const uint64_t word, const uint32_t record) {
    return record < WORD_NUMBERS ? word : word & (0 - word);
}
