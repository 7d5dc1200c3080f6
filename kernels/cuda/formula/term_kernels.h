// The kernels of Gourdon's method, a file for each term. docs/prime-counting.md explains them.
// Each call adds one slice of its term to the sums on the device.
#pragma once

#include "kernels/cuda/sieve/sieves.h"
#include "kernels/formula/terms.h"

BEGIN_C_LINKAGE

enum {
    SURVIVOR_PERIOD_A = 7 * 11 * 13,
    SURVIVOR_PERIOD_B = 17 * 19,
    EASY_GROUP_LEVELS = 128, // a tile of easy leaves is so many levels
    EASY_TILE_PRIMES = 1024, // by so many primes
    HARD_SEGMENT_WORDS = 2048,
    HARD_STRIPS = 64,
    COFACTOR_ALIGNMENT = 8, // D reads so many codes at once
};

// Tells whether p divides a 32-bit m with one multiplication: m * inverse <= limit.
struct __attribute__((aligned(8))) divisor {
    uint32_t inverse, limit;
};

// What depends on no x.
struct formula_tables {
    struct divisor divisors[SMALL_PRIMES];
    uint64_t reciprocals[SMALL_PRIMES];    // 2^64 / p, rounded down
    uint32_t step_fractions[SMALL_PRIMES]; // -1 / 120 mod p, as a fraction of p
    // Bitmap words of the numbers that none of the primes of a period divides.
    uint32_t survivors_a[SURVIVOR_PERIOD_A], survivors_b[SURVIVOR_PERIOD_B];
    uint16_t phi[PHI_PERIOD];
};

struct gpu_memory formula_tables_make(struct gpu *gpu, const struct prime_list *list);

struct easy_group {
    uint32_t first_level, levels;
    uint32_t from, to; // indexes of the primes that its levels use
};

// One run's plan and device memory, passed whole to each kernel.
struct gpu_run {
    struct formula_plan plan;
    struct prime_list list;
    const struct formula_tables *tables;
    struct formula_result *sums;

    // A code for each number to z that is coprime to 30: see cofactor_code.
    uint16_t *cofactors;
    uint32_t cofactor_slots;

    uint32_t last_c_level, last_a_level;
    struct easy_level *easy_levels;
    struct easy_group *easy_groups;
    uint64_t *tiles_before; // each group, and the end

    struct hard_level *hard_levels;
    uint64_t *hard_survivors; // for each level, in the segments done so far
};

// 0 is no cofactor. Otherwise the low bit is set where mu(m) = -1, and the code exceeds an odd p
// exactly when the least prime factor does. 1 and the primes count as having none below 2^16.
MATH_INLINE uint16_t cofactor_code(const uint32_t least_factor, const bool odd_factor_count) {
    return (uint16_t)((least_factor & ~1u) | odd_factor_count);
}

enum { NO_SMALL_FACTOR = UINT16_MAX };

void cofactors_classify(struct gpu *gpu, const struct gpu_run *run, uint32_t from, uint32_t to);
void term_phi0(struct gpu *gpu, const struct gpu_run *run, uint32_t from, uint32_t to);
void term_sigma(struct gpu *gpu, const struct gpu_run *run);

// `ranks` ranks the window's pages among all the bits of the bitmap from 0.
void term_b(struct gpu *gpu, const struct gpu_run *run, const struct gpu_window *window,
            const uint64_t *ranks);

// A and C. C's levels and A's are cut into groups, and each group into tiles.
MATH_INLINE uint32_t easy_groups_of_c(const struct gpu_run *run) {
    return (uint32_t)divide_up(run->last_c_level - FORMULA_K, EASY_GROUP_LEVELS);
}

MATH_INLINE uint32_t easy_group_count(const struct gpu_run *run) {
    return easy_groups_of_c(run) +
           (uint32_t)divide_up(run->last_a_level - run->last_c_level, EASY_GROUP_LEVELS);
}

void term_ac_plan(struct gpu *gpu, const struct gpu_run *run);
void term_ac_tiles(struct gpu *gpu, const struct gpu_run *run, uint64_t first, uint32_t count);
void term_c_composites(struct gpu *gpu, const struct gpu_run *run, uint32_t from, uint32_t to);

// D. The levels are planned once, and then sieved a slice at a time.
enum { HARD_SLICE_BANDS = 48, HARD_MIN_WORDS = 16 };

// Consecutive segments of one length. Words here have 32 bits, and lengths are multiples of 4.
struct hard_band {
    uint64_t first_word;
    uint32_t words, segments;
};

struct hard_slice {
    struct hard_band bands[HARD_SLICE_BANDS];
    uint32_t segments;
    uint32_t levels; // after FORMULA_K, that the first segment needs
};

// What the card offers.
struct hard_shape {
    uint32_t max_words; // in a segment
    uint32_t warps;     // that run at once
};

static inline uint64_t hard_band_end(const struct hard_band *band) {
    return band->first_word + (uint64_t)band->words * band->segments;
}

// Fills the slice with whole waves of segments from *word on, as far as the budget of model
// seconds and the room allow. Moves *word past them, and returns their cost.
double hard_slice_take(struct hard_slice *slice, const struct formula_plan *plan,
                       struct hard_shape shape, uint64_t *word, double budget, uint64_t room);

uint64_t hard_end_word(const struct formula_plan *plan);

// Model seconds for all of D.
double hard_total_cost(const struct formula_plan *plan, struct hard_shape shape);

struct hard_shape term_d_shape(const struct gpu *gpu);
void term_d_plan(struct gpu *gpu, const struct gpu_run *run);

// How many segments with so many levels a workspace has room for.
uint64_t term_d_room(size_t workspace_bytes, uint32_t levels);

void term_d(struct gpu *gpu, const struct gpu_run *run, const struct hard_slice *slice,
            void *workspace);

END_C_LINKAGE
