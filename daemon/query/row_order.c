#include "daemon/query/row_order.h"

#include <math.h>
#include <stdlib.h>

#include "daemon/query/density.h"
#include "daemon/query/lookup.h"
#include "daemon/query/range_scan.h"
#include "daemon/query/solver.h"

enum {
    GATHERED_ROWS_A_STEP = 4096,
    CUT_ROWS_A_STEP = 256,
    ALWAYS_JOINED_GAP = 1000, // in numbers or in primes: less than any separate query costs
};

static const double SECONDS_A_LISTED_PRIME = 2e-9;

struct query row_query(const struct batch *batch, const uint64_t n) {
    struct query query = batch->query;
    query.n = n;
    return query;
}

struct query run_query(const struct batch *batch, const uint64_t first_n, const uint64_t start,
                       const uint64_t last_n) {
    struct query query = {.kind = QUERY_PRIMES, .lo = add_saturating(start, 1), .hi = last_n};
    if (batch->query.kind == QUERY_NTH) {
        query.hi = UINT64_MAX;
        query.has_limit = true;
        query.limit = last_n - first_n;
    }
    return query;
}

static enum step gather(struct row_order *order, struct work *work, const struct batch *batch) {
    if (order->rows == NULL) {
        order->rows = calloc(batch->count + 1, sizeof *order->rows);
        order->spare = calloc(batch->count + 1, sizeof *order->rows);
    }
    if (order->rows == NULL || order->spare == NULL) {
        return work_fail_memory(work);
    }
    const size_t end = min_u64(batch->count, order->position + GATHERED_ROWS_A_STEP);
    for (size_t row = order->position; row < end; row++) {
        const struct query query = row_query(batch, batch->inputs[row]);
        struct answer refusal;
        if (query_validate(&query, &refusal)) {
            order->rows[order->count++] = (struct ordered_row){query.n, (uint32_t)row, false};
        } else {
            batch->statuses[row] = (uint8_t)refusal.status;
        }
    }
    order->position = end;
    return end == batch->count ? STEP_DONE : STEP_MORE;
}

// A radix sort, because qsort cannot stop between steps: each call orders by one more byte.
static enum step sort(struct row_order *order) {
    const size_t shift = 8 * order->position++;
    struct ordered_row *rows = order->rows;
    size_t places[256 + 1] = {0};
    for (size_t i = 0; i < order->count; i++) {
        places[(rows[i].n >> shift & 255) + 1]++;
    }
    for (size_t byte = 1; byte < 256; byte++) {
        places[byte] += places[byte - 1];
    }
    for (size_t i = 0; i < order->count; i++) {
        order->spare[places[rows[i].n >> shift & 255]++] = rows[i];
    }
    order->rows = order->spare;
    order->spare = rows;
    return order->position == sizeof(uint64_t) ? STEP_DONE : STEP_MORE;
}

static bool may_share_work(const struct query *query) {
    return !query->has_class && query->method == METHOD_CHEAPEST && !query->verify &&
           query->origin != NTH_BEFORE;
}

static uint64_t position_of(const struct batch *batch, const uint64_t n) {
    const struct query *query = &batch->query;
    return query->kind == QUERY_PI
               ? n
               : estimate_position(query->origin == NTH_AFTER ? query->from : 0, (int64_t)n);
}

static double scan_seconds(const struct work *work, const uint64_t lo, const uint64_t hi,
                           const enum scan_goal goal, const uint32_t means) {
    const struct scan_spec range = {.lo = min_u64(lo, hi), .hi = hi, .goal = goal};
    return plan_scan(work, &range, means).seconds;
}

// Compares listing on to the row with asking for it afresh, the row before being an anchor by then.
// `seconds` comes in as the cost without that anchor.
static bool joins_run(const struct work *work, const struct batch *batch, const uint64_t n_before,
                      const uint64_t n, double *seconds) {
    const uint64_t from = position_of(batch, n_before);
    const uint64_t to = max_u64(from, position_of(batch, n));
    const double scans = batch->query.kind == QUERY_NTH ? 2 : 1;
    *seconds = fmin(*seconds, scans * scan_seconds(work, from, to, SCAN_COUNT, MEANS_ALL));
    const double listing = scan_seconds(work, from, to, SCAN_LIST, MEANS_SIEVE) -
                           scan_seconds(work, to, to, SCAN_LIST, MEANS_SIEVE) +
                           (double)(to - from) / mean_gap(to) * SECONDS_A_LISTED_PRIME;
    return listing < *seconds;
}

static bool add_run_estimate(struct row_order *order, struct work *work,
                             const struct batch *batch) {
    const uint64_t first = order->rows[order->run_start].n;
    const uint64_t last = order->rows[max_u64(order->position, 1) - 1].n;
    order->run_start = order->position;
    if (last <= first) {
        return true;
    }
    const struct query list = run_query(batch, first, position_of(batch, first), last);
    double seconds = 0;
    const bool estimated = estimate_query(work->engine, &list, &seconds);
    order->seconds += seconds;
    return estimated;
}

static bool cut_at_row(struct row_order *order, struct work *work, const struct batch *batch) {
    struct ordered_row *row = &order->rows[order->position];
    const struct query query = row_query(batch, row->n);
    double seconds = LOOKUP_SECONDS;
    if (!lookup_suffices(work, &query)) {
        const bool may_join = order->position != 0 && may_share_work(&query);
        row->joins = may_join && row->n - row[-1].n <= ALWAYS_JOINED_GAP;
        if (!row->joins && !estimate_query(work->engine, &query, &seconds)) {
            return false;
        }
        row->joins =
            row->joins || (may_join && joins_run(work, batch, row[-1].n, row->n, &seconds));
    }
    if (row->joins) {
        return true;
    }
    order->seconds += seconds;
    return add_run_estimate(order, work, batch);
}

static enum step cut(struct row_order *order, struct work *work, const struct batch *batch) {
    const size_t end = min_u64(order->count, order->position + CUT_ROWS_A_STEP);
    for (; order->position < end; order->position++) {
        if (!cut_at_row(order, work, batch)) {
            return work_fail_memory(work);
        }
    }
    if (end < order->count) {
        // A batch that is already too dear is refused without planning the rest.
        return work_admit(work, order->seconds, row_batch_solver.way_out);
    }
    return add_run_estimate(order, work, batch) ? STEP_DONE : work_fail_memory(work);
}

enum step row_order_step(struct row_order *order, struct work *work, const struct batch *batch) {
    if (order->stage == ORDER_CUT) {
        return cut(order, work, batch);
    }
    const enum step step = order->stage == ORDER_GATHER ? gather(order, work, batch) : sort(order);
    if (step == STEP_DONE) {
        order->stage++;
        order->position = 0;
    }
    return step == STEP_FAILED ? STEP_FAILED : STEP_MORE;
}

void row_order_release(struct row_order *order) {
    free(order->rows);
    free(order->spare);
}
