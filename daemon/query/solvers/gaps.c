// /gaps: each gap that is longer than all before it in the range. All come in the last step.
#include <inttypes.h>

#include "daemon/query/plan/scan.h"

static double plan(struct solver *solver) {
    const struct query *query = &solver->query;
    const struct scan_spec selection = selection_of(query, query->lo, query->hi, SCAN_GAPS);
    return scan_prepare(solver->state, solver, &selection, ANY_STRATEGY);
}

static enum step step(struct solver *solver) {
    const struct query *query = &solver->query;
    struct list_block *block = solver->block;
    struct range_scan *scan = solver->state;
    const enum step scanned = scan_step(scan, solver);
    if (scanned != STEP_DONE) {
        return scanned;
    }
    keep_record_gaps(scan->result.gap_starts);
    for (size_t slot = 0; slot < GAP_SLOTS; slot++) {
        const uint64_t prime = scan->result.gap_starts[slot];
        const uint64_t gap = max_u64(2 * slot, 1);
        if (prime == UINT64_MAX) {
            continue;
        }
        if (prime < query->lo || prime + gap > query->hi || !is_prime(prime) ||
            next_prime(prime) != prime + gap) {
            return solver_fail_check(
                solver, "no gap of %" PRIu64 " follows a prime %" PRIu64 " in range", gap, prime);
        }
        block->numbers[block->count++] = prime;
        block->numbers[block->count++] = gap;
        solver->answer.count++;
    }
    return STEP_DONE;
}

const struct solver_type gaps_solver = {sizeof(struct range_scan), "ask about a narrower range",
                                        plan, step, NULL};
