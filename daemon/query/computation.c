// Takes a query through its stages: lookup, plan, admission, steps.
#include "daemon/query/computation.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/query/engine_state.h"
#include "daemon/query/lookup.h"
#include "daemon/query/solver.h"
#include "daemon/query/tasks.h"
#include "daemon/query/validation.h"

// An event loop may spend this long on a plan that needs no back-end task.
static const double LONGEST_LOOP_SECONDS = 250e-6;

struct computation {
    struct query query;
    const struct solver *solver; // NULL where a lookup always answers
    bool is_batch, begun, over;
    double progress;
    struct work work;
    struct answer answer;
    _Alignas(max_align_t) unsigned char state[];
};

static const struct solver *const solvers[QUERY_KINDS] = {
    [QUERY_NTH] = &nth_solver,       [QUERY_PI] = &count_solver,
    [QUERY_NEXT] = &class_solver,    [QUERY_PREVIOUS] = &class_solver,
    [QUERY_COUNT] = &count_solver,   [QUERY_SUM] = &sum_solver,
    [QUERY_PRIMES] = &primes_solver, [QUERY_GAPS] = &gaps_solver,
    [QUERY_RANDOM] = &random_solver,
};

static struct computation *open_with(struct engine *engine, const struct query *query,
                                     const struct solver *solver) {
    struct computation *computation =
        calloc(1, sizeof *computation + (solver != NULL ? solver->state_size : 0));
    if (computation != NULL) {
        computation->query = *query;
        computation->solver = solver;
        work_begin(&computation->work, engine, &computation->answer);
    }
    return computation;
}

struct computation *computation_open(struct engine *engine, const struct query *query) {
    return open_with(engine, query, solvers[query->kind]);
}

struct computation *computation_open_batch(struct engine *engine, const struct batch *batch) {
    const struct query *query = &batch->query;
    const bool by_rows = query->kind == QUERY_NTH || query->kind == QUERY_PI || query->has_class;
    struct computation *computation =
        open_with(engine, query, by_rows ? &row_batch_solver : &number_batch_solver);
    if (computation != NULL) {
        computation->is_batch = true;
        memcpy(computation->state, batch, sizeof *batch);
    }
    return computation;
}

static double plan(struct computation *computation) {
    return computation->solver->plan(computation->state, &computation->work, &computation->query);
}

static enum step admit(struct computation *computation) {
    return work_admit(&computation->work, plan(computation), computation->solver->way_out);
}

static enum step begin(struct computation *computation) {
    const struct query *query = &computation->query;
    struct work *work = &computation->work;
    // The engine may have become ready while this waited in a queue.
    work_begin(work, work->engine, work->answer);
    if (computation->is_batch) {
        return validate_options(query, work->answer) == STEP_DONE ? admit(computation)
                                                                  : STEP_FAILED;
    }
    const enum step looked_up = lookup(work, query);
    return looked_up == STEP_MORE ? admit(computation) : looked_up;
}

static void end(struct computation *computation, const enum step outcome) {
    struct work *work = &computation->work;
    task_cancel(work);
    computation->over = true;
    if (outcome == STEP_DONE) {
        computation->progress = 1;
        for (uint32_t i = 0; i < work->new_anchor_count; i++) {
            anchors_store(&work->engine->anchors, work->new_anchors[i]);
        }
    }
}

static enum step advance(struct computation *computation, struct list_block *block) {
    struct work *work = &computation->work;
    if (!computation->begun) {
        computation->begun = true;
        const enum step begun = begin(computation);
        if (begun != STEP_MORE) {
            return begun;
        }
    }
    return computation->solver->step(computation->state, work, &computation->query, block);
}

bool computation_step(struct computation *computation, struct list_block *block) {
    if (block != NULL) {
        block->count = 0;
    }
    if (computation->over) {
        return false;
    }
    const enum step outcome = advance(computation, block);
    if (outcome == STEP_FAILED && block != NULL) {
        block->count = 0;
    }
    if (outcome != STEP_MORE) {
        end(computation, outcome);
    } else if (computation->work.planned_seconds > 0) {
        const double share = computation->work.done_seconds / computation->work.planned_seconds;
        computation->progress = fmax(computation->progress, fmin(share, 0.99));
    }
    return outcome == STEP_MORE;
}

double computation_progress(const struct computation *computation) {
    return computation->progress;
}

const struct answer *computation_answer(const struct computation *computation) {
    return &computation->answer;
}

void computation_close(struct computation *computation) {
    if (computation != NULL) {
        task_cancel(&computation->work);
        if (computation->solver != NULL && computation->solver->close != NULL) {
            computation->solver->close(computation->state);
        }
        free(computation);
    }
}

bool estimate_query(struct engine *engine, const struct query *query, double *seconds) {
    struct computation *computation = computation_open(engine, query);
    if (computation == NULL) {
        return false;
    }
    *seconds = plan(computation);
    computation_close(computation);
    return true;
}

// Runs the query to its end if the host alone can do that at once.
static bool finish_on_host(struct computation *computation) {
    enum { MAX_STEPS = 16 };
    computation->work.means &= MEANS_ON_HOST;
    if (query_item_width(&computation->query) != 0 || computation->query.verify ||
        plan(computation) > LONGEST_LOOP_SECONDS) {
        return false;
    }
    computation->begun = true;
    for (uint32_t steps = 0; steps < MAX_STEPS; steps++) {
        if (!computation_step(computation, NULL)) {
            return true;
        }
    }
    return false;
}

bool engine_answer_now(struct engine *engine, const struct query *query, struct answer *answer) {
    struct work work;
    work_begin(&work, engine, answer);
    if (lookup(&work, query) != STEP_MORE) {
        return true;
    }
    struct computation *computation = computation_open(engine, query);
    if (computation == NULL) {
        work_fail_memory(&work);
        return true;
    }
    const bool final = admit(computation) == STEP_FAILED || finish_on_host(computation);
    if (final) {
        *answer = computation->answer;
    }
    computation_close(computation);
    return final;
}

void batch_row_error(const struct batch *batch, const size_t row, struct answer *answer) {
    struct query query = batch->query;
    query.n = batch->inputs[row];
    if (query_validate(&query, answer)) {
        fail_no_such_prime(&query, answer);
    }
}
