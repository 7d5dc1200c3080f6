// Factoring: right on the inputs that stall each method, and within few rounds.
#include <string.h>

#include "kernels/math/factoring/factor.h"
#include "tests/oracle/oracle.h"

// Returns the rounds taken, from `first_round` on.
static uint32_t check_factoring(const uint64_t n, const uint32_t first_round) {
    struct factor_state state;
    memset(&state, 0xEE, sizeof state);
    factor_start(&state, n);
    state.round = first_round;
    while (!factor_advance(&state)) {
        require(state.round < 200, "%" PRIu64 " does not split", n);
    }
    // A GPU goes on advancing the lanes that have finished.
    const uint32_t rounds = state.round;
    require(factor_advance(&state) && state.round == rounds, "%" PRIu64 " went on", n);
    oracle_check_factors(n, &state.found);
    return rounds - first_round;
}

Test(factor, every_small_number_and_the_largest) {
    for (uint64_t n = 0; n < 150000; n++) {
        check_factoring(n, 0);
    }
    for (uint64_t back = 0; back < 2000; back++) {
        check_factoring(UINT64_MAX - back, 0);
    }
    check_factoring(614889782588491410, 0); // the first 15 primes
}

Test(factor, balanced_semiprimes_take_few_rounds) {
    enum { COUNT = 3000 };
    uint64_t seed = 1;
    uint64_t rounds = 0;
    for (uint32_t i = 0; i < COUNT; i++) {
        rounds += check_factoring(
            previous_prime(seeded_bits(&seed, 32)) * previous_prime(seeded_bits(&seed, 32)), 0);
    }
    // A broken second stage still gives right answers, but takes several times as many.
    cr_assert_lt(rounds, 11 * COUNT);
}

// A curve cannot tell equal factors apart, and tends to find all the small ones at once.
Test(factor, powers_and_products_of_close_primes_by_either_method) {
    uint64_t seed = 2;
    for (uint32_t i = 0; i < 1500; i++) {
        const uint64_t first = next_prime(seeded_magnitude(&seed, 256, UINT32_MAX - 1000));
        uint64_t prime = first;
        for (uint128_t product = (uint128_t)first * first; product >> 64 == 0; product *= prime) {
            check_factoring((uint64_t)product, i / 2 % 2 * 10);
            check_factoring((uint64_t)product / first * previous_prime(first), i / 2 % 2 * 10);
            prime = i % 2 == 0 ? first : next_prime(prime);
        }
    }
}

Test(factor, rho_alone_splits_most_numbers_with_a_small_factor) {
    uint64_t seed = 3;
    uint32_t found = 0;
    for (uint32_t i = 0; i < 1000; i++) {
        const uint64_t small = next_prime(seeded_bits(&seed, 15));
        const struct montgomery ring = montgomery_for(small * next_prime(seeded_bits(&seed, 48)));
        found += rho_divisor(&ring, 1) == small;
    }
    cr_assert_gt(found, 950);
}

Test(factor, expands_to_repeats_and_one_large_prime) {
    const uint64_t n = UINT64_C(4294967311) * 8 * 9 * 257;
    const uint64_t expected[] = {2, 2, 2, 3, 3, 257, 4294967311};
    const struct factorization found = factorize(n);
    uint64_t factors[MAX_FACTORS];
    cr_assert_eq(factorization_expand(n, &found, factors), COUNT_OF(expected));
    cr_assert_arr_eq(factors, expected, sizeof expected);
}
