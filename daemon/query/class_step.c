// /next and /prev within a residue class: test its members one by one.
#include "daemon/query/selection.h"
#include "daemon/query/solver.h"
#include "daemon/query/validation.h"

enum { MEMBERS_A_STEP = 256 };

static const double USUAL_SECONDS = 10e-6;

struct class_state {
    struct scan_spec selection;
    bool members_left;
    uint64_t member;
};

static double plan(void *opaque, const struct work *work, const struct query *query) {
    (void)work;
    struct class_state *state = opaque;
    if (query->kind == QUERY_NEXT) {
        state->selection = selection_of(query, query->n + 1, UINT64_MAX, SCAN_LIST);
        state->members_left = selection_first_member(&state->selection, &state->member);
    } else {
        state->selection = selection_of(query, 0, query->n - 1, SCAN_LIST);
        state->members_left = selection_last_member(&state->selection, &state->member);
    }
    return USUAL_SECONDS;
}

static enum step step(void *opaque, struct work *work, const struct query *query,
                      struct list_block *block) {
    (void)block;
    struct class_state *state = opaque;
    const struct scan_spec *selection = &state->selection;
    const uint64_t stride = max_u64(selection->modulus, 1);
    const bool upward = query->kind == QUERY_NEXT;
    work_note_source(work, SOURCE_TEST);
    for (uint32_t i = 0; i < MEMBERS_A_STEP && state->members_left; i++) {
        const uint64_t member = state->member;
        if (is_prime(member)) {
            work->answer->value = member;
            return STEP_DONE;
        }
        state->members_left = (upward ? selection->hi - member : member - selection->lo) >= stride;
        state->member = upward ? member + stride : member - stride;
    }
    return state->members_left ? STEP_MORE : fail_no_such_prime(query, work->answer);
}

const struct solver class_solver = {sizeof(struct class_state), "leave out mod", plan, step, NULL};
