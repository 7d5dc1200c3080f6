// Counts, sums, lists or finds the gaps of a selection, by the cheapest of the strategies allowed.
#pragma once

#include "daemon/query/plan/selection.h"
#include "daemon/query/solver.h"
#include "kernels/host/reducer.h"

struct scan_plan {
    struct selection selection;
    uint32_t strategy; // the one chosen
    bool by_class;     // test the members of the class, not whole words
    double seconds;    // infinite if none of the strategies will do
};

struct range_scan {
    struct scan_plan plan;
    struct scan_spec spec; // the result holds offsets from its base, which may move at each step
    bool started;
    uint128_t member;     // the next to test, by class
    uint64_t sum_carries; // by class, where the sum is of whole numbers
    uint64_t listed, last_listed;
    struct reducer reducer;
    struct scan_result result; // for a list, the caller sets the buffer before each step
};

struct scan_plan plan_scan(const struct solver *solver, const struct selection *selection,
                           uint32_t strategies);

void scan_begin(struct range_scan *scan, const struct scan_plan *plan);

// Plans and begins, and returns the estimate.
double scan_prepare(struct range_scan *scan, const struct solver *solver,
                    const struct selection *selection, uint32_t strategies);

enum step scan_step(struct range_scan *scan, struct solver *solver);

// Makes the sum of a finished scan the answer.
void scan_answer_sum(const struct range_scan *scan, struct answer *answer);
