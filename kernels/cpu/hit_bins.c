#include "kernels/cpu/hit_bins.h"

#include <pthread.h>

#include "kernels/math/wheel.h"

enum {
    REGION_BYTES = 256 << 10,
    REGION_BITS = REGION_BYTES * 8,
    MAX_REGIONS = LARGEST_WINDOW_BYTES / REGION_BYTES,
    REGION_HITS = REGION_BYTES / 8, // in all workers' bins together: eight to a cache line
    LOOKAHEAD = 32,                 // hits between a prefetch and its use
    LINE_HITS = 64 / sizeof(uint32_t),
    MEMORY_PAGE_HITS = 4096 / sizeof(uint32_t),
};

struct hit_bin {
    uint32_t count, limit;
};

static pthread_mutex_t region_locks[MAX_REGIONS] = {
    [0 ... MAX_REGIONS - 1] = PTHREAD_MUTEX_INITIALIZER,
};

static uint32_t region_count(const uint64_t window_words) {
    return (uint32_t)divide_up(window_words * 8, REGION_BYTES);
}

// An odd number of lines, so that the bins do not all compete for the same cache sets.
static uint32_t bin_capacity(const uint32_t workers) {
    return (REGION_HITS / workers / LINE_HITS | 1) * LINE_HITS;
}

uint64_t hit_bins_words(const uint64_t window_words, const uint32_t workers) {
    return workers *
           (MAX_REGIONS + (uint64_t)region_count(window_words) * bin_capacity(workers) / 2);
}

void hit_bins_start(struct hit_bins *bins, const struct bitmap_span window, const uint32_t workers,
                    uint64_t *memory) {
    *bins = (struct hit_bins){.window = window,
                              .workers = workers,
                              .regions = region_count(window.count),
                              .capacity = bin_capacity(workers)};
    bins->bins = (struct hit_bin *)memory;
    bins->hits = (uint32_t *)(memory + (size_t)workers * MAX_REGIONS);
    for (size_t worker = 0; worker < workers; worker++) {
        for (uint32_t region = 0; region < bins->regions; region++) {
            // Bins fill at one rate. Emptying each early once keeps them from filling in one step.
            const uint32_t limit = bins->capacity - bins->capacity * region / bins->regions;
            bins->bins[worker * MAX_REGIONS + region] = (struct hit_bin){0, limit};
        }
    }
}

void hit_bins_touch(const struct hit_bins *bins, const uint64_t first, const uint64_t count) {
    const uint64_t pages =
        (uint64_t)bins->workers * bins->regions * bins->capacity / MEMORY_PAGE_HITS;
    const uint64_t end = pages * (first + count) / bins->window.count;
    for (uint64_t page = pages * first / bins->window.count; page < end; page++) {
        bins->hits[page * MEMORY_PAGE_HITS] = 0;
    }
}

static uint32_t *bin_hits(const struct hit_bins *bins, const size_t worker, const uint32_t region) {
    return bins->hits + (worker * bins->regions + region) * bins->capacity;
}

static void empty_bin(const struct hit_bins *bins, const size_t worker, const uint32_t region) {
    struct hit_bin *bin = &bins->bins[worker * MAX_REGIONS + region];
    const uint32_t *hits = bin_hits(bins, worker, region);
    const uint32_t count = bin->count;
    uint64_t *words = bins->window.words;
    pthread_mutex_lock(&region_locks[region]);
    for (uint32_t i = 0; i < count; i++) {
        __builtin_prefetch(&words[hits[min_u64(i + LOOKAHEAD, count - 1)] / 64], 1);
        words[hits[i] / 64] &= ~((uint64_t)1 << hits[i] % 64);
    }
    pthread_mutex_unlock(&region_locks[region]);
    *bin = (struct hit_bin){0, bins->capacity};
}

void hit_bins_add(const struct hit_bins *bins, const uint32_t worker, const uint32_t *offsets,
                  const uint32_t count) {
    struct hit_bin *own = &bins->bins[(size_t)worker * MAX_REGIONS];
    uint32_t *hits = bin_hits(bins, worker, 0);
    const size_t capacity = bins->capacity;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t bit = wheel_bit(offsets[i]);
        const uint32_t region = bit / REGION_BITS;
        const uint32_t place = own[region].count++;
        uint32_t *slot = hits + region * capacity + place;
        __builtin_prefetch(slot + LINE_HITS, 1);
        *slot = bit;
        if (place + 1 == own[region].limit) {
            empty_bin(bins, worker, region);
        }
    }
}

void hit_bins_drain(const struct hit_bins *bins, const uint32_t region) {
    for (uint32_t worker = 0; worker < bins->workers; worker++) {
        empty_bin(bins, worker, region);
    }
}
