// /random. A long range is sampled by rejection and a short one from the list of its primes. The
// choice depends on the range alone, so a seed gives the same primes on any daemon.
#include <inttypes.h>

#include "daemon/query/density.h"
#include "daemon/query/plan/scan.h"
#include "kernels/math/wide/random_prime.h"

enum { CHECKED_DRAW_STRIDE = 4096 };
static const double SECONDS_A_DRAW = 0.2e-6;
static const double SECONDS_A_WIDE_DRAW = 40e-6; // on one core

struct random_state {
    struct selection range;
    uint64_t draws, seed;
    bool is_long, is_wide;
    bool on_host;
    // Every draw from a long range, or the offset of every prime of a short one.
    union {
        uint64_t *primes;
        uint128_t *wide_primes;
    };
    size_t capacity, count;
    bool listed; // whether they are complete
    uint128_t greatest;
    struct range_scan scan;
};

static double plan(struct solver *solver) {
    const struct query *query = &solver->query;
    struct random_state *state = solver->state;
    state->range = selection_of(query, query->lo, query->hi, SCAN_LIST);
    state->draws = (uint64_t)query->options[OPTION_COUNT];
    state->seed = (uint64_t)query->options[OPTION_SEED];
    state->is_long = state->range.hi - state->range.lo >= RANDOM_MIN_WIDTH;
    state->is_wide = state->is_long && state->range.hi > UINT64_MAX;
    state->on_host = state->draws <= (state->is_wide ? 32 : 256);
    solver->answer.unproven = reaches_unproven_primes(query->hi);
    const double cores = state->on_host ? 1 : solver->engine->config.backend_cores;
    return (double)state->draws *
               (SECONDS_A_DRAW + (state->is_wide ? SECONDS_A_WIDE_DRAW / cores : 0)) +
           (state->is_long ? 0 : scan_prepare(&state->scan, solver, &state->range, ANY_STRATEGY));
}

static enum step list_primes(struct random_state *state, struct solver *solver) {
    struct scan_result *result = &state->scan.result;
    result->list = state->primes + state->count;
    result->list_capacity = state->capacity - state->count;
    if (result->list_capacity < BACKEND_MIN_LIST_CAPACITY) {
        return solver_fail_check(solver, "a scan listed more primes than its range can hold");
    }
    const enum step scanned = scan_step(&state->scan, solver);
    if (scanned == STEP_FAILED) {
        return STEP_FAILED;
    }
    state->count += result->listed;
    state->listed = scanned == STEP_DONE;
    return state->listed && state->count == 0 ? solver_fail_no_prime(solver) : STEP_MORE;
}

static uint128_t draw_on_host(const struct random_state *state, const uint64_t draw) {
    const struct selection *range = &state->range;
    return state->is_wide
               ? wide_random_prime_draw(range->lo, range->hi, state->seed, draw)
               : random_prime_draw((uint64_t)range->lo, (uint64_t)range->hi, state->seed, draw);
}

static enum step draw_on_backend(struct random_state *state, struct solver *solver) {
    const struct numbers_spec spec = {
        .goal = NUMBERS_RANDOM,
        .count = state->draws,
        .values = state->primes,
        .lo = (uint64_t)state->range.lo,
        .hi = (uint64_t)state->range.hi,
        .seed = state->seed,
        .is_wide = state->is_wide,
        .wide = {.values = state->wide_primes, .lo = state->range.lo, .hi = state->range.hi}};
    const enum step drawn =
        solver_run_task(solver, &(struct task_spec){.numbers = &spec}, solver->planned_seconds);
    state->listed = drawn == STEP_DONE;
    return drawn == STEP_FAILED ? STEP_FAILED : STEP_MORE;
}

// 0 if it is out of range, or is one of the few that the host repeats, and differs.
static uint128_t take_draw(const struct random_state *state, const uint64_t draw) {
    if (!state->is_long) {
        return state->scan.spec.base + state->primes[random_below(state->count, state->seed, draw)];
    }
    if (state->on_host) {
        return draw_on_host(state, draw);
    }
    const uint128_t prime = state->is_wide ? state->wide_primes[draw] : state->primes[draw];
    const bool is_sound = state->range.lo <= prime && prime <= state->range.hi &&
                          (draw % CHECKED_DRAW_STRIDE != 0 || prime == draw_on_host(state, draw));
    return is_sound ? prime : 0;
}

static enum step pass_draws(struct random_state *state, struct solver *solver) {
    const uint32_t words = query_number_words(&solver->query);
    const uint64_t first = solver->answer.count;
    const size_t count = min_u64(state->draws - first, solver->block->capacity / words);
    for (size_t i = 0; i < count; i++) {
        const uint128_t prime = take_draw(state, first + i);
        if (prime < 2) {
            return solver_fail_check(solver, "draw %" PRIu64 " differs from the CPU's", first + i);
        }
        block_put(solver->block, words, i, prime);
        state->greatest = prime > state->greatest ? prime : state->greatest;
    }
    solver->block->count = count * words;
    solver->done_seconds += (double)count * SECONDS_A_DRAW;
    if ((solver->answer.count += count) < state->draws) {
        return STEP_MORE;
    }
    solver_note_prime(solver, state->greatest);
    return STEP_DONE;
}

static enum step step(struct solver *solver) {
    struct random_state *state = solver->state;
    if (state->is_long) {
        solver_note_source(solver, SOURCE_TEST);
    }
    if (state->listed || (state->is_long && state->on_host)) {
        return pass_draws(state, solver);
    }
    if (state->primes == NULL) {
        state->capacity = state->is_long
                              ? state->draws << state->is_wide
                              : (size_t)bound_count(state->range.lo, state->range.hi).max +
                                    BACKEND_MIN_LIST_CAPACITY;
        state->primes =
            budget_allocate(solver->engine->config.memory, state->capacity, sizeof *state->primes);
    }
    if (state->primes == NULL) {
        return solver_fail_memory(solver);
    }
    return state->is_long ? draw_on_backend(state, solver) : list_primes(state, solver);
}

static void release(struct solver *solver) {
    budget_free(((struct random_state *)solver->state)->primes);
}

const struct solver_type random_solver = {sizeof(struct random_state), "ask for fewer draws", plan,
                                          step, release};
