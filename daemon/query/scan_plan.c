// The planner's first half: what each way of scanning a range would cost.
#include <math.h>

#include "daemon/query/engine_state.h"
#include "daemon/query/range_scan.h"

// Host costs in seconds, measured on one core and good to a small factor.
static const double TEST_SECONDS_A_NUMBER = 80e-9; // at 64 bits
static const double TEST_SECONDS_A_MEMBER = 250e-9;
static const double PAGE_COPY_SECONDS = 10e-6;
static const double COUNT_SECONDS_A_WORD = 0.5e-9;
static const double TALLY_SECONDS_A_WORD = 5e-9;
static const double LIST_SECONDS_A_WORD = 25e-9;

static void consider(struct scan_plan *plan, const uint32_t means, const double seconds) {
    if (seconds < plan->seconds) {
        plan->means = means;
        plan->seconds = seconds;
    }
}

static double pages_seconds(const struct engine *engine, const struct scan_spec *spec) {
    const uint64_t end_page = spec->hi / PAGE_NUMBERS + 1;
    const uint64_t first_copied = max_u64(spec->lo, pinned_limit(engine)) / PAGE_NUMBERS;
    const uint64_t words = (spec->hi - spec->lo) / WORD_NUMBERS + 1;
    const bool only_counts = spec->goal == SCAN_COUNT && selection_is_plain(spec);
    const double word_seconds = only_counts               ? COUNT_SECONDS_A_WORD
                                : spec->goal == SCAN_LIST ? LIST_SECONDS_A_WORD
                                                          : TALLY_SECONDS_A_WORD;
    return (double)(end_page - min_u64(end_page, first_copied)) * PAGE_COPY_SECONDS +
           (double)words * word_seconds;
}

struct scan_plan plan_scan(const struct work *work, const struct scan_spec *selection,
                           uint32_t means) {
    struct backend *backend = work->engine->backend;
    struct scan_plan plan = {.selection = *selection, .seconds = INFINITY};
    struct scan_spec spec = *selection;
    spec.lo = max_u64(spec.lo, WHEEL_FIRST_PRIME);
    spec.hi = max_u64(spec.hi, WHEEL_FIRST_PRIME);
    means &= work->means;
    if (spec.hi > resident_last(work->engine)) {
        means &= ~(uint32_t)(MEANS_PAGES | MEANS_RESIDENT);
    }

    if (means & MEANS_TEST) {
        const double size = (highest_bit(spec.hi) + 9) / 72.0;
        const double width = (double)(spec.hi - spec.lo) + 1;
        consider(&plan, MEANS_TEST, width * size * TEST_SECONDS_A_NUMBER);
        plan.by_class = spec.modulus != 0 &&
                        TEST_SECONDS_A_MEMBER / (double)spec.modulus < TEST_SECONDS_A_NUMBER;
        if (plan.by_class) {
            plan.seconds = ceil(width / (double)spec.modulus) * size * TEST_SECONDS_A_MEMBER;
        }
    }
    if (means & MEANS_PAGES) {
        consider(&plan, MEANS_PAGES, pages_seconds(work->engine, &spec));
    }
    if (means & MEANS_RESIDENT) {
        spec.resident = true;
        consider(&plan, MEANS_RESIDENT, backend->ops->scan_seconds(backend, &spec));
    }
    if (means & MEANS_SIEVE) {
        spec.resident = false;
        consider(&plan, MEANS_SIEVE, backend->ops->scan_seconds(backend, &spec));
    }
    return plan;
}
