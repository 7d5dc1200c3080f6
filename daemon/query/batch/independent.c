// Batches of is-prime, next, previous and factor, whose rows are independent. A large one goes to
// the back end, and the host then checks each row for sense and repeats a sample.
#include "daemon/query/batch/batch.h"
#include "daemon/query/solvers/lookup.h"
#include "kernels/math/factoring/factor.h"

enum { CHECKED_ROWS_A_STEP = 32768, REPEATED_ROW_STRIDE = 4096 };

struct independent_rows {

    bool on_host, computed;
    size_t finished_rows;
};

static enum numbers_goal goal_of(const struct query *query) {
    return query->kind == QUERY_IS_PRIME   ? NUMBERS_IS_PRIME
           : query->kind == QUERY_NEXT     ? NUMBERS_NEXT
           : query->kind == QUERY_PREVIOUS ? NUMBERS_PREVIOUS
                                           : NUMBERS_FACTOR;
}

// For one core.
static double row_seconds(const struct query *query) {
    return query->kind == QUERY_IS_PRIME ? 0.3e-6 : query->kind == QUERY_FACTOR ? 20e-6 : 3e-6;
}

static double plan(struct solver *solver) {
    const struct query *query = &solver->query;
    struct independent_rows *state = solver->state;
    const double seconds = (double)solver->batch->count * row_seconds(query);
    state->on_host = seconds < STEP_SECONDS / 4 || solver->strategies == BY_TEST;
    return state->on_host ? seconds : seconds / solver->engine->config.backend_cores;
}

static uint64_t host_value(const enum query_kind kind, const uint64_t n) {
    return kind == QUERY_IS_PRIME ? is_prime(n)
           : kind == QUERY_NEXT   ? next_prime(n)
                                  : previous_prime(n);
}

static enum problem_code row_problem(const enum query_kind kind, const uint64_t n) {
    if ((kind == QUERY_NEXT && n >= LARGEST_PRIME) || (kind == QUERY_PREVIOUS && n <= 2)) {
        return PROBLEM_NO_SUCH_PRIME;
    }
    return kind == QUERY_FACTOR && n == 0 ? PROBLEM_OUT_OF_RANGE : PROBLEM_NONE;
}

static bool row_makes_sense(const struct batch *batch, const size_t row, const bool repeat) {
    const enum query_kind kind = batch->query.kind;
    const uint64_t n = batch->inputs[row];
    if (kind == QUERY_FACTOR) {
        // Primes that divide n are as many as the host finds only if none is missing or merged.
        return factorization_fits(n, &batch->factors[row]) &&
               (!repeat || batch->factors[row].count == factorize(n).count);
    }
    const uint64_t value = batch->values[row];
    if (repeat) {
        return value == host_value(kind, n);
    }
    if (kind == QUERY_IS_PRIME) {
        return value <= 1;
    }
    return (kind == QUERY_NEXT ? value - n : n - value) - 1 < LONGEST_PRIME_GAP;
}

static enum step finish_rows(struct independent_rows *state, struct solver *solver) {
    const struct batch *batch = solver->batch;
    const enum query_kind kind = batch->query.kind;
    const size_t rows =
        state->on_host ? (size_t)(STEP_SECONDS / row_seconds(&batch->query)) : CHECKED_ROWS_A_STEP;
    const size_t end = min_u64(batch->count, state->finished_rows + rows);
    for (size_t row = state->finished_rows; row < end; row++) {
        const uint64_t n = batch->inputs[row];
        if (state->on_host && kind == QUERY_FACTOR) {
            batch->factors[row] = factorize(n);
        } else if (state->on_host) {
            batch->values[row] = host_value(kind, n);
        }
        batch->problems[row] = (uint8_t)row_problem(kind, n);
        if (batch->problems[row] == PROBLEM_NONE &&
            !row_makes_sense(batch, row, row % REPEATED_ROW_STRIDE == 0)) {
            return solver_fail_check(solver, "row %zu of a batch differs from the CPU's", row + 1);
        }
    }
    state->finished_rows = end;
    if (state->on_host) {
        solver->done_seconds += STEP_SECONDS;
    }
    return end == batch->count ? STEP_DONE : STEP_MORE;
}

static enum step step(struct solver *solver) {
    const struct query *query = &solver->query;

    struct independent_rows *state = solver->state;
    const struct batch *batch = solver->batch;
    solver_note_source(solver, SOURCE_TEST);
    if (state->on_host || state->computed) {
        return finish_rows(state, solver);
    }
    const struct numbers_spec spec = {.goal = goal_of(query),
                                      .count = batch->count,
                                      .inputs = batch->inputs,
                                      .values = batch->values,
                                      .factors = batch->factors};
    const enum step computed =
        solver_run_task(solver, &(struct task_spec){.numbers = &spec}, solver->planned_seconds);
    state->computed = computed == STEP_DONE;
    return computed == STEP_FAILED ? STEP_FAILED : STEP_MORE;
}

const struct solver_type independent_rows_solver = {sizeof(struct independent_rows),
                                                    "send fewer rows at a time", plan, step, NULL};
