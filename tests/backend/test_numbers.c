// Batches of single numbers: primality, neighbours, factors and random draws.
#include <stdlib.h>

#include "kernels/math/random_prime.h"
#include "tests/backend/scan_check.h"
#include "tests/oracle/known_rows.h"

// Gives the spec guarded arrays for its answers, and runs it.
static void run_numbers(struct backend *backend, struct numbers_spec *spec) {
    if (spec->goal == NUMBERS_FACTOR) {
        spec->factors = guarded_allocate(spec->count * sizeof *spec->factors);
    } else {
        spec->values = guarded_allocate(spec->count * sizeof *spec->values);
    }
    struct backend_task *task = NULL;
    fixture_require(backend, backend->ops->open_numbers(backend, spec, &task));
    fixture_finish(backend, task);
}

// Asks about every number from the first prime of [lo, hi] to the last, ends left out.
static void check_neighbours(struct backend *backend, const uint64_t lo, const uint64_t hi) {
    const struct prime_list all = oracle_primes(lo, hi);
    const size_t count = all.primes[all.count - 1] - all.primes[0] - 1;
    uint64_t *inputs = guarded_allocate(count * sizeof *inputs);
    for (size_t i = 0; i < count; i++) {
        inputs[i] = all.primes[0] + 1 + i;
    }
    for (enum numbers_goal goal = NUMBERS_IS_PRIME; goal <= NUMBERS_PREVIOUS; goal++) {
        struct numbers_spec spec = {.goal = goal, .count = count, .inputs = inputs};
        run_numbers(backend, &spec);
        const uint64_t *next = all.primes + 1;
        for (size_t i = 0; i < count; i++) {
            const bool prime = inputs[i] == *next;
            const uint64_t expected[] = {prime, next[prime], next[-1]};
            require(spec.values[i] == expected[goal], "goal %d of %" PRIu64 " gave %" PRIu64,
                    (int)goal, inputs[i], spec.values[i]);
            next += prime;
        }
        guarded_free(spec.values);
    }
    guarded_free(inputs);
    free(all.primes);
}

static void check_rows(struct backend *backend, const char *operation,
                       const enum numbers_goal goal) {
    static struct known_row rows[MAX_KNOWN_ROWS];
    uint64_t inputs[MAX_KNOWN_ROWS];
    struct numbers_spec spec = {.goal = goal, known_rows_read(operation, rows), inputs};
    for (size_t i = 0; i < spec.count; i++) {
        inputs[i] = rows[i].arguments[0];
    }
    run_numbers(backend, &spec);
    for (size_t i = 0; i < spec.count; i++) {
        uint64_t answers[MAX_FACTORS];
        uint32_t count = 0;
        if (goal == NUMBERS_FACTOR) {
            count = factorization_expand(inputs[i], &spec.factors[i], answers);
        } else if (goal == NUMBERS_IS_PRIME || spec.values[i] != 0) {
            answers[count++] = spec.values[i];
        }
        bool same = count == rows[i].answer_count;
        for (uint32_t j = 0; same && j < count; j++) {
            same = answers[j] == rows[i].answers[j];
        }
        cr_expect(same, "%s: %s %" PRIu64, rows[i].kind, operation, inputs[i]);
    }
    guarded_free(goal == NUMBERS_FACTOR ? (void *)spec.factors : spec.values);
}

Test(numbers, are_tested_and_stepped_like_an_independent_list) {
    struct backend *backend = fixture_open((struct backend_config){0});
    const uint64_t width = by_size(1500, 30000, 300000);
    check_neighbours(backend, 0, width);
    check_neighbours(backend, (UINT64_C(1) << 32) - width, (UINT64_C(1) << 32) + width);
    check_neighbours(backend, (UINT64_C(1) << 53) - width, (UINT64_C(1) << 53) + width);
    check_neighbours(backend, UINT64_MAX - width, UINT64_MAX);
    check_rows(backend, "isprime", NUMBERS_IS_PRIME);
    check_rows(backend, "next", NUMBERS_NEXT);
    check_rows(backend, "prev", NUMBERS_PREVIOUS);
    struct numbers_spec empty = {.goal = NUMBERS_IS_PRIME};
    run_numbers(backend, &empty);
    guarded_free(empty.values);
    backend->ops->close(backend);
}

// In turn: a small number, any number, a balanced semiprime and a prime power.
static uint64_t number_to_factor(const size_t i, uint64_t *seed) {
    const uint32_t power = 2 + i / 4 % 6;
    const uint64_t prime = previous_prime(seeded_bits(seed, i % 4 == 2 ? 32 : 64 / power));
    uint64_t product = 1;
    switch (i % 4) {
    case 0:
        return i / 4;
    case 1:
        return seeded_next(seed);
    case 2:
        return prime * previous_prime(seeded_bits(seed, 32));
    default:
        for (uint32_t j = 0; j < power; j++) {
            product *= prime;
        }
        return product;
    }
}

Test(numbers, are_factored_into_primes) {
    struct backend *backend = fixture_open((struct backend_config){0});
    check_rows(backend, "factor", NUMBERS_FACTOR);
    const size_t count = by_size(301, 8001, 150001);
    uint64_t *inputs = guarded_allocate(count * sizeof *inputs);
    uint64_t seed = 4;
    for (size_t i = 0; i < count; i++) {
        inputs[i] = number_to_factor(i, &seed);
    }
    struct numbers_spec spec = {.goal = NUMBERS_FACTOR, .count = count, .inputs = inputs};
    run_numbers(backend, &spec);
    for (size_t i = 0; i < count; i++) {
        oracle_check_factors(inputs[i], &spec.factors[i]);
    }
    guarded_free(spec.factors);
    guarded_free(inputs);
    backend->ops->close(backend);
}

Test(numbers, are_drawn_as_on_the_host) {
    static const struct numbers_spec DRAWS[] = {
        {.lo = 0, .hi = UINT64_MAX, .seed = 7},
        {.lo = 0, .hi = RANDOM_MIN_WIDTH, .seed = UINT64_MAX, .first_draw = 999},
        {.lo = UINT64_MAX - RANDOM_MIN_WIDTH, .hi = UINT64_MAX, .first_draw = UINT32_MAX - 100},
    };
    struct backend *backend = fixture_open((struct backend_config){0});
    for (size_t range = 0; range < COUNT_OF(DRAWS); range++) {
        struct numbers_spec spec = DRAWS[range];
        spec.goal = NUMBERS_RANDOM;
        spec.count = by_size(301, 5001, 70001);
        run_numbers(backend, &spec);
        for (size_t i = 0; i < spec.count; i++) {
            const uint64_t prime = spec.values[i];
            require(prime >= spec.lo && prime <= spec.hi && is_prime(prime) &&
                        prime ==
                            random_prime_draw(spec.lo, spec.hi, spec.seed, spec.first_draw + i),
                    "range %zu, draw %zu is %" PRIu64, range, i, prime);
        }
        guarded_free(spec.values);
    }
    backend->ops->close(backend);
}
