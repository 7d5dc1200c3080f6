// The kernels of Gourdon's method, a file for each term. docs/prime-counting.md explains them.
// Each call adds one slice of its term to the sums on the device.
#pragma once

#include "kernels/cuda/hard_slices.h"
#include "kernels/cuda/page_window.h"
#include "kernels/cuda/prime_list.h"
#include "kernels/formula/formula_plan.h"
#include "kernels/formula/phi_tiny.h"

BEGIN_C_LINKAGE

enum {
    SURVIVOR_PERIOD_A = 7 * 11 * 13,
    SURVIVOR_PERIOD_B = 17 * 19,
    EASY_GROUP_LEVELS = 128, // a tile of easy leaves is so many levels
    EASY_TILE_PRIMES = 1024, // by so many primes
    HARD_SEGMENT_WORDS = 2048,
    HARD_STRIPS = 64,
    MEMBER_ALIGNMENT = 8, // D reads so many codes at once
};

// Tells whether p divides a 32-bit m with one multiplication: m * inverse <= most.
struct __attribute__((aligned(8))) divisor {
    uint32_t inverse, most;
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
struct formula_run {
    struct formula_plan plan;
    struct prime_list list;
    const struct formula_tables *tables;
    struct formula_result *sums;

    // A code for each number to z that is coprime to 30: see member_code.
    uint16_t *members;
    uint32_t member_slots;

    uint32_t last_c_level, last_a_level;
    struct easy_level *easy_levels;
    struct easy_group *easy_groups;
    uint64_t *tiles_before; // each group, and the end

    struct hard_level *hard_levels;
    uint64_t *hard_survivors; // for each level, in the segments done so far
};

// 0 is no member of M. Otherwise the low bit is set where mu(m) = -1, and the code exceeds an odd p
// exactly when the least prime factor does. 1 and the primes count as having none below 2^16.
MATH_INLINE uint16_t member_code(const uint32_t least_factor, const bool odd_factor_count) {
    return (uint16_t)((least_factor & ~1u) | odd_factor_count);
}

enum { NO_SMALL_FACTOR = UINT16_MAX };

void members_classify(struct gpu *gpu, const struct formula_run *run, uint32_t from, uint32_t to);
void term_phi0(struct gpu *gpu, const struct formula_run *run, uint32_t from, uint32_t to);
void term_sigma(struct gpu *gpu, const struct formula_run *run);

// `ranks` ranks the window's pages among all the bits of the bitmap from 0.
void term_b(struct gpu *gpu, const struct formula_run *run, const struct window *window,
            const uint64_t *ranks);

// A and C. C's levels and A's are cut into groups, and each group into tiles.
MATH_INLINE uint32_t easy_groups_of_c(const struct formula_run *run) {
    return (uint32_t)divide_up(run->last_c_level - FORMULA_K, EASY_GROUP_LEVELS);
}

MATH_INLINE uint32_t easy_group_count(const struct formula_run *run) {
    return easy_groups_of_c(run) +
           (uint32_t)divide_up(run->last_a_level - run->last_c_level, EASY_GROUP_LEVELS);
}

void term_ac_plan(struct gpu *gpu, const struct formula_run *run);
void term_ac_tiles(struct gpu *gpu, const struct formula_run *run, uint64_t first, uint32_t count);
void term_c_composites(struct gpu *gpu, const struct formula_run *run, uint32_t from, uint32_t to);

// D. The levels are planned once, and then sieved a slice at a time.
struct hard_shape term_d_shape(const struct gpu *gpu);
void term_d_plan(struct gpu *gpu, const struct formula_run *run);

// How many segments with so many levels a workspace has room for.
uint64_t term_d_room(size_t workspace_bytes, uint32_t levels);

void term_d(struct gpu *gpu, const struct formula_run *run, const struct hard_slice *slice,
            void *workspace);

END_C_LINKAGE
