// /next and /prev within a residue class: test its members one by one.
#include "daemon/query/plan/selection.h"
#include "daemon/query/solver.h"

enum { CANDIDATES_A_STEP = 256 };

static const double USUAL_SECONDS = 10e-6;

struct next_state {
    struct scan_spec selection;
    bool members_left;
    uint64_t member;
};

static double plan(struct solver *solver) {
    const struct query *query = &solver->query;
    struct next_state *state = solver->state;
    if (query->kind == QUERY_NEXT) {
        state->selection = selection_of(query, query->n + 1, UINT64_MAX, SCAN_LIST);
        state->members_left = selection_first_member(&state->selection, &state->member);
    } else {
        state->selection = selection_of(query, 0, query->n - 1, SCAN_LIST);
        state->members_left = selection_last_member(&state->selection, &state->member);
    }
    return USUAL_SECONDS;
}

static enum step step(struct solver *solver) {
    const struct query *query = &solver->query;

    struct next_state *state = solver->state;
    const struct scan_spec *selection = &state->selection;
    const uint64_t stride = max_u64(selection->modulus, 1);
    const bool upward = query->kind == QUERY_NEXT;
    solver_note_source(solver, SOURCE_TEST);
    for (uint32_t i = 0; i < CANDIDATES_A_STEP && state->members_left; i++) {
        const uint64_t member = state->member;
        if (is_prime(member)) {
            solver->answer.value = member;
            return STEP_DONE;
        }
        state->members_left = (upward ? selection->hi - member : member - selection->lo) >= stride;
        state->member = upward ? member + stride : member - stride;
    }
    return state->members_left ? STEP_MORE : solver_fail_no_prime(solver);
}

const struct solver_type next_solver = {sizeof(struct next_state), "leave out mod", plan, step,
                                        NULL};
