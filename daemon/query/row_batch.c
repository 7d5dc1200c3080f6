// Batches of nth and pi, and any batch with options. Rows are answered in ascending order, run by
// run, so a table of consecutive terms counts once and sieves once.
#include <stdlib.h>

#include "daemon/query/density.h"
#include "daemon/query/lookup.h"
#include "daemon/query/row_order.h"
#include "daemon/query/solver.h"
#include "kernels/math/monotonic.h"

enum { LIST_CAPACITY = 4 * BACKEND_MIN_LIST_CAPACITY };

struct row_batch {
    struct batch batch;
    struct row_order order;
    bool ordered;
    size_t next; // the row to answer, in that order

    struct computation *child;
    double child_seconds, child_progress;

    // While a run is read off a list.
    size_t run_end;
    struct list_block block;
    uint64_t primes_before_block;
    bool listing; // the list has not ended
};

static double plan(void *opaque, const struct work *work, const struct query *query) {
    (void)opaque;
    (void)work;
    (void)query;
    return 0; // ordering the rows gives the estimate, and takes steps
}

static void settle_row(struct row_batch *state, const enum answer_status status,
                       const uint64_t value) {
    const uint32_t index = state->order.rows[state->next++].index;
    state->batch.statuses[index] = (uint8_t)status;
    state->batch.values[index] = value;
}

static enum step open_child(struct row_batch *state, struct work *work, const struct query *query) {
    state->child_progress = 0;
    if (estimate_query(work->engine, query, &state->child_seconds)) {
        state->child = computation_open(work->engine, query);
    }
    return state->child != NULL ? STEP_MORE : work_fail_memory(work);
}

// A row without a prime fails alone; any other failure is the whole batch's.
static enum step adopt(struct work *work, const struct answer *answer) {
    work_note_source(work, answer->source);
    if (answer->status != ANSWER_OK && answer->status != ANSWER_NO_SUCH_PRIME) {
        *work->answer = *answer;
        return STEP_FAILED;
    }
    return STEP_DONE;
}

// Closes the child when it ends, and leaves its answer.
static enum step step_child(struct row_batch *state, struct work *work, struct list_block *block,
                            struct answer *answer) {
    const bool more = computation_step(state->child, block);
    const double progress = computation_progress(state->child);
    work->done_seconds += (progress - state->child_progress) * state->child_seconds;
    state->child_progress = progress;
    if (more) {
        work_note_source(work, computation_answer(state->child)->source);
        return STEP_MORE;
    }
    *answer = *computation_answer(state->child);
    computation_close(state->child);
    state->child = NULL;
    return adopt(work, answer);
}

// Settles the first row of a run, and opens the list for the rest.
static enum step start_run(struct row_batch *state, struct work *work, const struct answer *first) {
    const struct ordered_row *rows = state->order.rows;
    const uint64_t n = rows[state->next].n;
    do {
        settle_row(state, first->status, first->value);
    } while (state->next < state->order.count && rows[state->next].n == n);

    state->run_end = state->next;
    while (first->status == ANSWER_OK && state->run_end < state->order.count &&
           rows[state->run_end].joins) {
        state->run_end++;
    }
    if (state->run_end == state->next) {
        return STEP_MORE;
    }
    if (state->block.numbers == NULL) {
        state->block.numbers = malloc(LIST_CAPACITY * sizeof *state->block.numbers);
        state->block.capacity = LIST_CAPACITY;
    }
    if (state->block.numbers == NULL) {
        return work_fail_memory(work);
    }
    const bool is_pi = state->batch.query.kind == QUERY_PI;
    const struct query list =
        run_query(&state->batch, n, is_pi ? n : first->value, rows[state->run_end - 1].n);
    state->primes_before_block = is_pi ? first->value : n;
    state->block.count = 0;
    state->listing = true;
    return open_child(state, work, &list);
}

static enum step answer_alone(struct row_batch *state, struct work *work) {
    struct answer answer;
    enum step answered = STEP_MORE;
    if (state->child != NULL) {
        answered = step_child(state, work, NULL, &answer);
    } else {
        const struct query query = row_query(&state->batch, state->order.rows[state->next].n);
        struct work row_work;
        work_begin(&row_work, work->engine, &answer);
        if (lookup(&row_work, &query) == STEP_MORE) {
            return open_child(state, work, &query);
        }
        work->done_seconds += LOOKUP_SECONDS;
        answered = adopt(work, &answer);
    }
    return answered == STEP_DONE ? start_run(state, work, &answer) : answered;
}

static size_t count_through(const struct list_block *block, const uint64_t x) {
    size_t low = 0;
    for (size_t high = block->count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (block->numbers[middle] <= x) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static enum step answer_from_list(struct row_batch *state, struct work *work) {
    const struct list_block *block = &state->block;
    const uint64_t n = state->order.rows[state->next].n;
    const uint64_t before = state->primes_before_block;
    if (state->batch.query.kind == QUERY_PI) {
        const size_t through = count_through(block, n);
        if (through < block->count || !state->listing) {
            settle_row(state, ANSWER_OK, before + through);
            return check_count(work, 0, n, before + through);
        }
    } else if (n - before <= block->count) {
        settle_row(state, ANSWER_OK, block->numbers[n - before - 1]);
        return answer_with_prime(work, block->numbers[n - before - 1]);
    } else if (!state->listing) {
        settle_row(state, ANSWER_NO_SUCH_PRIME, 0);
        return STEP_DONE;
    }
    return STEP_MORE;
}

// The list runs to its end even after the run's last row, because its last checks come then.
static enum step continue_run(struct row_batch *state, struct work *work) {
    const enum step answered =
        state->next < state->run_end ? answer_from_list(state, work) : STEP_MORE;
    if (answered != STEP_MORE) {
        return answered == STEP_DONE ? STEP_MORE : STEP_FAILED;
    }
    struct answer answer;
    state->primes_before_block += state->block.count;
    const enum step listed = step_child(state, work, &state->block, &answer);
    state->listing = listed == STEP_MORE;
    return listed == STEP_FAILED ? STEP_FAILED : STEP_MORE;
}

static enum step advance(struct row_batch *state, struct work *work) {
    if (!state->ordered) {
        const enum step ordered = row_order_step(&state->order, work, &state->batch);
        state->ordered = ordered == STEP_DONE;
        return state->ordered ? work_admit(work, state->order.seconds, row_batch_solver.way_out)
                              : ordered;
    }
    if (state->next < state->run_end || state->listing) {
        return continue_run(state, work);
    }
    return state->next < state->order.count ? answer_alone(state, work) : STEP_DONE;
}

static enum step step(void *opaque, struct work *work, const struct query *query,
                      struct list_block *block) {
    (void)block;
    const double deadline = monotonic_seconds() + STEP_SECONDS;
    enum step outcome = STEP_MORE;
    do {
        outcome = advance(opaque, work);
    } while (outcome == STEP_MORE && monotonic_seconds() < deadline);
    work->answer->verified = outcome == STEP_DONE && query->verify;
    return outcome;
}

static void release(void *opaque) {
    struct row_batch *state = opaque;
    computation_close(state->child);
    row_order_release(&state->order);
    free(state->block.numbers);
}

const struct solver row_batch_solver = {sizeof(struct row_batch), "send fewer or smaller rows",
                                        plan, step, release};
