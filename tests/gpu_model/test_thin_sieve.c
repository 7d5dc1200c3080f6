// Thin bitmaps, and the search for long gaps in them, on ranges too short for the planner to choose
// it.
#include <string.h>

#include "kernels/math/wide/integers.h"
#include "tests/gpu_model/source_fixture.h"
#include "tests/oracle/wide_numbers.h"

static bool has_bit(const uint64_t *words, const uint64_t offset) {
    const uint32_t bit = wheel_bit((uint32_t)(offset % WORD_NUMBERS));
    return (words[offset / WORD_NUMBERS] >> bit & 1) != 0;
}

// The simple sieve takes the same primes over all the numbers that the thin window spans.
static void compare_with_whole(struct sieve_order thin, struct huge_order *huge) {
    const uint32_t thinning = thin.thinning;
    const size_t bytes = ((size_t)thin.window.pages << thinning) * PAGE_BYTES + PAGE_BYTES;
    uint64_t *marks = guarded_allocate(bytes);
    struct sieve_order whole = thin;
    whole.window = (struct gpu_window){thin.window.first_page << thinning,
                                       (uint32_t)(bytes / PAGE_BYTES), guarded_allocate(bytes)};
    thin.window.words = guarded_allocate(bytes);
    thin.room = guarded_allocate(thin.room_bytes);
    if (huge != NULL) {
        huge->window = whole.window;
        whole.huge_marks = huge->window.words = memset(marks, 0xFF, bytes);
        simple_sieve_huge(&gpu, huge);
    }
    simple_sieve_run(&gpu, &source.list, &whole);
    if (huge != NULL) {
        huge->window = thin.window;
        thin.huge_marks = huge->window.words = memset(marks, 0, bytes);
        huge_primes_mark(&gpu, huge);
    }
    tile_sieve_run(&source.tiles, &gpu, &source.list, &thin);

    uint64_t differences = 0;
    for (uint64_t m = 0; m < (uint64_t)thin.window.pages * PAGE_NUMBERS; m++) {
        differences += wheel_has(m) && has_bit(thin.window.words, m) !=
                                           has_bit(whole.window.words, (m << thinning) + 15);
    }
    cr_assert_eq(differences, 0, "from %g, thinned %u times", (double)thin.base, thinning);
    guarded_free(thin.room);
    guarded_free(thin.window.words);
    guarded_free(whole.window.words);
    guarded_free(marks);
}

Test(thin_sieve, leaves_the_bits_that_a_whole_one_does) {
    open_source((struct backend_config){.tile_bytes = 4224}, 1 << 21);
    uint64_t seed = 1;
    for (uint32_t bits = 48; bits <= 128; bits += 16) {
        compare_with_whole((struct sieve_order){.base = seeded_base(&seed, bits),
                                                .window = {bits, 2, NULL},
                                                .primes = 70000,
                                                .room_bytes = 1 << 20,
                                                .thinning = bits / 16 % MAX_THINNING + 1},
                           NULL);
    }
    close_source();
}

// So long a count would go in progressions, if its bitmap were an ordinary one.
Test(thin_sieve, counts_the_bits_that_it_would_store) {
    enum { PAGES = 16, BYTES = PAGES * PAGE_BYTES, ROOM_BYTES = 1 << 20 };
    open_source((struct backend_config){.tile_bytes = 1024}, 0);
    struct window_totals totals = {0};
    struct sieve_order order = {.window = {100, PAGES, guarded_allocate(BYTES)},
                                .primes = 700,
                                .hi = UINT64_MAX,
                                .room = guarded_allocate(ROOM_BYTES),
                                .room_bytes = ROOM_BYTES,
                                .thinning = 1};
    tile_sieve_run(&source.tiles, &gpu, &source.list, &order);
    uint64_t stored = 0;
    for (size_t i = 0; i < BYTES / sizeof(uint64_t); i++) {
        stored += popcount64(order.window.words[i]);
    }
    order.count = &totals;
    tile_sieve_run(&source.tiles, &gpu, &source.list, &order);
    cr_assert_eq(totals.count, stored);
    guarded_free(order.room);
    guarded_free(order.window.words);
    close_source();
}

// Any number coprime to 30 can stand in for a prime. Together they hit the window some 20 times.
Test(thin_sieve, takes_the_marks_of_huge_primes) {
    enum { PRIME_PAGES = 4 };
    open_source((struct backend_config){.tile_bytes = 8320}, 0);
    static uint64_t all[PRIME_PAGES * PAGE_WORDS];
    memset(all, 0xFF, sizeof all);
    uint64_t seed = 2;
    for (uint32_t thinning = 1; thinning <= MAX_THINNING; thinning++) {
        const uint64_t least = (UINT64_C(1) << 32) + seeded_bits(&seed, 29);
        struct huge_order huge = {.base = seeded_base(&seed, 60 + 6 * thinning),
                                  .primes = {least / PAGE_NUMBERS, PRIME_PAGES, all},
                                  .least = least,
                                  .greatest = 2 * least,
                                  .thinning = thinning};
        compare_with_whole((struct sieve_order){.base = huge.base,
                                                .window = {thinning, 40, NULL},
                                                .primes = PATTERN_PRIMES_END,
                                                .thinning = thinning},
                           &huge);
    }
    close_source();
}

Test(gap_search, finds_the_gaps_of_a_list_of_primes) {
    open_source((struct backend_config){.tile_bytes = 4224, .window_bytes = PAGE_BYTES}, 0);
    uint64_t seed = 3;
    for (uint32_t trial = 0; trial < 12; trial++) {
        const uint64_t lo = (UINT64_C(1) << 31) + seeded_bits(&seed, 30);
        struct scan_spec spec = {.lo = lo, .hi = lo + (UINT64_C(150000) << trial % 3)};
        if (trial % 2 != 0) {
            spec = based_range(spec.lo, spec.hi - spec.lo);
            spec.partial = false;
        }
        spec.goal = SCAN_LONG_GAPS;
        spec.min_gap = 60 + seeded_next(&seed) % 100;
        source.forced_thinning = trial % 3 + 1;
        check_spec(&backend, spec);
    }
    close_source();
}

Test(gap_search, goes_on_after_its_list_fills) {
    open_source((struct backend_config){.tile_bytes = 8320}, 0);
    source.forced_thinning = 2;
    check_spec(&backend, (struct scan_spec){1000000, 1700000, SCAN_LONG_GAPS, .min_gap = 1});
    close_source();
}

// The gap lies at the head of the range, inside it, at its tail, and one number outside each end.
Test(gap_search, finds_a_maximal_gap_only_with_both_its_ends) {
    enum { GAP = 1676, MORE = 66000 };
    static const int32_t ENDS[][2] = {
        {0, MORE}, {-MORE / 2, MORE / 2}, {-MORE, GAP}, {1, MORE}, {-MORE, GAP - 1}};
    const uint128_t prime = wide_decimal("20733746510561442863");
    static uint64_t list[BACKEND_MIN_LIST_CAPACITY];
    static struct scan_result result = {.list = list, .list_capacity = COUNT_OF(list)};
    open_source((struct backend_config){.tile_bytes = 4224}, 0);
    source.list_reach = SMALL_PRIMES_REACH;
    for (size_t i = 0; i < COUNT_OF(ENDS); i++) {
        struct scan_spec spec =
            based_range(prime + (uint128_t)ENDS[i][0], (uint64_t)(ENDS[i][1] - ENDS[i][0]));
        spec.goal = SCAN_LONG_GAPS;
        spec.min_gap = GAP - i % 2;
        source.forced_thinning = (uint32_t)i % MAX_THINNING + 1;
        run_scan(&backend, spec, &result);
        cr_assert_eq(result.count, i < 3, "case %zu", i);
        cr_assert(i >= 3 || (spec.base + list[0] == prime && list[1] == GAP), "case %zu", i);
    }
    close_source();
}
