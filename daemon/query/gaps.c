// /gaps: each gap that is longer than all before it in the range.
#include <inttypes.h>

#include "daemon/query/range_scan.h"
#include "daemon/query/solver.h"

static double plan(void *opaque, const struct work *work, const struct query *query) {
    const struct scan_spec selection = selection_of(query, query->lo, query->hi, SCAN_GAPS);
    return range_scan_prepare(opaque, work, &selection, MEANS_ALL);
}

static enum step step(void *opaque, struct work *work, const struct query *query,
                      struct list_block *block) {
    struct range_scan *scan = opaque;
    const enum step scanned = range_scan_step(scan, work);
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
            return work_fail_check(
                work, "no gap of %" PRIu64 " follows a prime %" PRIu64 " in range", gap, prime);
        }
        block->numbers[block->count++] = prime;
        block->numbers[block->count++] = gap;
        work->answer->value++;
    }
    return STEP_DONE;
}

const struct solver gaps_solver = {sizeof(struct range_scan), "ask about a narrower range", plan,
                                   step, NULL};
