// What the passes of one count or sum share, and the shape that every pass has.
//
// A pass is a table or a term, cut into numbered units. Workers claim units in order and advance
// them a fraction of a millisecond at a time, so a step can end soon after any moment.
#pragma once

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "kernels/cpu/runtime/cpu_state.h"
#include "kernels/formula/parts.h"
#include "kernels/formula/terms.h"
#include "kernels/host/vectors.h"

// Where a prime's multiples lie in a wheel-30 bitmap: in every p bytes, once on each bit.
//
// The formula's own sieves strike every multiple, the prime included, and start anywhere. So they
// keep no position between segments, and all threads share this one description.

struct multiples {
    uint32_t prime;
    uint32_t bytes[8]; // [i]: the byte of the period in which bit i is a multiple
};

// For a prime from 7 to 2^27.
static inline struct multiples multiples_of(const uint32_t prime) {
    struct multiples multiples = {.prime = prime};
    for (uint32_t i = 0; i < 8; i++) {
        const uint32_t bit = wheel_bit(prime * wheel_number(i));
        multiples.bytes[bit % 8] = bit / 8;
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

enum { MAX_ALLOCATIONS = 40, PRIME_WRAPS = 17 };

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

    struct formula_record *records[FORMULA_TERMS]; // NULL for a term that is not asked for

    uint64_t ranked; // where the rank table ends: past z, and a multiple of PART_GRAIN
    struct rank_entry *ranks;
    uint64_t *sums;               // beside them, in a sum
    struct prime_weights weights; // the two, to read
    uint32_t *primes;             // to y, each mod 2^32
    uint32_t wraps[PRIME_WRAPS];  // [i]: how many of them lie below (i + 1) * 2^32
    struct multiples *multiples;  // [i] belongs to primes[i], from 7 to root4(x)
    int16_t *cofactors;           // a code for each, as described below
    struct hard_tables *hard;     // D's own

    struct allocation allocations[MAX_ALLOCATIONS];
    uint32_t allocation_count;
};

// A worker's view of the unit it holds.
struct formula_unit {
    uint64_t index;
    bool fresh;                  // this is the unit's first advance
    void *scratch;               // the worker's own, for this pass; zeroed before its first unit
    struct formula_result *sums; // the worker's share of the pass's record
    uint128_t table_leaves[EASY_TALLIES]; // and of the look-ups in the rank table
    double spent;                         // the cost of the worker's advances in this stage
};

// What a pass's `prepare` decides. Costs are rough nanoseconds, for the progress figure.
struct pass_shape {
    void *state;
    uint64_t units;
    size_t scratch_bytes;
    double cost;
};

struct formula_pass {
    enum formula_term term; // that it serves; FORMULA_TERMS for a table
    // False if memory ran out.
    bool (*prepare)(struct cpu_run *run, struct pass_shape *shape);
    // Returns whether the unit is finished.
    bool (*advance)(const struct cpu_run *run, void *state, struct formula_unit *unit);
    // Optional: runs on one thread, after the stage's last unit.
    void (*finish)(struct cpu_run *run, const struct pass_shape *shape);
};

extern const struct formula_pass rank_flags_pass, rank_counts_pass, cofactor_table_pass;
extern const struct formula_pass term_ac_rows_pass, term_ac_windows_pass, term_b_pass, term_d_pass;
extern const struct formula_pass term_c_composite_pass, term_phi0_pass, term_sigma_pass;

// Zeroed memory, aligned to a cache line, that lasts until the run is freed. NULL on failure.
void *formula_allocate(struct cpu_run *run, size_t count, size_t size);
void formula_free_all(struct cpu_run *run);

// At most, by Rosser and Schoenfeld (1962), for n >= 2.
static inline uint64_t most_primes_to(const uint64_t n) {
    return (uint64_t)(1.26 * (double)n / log((double)n));
}

static inline uint64_t prime_at(const struct cpu_run *run, const uint32_t i) {
    uint64_t high = 0;
    while (i >= run->wraps[high]) {
        high++;
    }
    return high << 32 | run->primes[i];
}

static inline uint64_t weight_below(const struct cpu_run *run, const uint64_t n) {
    return n == 0 ? 0 : weight_through(run->weights, n - 1);
}

// A term that sieves is cut into chunks, each with a record of its own, so they are independent.

enum { MAX_CHUNKS = 1024 };

// No chunk of the part is more than a grain wider.
uint64_t widest_chunk(const struct cpu_run *run, struct formula_part part);

// Makes the pass's units those chunks, and its state their records. Leaves crowd at the low end,
// from `crowded` on, so chunks start narrow and grow in proportion to their position. They end at
// multiples of `grain`. False if memory ran out.
bool cut_chunks(struct cpu_run *run, struct formula_part part, uint64_t crowded, uint64_t grain,
                struct pass_shape *shape);

// Merges them into the term's record, which holds all that lies below the first.
void merge_chunks(struct cpu_run *run, const struct pass_shape *shape);

// The cofactor table has one code in each slot, a bit of the bitmap. The code is twice a level,
// plus 1 if mu(m) = -1, from INT16_MIN up. The level is that of the least prime factor, or
// COFACTOR_CAP if there is none up to sqrt(z), or 0 for a number that is no cofactor.

enum {
    COFACTOR_CAP = INT16_MAX, // above pi(sqrt(z))
    COFACTOR_BLOCK = 8192,    // codes in one unit of work; the table ends with a whole block
    COFACTOR_GROUP = 64,      // codes that one mask covers: a word of the bitmap
};

static inline uint64_t slot_number(const uint64_t slot) {
    return slot / 8 * WHEEL + wheel_number(slot % 8);
}

static inline uint64_t cofactor_blocks(const struct formula_plan *plan) {
    return divide_up(long_wheel_bits_through(plan->z), COFACTOR_BLOCK);
}

static inline bool reads_cofactors(const struct cpu_run *run) {
    return run->records[TERM_COFACTORS] != NULL || run->records[TERM_HARD] != NULL;
}

// The blocks [*first, *first + the result) are those of a part of TERM_COFACTORS.
static inline uint64_t cofactor_blocks_of(const struct cpu_run *run, uint64_t *first) {
    const struct formula_part part = run->records[TERM_COFACTORS]->part;
    const uint64_t end =
        min_u64(long_wheel_bits_through(part.hi) / COFACTOR_BLOCK, cofactor_blocks(&run->plan));
    *first = min_u64(long_wheel_bits_through(part.lo) / COFACTOR_BLOCK, end);
    return end - *first;
}

static inline int16_t cofactor_code(const uint32_t level, const uint32_t odd) {
    return (int16_t)(INT16_MIN + (int32_t)(2 * level + odd));
}

static inline int32_t cofactor_mu(const int16_t code) {
    return code & 1 ? -1 : 1;
}

static inline uint32_t cofactor_level(const int16_t code) {
    return (uint32_t)(code - INT16_MIN) / 2;
}

// Bit i: codes[i] is a cofactor with no prime factor up to that of the level.
static inline uint64_t cofactors_beyond(const int16_t codes[COFACTOR_GROUP], const uint32_t level) {
    const int16_t greatest = cofactor_code(level, 1);
    uint64_t mask = 0;
#ifdef __SSE2__
    const __m128i bound = _mm_set1_epi16(greatest);
    for (uint32_t i = 0; i < COFACTOR_GROUP; i += 16) {
        const __m128i low = _mm_cmpgt_epi16(_mm_loadu_si128((const void *)(codes + i)), bound);
        const __m128i high = _mm_cmpgt_epi16(_mm_loadu_si128((const void *)(codes + i + 8)), bound);
        mask |= (uint64_t)_mm_movemask_epi8(_mm_packs_epi16(low, high)) << i;
    }
#else
    for (uint32_t i = 0; i < COFACTOR_GROUP; i++) {
        mask |= (uint64_t)(codes[i] > greatest) << i;
    }
#endif
    return mask;
}
