// /random. A wide range is sampled by rejection and a narrow one from the list of its primes. The
// choice depends on the range alone, so a seed gives the same primes on any daemon.
#include <inttypes.h>

#include "daemon/query/density.h"
#include "daemon/query/plan/scan.h"
#include "kernels/math/random_prime.h"

enum { MAX_HOST_DRAWS = 256, CHECKED_DRAW_STRIDE = 4096 };

static const double SECONDS_A_DRAW = 0.2e-6;

struct random_state {
    uint64_t drawn;

    // Every draw from a wide range, or every prime of a narrow one.
    uint64_t *primes;
    size_t capacity, count;

    bool listed; // whether `primes` is complete
    struct range_scan scan;
};

static bool is_wide(const struct query *query) {
    return query->hi - query->lo >= RANDOM_MIN_WIDTH;
}

static double plan(struct solver *solver) {
    const struct query *query = &solver->query;
    struct random_state *state = solver->state;
    const struct scan_spec selection = selection_of(query, query->lo, query->hi, SCAN_LIST);
    return (double)query->options[OPTION_COUNT] * SECONDS_A_DRAW +
           (is_wide(query) ? 0 : scan_prepare(&state->scan, solver, &selection, ANY_STRATEGY));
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

static size_t next_block_size(const struct random_state *state, const struct query *query,
                              const size_t capacity) {
    return min_u64(query->options[OPTION_COUNT] - state->drawn, capacity);
}

static void select_draws(const struct random_state *state, struct solver *solver,
                         const struct query *query, struct list_block *block) {
    block->count = next_block_size(state, query, block->capacity);
    for (size_t i = 0; i < block->count; i++) {
        block->numbers[i] =
            state
                ->primes[random_below(state->count, query->options[OPTION_SEED], state->drawn + i)];
    }
    solver->done_seconds += (double)block->count * SECONDS_A_DRAW;
}

static enum step reject_draws(struct random_state *state, struct solver *solver,
                              const struct query *query) {
    const struct numbers_spec spec = {.goal = NUMBERS_RANDOM,
                                      .count = query->options[OPTION_COUNT],
                                      .values = state->primes,
                                      .lo = query->lo,
                                      .hi = query->hi,
                                      .seed = query->options[OPTION_SEED]};
    solver_note_source(solver, SOURCE_TEST);
    if (spec.count <= MAX_HOST_DRAWS) {
        for (size_t draw = 0; draw < spec.count; draw++) {
            state->primes[draw] = random_prime_draw(spec.lo, spec.hi, spec.seed, draw);
        }
        return STEP_DONE;
    }
    return solver_run_task(solver, &(struct task_spec){.numbers = &spec}, solver->planned_seconds);
}

// Copies draws out, and repeats a few of them on the host.
static enum step pass_draws(const struct random_state *state, struct solver *solver,
                            const struct query *query, struct list_block *block) {
    block->count = next_block_size(state, query, block->capacity);
    for (size_t i = 0; i < block->count; i++) {
        const uint64_t draw = state->drawn + i;
        const uint64_t prime = state->primes[draw];
        if (prime < max_u64(query->lo, 2) || prime > query->hi ||
            (draw % CHECKED_DRAW_STRIDE == 0 &&
             prime != random_prime_draw(query->lo, query->hi, query->options[OPTION_SEED], draw))) {
            return solver_fail_check(solver, "draw %" PRIu64 " differs from the CPU's", draw);
        }
        block->numbers[i] = prime;
    }
    return STEP_DONE;
}

static enum step step(struct solver *solver) {
    const struct query *query = &solver->query;
    struct list_block *block = solver->block;
    struct random_state *state = solver->state;
    if (state->primes == NULL) {
        state->capacity = is_wide(query)
                              ? query->options[OPTION_COUNT]
                              : bound_count(query->lo, query->hi).max + BACKEND_MIN_LIST_CAPACITY;
        state->primes =
            budget_allocate(solver->engine->config.memory, state->capacity, sizeof *state->primes);
        if (state->primes == NULL) {
            return solver_fail_memory(solver);
        }
    }
    if (!state->listed && !is_wide(query)) {
        return list_primes(state, solver);
    }
    if (!state->listed) {
        const enum step rejected = reject_draws(state, solver, query);
        state->listed = rejected == STEP_DONE;
        return rejected == STEP_FAILED ? STEP_FAILED : STEP_MORE;
    }
    if (!is_wide(query)) {
        select_draws(state, solver, query, block);
    } else if (pass_draws(state, solver, query, block) == STEP_FAILED) {
        return STEP_FAILED;
    }
    state->drawn += block->count;
    solver->answer.count = state->drawn;
    return state->drawn == query->options[OPTION_COUNT] ? STEP_DONE : STEP_MORE;
}

static void release(struct solver *solver) {
    budget_free(((struct random_state *)solver->state)->primes);
}

const struct solver_type random_solver = {sizeof(struct random_state), "ask for fewer draws", plan,
                                          step, release};
