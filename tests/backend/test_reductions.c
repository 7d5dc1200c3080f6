// Every goal with every filter, from the resident bitmap and sieved afresh.
#include <stdlib.h>

#include "kernels/math/roots.h"
#include "tests/backend/scan_check.h"
#include "tests/oracle/known_rows.h"

struct filter {
    uint32_t tuplet;
    uint64_t modulus, residue;
};

// Moduli below, at and above a word's 240 numbers, and past 32 and 63 bits; classes that hold one
// prime or none.
static const struct filter FILTERS[] = {
    {0, 0, 0},     {2, 0, 0},
    {3, 0, 0},     {4, 0, 0},
    {5, 0, 0},     {6, 0, 0},
    {0, 1, 0},     {0, 4, 1},
    {0, 7, 0},     {0, 30, 29},
    {0, 30, 15},   {0, 239, 238},
    {0, 240, 1},   {0, 241, 240},
    {0, 65536, 1}, {0, 4294967311, 1009},
    {2, 7, 3},     {0, UINT64_MAX, 100003},
};

static void check_all_reductions(struct backend *backend, const uint64_t lo, const uint64_t hi,
                                 const bool resident) {
    static const enum scan_goal GOALS[] = {SCAN_COUNT, SCAN_SUM, SCAN_LIST};
    const struct prime_list all = oracle_primes(lo, hi);
    check_scan(backend, (struct scan_spec){lo, hi, SCAN_GAPS, .resident = resident}, &all);
    for (size_t i = 0; i < COUNT_OF(FILTERS); i++) {
        const struct filter filter = FILTERS[i];
        for (size_t goal = by_size(i % 3, 0, 0); goal < COUNT_OF(GOALS); goal += by_size(3, 1, 1)) {
            const struct scan_spec spec = {lo,
                                           hi,
                                           GOALS[goal],
                                           filter.tuplet,
                                           filter.modulus,
                                           filter.residue,
                                           .resident = resident};
            check_scan(backend, spec, &all);
        }
    }
    free(all.primes);
}

Test(reductions, match_a_list_of_primes) {
    static const struct backend_config CONFIGS[] = {{0},
                                                    {.tile_bytes = 1024, .window_bytes = 8192}};
    const uint64_t pages = by_size(5, 70, 200);
    const uint64_t high = by_size(UINT64_C(1) << 32, UINT64_C(1) << 44, UINT64_C(1) << 54);
    for (size_t i = 0; i < COUNT_OF(CONFIGS); i++) {
        struct backend *backend = fixture_open(CONFIGS[i]);
        guarded_free(fixture_build_resident(backend, pages));
        check_all_reductions(backend, 7 + i * 1000, pages * PAGE_NUMBERS - 1, true);
        check_all_reductions(backend, 11 - i * 4, pages * PAGE_NUMBERS + 77, false);
        check_all_reductions(backend, high - 100000, high + by_size(50000, 200000, 500000), false);
        backend->ops->close(backend);
    }
}

// Lays a seam of tiles, and one of windows, between each two neighbours from `first` to `last`,
// wherever a word ends there.
static void check_straddling(struct backend *backend, const struct backend_config *config,
                             struct scan_spec spec, const uint64_t first, const uint64_t last) {
    const uint64_t window = config->window_bytes * WHEEL;
    const struct prime_list all = oracle_primes(first - window, last + 1000);
    for (uint64_t seam = last - last % WORD_NUMBERS; seam > first; seam -= WORD_NUMBERS) {
        spec.hi = last + 1000;
        spec.lo = seam - config->tile_bytes * WHEEL;
        check_scan(backend, spec, &all);
        spec.lo = seam - window;
        check_scan(backend, spec, &all);
    }
    // With either end out of the range, it must not count.
    for (uint64_t inside = 0; inside < 4; inside++) {
        spec.lo = first + inside % 2;
        spec.hi = last - inside / 2;
        check_scan(backend, spec, &all);
    }
    free(all.primes);
}

Test(reductions, count_twins_and_gaps_across_a_seam_once) {
    const struct backend_config config = {.tile_bytes = 1024, .window_bytes = 4096};
    const uint64_t window = config.window_bytes * WHEEL;
    struct backend *backend = fixture_open(config);
    uint64_t seam = 2 * window;
    while (!is_prime(seam - 1) || !is_prime(seam + 1)) {
        seam += window;
    }
    for (enum scan_goal goal = SCAN_COUNT; goal <= SCAN_LIST; goal++) {
        const struct scan_spec spec = {.goal = goal, .tuplet = goal == SCAN_GAPS ? 0 : 2};
        check_straddling(backend, &config, spec, seam - 1, seam + 1);
    }
    // Maximal gaps; the second holds whole words without a prime.
    const struct scan_spec gaps = {.goal = SCAN_GAPS};
    check_straddling(backend, &config, gaps, 436273009, 436273009 + 282);
    if (test_size() != SIZE_EMULATED) {
        check_straddling(backend, &config, gaps, 1693182318746371, 1693182318746371 + 1132);
    }
    backend->ops->close(backend);
}

// The seam starts at 7, so what involves 2, 3 or 5 is added here.
static uint128_t below_the_wheel(const struct scan_spec *spec, const uint64_t lo) {
    static const struct {
        uint32_t tuplet, first, last;
    } SMALL[] = {{0, 2, 2}, {0, 3, 3},  {0, 5, 5},  {2, 3, 5},
                 {2, 5, 7}, {3, 5, 11}, {4, 5, 13}, {5, 5, 17}};
    uint128_t total = 0;
    for (size_t i = 0; i < COUNT_OF(SMALL); i++) {
        if (SMALL[i].tuplet == spec->tuplet && SMALL[i].first >= lo && SMALL[i].last <= spec->hi) {
            total += spec->goal == SCAN_SUM ? SMALL[i].last : 1;
        }
    }
    return total;
}

// `skip` arguments come before the range.
static void check_rows(struct backend *backend, const char *operation, const enum scan_goal goal,
                       const size_t skip) {
    static struct known_row rows[MAX_KNOWN_ROWS];
    const size_t count = known_rows_read(operation, rows);
    for (const struct known_row *row = rows; row < rows + count; row++) {
        const uint64_t lo = row->arguments[skip];
        const struct scan_spec spec = {.lo = max_u64(lo, WHEEL_FIRST_PRIME),
                                       .hi = row->arguments[skip + 1],
                                       .goal = goal,
                                       .tuplet = skip == 0 ? 0 : row->arguments[0]};
        if (spec.lo > spec.hi || spec.hi > highest_sieved() ||
            spec.hi - lo > by_size(10000000, UINT64_MAX, UINT64_MAX)) {
            continue;
        }
        struct scan_result result = {0};
        run_scan(backend, spec, &result);
        const uint128_t answer = goal == SCAN_SUM ? result.sum : result.count;
        cr_expect(answer + below_the_wheel(&spec, lo) == row->answers[0], "%s: %s", row->kind,
                  oracle_describe(&spec));
    }
}

Test(reductions, give_the_known_answers) {
    struct backend *backend = fixture_open((struct backend_config){0});
    // With the sieving primes resident, the rows near 2^64 take half as long.
    guarded_free(fixture_build_resident(backend, square_root(highest_sieved()) / PAGE_NUMBERS + 1));
    check_rows(backend, "count", SCAN_COUNT, 0);
    check_rows(backend, "tuplets", SCAN_COUNT, 1);
    check_rows(backend, "sum", SCAN_SUM, 0);
    backend->ops->close(backend);
}
