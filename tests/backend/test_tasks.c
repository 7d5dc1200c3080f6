// Tasks interleave, can be cancelled, and are accounted for.
#include <math.h>
#include <stdlib.h>

#include "tests/backend/scan_check.h"

Test(tasks, interleave_without_disturbing_each_other) {
    enum { SCANS = 8 };
    struct backend *backend =
        fixture_open((struct backend_config){.tile_bytes = 4096, .window_bytes = 32768});
    const uint64_t width = by_size(1200000, 5000000, 5000000);
    guarded_free(fixture_build_resident(backend, width / PAGE_NUMBERS + 1));
    static struct checked_scan scans[SCANS];
    for (size_t i = 0; i < SCANS; i++) {
        const uint64_t start = i < 2 ? 0 : UINT64_C(1) << (by_size(12, 28, 32) + 3 * i);
        const struct scan_spec spec = {start + 7, start + width,
                                       i % 2 == 0 ? SCAN_LIST : (enum scan_goal)(i % 3),
                                       .resident = i < 2};
        const struct prime_list all = oracle_primes(spec.lo, spec.hi);
        checked_scan_open(&scans[i], backend, spec, &all);
        free(all.primes);
    }
    bool finished[SCANS] = {false};
    uint64_t seed = 3;
    for (size_t open = SCANS; open > 0;) {
        const size_t i = seeded_next(&seed) % SCANS;
        if (!finished[i] && checked_scan_step(&scans[i])) {
            finished[i] = true;
            open--;
        }
    }
    backend->ops->close(backend);
}

static void cancel_after(struct backend *backend, const struct scan_spec spec,
                         const uint32_t steps) {
    struct scan_result *result = guarded_allocate(sizeof *result);
    result->list_capacity = BACKEND_MIN_LIST_CAPACITY;
    result->list = guarded_allocate(result->list_capacity * sizeof *result->list);
    struct backend_task *task = NULL;
    fixture_require(backend, backend->ops->open_scan(backend, &spec, result, &task));
    for (uint32_t step = 0; step < steps; step++) {
        cr_assert_not(fixture_step(backend, task), "%s ended at once", oracle_describe(&spec));
    }
    task->close(task);
    guarded_free(result->list);
    guarded_free(result);
}

static uint64_t memory_after_cancelling(struct backend *backend) {
    for (enum scan_goal goal = SCAN_COUNT; goal <= SCAN_LIST; goal++) {
        cancel_after(backend, (struct scan_spec){.lo = 7, highest_sieved(), goal}, goal);
        cancel_after(backend,
                     (struct scan_spec){.lo = highest_sieved() / 2, highest_sieved(), goal},
                     3 - goal);
    }
    struct backend_info info;
    backend->ops->describe(backend, &info);
    return info.memory_used;
}

Test(tasks, can_be_cancelled_at_any_step_and_leave_nothing_behind) {
    struct backend *backend =
        fixture_open((struct backend_config){.window_bytes = by_size(16384, 0, 0)});
    const uint64_t first = memory_after_cancelling(backend);
    cr_assert_leq(memory_after_cancelling(backend), first);
    check_range(backend, SCAN_LIST, highest_sieved() >> 14, (highest_sieved() >> 14) + 100000);
    backend->ops->close(backend);
}

Test(tasks, are_described_and_estimated) {
    struct backend *backend = fixture_open((struct backend_config){0});
    struct backend_info before, after;
    backend->ops->describe(backend, &before);
    guarded_free(fixture_build_resident(backend, 16));
    backend->ops->describe(backend, &after);
    cr_assert_str_not_empty(after.name);
    cr_assert_str_not_empty(after.device);
    cr_assert(after.memory_free > 0 && after.memory_free <= after.memory_total);
    cr_assert_geq(after.memory_used, before.memory_used + 16 * PAGE_BYTES);
    cr_assert_gt(after.launches, before.launches);
    cr_assert_gt(after.longest_launch_seconds, 0);

    // Each is at least a hundred times the work of the one before.
    static const struct scan_spec GROWING[] = {
        {.lo = 7, .hi = 7},
        {.lo = 7, .hi = 100000000000},
        {.lo = 7, .hi = 100000000000000},
        {.lo = UINT64_MAX - 10000000000000000, .hi = UINT64_MAX},
        {.lo = 7, .hi = UINT64_MAX},
    };
    double seconds = 0;
    for (size_t i = 0; i < COUNT_OF(GROWING); i++) {
        const double longer = backend->ops->scan_seconds(backend, &GROWING[i]);
        cr_assert(isfinite(longer) && longer > 10 * seconds, "%s: %g s after %g s",
                  oracle_describe(&GROWING[i]), longer, seconds);
        seconds = longer;
    }
    backend->ops->close(backend);
}
