// The inside of the engine, for this folder alone.
#pragma once

#include <stdatomic.h>

#include "daemon/cache/bitmap_cache.h"
#include "daemon/query/anchors.h"
#include "daemon/query/query_work.h"

enum startup_stage { STARTUP_SIEVE, STARTUP_PIN, STARTUP_COUNTS, STARTUP_SAMPLES, STARTUP_OVER };

struct startup {
    enum startup_stage stage;
    uint64_t position; // within the stage
    struct work work;
    struct answer outcome;
};

// Back-end calls take numbered turns, so that no computation starves another.
struct turns {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    uint64_t issued, serving;
    _Atomic double started; // when the running call began, or 0
};

struct engine {
    // Fixed once the engine is ready, and read by every query.
    struct backend *backend;
    struct engine_config config;
    uint64_t pages;
    uint64_t *ranks; // bits set before each resident page, and in all
    struct bitmap_cache *cache;
    atomic_bool ready, lost;

    // Idle once ready, so it keeps the busy fields below off the cache lines of those above.
    struct startup startup;

    struct turns turns;
    struct anchors anchors;
    _Atomic uint64_t cache_misses, anchor_hits, failed_checks, backend_faults;
};

// The greatest number that the resident bitmap covers.
static inline uint64_t resident_last(const struct engine *engine) {
    return engine->pages * PAGE_NUMBERS - 1;
}

// Numbers below it are always in the cache.
static inline uint64_t pinned_limit(const struct engine *engine) {
    return cache_pinned_pages(engine->cache) * PAGE_NUMBERS;
}
