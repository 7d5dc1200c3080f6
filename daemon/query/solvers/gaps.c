// /gaps: each gap that is longer than all before it in the range. All come in the last step.
#include <inttypes.h>

#include "daemon/api/decimal.h"
#include "daemon/query/plan/scan.h"
#include "kernels/math/wide/primality.h"

static double plan(struct solver *solver) {
    const struct query *query = &solver->query;
    const struct selection selection = selection_of(query, query->lo, query->hi, SCAN_GAPS);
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
    const uint32_t words = query_number_words(query);
    for (size_t slot = 0; slot < GAP_SLOTS; slot++) {
        const uint128_t prime = scan->spec.base + scan->result.gap_starts[slot];
        const uint64_t gap = max_u64(2 * slot, 1);
        if (scan->result.gap_starts[slot] == UINT64_MAX) {
            continue;
        }
        if (prime < query->lo || prime > query->hi || gap > query->hi - prime ||
            !wide_is_prime(prime) || wide_next_prime(prime) != prime + gap) {
            return solver_fail_check(solver, "no gap of %" PRIu64 " follows a prime %s in range",
                                     gap, decimal_text(prime).text);
        }
        block_put(block, words, 2 * solver->answer.count, prime);
        block_put(block, words, 2 * solver->answer.count++ + 1, gap);
    }
    block->count = solver->answer.count * 2 * words;
    // A prime between two others rules out a record, so every prime of the range has a part in it.
    solver->answer.unproven = block->count != 0 && reaches_unproven_primes(query->hi);
    return STEP_DONE;
}

const struct solver_type gaps_solver = {sizeof(struct range_scan), "ask about a narrower range",
                                        plan, step, NULL};
