// What the parts of one computation of pi(x) share, and the shape that every part has.
//
// A part is a table or a term, cut into numbered units. Workers claim units in order and advance
// them a fraction of a millisecond at a time, so a step can end soon after any moment.
#pragma once

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "kernels/cpu/runtime/cpu_state.h"
#include "kernels/formula/terms.h"

// Where a prime's multiples lie in a wheel-30 bitmap: in every p bytes, once on each bit.
//
// The formula's own sieves strike every multiple, the prime included, and start anywhere. So they
// keep no position between segments, and all threads share this one description.

struct multiples {
    uint16_t prime;
    uint16_t bytes[8]; // [i]: the byte of the period in which bit i is a multiple
};

// For a prime from 7 to 65535.
static inline struct multiples multiples_of(const uint32_t prime) {
    struct multiples multiples = {.prime = (uint16_t)prime};
    for (uint32_t i = 0; i < 8; i++) {
        const uint32_t bit = wheel_bit(prime * wheel_number(i));
        multiples.bytes[bit % 8] = (uint16_t)(bit / 8);
    }
    return multiples;
}

// wheel.h's arithmetic on one word of the bitmap, as tables for the hot loops.

struct word_tables {
    uint64_t masks[WORD_NUMBERS]; // word_mask_through
    uint8_t numbers[64];          // wheel_number
};

static inline void word_tables_fill(struct word_tables *tables) {
    for (uint32_t offset = 0; offset < WORD_NUMBERS; offset++) {
        tables->masks[offset] = word_mask_through(offset);
    }
    for (uint32_t bit = 0; bit < 64; bit++) {
        tables->numbers[bit] = (uint8_t)wheel_number(bit);
    }
}

enum { MAX_ALLOCATIONS = 32 };

struct allocation {
    void *start;
    size_t bytes;
};

struct cpu_run {
    struct formula_plan plan;
    struct cpu_state *cpu;
    uint64_t resident_pages; // that it may read
    uint32_t workers;
    struct word_tables word;

    struct rank_entry *ranks;    // to sqrt(x)
    uint32_t *primes;            // to y
    struct multiples *multiples; // [i] belongs to primes[i], from 7 to root4(x)
    int16_t *cofactors;          // a code for each, as described below

    struct allocation allocations[MAX_ALLOCATIONS];
    uint32_t allocation_count;
};

// A worker's view of the unit it holds.
struct formula_unit {
    uint64_t index;
    bool fresh;                 // this is the unit's first advance
    void *scratch;              // the worker's own, for this part; zeroed before its first unit
    struct formula_result sums; // the worker's share of each term
    double spent;               // the cost of the worker's advances in this stage
};

// What a part's `prepare` decides. Costs are rough nanoseconds, for the progress figure.
struct part_shape {
    void *state;
    uint64_t units;
    size_t scratch_bytes;
    double cost;
};

struct formula_part {
    // False if memory ran out.
    bool (*prepare)(struct cpu_run *run, struct part_shape *shape);
    // Returns whether the unit is finished.
    bool (*advance)(const struct cpu_run *run, void *state, struct formula_unit *unit);
    // Optional: runs on one thread, after the stage's last unit.
    void (*finish)(const struct cpu_run *run, void *state, struct formula_result *sums);
};

extern const struct formula_part rank_flags_part, rank_counts_part, cofactor_table_part;
extern const struct formula_part term_ac_part, term_b_part, term_d_part;
extern const struct formula_part term_c_composite_part, term_phi0_part, term_sigma_part;

// Zeroed memory, aligned to a cache line, that lasts until the run is freed. NULL on failure.
void *formula_allocate(struct cpu_run *run, size_t count, size_t size);
void formula_free_all(struct cpu_run *run);

// The cofactor table has one code for each bit of the bitmap. It is 0 for any other number.
// Otherwise it is the least prime factor (capped), less 1 if mu(m) = 1. So a cofactor has no factor
// up to an odd prime p exactly when its code exceeds p.

enum {
    COFACTOR_CAP = INT16_MAX, // above sqrt(z); also the least factor of 1
    COFACTOR_BLOCK = 8192,    // codes in one unit of work; the table ends with a whole block
    COFACTOR_GROUP = 64,      // codes that one mask covers: a word of the bitmap
};

static inline uint32_t cofactor_blocks(const struct formula_plan *plan) {
    return (uint32_t)divide_up(wheel_bits_through((uint32_t)plan->z), COFACTOR_BLOCK);
}

static inline int32_t cofactor_mu(const int16_t code) {
    return code & 1 ? -1 : 1;
}

static inline uint32_t cofactor_least_factor(const int16_t code) {
    return (uint32_t)code | 1;
}

// Bit i: codes[i] is a cofactor with no prime factor up to the odd number p.
static inline uint64_t cofactors_beyond(const int16_t codes[COFACTOR_GROUP], const uint32_t p) {
    uint64_t mask = 0;
#ifdef __SSE2__
    const __m128i bound = _mm_set1_epi16((int16_t)p);
    for (uint32_t i = 0; i < COFACTOR_GROUP; i += 16) {
        const __m128i low = _mm_cmpgt_epi16(_mm_loadu_si128((const void *)(codes + i)), bound);
        const __m128i high = _mm_cmpgt_epi16(_mm_loadu_si128((const void *)(codes + i + 8)), bound);
        mask |= (uint64_t)_mm_movemask_epi8(_mm_packs_epi16(low, high)) << i;
    }
#else
    for (uint32_t i = 0; i < COFACTOR_GROUP; i++) {
        mask |= (uint64_t)(codes[i] > (int16_t)p) << i;
    }
#endif
    return mask;
}
