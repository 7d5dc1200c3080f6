// pi(x) by the formula against published values, sieves and primecount, for every kind of x, y, z.
#include "kernels/math/primality.h"
#include "kernels/math/roots.h"
#include "tests/backend/formula_checks.h"
#include "tests/oracle/oracle.h"

// OEIS A006880, from 1e6.
static const uint64_t pi_of_powers_of_ten[] = {
    78498,           664579,           5761455,           50847534,          455052511,
    4118054813,      37607912018,      346065536839,      3204941750802,     29844570422669,
    279238341033925, 2623557157654233, 24739954287740860, 234057667276344607};

static void check_with_many_plans(struct backend *backend, uint64_t *seed, const uint64_t x,
                                  const uint64_t expected) {
    const uint64_t y = seeded_magnitude(seed, cube_root(x), square_root(x));
    const struct formula_spec specs[] = {
        {.x = x},
        {.x = x, .y = 1, .z = 1},
        {.x = x, .y = 1, .z = UINT64_MAX},
        {.x = x, .y = UINT64_MAX, .z = UINT64_MAX},
        {.x = x, .y = y, .z = seeded_magnitude(seed, y, square_root(x))},
        {.x = x, .y = y},
    };
    for (size_t i = 0; i < sizeof specs / sizeof *specs; i++) {
        formula_require_pi(backend, specs[i], expected);
    }
}

static uint64_t sieved_pi(struct backend *backend, const uint64_t x) {
    const struct scan_spec spec = {.lo = WHEEL_FIRST_PRIME, .hi = x, .goal = SCAN_COUNT};
    struct scan_result result = {0};
    struct backend_task *task = NULL;
    fixture_require(backend, backend->ops->open_scan(backend, &spec, &result, &task));
    fixture_finish(backend, task);
    return WHEEL_PRIMES + result.count;
}

Test(formula_values, powers_of_ten) {
    struct backend *backend = fixture_open((struct backend_config){0});
    uint64_t x = 100000;
    for (uint64_t power = 6; power <= by_size(9, 14, 19); power++) {
        x *= 10;
        formula_require_pi(backend, (struct formula_spec){.x = x}, pi_of_powers_of_ten[power - 6]);
    }
    if (test_size() == SIZE_GPU) {
        formula_require_pi(backend, (struct formula_spec){.x = UINT64_MAX}, 425656284035217743);
    }
    backend->ops->close(backend);
}

// Tiny tiles and windows put seams all through the sieves of the tables and of B.
Test(formula_values, any_y_and_z_agree_with_the_sieve) {
    struct backend *backend =
        fixture_open((struct backend_config){.tile_bytes = 4096, .window_bytes = 16384});
    uint64_t seed = 1;
    for (uint64_t round = 0; round < by_size(3, 40, 40); round++) {
        const uint64_t x =
            round == 0 ? BACKEND_MIN_FORMULA_X
                       : seeded_magnitude(&seed, BACKEND_MIN_FORMULA_X, power_by_size(7, 8, 8));
        check_with_many_plans(backend, &seed, x, sieved_pi(backend, x));
    }
    formula_require_pi(backend, (struct formula_spec){.x = power_by_size(9, 12, 12)},
                       pi_of_powers_of_ten[by_size(9, 12, 12) - 6]);
    backend->ops->close(backend);
}

Test(formula_values, any_y_and_z_agree_with_primecount) {
    struct backend *backend = fixture_open((struct backend_config){.threads = 8});
    uint64_t seed = 2;
    for (uint64_t round = 0; round < by_size(2, 16, 16); round++) {
        const uint64_t x = seeded_magnitude(&seed, 100000000, power_by_size(9, 12, 15));
        check_with_many_plans(backend, &seed, x, primecount_pi(x));
    }
    if (test_size() == SIZE_GPU) {
        // From 2^56 on, the largest y and z are set by memory rather than by sqrt(x).
        const struct formula_spec largest = {
            .x = 100000000000000000, .y = UINT64_MAX, .z = UINT64_MAX};
        formula_require_pi(backend, largest, pi_of_powers_of_ten[17 - 6]);
    }
    backend->ops->close(backend);
}

Test(formula_values, random_x_agree_with_primecount) {
    struct backend *backend = fixture_open((struct backend_config){.threads = 1});
    uint64_t seed = 3;
    for (uint64_t round = 0; round < by_size(3, 30, 100); round++) {
        const uint64_t x =
            seeded_magnitude(&seed, power_by_size(7, 8, 9), power_by_size(9, 13, 16));
        formula_require_pi(backend, (struct formula_spec){.x = x}, primecount_pi(x));
    }
    backend->ops->close(backend);
}

// There a root of x steps onto a prime, and a level passes from one term to another.
Test(formula_values, beside_squares_cubes_and_fourth_powers_of_primes) {
    struct backend *backend = fixture_open((struct backend_config){0});
    uint64_t seed = 4;
    for (uint64_t round = 0; round < by_size(3, 36, 36); round++) {
        const uint64_t near = seeded_magnitude(&seed, 2000000, power_by_size(8, 12, 14));
        const uint64_t degree = 2 + round % 3;
        const uint64_t p = next_prime(degree == 2   ? square_root(near)
                                      : degree == 3 ? cube_root(near)
                                                    : square_root(square_root(near)));
        const uint64_t power = p * p * (degree > 2 ? p : 1) * (degree > 3 ? p : 1);
        // The power is composite, and its neighbours are even.
        const uint64_t expected = primecount_pi(power);
        for (uint64_t x = power - 1; x <= power + 1; x++) {
            formula_require_pi(backend, (struct formula_spec){.x = x}, expected);
        }
        formula_require_pi(backend, (struct formula_spec){.x = power, .y = p, .z = p * p},
                           expected);
    }
    backend->ops->close(backend);
}

Test(formula_values, steps_up_exactly_at_a_prime) {
    struct backend *backend = fixture_open((struct backend_config){0});
    uint64_t seed = 5;
    for (uint64_t round = 0; round < by_size(1, 10, 10); round++) {
        const uint64_t prime =
            next_prime(seeded_magnitude(&seed, 2000000, power_by_size(7, 12, 14)));
        const uint64_t n = primecount_pi(prime);
        formula_require_pi(backend, (struct formula_spec){.x = prime}, n);
        formula_require_pi(backend, (struct formula_spec){.x = prime - 1}, n - 1);
    }
    backend->ops->close(backend);
}
