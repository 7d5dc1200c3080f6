// A window is a run of whole bitmap pages in device memory: fresh from one of the two sieves here,
// or resident. Every query on the GPU is a loop that takes the next window and reduces it.
#pragma once

#include "kernels/cuda/runtime/gpu.h"
#include "kernels/cuda/sieve/prime_list.h"

BEGIN_C_LINKAGE

struct gpu_window {
    uint64_t first_page;
    uint32_t pages;
    uint64_t *words;
};

// The selected numbers of one window sum to count * start + 240 * word_indexes + offsets.
struct window_totals {
    uint64_t count, word_indexes, offsets;
};

// A window to sieve, with what the sieving kernels need to know.
struct sieve_order {
    struct gpu_window window;
    uint32_t primes; // sieve by so many from the start of the prime list
    // With `count`, the window's primes in [lo, hi] are added to it and no bitmap is stored. The
    // words are then scratch space, and are only needed if some of the primes are far ones.
    struct window_totals *count;
    uint64_t lo, hi;
};

// The last page's end lies past 2^64.
static inline uint64_t last_number_of_pages(const uint64_t first_page, const uint64_t pages) {
    return add_saturating((first_page + pages - 1) * PAGE_NUMBERS, PAGE_NUMBERS - 1);
}

enum {
    ROW_BYTES = 128, // a word in each bank of shared memory
    PATTERNS = 3,
    PATTERN_PRIMES_END = 13, // the patterns hold 7 to 41
};

// The tuned sieve. tile_sieve.cu explains the kinds of prime.
struct tile_sieve {
    uint32_t rows; // in a tile
    // Indexes in the prime list at which each kind ends.
    uint32_t warp_end, class_end, wheel_end;
    uint32_t launch_tiles; // the most for which the kernel's short arithmetic is exact
    uint32_t far_pages;    // marked at once by the far primes: what stays in the L2 cache
    struct gpu_memory patterns[PATTERNS];
    struct gpu_memory starts; // where each prime stands at the start of a launch
};

// `host_primes` is the host's copy of the first SMALL_PRIMES.
void tile_sieve_open(struct tile_sieve *sieve, struct gpu *gpu, const uint32_t *host_primes,
                     const struct prime_list *primes);
void tile_sieve_close(struct tile_sieve *sieve, struct gpu *gpu);

void tile_sieve_run(const struct tile_sieve *sieve, struct gpu *gpu,
                    const struct prime_list *primes, const struct sieve_order *order);

// Overwrites the window with the planar marks of the primes with indexes in [from, to).
void far_primes_mark(struct gpu *gpu, const struct prime_list *primes, uint32_t from, uint32_t to,
                     const struct gpu_window *window);

// The reference sieve, which always stores the bitmap.
void simple_sieve_run(struct gpu *gpu, const struct prime_list *primes,
                      const struct sieve_order *order);

END_C_LINKAGE
