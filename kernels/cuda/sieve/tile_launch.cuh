// What one launch of the tuned sieve is told, and how the host works that out.
#pragma once

#include "kernels/cuda/sieve/planar.cuh"
#include "kernels/cuda/sieve/progressions.cuh"

// Progressions take this pattern in place of the first, since they hold no multiple of 7 or 11.
constexpr uint32_t PROGRESSION_PATTERN = PATTERNS;

// The indexes of each pattern's primes, and its period.
constexpr struct {
    uint32_t from, to, rows;
} PATTERN_SHAPES[PATTERNS + 1] = {{WHEEL_PRIMES, 7, 7 * 11 * 13 * 17},
                                  {7, 10, 19 * 23 * 29},
                                  {10, PATTERN_PRIMES_END, 31 * 37 * 41},
                                  {5, 7, 13 * 17}};

struct tile_launch {
    uint128_t first_row; // of the ordinary bitmap, even for a thin one
    uint32_t thinning;
    uint32_t difference;
    uint32_t rows, tile_rows; // of each progression
    const uint4 *patterns[PATTERNS];
    uint32_t pattern_rows[PATTERNS];

    prime_list list;
    uint32_t primes_end; // of those that sieve in the tile
    uint32_t warp_count, class_count;
    uint32_t wheel_from, pair_count;
    uint4 *starts; // for each progression, its class_primes and then its wheel_pairs

    uint32_t *bitmap;
    bool has_marks; // in the bitmap, from far and huge primes
    hit_lists lists;
    uint64_t *count;
    progression progressions[PROGRESSIONS];
};

MATH_INLINE uint32_t start_count(const tile_launch &args) {
    return args.warp_count + args.class_count + args.pair_count;
}

MATH_INLINE uint32_t remainder_of(const uint128_t n, const uint32_t p) {
    const uint64_t high = (uint64_t)(n >> 64);
    const uint64_t low = (uint64_t)n;
    return (uint32_t)((high == 0 ? low : (high % p << 32 | low >> 32) % p << 32 | (uint32_t)low) %
                      p);
}

// The launch's first number, over 15. A thin bitmap behaves mod p as an ordinary one would that
// began at that number over 2^thinning.
MATH_INLINE uint128_t start_in_15s(const tile_launch &args) {
    return args.first_row * (ROW_NUMBERS / 15) + (args.thinning != 0);
}

// Where a progression starts mod p, in units of 15 * 2^doublings.
MATH_INLINE uint32_t start_mod(const tile_launch &args, const uint32_t lag,
                               const uint32_t doublings, const uint32_t p) {
    const uint32_t start = remainder_of(start_in_15s(args) - lag / 15, p);
    return halve_mod(args.difference == 1 ? start : over_difference_mod(start, p),
                     doublings + args.thinning, p);
}

static inline uint32_t round_up(const uint32_t n, const uint32_t unit) {
    return (uint32_t)divide_up(n, unit) * unit;
}

static inline bool has_far_primes(const tile_sieve *sieve, const sieve_order *order) {
    return order->primes > sieve->last_wheel_end;
}

static inline tile_launch plan_primes(const tile_sieve *sieve, const prime_list *primes,
                                      const uint32_t count) {
    tile_launch args = {};
    args.list = *primes;
    args.primes_end = (uint32_t)max_u64(count, PATTERN_PRIMES_END);
    const uint32_t warp_end = (uint32_t)min_u64(args.primes_end, sieve->warp_end);
    args.wheel_from = (uint32_t)min_u64(args.primes_end, sieve->class_end);
    args.warp_count = warp_end - PATTERN_PRIMES_END;
    args.class_count = round_up(args.wheel_from - warp_end, WARP);
    args.pair_count = round_up(args.primes_end - args.wheel_from, 2 * WARP) / 2;
    return args;
}

// A launch's tiles run a wave at a time, one on each multiprocessor.
static inline bool progressions_save_a_wave(const tile_sieve *sieve, const gpu *card,
                                            const uint32_t rows) {
    const uint64_t tiles = PROGRESSIONS * divide_up(progression_rows(rows), sieve->rows);
    return divide_up(tiles, card->multiprocessors) <
           divide_up(divide_up(rows, sieve->rows), card->multiprocessors);
}

// Decides how the launch at args->first_row goes, and returns how many of the rows left it takes.
static inline uint32_t shape_launch(const tile_sieve *sieve, const gpu *card,
                                    const sieve_order *order, const uint32_t rows_left,
                                    tile_launch *args) {
    const uint32_t wave = card->multiprocessors;
    uint32_t tiles =
        has_far_primes(sieve, order) ? sieve->far_tiles : sieve->launch_tiles / wave * wave;
    if (args->count != nullptr && !args->has_marks && args->thinning == 0 &&
        progressions_save_a_wave(sieve, card, rows_left) &&
        sizeof(uint4) * PROGRESSIONS * start_count(*args) <= order->room_bytes) {
        // A progression would strike out the sieving primes themselves, and the nth is below 32n.
        if (args->first_row * ROW_NUMBERS > 32 * (uint128_t)args->primes_end) {
            // One less than the difference, for the row that progression_rows adds.
            const uint32_t rows = min(rows_left, (DIFFERENCE - 1) * tiles * sieve->rows);
            args->difference = DIFFERENCE;
            args->rows = progression_rows(rows);
            args->starts = static_cast<uint4 *>(order->room);
            choose_lags(args->first_row * ROW_NUMBERS, args->progressions);
            return rows;
        }
        tiles = wave; // only to get past those primes
    }
    args->difference = 1;
    args->rows = min(rows_left, tiles * sieve->rows);
    args->starts = static_cast<uint4 *>(sieve->starts.start);
    args->progressions[0].lag = 0;
    return args->rows;
}

// The numbers to count lie from `from` to before `to`, past the launch's first.
static inline void start_progressions(const tile_sieve *sieve, const uint64_t from,
                                      const uint64_t to, tile_launch *args) {
    for (uint32_t i = 0; i < PATTERNS; i++) {
        const uint32_t which = i == 0 && args->difference != 1 ? PROGRESSION_PATTERN : i;
        args->patterns[i] = static_cast<const uint4 *>(sieve->patterns[which].start);
        args->pattern_rows[i] = PATTERN_SHAPES[which].rows;
    }
    for (uint32_t k = 0; k < progression_count(args->difference); k++) {
        progression &one = args->progressions[k];
        for (uint32_t i = 0; i < PATTERNS; i++) {
            one.pattern_phases[i] = start_mod(*args, one.lag, 8, args->pattern_rows[i]);
        }
        one.first_bit = bits_before(from, args->difference, one.lag);
        one.end_bit = bits_before(to, args->difference, one.lag);
    }
}
