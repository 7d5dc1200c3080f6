// Batches of numbers below 2^128, against GMP.
#include "kernels/host/budget.h"
#include "kernels/math/wide/random_prime.h"
#include "tests/backend/backend_fixture.h"
#include "tests/oracle/wide_numbers.h"

// Gives the spec guarded arrays for its answers, and opens it.
static struct backend_task *open_wide(struct backend *backend, struct numbers_spec *spec) {
    spec->is_wide = true;
    if (spec->goal == NUMBERS_FACTOR) {
        spec->wide.factors = guarded_allocate(spec->count * sizeof *spec->wide.factors);
    } else {
        spec->wide.values = guarded_allocate(spec->count * sizeof *spec->wide.values);
    }
    struct backend_task *task = NULL;
    fixture_require(backend, backend->ops->open_numbers(backend, spec, &task));
    return task;
}

// Asks about `count` inputs, which repeat the first `distinct`.
static void check_goal(struct backend *backend, const enum numbers_goal goal,
                       const uint128_t *numbers, const size_t distinct, const size_t count) {
    uint128_t *inputs = guarded_allocate(count * sizeof *inputs);
    for (size_t i = 0; i < count; i++) {
        inputs[i] = i < distinct ? numbers[i] : inputs[i - distinct];
    }
    struct numbers_spec spec = {.goal = goal, .count = count, .wide.inputs = inputs};
    fixture_finish(backend, open_wide(backend, &spec));
    for (size_t i = 0; i < count && goal == NUMBERS_FACTOR; i++) {
        oracle_check_wide_factors(inputs[i], &spec.wide.factors[i]);
    }
    for (size_t i = 0; i < count && goal != NUMBERS_FACTOR; i++) {
        const uint128_t expected = i >= distinct ? spec.wide.values[i - distinct]
                                   : goal == NUMBERS_IS_PRIME
                                       ? oracle_is_prime(inputs[i])
                                       : oracle_neighbour(inputs[i], goal == NUMBERS_NEXT);
        require(spec.wide.values[i] == expected, "goal %d of %s", (int)goal,
                wide_digits(inputs[i]));
    }
    guarded_free(goal == NUMBERS_FACTOR ? (void *)spec.wide.factors : spec.wide.values);
    guarded_free(inputs);
}

// Each is followed by its two neighbours, so that a search meets it first.
static uint128_t number_to_test(const uint32_t i, uint64_t *seed) {
    const uint32_t turn = i / 4;
    const uint128_t edges[] = {0, (uint128_t)1 << 64, MAX_PROVED_NUMBER, (uint128_t)1 << 96};
    switch (i % 4) {
    case 0:
        return impostor(turn % IMPOSTOR_KINDS, turn / IMPOSTOR_KINDS % 100);
    case 1:
        return seeded_edgy(seed, 1 + turn % 128);
    case 2:
        return oracle_neighbour(seeded_edgy(seed, 128 - turn % 128), false);
    default:
        return edges[turn % 4] + (turn / 4 % 2 == 0 ? turn / 8 : 0 - (uint128_t)(turn / 8));
    }
}

Test(wide_numbers, are_tested_and_stepped_as_gmp_does) {
    struct backend *backend = fixture_open((struct backend_config){0});
    const size_t distinct = 3 * by_size(520, 3000, 6000);
    uint128_t *numbers = guarded_allocate(distinct * sizeof *numbers);
    uint64_t seed = 1;
    for (uint32_t i = 0; i < distinct; i += 3) {
        numbers[i] = number_to_test(i / 3, &seed);
        numbers[i + 1] = numbers[i] - 1;
        numbers[i + 2] = numbers[i] + 1;
    }
    // The larger counts take several steps.
    check_goal(backend, NUMBERS_IS_PRIME, numbers, distinct, by_size(20001, 50001, 2500001));
    check_goal(backend, NUMBERS_NEXT, numbers, distinct, by_size(1601, 9001, 300001));
    check_goal(backend, NUMBERS_PREVIOUS, numbers, distinct, distinct);
    for (enum numbers_goal goal = NUMBERS_IS_PRIME; goal <= NUMBERS_FACTOR; goal++) {
        check_goal(backend, goal, numbers, distinct, 0);
        check_goal(backend, goal, numbers, distinct, 1);
    }
    guarded_free(numbers);
    backend->ops->close(backend);
}

Test(wide_numbers, are_factored_into_primes) {
    struct backend *backend = fixture_open((struct backend_config){0});
    const size_t count = by_size(301, 701, 40001);
    uint128_t *numbers = guarded_allocate(count * sizeof *numbers);
    for (uint32_t i = 0; i < count; i++) {
        numbers[i] = wide_number_to_factor(i, (uint32_t)by_size(30, 46, 64));
    }
    check_goal(backend, NUMBERS_FACTOR, numbers, count, count);
    guarded_free(numbers);
    backend->ops->close(backend);
}

Test(wide_numbers, that_are_hard_share_the_back_end_and_can_be_abandoned) {
    struct budget budget = {.capacity = UINT64_MAX};
    struct backend *backend = fixture_open((struct backend_config){.memory = &budget});
    const uint64_t resting = budget.used;
    const uint128_t hard = (uint128_t)15834395446087662167U * 16514314255918738543U;
    const uint128_t easier = (uint128_t)76979163954401 * 15569524524250381;
    struct numbers_spec spec = {.goal = NUMBERS_FACTOR, .count = 1, .wide.inputs = &hard};
    struct backend_task *task = open_wide(backend, &spec);
    cr_assert_not(fixture_step(backend, task));
    check_goal(backend, NUMBERS_FACTOR, &easier, 1, 2);
    if (test_size() == SIZE_EMULATED) {
        task->close(task);
    } else {
        fixture_finish(backend, task);
        oracle_check_wide_factors(hard, spec.wide.factors);
    }
    cr_assert_eq(budget.used, resting);
    guarded_free(spec.wide.factors);
    backend->ops->close(backend);
}

Test(wide_numbers, are_drawn_as_on_the_host) {
    const uint128_t top = ~(uint128_t)0;
    const uint128_t ranges[][2] = {{0, top},
                                   {0, RANDOM_MIN_WIDTH},
                                   {UINT64_MAX - RANDOM_MIN_WIDTH, (uint128_t)UINT64_MAX + 999999},
                                   {MAX_PROVED_NUMBER - 200, MAX_PROVED_NUMBER + 200},
                                   {top - RANDOM_MIN_WIDTH, top}};
    struct backend *backend = fixture_open((struct backend_config){0});
    for (size_t range = 0; range < COUNT_OF(ranges); range++) {
        const uint128_t lo = ranges[range][0], hi = ranges[range][1];
        struct numbers_spec spec = {.goal = NUMBERS_RANDOM,
                                    .count = range == 0 ? by_size(901, 2001, 70001) : 301,
                                    .seed = UINT64_MAX - range,
                                    .first_draw = UINT32_MAX - 100,
                                    .wide = {.lo = lo, .hi = hi}};
        fixture_finish(backend, open_wide(backend, &spec));
        for (size_t i = 0; i < spec.count; i++) {
            const uint128_t prime = spec.wide.values[i];
            require(prime >= lo && prime <= hi && oracle_is_prime(prime) &&
                        prime == wide_random_prime_draw(lo, hi, spec.seed, spec.first_draw + i),
                    "range %zu, draw %zu is %s", range, i, wide_digits(prime));
        }
        guarded_free(spec.wide.values);
    }
    backend->ops->close(backend);
}
