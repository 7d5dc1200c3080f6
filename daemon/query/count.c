// /count and /pi.
#include "daemon/query/counter.h"
#include "daemon/query/solver.h"

struct count_state {
    struct count_plan first, second;
    uint32_t counts_begun;
    struct counter counter;
};

static double plan(void *opaque, const struct work *work, const struct query *query) {
    struct count_state *state = opaque;
    const uint64_t hi = query->kind == QUERY_PI ? query->n : query->hi;
    const struct scan_spec selection = selection_of(query, query->lo, hi, SCAN_COUNT);
    state->first = plan_count(work, &selection, counting_means(query));
    if (!query->verify) {
        return state->first.seconds;
    }
    state->second = plan_recount(work, &selection, state->first.means);
    return state->first.seconds + state->second.seconds;
}

static enum step step(void *opaque, struct work *work, const struct query *query,
                      struct list_block *block) {
    (void)block;
    struct count_state *state = opaque;
    if (state->counts_begun == 0) {
        state->counts_begun = 1;
        if (query->method != METHOD_CHEAPEST) {
            work_note_source(work, query->method == METHOD_SIEVE ? SOURCE_SIEVE : SOURCE_FORMULA);
        }
        counter_begin(&state->counter, work, &state->first);
    }
    if (state->counts_begun == 2) {
        return recount_step(&state->counter, work, work->answer->value);
    }
    const enum step counted = counter_step(&state->counter, work);
    if (counted != STEP_DONE) {
        return counted;
    }
    work->answer->value = state->counter.total;
    if (query->kind == QUERY_PI) {
        work_note_anchor(work, query->n, state->counter.total);
    }
    if (!query->verify) {
        return STEP_DONE;
    }
    state->counts_begun = 2;
    counter_begin(&state->counter, work, &state->second);
    return STEP_MORE;
}

const struct solver count_solver = {
    sizeof(struct count_state),
    "ask about a smaller range, leave out any method, verify, tuplet or mod", plan, step, NULL};
