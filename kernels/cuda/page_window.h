// A window is a run of whole bitmap pages in device memory: fresh from a sieve, or resident.
// Every query on the GPU is a loop that takes the next window and reduces it.
#pragma once

#include "kernels/cuda/gpu.h"

struct window {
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
    struct window window;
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
