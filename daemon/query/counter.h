// Counts a selection: by one scan, or as pi(hi) - pi(lo - 1), where each pi comes from the ranks,
// from the formula, or from a scan that starts where pi is known.
#pragma once

#include "daemon/query/range_scan.h"

enum part_kind { PART_RANKS, PART_FORMULA, PART_SCAN };

struct count_part {
    enum part_kind kind;
    bool subtracted;
    struct scan_plan plan; // for the first two kinds, pi(plan.selection.hi)
};

enum { MAX_COUNT_PARTS = 2 };

struct count_plan {
    struct scan_spec selection;
    uint64_t known; // what the parts are added to, mod 2^64
    uint32_t part_count;
    struct count_part parts[MAX_COUNT_PARTS];
    uint32_t means; // all that it uses
    double seconds; // infinite if the means will not do
};

struct counter {
    struct count_plan plan;
    uint32_t part;
    bool part_started;
    uint64_t total;
    struct formula_result formula;
    struct range_scan scan;
};

// The means that a query's method and verify options leave for counting.
uint32_t counting_means(const struct query *query);

struct count_plan plan_count(const struct work *work, const struct scan_spec *selection,
                             uint32_t means);

// A second count that shares as little as it can with one that used `first_means`.
struct count_plan plan_recount(const struct work *work, const struct scan_spec *selection,
                               uint32_t first_means);

void counter_begin(struct counter *counter, struct work *work, const struct count_plan *plan);

// With STEP_DONE, `total` is the count and has passed the bounds.
enum step counter_step(struct counter *counter, struct work *work);

// Steps a recount. At its end the answer is verified if it found `expected`, and fails if not.
enum step recount_step(struct counter *counter, struct work *work, uint64_t expected);
