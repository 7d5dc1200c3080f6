// Builds the resident sieve, pins its low pages on the host, and checks it before any query may
// read it.
#include <inttypes.h>

#include "daemon/query/density.h"
#include "daemon/query/engine_state.h"
#include "daemon/query/range_scan.h"
#include "daemon/query/resident_lookup.h"
#include "daemon/query/tasks.h"

enum { PINNED_PAGES_A_STEP = 512, SAMPLED_PAGES = 12 };

static enum step sieve(struct work *work) {
    return work->task == NULL ? task_open_resident(work) : task_step(work);
}

static enum step pin(struct work *work, uint64_t *page) {
    struct bitmap_cache *cache = work->engine->cache;
    const uint64_t count = min_u64(cache_pinned_pages(cache) - *page, PINNED_PAGES_A_STEP);
    if (count == 0) {
        return STEP_DONE;
    }
    if (resident_copy(work, *page, count, cache_pinned_words(cache, *page)) == STEP_FAILED) {
        return STEP_FAILED;
    }
    for (const uint64_t end = *page + count; *page < end; ++*page) {
        cache_seal_page(cache, *page);
    }
    return STEP_MORE;
}

static enum step check_counts(struct work *work) {
    // OEIS A006880 and A007053.
    static const struct anchor published[] = {
        {100000, 9592},
        {1000000, 78498},
        {10000000, 664579},
        {100000000, 5761455},
        {1000000000, 50847534},
        {4294967296, 203280221},
        {10000000000, 455052511},
        {34359738368, 1480206279},
        {100000000000, 4118054813},
        {274877906944, 10866266172},
        {549755813888, 21151907950},
        {1000000000000, 37607912018},
        {2199023255552, 80316571436},
        {4398046511104, 156661034233},
        {10000000000000, 346065536839},
    };
    const uint64_t last = resident_last(work->engine);
    for (size_t i = 0; i < sizeof published / sizeof *published && published[i].x <= last; i++) {
        uint64_t pi = 0;
        if (resident_pi(work, published[i].x, &pi) == STEP_FAILED) {
            return STEP_FAILED;
        }
        if (pi != published[i].pi) {
            return work_fail_check(
                work, "the resident sieve gives pi(%" PRIu64 ") = %" PRIu64 ", not %" PRIu64,
                published[i].x, pi, published[i].pi);
        }
    }
    return check_count(work, 0, last, resident_primes(work->engine));
}

// Evenly spread pages, the first and the last among them, against the primality test.
static enum step check_sample(struct work *work, uint64_t *sample) {
    const uint64_t pages = work->engine->pages;
    const uint64_t samples = min_u64(pages, SAMPLED_PAGES);
    const uint64_t page = *sample * (pages - 1) / max_u64(samples - 1, 1);
    uint64_t words[PAGE_WORDS];
    if (resident_copy(work, page, 1, words) == STEP_FAILED) {
        return STEP_FAILED;
    }
    for (uint32_t i = 0; i < PAGE_WORDS; i++) {
        if (words[i] != tested_word(page * PAGE_WORDS + i, UINT64_MAX)) {
            return work_fail_check(work, "resident page %" PRIu64 " differs from the CPU's", page);
        }
    }
    return ++*sample < samples ? STEP_MORE : STEP_DONE;
}

static enum step run_stage(struct startup *startup) {
    switch (startup->stage) {
    case STARTUP_SIEVE:
        return sieve(&startup->work);
    case STARTUP_PIN:
        return pin(&startup->work, &startup->position);
    case STARTUP_COUNTS:
        return check_counts(&startup->work);
    default:
        return check_sample(&startup->work, &startup->position);
    }
}

bool engine_start_step(struct engine *engine, struct answer *outcome) {
    struct startup *startup = &engine->startup;
    if (startup->stage != STARTUP_OVER) {
        const enum step step = run_stage(startup);
        if (step != STEP_MORE) {
            startup->stage = step == STEP_DONE ? startup->stage + 1 : STARTUP_OVER;
            startup->position = 0;
        }
        if (startup->stage == STARTUP_OVER && step == STEP_DONE) {
            atomic_store(&engine->ready, true);
        }
    }
    *outcome = startup->outcome;
    return startup->stage != STARTUP_OVER;
}
