// Where windows come from: the resident bitmap, or either sieve with the primes that it needs.
#pragma once

#include "kernels/cuda/runtime/pace.h"
#include "kernels/cuda/scan/reductions.h"
#include "kernels/cuda/sieve/sieves.h"

BEGIN_C_LINKAGE

enum { MAX_LIST_PAGES = 2048 }; // in one window of a list

struct sieve_source {
    struct gpu *gpu;
    bool simple;
    struct tile_sieve tiles;
    struct pace sieve_pace, huge_pace, read_pace;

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
    uint32_t list_reach; // sieving primes above it are huge ones. Tests lower it.

    struct gpu_memory resident; // its pages, and then their ranks
    const uint64_t *resident_ranks;
    uint64_t resident_pages; // 0 until it is complete
};

// How a scan sieves, and what it keeps between steps. Only huge primes need anything kept: there
// may be 37 billion of them, so they mark a window of the task's own over many steps, and the
// scan's windows then start from its pages.
struct sieve_plan {
    struct gpu_task *task;
    const struct scan_spec *spec;
    uint64_t depth; // the greatest sieving prime is at most this
    bool has_asked_for_loan;
    struct gpu_window marked;
    uint64_t marked_depth, marked_through; // the huge primes that it needs, and that it has had
};

void source_open(struct sieve_source *source, struct gpu *gpu, const struct backend_config *config);
void source_close(struct sieve_source *source, struct gpu *gpu);

// True if the prime list reaches n. If not, it takes one slice toward that.
bool source_lists_through(struct sieve_source *source, uint64_t n);

// The same for the primes that sieve up to the end of a page.
bool source_can_sieve(struct sieve_source *source, uint64_t last_page);

// pi(n), for n below 2^16 or within the list.
uint32_t source_primes_to(struct sieve_source *source, uint32_t n);

struct sieve_plan source_plan(const struct sieve_source *source, struct gpu_task *task,
                              const struct scan_spec *spec);

// True if a scan can sieve from this page on. If not, it takes one slice toward that.
bool source_prepare(struct sieve_source *source, struct sieve_plan *plan, uint64_t page);

// How many pages' worth of a scan's time has been spent ahead of that page, on huge primes.
double source_pages_ahead(const struct sieve_source *source, const struct sieve_plan *plan,
                          uint64_t page);

// Each of these takes one slice from the start of the pages that are asked for, and returns the
// window that it covered.

// Sieves completely, from base 0, into `words` or into the workspace if that is NULL.
struct gpu_window source_sieve(struct sieve_source *source, uint64_t first_page, uint64_t pages,
                               uint64_t *words);

// Sieves into the workspace. Only the bits in the scan's range are right. With `totals`, it adds
// the count of the range's primes to them on the device, and may keep no bitmap.
struct gpu_window source_scan(struct sieve_source *source, const struct sieve_plan *plan,
                              uint64_t first_page, uint64_t pages, struct window_totals *totals);

// Of the resident bitmap. The caller ends read_pace when it has reduced the window.
struct gpu_window source_read(struct sieve_source *source, uint64_t first_page, uint64_t pages);

// What would be free if nothing else had taken any. Asking the driver is too slow for an estimate.
double source_likely_free_bytes(const struct sieve_source *source);

// Model seconds: for a scan's sieving, for sieving so many pages that end at the number `hi`, and
// for reading them. Concurrent.
double source_scan_cost(const struct sieve_source *source, const struct scan_spec *spec);
double source_sieve_cost(const struct sieve_source *source, uint64_t hi, double pages);
double source_read_cost(double pages);

END_C_LINKAGE
