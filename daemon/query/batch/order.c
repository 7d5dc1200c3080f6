#include "daemon/query/batch/order.h"

#include <math.h>

#include "daemon/query/density.h"
#include "daemon/query/plan/scan.h"
#include "daemon/query/solvers/dispatch.h"
#include "daemon/query/solvers/lookup.h"
#include "daemon/query/validation.h"

enum {
    GATHERED_ROWS_A_STEP = 4096,
    CUT_ROWS_A_STEP = 256,
    ALWAYS_JOINED_GAP = 1000, // in numbers or in primes: less than any separate query costs
};

static const double SECONDS_A_LISTED_PRIME = 2e-9;

// It also turns a key back into its n.
static uint64_t key_of(const struct batch *batch, const uint64_t n) {
    return query_has(batch->query, OPTION_BEFORE) ? ~n : n;
}

struct query row_query(const struct batch *batch, const uint64_t key) {
    struct query query;
    query_copy(&query, batch->query);
    query.n = key_of(batch, key);
    return query;
}

struct query run_query(const struct batch *batch, const uint64_t first_key, const uint64_t start,
                       const uint64_t last_key) {
    struct query query = {.kind = QUERY_PRIMES, .lo = add_saturating(start, 1), .hi = last_key};
    if (batch->query->kind == QUERY_NTH) {
        query.hi = UINT64_MAX;
        query_set(&query, OPTION_LIMIT, last_key - first_key);
    }
    return query;
}

static enum step gather(struct row_order *order, struct solver *solver, const struct batch *batch) {
    if (order->rows == NULL) {
        const size_t size = sizeof *order->rows;
        if ((order->rows = batch_allocate(batch->memory, batch->count, size, &solver->problem)) ==
                NULL ||
            (order->spare = batch_allocate(batch->memory, batch->count, size, &solver->problem)) ==
                NULL) {
            return STEP_FAILED;
        }
    }
    const size_t end = min_u64(batch->count, order->position + GATHERED_ROWS_A_STEP);
    for (size_t row = order->position; row < end; row++) {
        const uint64_t key = key_of(batch, batch->inputs[row]);
        const struct query query = row_query(batch, key);
        struct problem refusal;
        if (query_check_numbers(&query, &refusal)) {
            order->rows[order->count++] = (struct ordered_row){key, (uint32_t)row, false};
        } else {
            batch->problems[row] = (uint8_t)refusal.code;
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
        places[(rows[i].key >> shift & 255) + 1]++;
    }
    for (size_t byte = 1; byte < 256; byte++) {
        places[byte] += places[byte - 1];
    }
    for (size_t i = 0; i < order->count; i++) {
        order->spare[places[rows[i].key >> shift & 255]++] = rows[i];
    }
    order->rows = order->spare;
    order->spare = rows;
    return order->position == sizeof(uint64_t) ? STEP_DONE : STEP_MORE;
}

static bool may_share_work(const struct query *query) {
    return (query->kind == QUERY_PI || query->kind == QUERY_NTH) &&
           query->options[OPTION_METHOD] == METHOD_CHEAPEST && !query->options[OPTION_VERIFY];
}

static uint64_t position_of(const struct batch *batch, const uint64_t key) {
    const struct query *query = batch->query;
    const __int128 primes = key_of(batch, key);
    return query->kind == QUERY_PI
               ? key
               : (uint64_t)min_u128(
                     estimate_position(counting_origin(query),
                                       query_has(query, OPTION_BEFORE) ? -primes : primes),
                     UINT64_MAX);
}

static double scan_seconds(const struct solver *solver, const uint64_t lo, const uint64_t hi,
                           const enum scan_goal goal, const uint32_t strategies) {
    const struct selection range = {.lo = min_u64(lo, hi), .hi = hi, .goal = goal};
    return plan_scan(solver, &range, strategies).seconds;
}

// Compares listing on to the row with asking for it afresh, the row before being an anchor by then
// unless the count has an origin of its own.
// `seconds` comes in as the cost without that anchor.
static bool joins_run(const struct solver *solver, const struct batch *batch,
                      const uint64_t key_before, const uint64_t key, double *seconds) {
    const uint64_t from = position_of(batch, key_before);
    const uint64_t to = max_u64(from, position_of(batch, key));
    const double scans = batch->query->kind == QUERY_NTH ? 2 : 1;
    if (counts_from_start(batch->query)) {
        *seconds = fmin(*seconds, scans * scan_seconds(solver, from, to, SCAN_COUNT, ANY_STRATEGY));
    }
    const double listing = scan_seconds(solver, from, to, SCAN_LIST, BY_SIEVE) -
                           scan_seconds(solver, to, to, SCAN_LIST, BY_SIEVE) +
                           (double)(to - from) / mean_gap(to) * SECONDS_A_LISTED_PRIME;
    return listing < *seconds;
}

static bool add_run_estimate(struct row_order *order, struct solver *solver,
                             const struct batch *batch) {
    const uint64_t first = order->rows[order->run_start].key;
    const uint64_t last = order->rows[max_u64(order->position, 1) - 1].key;
    order->run_start = order->position;
    if (last <= first) {
        return true;
    }
    const struct query list = run_query(batch, first, position_of(batch, first), last);
    double seconds = 0;
    const bool estimated = query_estimate(solver->engine, &list, &seconds);
    order->seconds += seconds;
    return estimated;
}

static bool cut_at_row(struct row_order *order, struct solver *solver, const struct batch *batch) {
    struct ordered_row *row = &order->rows[order->position];
    const struct query query = row_query(batch, row->key);
    double seconds = LOOKUP_SECONDS;
    if (!lookup_suffices(solver, &query)) {
        const bool may_join = order->position != 0 && may_share_work(&query);
        row->joins = may_join && row->key - row[-1].key <= ALWAYS_JOINED_GAP;
        if (!row->joins && !query_estimate(solver->engine, &query, &seconds)) {
            return false;
        }
        row->joins =
            row->joins || (may_join && joins_run(solver, batch, row[-1].key, row->key, &seconds));
    }
    if (row->joins) {
        return true;
    }
    order->seconds += seconds;
    return add_run_estimate(order, solver, batch);
}

static enum step cut(struct row_order *order, struct solver *solver, const struct batch *batch) {
    const size_t end = min_u64(order->count, order->position + CUT_ROWS_A_STEP);
    for (; order->position < end; order->position++) {
        if (!cut_at_row(order, solver, batch)) {
            return solver_fail_memory(solver);
        }
    }
    if (end < order->count) {
        // A batch that is already too dear is refused without planning the rest.
        return solver_admit(solver, order->seconds);
    }
    return add_run_estimate(order, solver, batch) ? STEP_DONE : solver_fail_memory(solver);
}

enum step row_order_step(struct row_order *order, struct solver *solver,
                         const struct batch *batch) {
    if (order->stage == ORDER_CUT) {
        return cut(order, solver, batch);
    }
    const enum step step =
        order->stage == ORDER_GATHER ? gather(order, solver, batch) : sort(order);
    if (step == STEP_DONE) {
        order->stage++;
        order->position = 0;
    }
    return step == STEP_FAILED ? STEP_FAILED : STEP_MORE;
}

void row_order_release(struct row_order *order) {
    budget_free(order->rows);
    budget_free(order->spare);
}
