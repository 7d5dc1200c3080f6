// Sizes the resident sieve, and opens, describes and closes the engine.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/cache/table_memory.h"
#include "daemon/query/engine_state.h"
#include "daemon/query/tasks.h"
#include "kernels/math/monotonic.h"

static const uint64_t DEFAULT_GPU_LIMIT = 1000000000000;
static const uint64_t DEFAULT_CPU_LIMIT = (uint64_t)1 << 32;

// The free memory, less the back end's own tables and what its queries will need.
static uint64_t room_for_sieve(const struct backend_info *info) {
    const uint64_t for_queries = min_u64((uint64_t)256 << 20, info->memory_free / 8);
    return info->memory_free - min_u64(info->memory_free, info->memory_used + for_queries);
}

// The greatest limit of two significant digits whose bitmap fits in half of the free memory.
static uint64_t comfortable_limit(const struct backend_info *info) {
    uint64_t digits =
        min_u64(min_u64(info->memory_free / 2, room_for_sieve(info)), UINT64_MAX / WHEEL) * WHEEL;
    uint64_t scale = 1;
    for (; digits >= 100; digits /= 10) {
        scale *= 10;
    }
    return digits * scale;
}

static uint64_t default_limit(const struct backend_info *info) {
    const bool on_host = strcmp(info->name, "cpu") == 0;
    return min_u64(on_host ? DEFAULT_CPU_LIMIT : DEFAULT_GPU_LIMIT, comfortable_limit(info));
}

struct engine *engine_open(struct backend *backend, const struct engine_config *config,
                           char error[ANSWER_DETAIL_SIZE]) {
    struct backend_info info;
    backend->ops->describe(backend, &info);
    const uint64_t limit = config->limit != 0 ? config->limit : default_limit(&info);
    const uint64_t pages = limit / PAGE_NUMBERS + 1;
    if (limit / WHEEL > room_for_sieve(&info)) {
        snprintf(error, ANSWER_DETAIL_SIZE,
                 "--limit %" PRIu64 " needs %.3g GB, and %.100s has %.3g GB to spare; use --limit "
                 "%" PRIu64 " or leave the flag out: larger numbers are still answered",
                 limit, (double)pages * PAGE_BYTES * 1e-9, info.device,
                 (double)room_for_sieve(&info) * 1e-9, comfortable_limit(&info));
        return NULL;
    }

    struct engine *engine = calloc(1, sizeof *engine);
    if (engine != NULL) {
        engine->backend = backend;
        engine->config = *config;
        engine->config.limit = limit;
        engine->pages = pages;
        engine->turns.lock = engine->anchors.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
        engine->turns.changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
        engine->ranks = table_allocate(pages + 1, sizeof *engine->ranks);
        engine->cache = cache_open(config->cache_bytes, pages);
        work_begin(&engine->startup.work, engine, &engine->startup.outcome);
        if (engine->ranks != NULL && engine->cache != NULL) {
            return engine;
        }
    }
    engine_close(engine);
    snprintf(error, ANSWER_DETAIL_SIZE,
             "out of host memory for the cache and the sieve's ranks; lower --cache or --limit");
    return NULL;
}

void engine_close(struct engine *engine) {
    if (engine != NULL) {
        task_cancel(&engine->startup.work);
        cache_close(engine->cache);
        free(engine->ranks);
        free(engine);
    }
}

bool engine_ready(const struct engine *engine) {
    return atomic_load(&engine->ready);
}

bool engine_lost(const struct engine *engine) {
    return atomic_load(&engine->lost);
}

double engine_call_seconds(const struct engine *engine) {
    const double started = atomic_load(&engine->turns.started);
    return started == 0 ? 0 : monotonic_seconds() - started;
}

void engine_describe(struct engine *engine, struct engine_stats *stats) {
    const struct cache_usage usage = cache_usage(engine->cache);
    *stats = (struct engine_stats){
        .ready = engine_ready(engine),
        .lost = engine_lost(engine),
        .limit = engine->config.limit,
        .resident_bytes = engine->pages * PAGE_BYTES,
        .rank_bytes = (engine->pages + 1) * sizeof *engine->ranks,
        .cache_capacity_bytes = engine->config.cache_bytes,
        .cache_used_bytes = usage.used_bytes,
        .cache_pinned_limit = pinned_limit(engine),
        .cache_pages = usage.recent_pages,
        .cache_misses = atomic_load(&engine->cache_misses),
        .anchors = anchors_held(&engine->anchors),
        .anchor_hits = atomic_load(&engine->anchor_hits),
        .failed_checks = atomic_load(&engine->failed_checks),
        .backend_faults = atomic_load(&engine->backend_faults),
    };
    engine->backend->ops->describe(engine->backend, &stats->backend);
}
