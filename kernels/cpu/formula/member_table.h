// M: the squarefree m <= z whose prime factors all lie in (19, y].
//
// The table has one code for each bit of the wheel-30 bitmap. It is 0 for a number outside M.
// Otherwise it is the least prime factor (capped), less 1 if mu(m) = 1. So a member has no factor
// up to an odd prime p exactly when its code exceeds p.
#pragma once

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "kernels/cpu/formula/formula_run.h"

enum {
    MEMBER_CAP = INT16_MAX, // above sqrt(z); also the least factor of 1
    MEMBER_BLOCK = 8192,    // codes in one unit of work; the table ends with a whole block
    MEMBER_GROUP = 64,      // codes that one mask covers: a word of the bitmap
};

static inline uint32_t member_blocks(const struct formula_plan *plan) {
    return (uint32_t)divide_up(wheel_bits_through(plan->z), MEMBER_BLOCK);
}

static inline int32_t member_mu(const int16_t code) {
    return code & 1 ? -1 : 1;
}

static inline uint32_t member_least_factor(const int16_t code) {
    return (uint32_t)code | 1;
}

// Bit i: codes[i] is a member with no prime factor up to the odd number p.
static inline uint64_t members_beyond(const int16_t codes[MEMBER_GROUP], const uint32_t p) {
    uint64_t mask = 0;
#ifdef __SSE2__
    const __m128i bound = _mm_set1_epi16((int16_t)p);
    for (uint32_t i = 0; i < MEMBER_GROUP; i += 16) {
        const __m128i low = _mm_cmpgt_epi16(_mm_loadu_si128((const void *)(codes + i)), bound);
        const __m128i high = _mm_cmpgt_epi16(_mm_loadu_si128((const void *)(codes + i + 8)), bound);
        mask |= (uint64_t)_mm_movemask_epi8(_mm_packs_epi16(low, high)) << i;
    }
#else
    for (uint32_t i = 0; i < MEMBER_GROUP; i++) {
        mask |= (uint64_t)(codes[i] > (int16_t)p) << i;
    }
#endif
    return mask;
}
