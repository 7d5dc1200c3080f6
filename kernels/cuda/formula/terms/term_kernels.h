// The kernels of Gourdon's method, a file for each term. docs/prime-counting.md explains them.
// Each call adds one slice of its term to the sums on the device.
#pragma once

#include "kernels/cuda/sieve/sieves.h"
#include "kernels/formula/parts.h"
#include "kernels/formula/terms.h"

BEGIN_C_LINKAGE

enum {
    SURVIVOR_PERIOD_A = 7 * 11 * 13,
    SURVIVOR_PERIOD_B = 17 * 19,
    EASY_GROUP_LEVELS = 128, // a tile of easy leaves is so many levels
    EASY_TILE_PRIMES = 1024, // by so many primes
    // Their ranks take 16 MB, and up to 1e12 their primes add up to under 2^64.
    EASY_BATCH_PAGES = 2048,
    HARD_SEGMENT_WORDS = 2048,
    HARD_STRIPS = 64,
    COFACTOR_ALIGNMENT = 8,      // D reads so many codes at once
    MAX_WEIGHED_PAGES = 1 << 15, // the offsets of their primes add up to less than 2^64
};

// What depends on no x.
struct formula_tables {
    // Bitmap words of the numbers that none of the primes of a period divides.
    uint32_t survivors_a[SURVIVOR_PERIOD_A], survivors_b[SURVIVOR_PERIOD_B];
    uint16_t phi[PHI_PERIOD];
    uint32_t phi_sums[PHI_PERIOD];
};

struct gpu_memory formula_tables_make(struct gpu *gpu, const struct prime_list *list);

// What the kernels add to.
struct formula_sums {
    struct formula_result terms[FORMULA_TERMS]; // by the record that they belong to
    uint128_t a_leaves, b_leaves, c_leaves;
    uint128_t weight_to_y;
};

// A prime up to root4(x), ready to sieve by.
struct __attribute__((aligned(16))) level_prime {
    uint64_t reciprocal; // 2^64 / p, rounded down
    uint32_t p;
    uint32_t step_fraction; // -1 / 120 mod p, as a fraction of p
};

struct easy_group {
    uint32_t first, levels; // in the batch
    uint32_t from, to;      // indexes of the primes that its levels use
};

// Ranks the primes in [lo, hi), from entry 0 at `lo`.
struct rank_window {
    struct rank_entry *entries;
    uint64_t lo, hi;
    uint64_t *sums; // if it has been weighed: of the primes before each entry
};

// Keeps the start of a group of primes below 2^36 in 32 bits. Any start that is a little low
// serves.
enum { LONG_START_SHIFT = 5 };

// One run's plan and device memory, passed whole to each kernel.
struct gpu_run {
    struct formula_plan plan;
    bool has_long_numbers; // cofactors may pass 2^31
    const struct formula_tables *tables;
    struct formula_sums *sums;

    struct prime_list list;  // which all runs share
    struct prime_list table; // ranks to z and primes to y: the list, or else the run's own
    uint32_t start_shift;    // of the table's group_starts
    uint64_t *table_sums;    // as in prime_weights
    uint64_t *page_sums;     // in a sum: of the primes before each page that was weighed last

    // A code for each number that is coprime to 30: see cofactor_code.
    uint16_t *cofactors;

    struct easy_level *easy_levels; // of one batch
    struct easy_group *easy_groups;
    uint64_t *tiles_before; // each group, and the end

    uint32_t root4_primes; // so many are in each of these three
    uint32_t *plain_primes;
    struct level_prime *level_primes;
    struct hard_level *hard_levels;
    struct formula_tally *hard_tallies; // of each level after FORMULA_K, in the segments so far
    uint32_t *paused_segments;          // or NULL
};

// 0 is no cofactor. Otherwise the low bit is set where mu(m) = -1, and the rest is the index of the
// least prime factor. 1 and the primes count as having none that is small.
enum { NO_SMALL_FACTOR = INT16_MAX };

MATH_INLINE uint16_t cofactor_code(const uint32_t factor_index, const bool odd_factor_count) {
    return (uint16_t)(factor_index * 2 + odd_factor_count);
}

// A cofactor's code exceeds this exactly when its least factor exceeds the prime of that index, or
// it has no small one.
MATH_INLINE uint32_t last_code_of(const uint32_t index) {
    return cofactor_code(index < NO_SMALL_FACTOR ? index : NO_SMALL_FACTOR - 1, true);
}

// Clears the sums, and fills in the primes to root4(x).
void run_begin(struct gpu *gpu, const struct gpu_run *run);

// Writes a bitmap's pages into a window, given their ranks. With `lists`, the window is the run's
// own table, and the primes to y are listed too.
void rank_window_fill(struct gpu *gpu, const struct gpu_run *run, const struct rank_window *window,
                      const struct gpu_window *bitmap, const uint64_t *ranks, bool lists);

// These take MAX_WEIGHED_PAGES at most. The first fills in the window's sums, counting from `base`,
// and returns that at the end of its last page. The second adds up offsets from the bitmap's start.
uint64_t rank_window_weigh(struct gpu *gpu, const struct gpu_run *run,
                           const struct rank_window *window, uint64_t base);
uint64_t bitmap_weigh(struct gpu *gpu, const struct gpu_run *run, const struct gpu_window *bitmap);

// These take slots. Classifying needs all earlier ones done, and a `from` that is a
// multiple of 8.
void cofactors_classify(struct gpu *gpu, const struct gpu_run *run, uint64_t from, uint64_t to);
void term_phi0(struct gpu *gpu, const struct gpu_run *run, uint64_t from, uint64_t to);
void term_c_composites(struct gpu *gpu, const struct gpu_run *run, uint64_t from, uint64_t to);

// TERM_LEVELS, for the primes with indexes in [from, to).
void term_levels(struct gpu *gpu, const struct gpu_run *run, uint32_t from, uint32_t to,
                 bool with_closed_forms);

// In a count, the primes before a page are taken to be `base` plus its rank. In a sum, `base` is
// the sum of those before the first page, and `offsets` are what bitmap_weigh left.
struct b_window {
    struct gpu_window bitmap;
    const uint64_t *ranks, *offsets;
    uint128_t base;
};

// `primes` holds each p whose x / p lies in the window.
void term_b(struct gpu *gpu, const struct gpu_run *run, const struct b_window *window,
            const struct rank_window *primes);

// A and C: the look-ups of the levels in (first, last] that have an argument in the window. C's
// levels and A's are cut into groups, and each group into tiles.
struct easy_batch {
    uint128_t base;            // what the window's counts lack, or its sums
    struct rank_window window; // of at most EASY_BATCH_PAGES, with counts below 2^28
    uint32_t first, last_of_c, last;
    bool has_long_primes; // some q may pass 2^31
};

MATH_INLINE uint32_t easy_groups_of_c(const struct easy_batch *batch) {
    return (uint32_t)divide_up(batch->last_of_c - batch->first, EASY_GROUP_LEVELS);
}

MATH_INLINE uint32_t easy_group_count(const struct easy_batch *batch) {
    return easy_groups_of_c(batch) +
           (uint32_t)divide_up(batch->last - batch->last_of_c, EASY_GROUP_LEVELS);
}

// Returns how many tiles there are.
uint64_t term_ac_plan(struct gpu *gpu, const struct gpu_run *run, const struct easy_batch *batch);
void term_ac_tiles(struct gpu *gpu, const struct gpu_run *run, const struct easy_batch *batch,
                   uint64_t first, uint32_t count);

// D. Its levels count from FORMULA_K here.
enum { HARD_SLICE_BANDS = 48, HARD_MIN_WORDS = 16, HARD_MAX_TEAM = 8, HARD_COUNTER_BYTES = 256 };

// The last prime that changes [lo, hi) or has leaves in it. One above the root of its end does
// neither, unless the prime itself lies in it.
MATH_INLINE uint32_t hard_last_sieving_prime(const struct formula_plan *plan, const uint64_t lo,
                                             const uint64_t hi) {
    return (uint32_t)min_u64(hard_last_prime(plan, lo), lo <= plan->root4 ? hi : square_root(hi));
}

// Consecutive segments of one length. Words here have 32 bits, and lengths are multiples of 4.
struct hard_band {
    uint64_t first_word;
    uint32_t words, segments;
    uint32_t long_prime; // from it on they are sieved as long segments; 0 for never
};

// A launch takes the segments through the levels in [from, to). Short of `levels`, they pause.
struct hard_slice {
    struct hard_band bands[HARD_SLICE_BANDS];
    uint32_t segments;
    uint32_t from, to, levels;
    uint32_t short_levels; // any later ones are for long segments, and then there is one band
    // Those that later leaves need. Where that is more, the last of `levels` strikes nothing, and
    // stands for all the rest.
    uint32_t later_levels;
};

// What the card offers.
struct hard_shape {
    uint32_t max_words; // in a segment
    uint32_t warps;     // that run at once: a wave
    uint32_t team;      // the segments in a long one
    // Beyond HARD_COUNTER_BYTES, each level takes the one of the workspace for each row, and the
    // other once.
    uint32_t tally_bytes, level_bytes;
};

struct hard_shape term_d_shape(const struct gpu *gpu, enum formula_weight weight);

// The segments of the launch that begins with the slice's `from`, short or long.
static inline uint32_t hard_slice_rows(const struct hard_slice *slice,
                                       const struct hard_shape *shape) {
    return (uint32_t)divide_up(slice->segments,
                               slice->from < slice->short_levels ? 1 : shape->team);
}

void term_d(struct gpu *gpu, const struct gpu_run *run, const struct hard_slice *slice,
            void *workspace);

END_C_LINKAGE
