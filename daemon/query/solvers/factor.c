// /factor past 2^64. It is the back end's work, since elliptic curves can run side by side.
#include "daemon/api/decimal.h"
#include "daemon/query/solvers/lookup.h"

// Most numbers take far less, and a product of two 64-bit primes some tens of times more.
static const double USUAL_SECONDS = 0.02;

struct factor_state {
    uint128_t n;
    struct wide_factorization found;
};

static double plan(struct solver *solver) {
    ((struct factor_state *)solver->state)->n = solver->query.n;
    return USUAL_SECONDS;
}

static enum step step(struct solver *solver) {
    struct factor_state *state = solver->state;
    struct answer *answer = &solver->answer;
    const struct numbers_spec spec = {.goal = NUMBERS_FACTOR,
                                      .count = 1,
                                      .is_wide = true,
                                      .wide = {.inputs = &state->n, .factors = &state->found}};
    solver_note_source(solver, SOURCE_TEST);
    const enum step factored =
        solver_run_task(solver, &(struct task_spec){.numbers = &spec}, USUAL_SECONDS);
    if (factored != STEP_DONE) {
        return factored;
    }
    const uint128_t top = wide_factorization_top(state->n, &state->found);
    if (top == 0) {
        return solver_fail_check(solver, "the factors of %s are not primes that multiply back",
                                 decimal_text(state->n).text);
    }
    answer->count = wide_factorization_expand(state->n, &state->found, answer->factors);
    solver_note_prime(solver, top);
    return STEP_DONE;
}

const struct solver_type factor_solver = {sizeof(struct factor_state), "ask about a smaller number",
                                          plan, step, NULL};
