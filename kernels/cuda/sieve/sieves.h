// A window is a run of whole bitmap pages in device memory: fresh from one of the two sieves here,
// or resident. Every query on the GPU is a loop that takes the next window and reduces it.
#pragma once

#include "kernels/cuda/runtime/gpu.h"
#include "kernels/cuda/sieve/prime_list.h"

BEGIN_C_LINKAGE

// Keeps word indexes in 32 bits, and the sums of one window in 64.
enum { MAX_WINDOW_PAGES = 1 << 20 };

// A thin bitmap holds only one odd class mod 2^(thinning + 1), and so covers 2^thinning times as
// many numbers. Its offset m stands for 2^thinning * m + 15, which is coprime to 30 just if m is. A
// prime's multiples are still p apart in it, so only where they start has to change.
enum { MAX_THINNING = 3 };

MATH_INLINE uint64_t thin_offset(const uint32_t thinning, const uint64_t m) {
    return thinning == 0 ? m : (m << thinning) + WHEEL / 2;
}

// n / 2^times mod an odd modulus below 2^31, for n below it.
MATH_INLINE uint32_t halve_mod(uint32_t n, const uint32_t times, const uint32_t modulus) {
    for (uint32_t left = times; left > 0; left--) {
        n = (n + n % 2 * modulus) / 2;
    }
    return n;
}

struct gpu_window {
    uint64_t first_page;
    uint32_t pages;
    uint64_t *words;
};

struct window_totals {
    uint64_t count, word_indexes, offsets;
};

// The sum of the offsets of a window's selected numbers.
MATH_INLINE uint128_t totals_sum(const struct window_totals totals,
                                 const struct gpu_window *window) {
    return (uint128_t)totals.count * (window->first_page * PAGE_NUMBERS) +
           (uint128_t)totals.word_indexes * WORD_NUMBERS + totals.offsets;
}

// A window to sieve, with what the sieving kernels need to know.
struct sieve_order {
    uint128_t base; // from which its pages count
    struct gpu_window window;
    uint32_t primes;            // sieve by so many from the start of the prime list
    const uint64_t *huge_marks; // to start from, or NULL
    // With `count`, the window's primes in [lo, hi] are added to it and no bitmap is stored. The
    // words are then scratch space, and are only needed if some of the primes are far ones.
    struct window_totals *count;
    uint64_t lo, hi;
    // Scratch space for the far primes' hits, or for where the primes start in a count's
    // progressions. With too little, either is done in a slower way.
    void *room;
    size_t room_bytes;
    uint32_t thinning; // for the tuned sieve, which then strikes out the sieving primes too
};

// Huge primes lie past the prime list. These are the ones in [least, greatest] that `primes` holds.
struct huge_order {
    uint128_t base;
    struct gpu_window window; // of at most MAX_MARKED_PAGES
    struct gpu_window primes;
    uint64_t least, greatest;
    uint32_t thinning;
};

static inline uint128_t window_start(const uint128_t base, const struct gpu_window *window) {
    return base + window->first_page * PAGE_NUMBERS;
}

// Sets a window to the marks of its huge primes, or else to bytes that hold no marks.
static inline void begin_window(struct gpu *gpu, const struct sieve_order *order,
                                const uint8_t blank) {
    const size_t bytes = (size_t)order->window.pages * PAGE_BYTES;
    if (order->huge_marks != NULL) {
        gpu_copy(gpu, order->window.words, order->huge_marks, bytes);
    } else {
        gpu_fill(gpu, order->window.words, blank, bytes);
    }
}

// Of the multiples of a far prime, the share that no prime up to 23 divides.
#define FAR_HIT_SHARE 0.1636

enum {
    ROW_BYTES = 128, // a word in each bank of shared memory
    PATTERNS = 3,
    PATTERN_PRIMES_END = 13,  // the patterns hold 7 to 41
    MAX_MARKED_PAGES = 65536, // so many have fewer than 2^32 odd numbers
};

// The tuned sieve. tile_sieve.cu explains the kinds of prime.
struct tile_sieve {
    uint32_t rows; // in a tile
    // Indexes in the prime list at which each kind ends.
    uint32_t warp_end, class_end, wheel_end;
    // A few far primes do not pay for a pass. So wheel primes run on to here if that is all of
    // them.
    uint32_t last_wheel_end;
    double wheel_reach, last_wheel_reach; // about the primes at those two ends
    uint32_t launch_tiles; // the most for which the kernel's short arithmetic is exact
    uint32_t far_tiles;    // the most that one pass over the far primes serves
    struct gpu_memory patterns[PATTERNS + 1]; // and one for progressions
    struct gpu_memory starts;                 // where each prime stands at the start of a launch
    struct gpu_memory list_lengths;
};

// `host_primes` is the host's copy of the first SMALL_PRIMES.
void tile_sieve_open(struct tile_sieve *sieve, struct gpu *gpu, const uint32_t *host_primes,
                     const struct prime_list *primes);
void tile_sieve_close(struct tile_sieve *sieve, struct gpu *gpu);

void tile_sieve_run(const struct tile_sieve *sieve, struct gpu *gpu,
                    const struct prime_list *primes, const struct sieve_order *order);

// The bytes of room that a page's hits take, in a sieve by the primes up to `depth`.
double tile_sieve_hit_bytes(const struct tile_sieve *sieve, double depth);

// A list for each tile, in quads of hits. A length may exceed the room, and then the list is full.
struct hit_lists {
    uint32_t *hits, *lengths;
    uint32_t room;
};

// The primes with indexes in [from, to), over so many rows. Their offset 0 stands for `start`.
struct far_order {
    uint32_t from, to;
    uint128_t start;
    uint32_t thinning;
    uint32_t rows, tile_rows;
    struct hit_lists lists;
    uint32_t *marks; // planar, for the hits that overflow
};

uint32_t far_primes_max_tiles(const struct gpu *gpu);
void far_primes_bin(struct gpu *gpu, const struct prime_list *primes,
                    const struct far_order *order);

// Adds planar marks to a window that began as zeros.
void huge_primes_mark(struct gpu *gpu, const struct huge_order *order);

// The reference sieve, which always stores the bitmap. Its huge primes begin with a window of ones.
void simple_sieve_run(struct gpu *gpu, const struct prime_list *primes,
                      const struct sieve_order *order);
void simple_sieve_huge(struct gpu *gpu, const struct huge_order *order);

// At least as far as an item's last member lies past its first.
static inline uint32_t scan_margin(const struct scan_spec *spec) {
    const uint32_t members = spec->pattern.members;
    return spec->tuplet != 0 ? 4 * spec->tuplet - 6
           : members != 0    ? spec->pattern.offsets[members - 1]
                             : 0;
}

// The set bits in the scan's range, in a window of at most MAX_MARKED_PAGES, each start an item.
struct test_order {
    struct scan_spec spec;
    struct gpu_window window;
    uint32_t thinning;
    bool members, partner; // which of its numbers are not yet known to be prime
};

// Clears the bits of the items that have a composite.
void survivors_test(struct gpu *gpu, const struct test_order *order);

END_C_LINKAGE
