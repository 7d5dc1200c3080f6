// /sum.
#include "daemon/query/range_scan.h"
#include "daemon/query/solver.h"

static double plan(void *opaque, const struct work *work, const struct query *query) {
    const struct scan_spec selection = selection_of(query, query->lo, query->hi, SCAN_SUM);
    return range_scan_prepare(opaque, work, &selection, MEANS_ALL);
}

static enum step step(void *opaque, struct work *work, const struct query *query,
                      struct list_block *block) {
    (void)query;
    (void)block;
    struct range_scan *scan = opaque;
    const enum step scanned = range_scan_step(scan, work);
    if (scanned == STEP_DONE) {
        work->answer->value = scan->result.count;
        work->answer->sum = scan->result.sum;
    }
    return scanned;
}

const struct solver sum_solver = {sizeof(struct range_scan), "ask about a narrower range", plan,
                                  step, NULL};
