#include "daemon/query/solvers/warmup.h"

#include <inttypes.h>

#include "daemon/query/plan/counter.h"
#include "daemon/query/resident.h"

enum { PINNED_PAGES_A_STEP = 512, SAMPLED_PAGES = 12 };

static enum step pin(struct solver *solver, uint64_t *page) {
    struct bitmap_cache *cache = solver->engine->cache;
    const uint64_t count = min_u64(cache_pinned_pages(cache) - *page, PINNED_PAGES_A_STEP);
    if (count == 0) {
        return STEP_DONE;
    }
    if (resident_copy(solver, *page, count, cache_pinned_words(cache, *page)) == STEP_FAILED) {
        return STEP_FAILED;
    }
    for (const uint64_t end = *page + count; *page < end; ++*page) {
        cache_seal_page(cache, *page);
    }
    return STEP_MORE;
}

static enum step check_counts(struct solver *solver) {
    // OEIS A006880 and A007053.
    static const struct {
        uint64_t x, pi;
    } published[] = {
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
    const uint64_t last = resident_last(solver->engine);
    for (size_t i = 0; i < sizeof published / sizeof *published && published[i].x <= last; i++) {
        uint64_t pi = 0;
        if (resident_pi(solver, published[i].x, &pi) == STEP_FAILED) {
            return STEP_FAILED;
        }
        if (pi != published[i].pi) {
            return solver_fail_check(
                solver, "the resident sieve gives pi(%" PRIu64 ") = %" PRIu64 ", not %" PRIu64,
                published[i].x, pi, published[i].pi);
        }
    }
    return solver_check_count(solver, 0, last, resident_primes(solver->engine));
}

// Evenly spread pages, the first and the last among them, against the primality test.
static enum step check_sample(struct solver *solver, uint64_t *sample) {
    const uint64_t pages = solver->engine->pages;
    const uint64_t samples = min_u64(pages, SAMPLED_PAGES);
    const uint64_t page = *sample * (pages - 1) / max_u64(samples - 1, 1);
    const struct scan_spec everything = {.lo = WHEEL_FIRST_PRIME, .hi = UINT64_MAX};
    uint64_t words[PAGE_WORDS];
    if (resident_copy(solver, page, 1, words) == STEP_FAILED) {
        return STEP_FAILED;
    }
    for (uint32_t i = 0; i < PAGE_WORDS; i++) {
        if (words[i] != scan_tested_word(&everything, page * PAGE_WORDS + i)) {
            return solver_fail_check(solver, "resident page %" PRIu64 " differs from the CPU's",
                                     page);
        }
    }
    return ++*sample < samples ? STEP_MORE : STEP_DONE;
}

static enum step run_stage(struct solver *solver, struct warmup *warmup) {
    const struct engine *engine = solver->engine;
    switch (warmup->stage) {
    case WARMUP_SIEVE:
        return solver_run_task(
            solver, &(struct task_spec){.ranks = engine->ranks, .pages = engine->pages}, 0);
    case WARMUP_PIN:
        return pin(solver, &warmup->position);
    case WARMUP_COUNTS:
        return check_counts(solver);
    case WARMUP_SAMPLES:
        return check_sample(solver, &warmup->position);
    default: {
        const enum step step = check_formula(solver, (uint32_t)warmup->position, &warmup->formula);
        return step == STEP_DONE && ++warmup->position < FORMULA_CHECKS ? STEP_MORE : step;
    }
    }
}

bool warmup_step(struct warmup *warmup, struct engine *engine) {
    struct solver *solver = &warmup->solver;
    solver->engine = engine;
    solver->may_use_backend = true;
    const enum step step = run_stage(solver, warmup);
    if (step == STEP_DONE) {
        warmup->position = 0;
        engine->ready = ++warmup->stage == WARMUP_OVER;
    }
    return step != STEP_FAILED && warmup->stage != WARMUP_OVER;
}
