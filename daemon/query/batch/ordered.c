// Batches that no kernel answers, such as nth and pi. Rows are answered in the order of their
// answers, run by run, so a table of consecutive terms counts once and sieves once.
#include <math.h>

#include "daemon/query/batch/order.h"
#include "daemon/query/solvers/dispatch.h"
#include "daemon/query/solvers/lookup.h"
#include "kernels/math/monotonic.h"

enum { LIST_CAPACITY = 4 * BACKEND_MIN_LIST_CAPACITY };

struct ordered_rows {
    const struct batch *batch;
    struct row_order order;
    bool ordered;
    size_t next; // the row to answer, in that order

    struct solver child; // of one row, or of the list for a run
    bool has_child;

    // While a run is read off a list.
    size_t run_end;
    struct list_block block;
    uint64_t primes_before_block;
    bool listing; // the list has not ended
};

static double plan(struct solver *solver) {
    ((struct ordered_rows *)solver->state)->batch = solver->batch;
    return 0; // ordering the rows gives the estimate, and takes steps
}

static void settle_row(struct ordered_rows *state, const enum problem_code problem,
                       const uint64_t value) {
    const uint32_t index = state->order.rows[state->next++].index;
    state->batch->problems[index] = (uint8_t)problem;
    state->batch->values[index] = value;
}

static void open_child(struct ordered_rows *state, const struct solver *solver,
                       const struct query *query) {
    solver_open(&state->child, solver->engine, query);
    state->child.handoff_seconds = QUICK_SECONDS;
    state->has_child = true;
}

// Closes the child when it ends. A row without a prime fails alone; any other failure is the whole
// batch's.
static enum step step_child(struct ordered_rows *state, struct solver *solver,
                            struct list_block *block) {
    struct solver *child = &state->child;
    const double before = child->progress;
    child->may_use_backend = solver->may_use_backend;
    state->has_child = solver_step(child, block);
    solver->wants_backend |= child->wants_backend;
    solver->done_seconds +=
        (child->progress - before) * fmax(child->planned_seconds, LOOKUP_SECONDS);
    solver_note_source(solver, child->answer.source);
    if (state->has_child) {
        return STEP_MORE;
    }
    solver_close(child);
    if (child->problem.code != PROBLEM_NONE && child->problem.code != PROBLEM_NO_SUCH_PRIME) {
        solver->problem = child->problem;
        return STEP_FAILED;
    }
    return STEP_DONE;
}

// Settles the first row of a run, and opens the list for the rest.
static enum step start_run(struct ordered_rows *state, struct solver *solver) {
    const enum problem_code problem = state->child.problem.code;
    const uint64_t value = (uint64_t)state->child.answer.value;
    const struct ordered_row *rows = state->order.rows;
    const uint64_t key = rows[state->next].key;
    do {
        settle_row(state, problem, value);
    } while (state->next < state->order.count && rows[state->next].key == key);

    state->run_end = state->next;
    while (problem == PROBLEM_NONE && state->run_end < state->order.count &&
           rows[state->run_end].joins) {
        state->run_end++;
    }
    if (state->run_end == state->next) {
        return STEP_MORE;
    }
    if (state->block.numbers == NULL) {
        state->block.numbers =
            batch_allocate(state->batch->memory, LIST_CAPACITY, sizeof(uint64_t), &solver->problem);
        state->block.capacity = LIST_CAPACITY;
    }
    if (state->block.numbers == NULL) {
        return STEP_FAILED;
    }
    const bool is_pi = state->batch->query->kind == QUERY_PI;
    const struct query list =
        run_query(state->batch, key, is_pi ? key : value, rows[state->run_end - 1].key);
    state->primes_before_block = is_pi ? value : key;
    state->block.count = 0;
    state->listing = true;
    open_child(state, solver, &list);
    return STEP_MORE;
}

static enum step answer_alone(struct ordered_rows *state, struct solver *solver) {
    if (!state->has_child) {
        const struct query query = row_query(state->batch, state->order.rows[state->next].key);
        open_child(state, solver, &query);
    }
    const enum step answered = step_child(state, solver, NULL);
    return answered == STEP_DONE ? start_run(state, solver) : answered;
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

static enum step answer_from_list(struct ordered_rows *state, struct solver *solver) {
    const struct list_block *block = &state->block;
    const uint64_t key = state->order.rows[state->next].key;
    const uint64_t before = state->primes_before_block;
    if (state->batch->query->kind == QUERY_PI) {
        const size_t through = count_through(block, key);
        if (through < block->count || !state->listing) {
            settle_row(state, PROBLEM_NONE, before + through);
            return solver_check_count(solver, 0, key, before + through);
        }
    } else if (key - before <= block->count) {
        settle_row(state, PROBLEM_NONE, block->numbers[key - before - 1]);
        return answer_with_prime(solver, block->numbers[key - before - 1]);
    } else if (!state->listing) {
        settle_row(state, PROBLEM_NO_SUCH_PRIME, 0);
        return STEP_DONE;
    }
    return STEP_MORE;
}

// The list runs to its end even after the run's last row, because its last checks come then.
static enum step continue_run(struct ordered_rows *state, struct solver *solver) {
    const enum step answered =
        state->next < state->run_end ? answer_from_list(state, solver) : STEP_MORE;
    if (answered != STEP_MORE) {
        return answered == STEP_DONE ? STEP_MORE : STEP_FAILED;
    }
    state->primes_before_block += state->block.count;
    const enum step listed = step_child(state, solver, &state->block);
    state->listing = listed == STEP_MORE;
    return listed == STEP_FAILED ? STEP_FAILED : STEP_MORE;
}

static enum step advance(struct ordered_rows *state, struct solver *solver) {
    if (!state->ordered) {
        const enum step ordered = row_order_step(&state->order, solver, state->batch);
        state->ordered = ordered == STEP_DONE;
        return state->ordered ? solver_admit(solver, state->order.seconds) : ordered;
    }
    if (state->next < state->run_end || state->listing) {
        return continue_run(state, solver);
    }
    return state->next < state->order.count ? answer_alone(state, solver) : STEP_DONE;
}

static enum step step(struct solver *solver) {
    const struct query *query = &solver->query;

    const double deadline = monotonic_seconds() + STEP_SECONDS;
    enum step outcome = STEP_MORE;
    do {
        outcome = advance(solver->state, solver);
    } while (outcome == STEP_MORE && !solver->wants_backend && monotonic_seconds() < deadline);
    solver->answer.verified = outcome == STEP_DONE && query->options[OPTION_VERIFY];
    return outcome;
}

static void release(struct solver *solver) {
    struct ordered_rows *state = solver->state;
    solver_close(&state->child);
    row_order_release(&state->order);
    budget_free(state->block.numbers);
}

const struct solver_type ordered_rows_solver = {sizeof(struct ordered_rows),
                                                "send fewer or smaller rows", plan, step, release};
