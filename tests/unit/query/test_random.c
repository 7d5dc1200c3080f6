// /random: uniform over primes, not over gaps, and the same on any daemon.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/math/random_prime.h"
#include "tests/unit/query/rig.h"

static int compare_numbers(const void *a, const void *b) {
    const uint64_t left = *(const uint64_t *)a;
    const uint64_t right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

// How many standard deviations the draws' chi-squared statistic lies from its mean.
static double deviation(const struct prime_list *all, const uint64_t *draws, const size_t count) {
    uint32_t *hits = calloc(all->count, sizeof *hits);
    for (size_t i = 0; i < count; i++) {
        const uint64_t *found = bsearch(&draws[i], all->primes, all->count, 8, compare_numbers);
        require(found != NULL, "%" PRIu64 " is no prime of the range", draws[i]);
        hits[found - all->primes]++;
    }
    const double expected = (double)count / (double)all->count;
    double statistic = 0;
    for (size_t i = 0; i < all->count; i++) {
        statistic += pow(hits[i] - expected, 2) / expected;
    }
    free(hits);
    const double freedom = (double)all->count - 1;
    return fabs(statistic - freedom) / sqrt(2 * freedom);
}

Test(random, passes_a_test_that_next_prime_sampling_fails) {
    enum { DRAWS = 200000 };
    const uint64_t ranges[][2] = {
        {0, 97}, {0, RANDOM_MIN_WIDTH - 1}, {0, RANDOM_MIN_WIDTH}, {UINT64_MAX - 5000, UINT64_MAX}};
    struct rig *rig = rig_open();
    for (uint64_t i = 0; i < COUNT_OF(ranges); i++) {
        const struct prime_list all = oracle_primes(ranges[i][0], ranges[i][1]);
        const struct query query = {QUERY_RANDOM, .lo = ranges[i][0], .hi = ranges[i][1],
                                    .options[OPTION_COUNT] = DRAWS, .options[OPTION_SEED] = i};
        cr_assert_eq(ask_value(rig, query), DRAWS);
        cr_assert_eq(rig->item_numbers, DRAWS);
        cr_assert_lt(deviation(&all, rig->items, DRAWS), 4, "range %" PRIu64, i);

        uint64_t seed = i;
        for (size_t draw = 0; draw < DRAWS; draw++) {
            rig->items[draw] =
                next_prime(seeded_between(&seed, query.lo, all.primes[all.count - 1] - 1));
        }
        cr_assert_gt(deviation(&all, rig->items, DRAWS), 20, "range %" PRIu64, i);
        free(all.primes);
    }
    rig_close(rig);
}

Test(random, a_seed_gives_the_same_primes_under_any_limit_and_count) {
    const uint64_t ranges[][2] = {{2, 5}, {1000000, 1500000}, {10, 4000000}, {0, UINT64_MAX}};
    struct rig *large = rig_open();
    struct rig *small = rig_open_with((struct engine_config){.limit = 1});
    for (size_t i = 0; i < COUNT_OF(ranges); i++) {
        struct query query = {QUERY_RANDOM, .lo = ranges[i][0], .hi = ranges[i][1],
                              .options[OPTION_SEED] = 7};
        query.options[OPTION_COUNT] = 2000;
        ask_value(large, query);
        query.options[OPTION_COUNT] = 50;
        ask_value(small, query);
        cr_assert_arr_eq(large->items, small->items, 50 * sizeof(uint64_t));
        query.options[OPTION_SEED]++;
        ask_value(small, query);
        cr_assert_arr_neq(large->items, small->items, 50 * sizeof(uint64_t));
    }
    rig_close(large);
    rig_close(small);
}

Test(random, a_range_without_primes_lists_nothing) {
    // The last is the longest gap below 2^64.
    const uint64_t ranges[][2] = {{0, 1},
                                  {24, 28},
                                  {LARGEST_PRIME + 1, UINT64_MAX},
                                  {18361375334787046698u, 18361375334787048246u}};
    struct rig *rig = rig_open();
    for (size_t i = 0; i < COUNT_OF(ranges); i++) {
        const struct query query = {QUERY_RANDOM, .lo = ranges[i][0], .hi = ranges[i][1],
                                    .options[OPTION_COUNT] = 3};
        cr_assert_eq(ask(rig, query).status, PROBLEM_NO_SUCH_PRIME);
        cr_assert_eq(rig->item_numbers, 0);
    }
    rig_close(rig);
}
