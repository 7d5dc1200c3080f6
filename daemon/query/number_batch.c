// Batches of is-prime, next, previous and factor, whose rows are independent. A large one goes to
// the back end, and the host then checks each row for sense and repeats a sample.
#include "daemon/query/lookup.h"
#include "daemon/query/solver.h"
#include "daemon/query/tasks.h"
#include "kernels/math/factor.h"

enum { CHECKED_ROWS_A_STEP = 32768, REPEATED_ROW_STRIDE = 4096 };

struct number_batch {
    struct batch batch;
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

static double plan(void *opaque, const struct work *work, const struct query *query) {
    struct number_batch *state = opaque;
    const double seconds = (double)state->batch.count * row_seconds(query);
    state->on_host = seconds < STEP_SECONDS / 4 || work->means == MEANS_TEST;
    return seconds;
}

static uint64_t host_value(const enum query_kind kind, const uint64_t n) {
    return kind == QUERY_IS_PRIME ? is_prime(n)
           : kind == QUERY_NEXT   ? next_prime(n)
                                  : previous_prime(n);
}

static enum answer_status row_status(const enum query_kind kind, const uint64_t n) {
    if ((kind == QUERY_NEXT && n >= LARGEST_PRIME) || (kind == QUERY_PREVIOUS && n <= 2)) {
        return ANSWER_NO_SUCH_PRIME;
    }
    return kind == QUERY_FACTOR && n == 0 ? ANSWER_OUT_OF_RANGE : ANSWER_OK;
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

static enum step finish_rows(struct number_batch *state, struct work *work) {
    const struct batch *batch = &state->batch;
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
        batch->statuses[row] = (uint8_t)row_status(kind, n);
        if (batch->statuses[row] == ANSWER_OK &&
            !row_makes_sense(batch, row, row % REPEATED_ROW_STRIDE == 0)) {
            return work_fail_check(work, "row %zu of a batch differs from the CPU's", row + 1);
        }
    }
    state->finished_rows = end;
    if (state->on_host) {
        work->done_seconds += STEP_SECONDS;
    }
    return end == batch->count ? STEP_DONE : STEP_MORE;
}

static enum step step(void *opaque, struct work *work, const struct query *query,
                      struct list_block *block) {
    (void)block;
    struct number_batch *state = opaque;
    const struct batch *batch = &state->batch;
    work_note_source(work, SOURCE_TEST);
    if (state->on_host || state->computed) {
        return finish_rows(state, work);
    }
    const struct numbers_spec spec = {.goal = goal_of(query),
                                      .count = batch->count,
                                      .inputs = batch->inputs,
                                      .values = batch->values,
                                      .factors = batch->factors};
    const enum step computed = work->task == NULL
                                   ? task_open_numbers(work, &spec, work->planned_seconds)
                                   : task_step(work);
    state->computed = computed == STEP_DONE;
    return computed == STEP_FAILED ? STEP_FAILED : STEP_MORE;
}

const struct solver number_batch_solver = {sizeof(struct number_batch), "send fewer rows at a time",
                                           plan, step, NULL};
