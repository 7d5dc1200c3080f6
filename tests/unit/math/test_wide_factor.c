// Factoring below 2^128: right on the inputs that stall each method, and within few curves.
#include <string.h>

#include "kernels/math/factoring/wide_factor.h"
#include "tests/oracle/wide_numbers.h"

// Returns the attempts taken, with curves that start at `bound`.
static uint32_t check_factoring(const uint128_t n, const uint32_t bound) {
    struct wide_factor_state state;
    memset(&state, 0xEE, sizeof state);
    wide_factor_start(&state, n);
    state.target.bound = bound;
    for (; !wide_factor_finished(&state); state.target.attempts++) {
        require(state.target.attempts < 5000, "%s does not split", wide_digits(n));
        wide_factor_learn(&state, wide_factor_attempt(&state.target, 0), 1);
    }
    oracle_check_wide_factors(n, &state.found);
    return state.target.attempts;
}

Test(wide_factor, every_kind_of_number_from_any_bound) {
    for (uint32_t i = 0; i < 1200; i++) {
        check_factoring(wide_number_to_factor(i, 38),
                        i % 10 == 9 ? WIDE_MAX_BOUND : WIDE_FIRST_BOUND);
    }
}

Test(wide_factor, prime_powers_need_no_curve) {
    uint64_t seed = 1;
    for (uint32_t i = 0; i < 56 * 20; i++) {
        const uint128_t prime = oracle_neighbour(seeded_edgy(&seed, 9 + i % 56), i % 56 == 0);
        for (uint128_t power = prime; power <= ~(uint128_t)0 / prime;) {
            power *= prime;
            require(check_factoring(power, WIDE_FIRST_BOUND) == 0, "%s", wide_digits(power));
        }
    }
}

Test(wide_factor, a_power_that_wrapped_round_is_no_power) {
    uint64_t seed = 2;
    for (uint32_t i = 0; i < 1000; i++) {
        const uint128_t root =
            oracle_neighbour(seeded_between(&seed, 7000000000000, 8000000000000), true);
        require(wide_power_divisor(root * root * root) == 1, "%s", wide_digits(root));
    }
}

Test(wide_factor, semiprimes_take_few_curves) {
    enum { COUNT = 150 };
    uint64_t seed = 3;
    uint32_t curves = 0;
    for (uint32_t i = 0; i < COUNT; i++) {
        curves += check_factoring(oracle_neighbour(seeded_wide(&seed, 44), false) *
                                      oracle_neighbour(seeded_wide(&seed, 84), false),
                                  WIDE_FIRST_BOUND);
    }
    // A broken second stage still gives right answers, but takes twice as many.
    cr_assert_lt(curves, 45 * COUNT);
}
