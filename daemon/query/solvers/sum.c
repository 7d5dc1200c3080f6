// /sum.
#include "daemon/query/plan/scan.h"

static double plan(struct solver *solver) {
    const struct query *query = &solver->query;
    const struct selection selection = selection_of(query, query->lo, query->hi, SCAN_SUM);
    return scan_prepare(solver->state, solver, &selection, ANY_STRATEGY);
}

static enum step step(struct solver *solver) {
    struct range_scan *scan = solver->state;
    const enum step scanned = scan_step(scan, solver);
    if (scanned == STEP_DONE) {
        scan_answer_sum(scan, &solver->answer);
        solver->answer.unproven =
            scan->result.count != 0 && reaches_unproven_primes(scan->plan.selection.hi);
    }
    return scanned;
}

const struct solver_type sum_solver = {sizeof(struct range_scan), "ask about a narrower range",
                                       plan, step, NULL};
