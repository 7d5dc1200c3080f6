#include "kernels/cpu/sieve/large_primes.h"

#include <pthread.h>

#include "kernels/math/wheel.h"
#include "kernels/math/wide/integers.h"

enum {
    REGION_BYTES = 256 << 10,
    REGION_BITS = REGION_BYTES * 8,
    MAX_REGIONS = MAX_WINDOW_BYTES / REGION_BYTES,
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

uint32_t hit_bins_regions(const uint64_t window_words) {
    return (uint32_t)divide_up(window_words * 8, REGION_BYTES);
}

// An odd number of lines, so that the bins do not all compete for the same cache sets.
static uint32_t bin_capacity(const uint32_t workers) {
    return (REGION_HITS / workers / LINE_HITS | 1) * LINE_HITS;
}

uint64_t hit_bins_words(const uint64_t window_words, const uint32_t workers) {
    return workers *
           (MAX_REGIONS + (uint64_t)hit_bins_regions(window_words) * bin_capacity(workers) / 2);
}

void hit_bins_start(struct hit_bins *bins, const struct bitmap_span window, const uint32_t workers,
                    uint64_t *memory) {
    *bins = (struct hit_bins){.window = window,
                              .workers = workers,
                              .regions = hit_bins_regions(window.count),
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

// Clears, now or later, the bits of the numbers at these offsets from the window's start.
static void hit_bins_add(const struct hit_bins *bins, const uint32_t worker,
                         const uint32_t *offsets, const uint32_t count) {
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

// A prime hits a window an unpredictable number of times, often none. So instead of a loop for
// each prime there are loops without branches over a batch: every round moves each prime on to its
// next multiple, and drops those that have left the window.

enum {
    BIG_WHEEL = 2 * 3 * 5 * 7 * 11, // multipliers that share a factor with it are skipped
    BATCH = 1024,
};

// From each residue, the distance to the next one coprime to BIG_WHEEL, and that residue.
static struct { uint16_t distance, residue; } wheel_steps[BIG_WHEEL];

static void fill_wheel_steps(void) {
    for (uint32_t residue = 0; residue < BIG_WHEEL; residue++) {
        uint32_t next = residue + 1;
        while (!wheel_has(next) || next % 7 == 0 || next % 11 == 0) {
            next++;
        }
        wheel_steps[residue].distance = (uint16_t)(next - residue);
        wheel_steps[residue].residue = (uint16_t)(next % BIG_WHEEL);
    }
}

// Multiples inside the window that are yet to be struck.
struct hit_batch {
    uint32_t count;
    uint32_t offsets[BATCH];
    uint32_t primes[BATCH];
    uint16_t residues[BATCH]; // of the multiplier
};

// Puts at `place` the multiple that follows one at `offset`; returns whether the window holds it.
// The caller stores the prime.
static inline bool place_next(struct hit_batch *batch, const uint32_t place, const uint64_t offset,
                              const uint64_t prime, const uint32_t residue, const uint64_t length) {
    const uint64_t next = offset + (uint64_t)wheel_steps[residue].distance * prime;
    batch->offsets[place] = (uint32_t)next;
    batch->residues[place] = wheel_steps[residue].residue;
    return next < length;
}

static void strike_round(const struct hit_bins *bins, const uint32_t worker,
                         struct hit_batch *batch) {
    const uint64_t length = bins->window.count * WORD_NUMBERS;
    hit_bins_add(bins, worker, batch->offsets, batch->count);
    uint32_t kept = 0;
    for (uint32_t i = 0, count = batch->count; i < count; i++) {
        const uint32_t prime = batch->primes[kept] = batch->primes[i];
        kept += place_next(batch, kept, batch->offsets[i], prime, batch->residues[i], length);
    }
    batch->count = kept;
}

// Compiled twice, so that ranges below 2^64 pay nothing for the longer division.
static inline ALWAYS_INLINE void strike_with(const struct hit_bins *bins, const uint32_t worker,
                                             const uint64_t first, const uint64_t count,
                                             const uint64_t *primes, const bool wide) {
    const uint128_t start = span_start(&bins->window);
    const uint64_t length = bins->window.count * WORD_NUMBERS;
    struct hit_batch batch;
    batch.count = 0;
    for (uint64_t i = 0; i < count; i++) {
        uint32_t kept = batch.count;
        for (uint64_t bits = primes[i]; bits != 0; bits &= bits - 1) {
            const uint64_t prime = word_number(first + i, lowest_bit(bits));
            // Only the start's place in one turn of the prime's wheel matters.
            const uint64_t place = (uint64_t)(wide ? start % (prime * BIG_WHEEL) : start);
            const uint32_t residue = (uint32_t)(place / prime % BIG_WHEEL);
            // A prime past 32 bits strikes a window once at most, and so does this stand-in.
            batch.primes[kept] = (uint32_t)(wide ? min_u64(prime, UINT32_MAX) : prime);
            kept += place_next(&batch, kept, 0 - place % prime, prime, residue, length);
        }
        batch.count = kept;
        while (batch.count > BATCH - 64) {
            strike_round(bins, worker, &batch);
        }
    }
    while (batch.count > 0) {
        strike_round(bins, worker, &batch);
    }
}

void strike_large_primes(const struct hit_bins *bins, const uint32_t worker, const uint64_t first,
                         const uint64_t count, const uint64_t *primes) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_wheel_steps);
    if (exceeds_64_bits(span_start(&bins->window)) || first + count > UINT32_MAX / WORD_NUMBERS) {
        strike_with(bins, worker, first, count, primes, true);
    } else {
        strike_with(bins, worker, first, count, primes, false);
    }
}
