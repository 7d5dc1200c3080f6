// Counts, sums, lists or finds the gaps of a selection, by the cheapest of the means allowed.
#pragma once

#include "daemon/query/query_work.h"
#include "daemon/query/selection.h"
#include "kernels/math/tally.h"

struct scan_plan {
    struct scan_spec selection;
    uint32_t means; // the one chosen
    bool by_class;  // test the members of the class, not whole words
    double seconds; // infinite if none of the means will do
};

struct range_scan {
    struct scan_plan plan;
    struct scan_spec spec; // the part of the selection that the bitmap has bits for
    bool started;
    uint64_t member; // the next to test, by class
    uint64_t listed, last_listed;
    struct tally tally;
    struct scan_result result; // for a list, the caller sets the buffer before each step
};

struct scan_plan plan_scan(const struct work *work, const struct scan_spec *selection,
                           uint32_t means);

void range_scan_begin(struct range_scan *scan, const struct scan_plan *plan);

// Plans and begins, and returns the estimate.
double range_scan_prepare(struct range_scan *scan, const struct work *work,
                          const struct scan_spec *selection, uint32_t means);

enum step range_scan_step(struct range_scan *scan, struct work *work);

// The bits of `wanted` in a word of the bitmap, found by the primality test.
uint64_t tested_word(uint64_t word_index, uint64_t wanted);
