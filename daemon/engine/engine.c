// Sizes the resident sieve, and keeps the turns at the back end.
#include "daemon/engine/engine.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/math/monotonic.h"

static const uint64_t DEFAULT_GPU_LIMIT = 1000000000000;
static const uint64_t DEFAULT_CPU_LIMIT = (uint64_t)1 << 32;

static bool is_on_host(const struct backend_info *info) {
    return strcmp(info->name, "cpu") == 0;
}

// The free memory, less the back end's own tables and what its queries will need.
static uint64_t room_for_sieve(const struct backend_info *info) {
    const uint64_t for_queries = min_u64((uint64_t)256 << 20, info->memory_free / 8);
    return info->memory_free - min_u64(info->memory_free, info->memory_used + for_queries);
}

// The greatest limit of two significant digits that leaves room for all else: its bitmap takes half
// of a card's free memory or a quarter of the host's, and its ranks a quarter of the host's.
static uint64_t comfortable_limit(const struct backend_info *info, const struct budget *memory) {
    const uint64_t ranked_pages = min_u64(budget_room(memory) / 4 / sizeof(uint64_t), UINT32_MAX);
    const uint64_t bytes =
        min_u64(info->memory_free / (is_on_host(info) ? 4 : 2), room_for_sieve(info));
    uint64_t digits = min_u64(bytes, ranked_pages * PAGE_BYTES) * WHEEL;
    uint64_t scale = 1;
    for (; digits >= 100; digits /= 10) {
        scale *= 10;
    }
    return digits * scale;
}

// Queries keep two thirds of what the sieve leaves of the host's memory, or a gibibyte.
static uint64_t room_for_cache(const struct engine *engine, const struct backend_info *info) {
    const uint64_t room = budget_room(engine->config.memory);
    const uint64_t left = room - min_u64(room, is_on_host(info) ? engine->pages * PAGE_BYTES : 0);
    return left - min_u64(left / 3 * 2, (uint64_t)1 << 30);
}

struct engine *engine_open(struct backend *backend, const struct engine_config *config,
                           char error[PROBLEM_DETAIL_SIZE]) {
    struct backend_info info;
    backend->ops->describe(backend, &info);
    const uint64_t comfortable = comfortable_limit(&info, config->memory);
    const uint64_t usual = is_on_host(&info) ? DEFAULT_CPU_LIMIT : DEFAULT_GPU_LIMIT;
    const uint64_t limit = config->limit != 0 ? config->limit : min_u64(usual, comfortable);
    const uint64_t pages = limit / PAGE_NUMBERS + 1;
    if (limit / WHEEL > room_for_sieve(&info)) {
        snprintf(error, PROBLEM_DETAIL_SIZE,
                 "--limit %" PRIu64 " needs %.3g GB, and %.100s has %.3g GB to spare; use --limit "
                 "%" PRIu64 " or leave the flag out: larger numbers are still answered",
                 limit, (double)pages * PAGE_BYTES * 1e-9, info.device,
                 (double)room_for_sieve(&info) * 1e-9, comfortable);
        return NULL;
    }

    struct engine *engine = calloc(1, sizeof *engine);
    if (engine != NULL) {
        engine->backend = backend;
        engine->config = *config;
        engine->config.limit = limit;
        engine->config.backend_cores = fmax(config->backend_cores, 1);
        engine->pages = pages;
        engine->turns.lock = engine->anchors.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
        engine->turns.changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
        engine->ranks = budget_allocate(config->memory, pages + 1, sizeof *engine->ranks);
        engine->config.cache_bytes = min_u64(config->cache_bytes, room_for_cache(engine, &info));
        engine->cache = cache_open(config->memory, engine->config.cache_bytes, pages);

        if (engine->ranks != NULL && engine->cache != NULL) {
            return engine;
        }
    }
    engine_close(engine);
    snprintf(error, PROBLEM_DETAIL_SIZE,
             "out of host memory for the cache and the sieve's ranks; lower --cache or --limit");
    return NULL;
}

void engine_close(struct engine *engine) {
    if (engine != NULL) {
        cache_close(engine->cache);
        budget_free(engine->ranks);
        free(engine);
    }
}

void engine_take_turn(struct engine *engine) {
    struct turns *turns = &engine->turns;
    pthread_mutex_lock(&turns->lock);
    for (const uint64_t ticket = turns->issued++; ticket != turns->serving;) {
        pthread_cond_wait(&turns->changed, &turns->lock);
    }
    pthread_mutex_unlock(&turns->lock);
    atomic_store(&turns->started, monotonic_seconds());
}

void engine_end_turn(struct engine *engine) {
    struct turns *turns = &engine->turns;
    atomic_store(&turns->started, 0);
    pthread_mutex_lock(&turns->lock);
    turns->serving++;
    pthread_cond_broadcast(&turns->changed);
    pthread_mutex_unlock(&turns->lock);
}

double engine_call_seconds(const struct engine *engine) {
    const double started = atomic_load(&engine->turns.started);
    return started == 0 ? 0 : monotonic_seconds() - started;
}
