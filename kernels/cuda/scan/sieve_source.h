// Where windows come from: the resident bitmap, or either sieve with the primes that it needs.
#pragma once

#include "kernels/cuda/runtime/pace.h"
#include "kernels/cuda/scan/reductions.h"
#include "kernels/cuda/sieve/sieves.h"

BEGIN_C_LINKAGE

struct sieve_source {
    struct gpu *gpu;
    bool simple;
    struct tile_sieve tiles;
    struct pace sieve_pace, read_pace;

    // Scratch space, which any step may use and none may expect to find again.
    struct gpu_memory workspace;
    struct gpu_memory window_ranks; // one for each page of a window, and one more
    uint32_t window_pages;          // the most that are sieved into the workspace at once
    bool capped;                    // the configuration holds every window to that

    // The prime list grows as queries need it, to 2^32 at most.
    uint32_t small_primes[SMALL_PRIMES];
    struct gpu_memory list_memory;
    struct prime_list list;
    uint32_t listed_pages;
    uint64_t listed_primes;

    struct gpu_memory resident; // its pages, and then their ranks
    const uint64_t *resident_ranks;
    uint64_t resident_pages; // 0 until it is complete
};

void source_open(struct sieve_source *source, struct gpu *gpu, const struct backend_config *config);
void source_close(struct sieve_source *source, struct gpu *gpu);

// True if the prime list reaches n. If not, it takes one slice toward that.
bool source_lists_through(struct sieve_source *source, uint64_t n);

// The same for the primes that sieve up to the end of a page.
bool source_can_sieve(struct sieve_source *source, uint64_t last_page);

// pi(n), for n below 2^16 or within the list.
uint32_t source_primes_to(struct sieve_source *source, uint32_t n);

// Each of these takes one slice from the start of the pages that are asked for, and returns the
// window that it covered.

// Sieves into `words`, or into the workspace if that is NULL.
struct gpu_window source_sieve(struct sieve_source *source, uint64_t first_page, uint64_t pages,
                               uint64_t *words);

// Adds the count of primes in [lo, hi] to the totals on the device, and keeps no bitmap.
struct gpu_window source_count(struct sieve_source *source, uint64_t first_page, uint64_t pages,
                               uint64_t lo, uint64_t hi, struct window_totals *totals);

// Of the resident bitmap. The caller ends read_pace when it has reduced the window.
struct gpu_window source_read(struct sieve_source *source, uint64_t first_page, uint64_t pages);

// Model seconds for sieving so many pages that end at the number `hi`, and for reading them.
double source_sieve_cost(const struct sieve_source *source, uint64_t hi, double pages);
double source_read_cost(double pages);

END_C_LINKAGE
