// pi, count and nth past 2^64. Published values stand in for the formula, and GMP finds the primes
// near them.
#include <math.h>
#include <stdlib.h>

#include "daemon/query/density.h"
#include "tests/oracle/wide_numbers.h"
#include "tests/unit/query/rig.h"

// OEIS A006880.
static const char *const PUBLISHED[][2] = {
    {"100000000000000000000", "2220819602560918840"},
    {"1000000000000000000000", "21127269486018731928"},
    {"1000000000000000000000000", "18435599767349200867866"},
    {"100000000000000000000000000", "1699246750872437141327603"},
    {"1000000000000000000000000000", "16352460426841680446427399"},
};

static uint128_t x_of(const size_t row) {
    return wide_decimal(PUBLISHED[row][0]);
}

static uint128_t pi_of(const size_t row) {
    return wide_decimal(PUBLISHED[row][1]);
}

// 0, which is out of bounds, for any other x.
static uint128_t published_pi(const uint128_t x) {
    uint128_t pi = 0;
    for (size_t row = 0; row < COUNT_OF(PUBLISHED); row++) {
        pi += x == x_of(row) ? pi_of(row) : 0;
    }
    return pi;
}

static struct rig *open_posed(void) {
    struct rig *rig = rig_open();
    fake_backend_pose(rig->backend,
                      (struct fake_pose){.formula_cost_factor = 1e-5, .wide_pi = published_pi});
    return rig;
}

static void expect(struct rig *rig, const struct query query, const uint128_t expected) {
    const struct outcome answer = ask(rig, query);
    require(answer.status == PROBLEM_NONE && answer.value == expected && !answer.unproven,
            "%s gave %s: %s", describe_query(&query), wide_digits(answer.value), answer.detail);
}

Test(wide_counts, no_bit_of_a_count_is_lost_and_the_formula_is_a_proof) {
    struct rig *rig = open_posed();
    for (size_t row = 0; row < COUNT_OF(PUBLISHED); row++) {
        expect(rig, QUERY(QUERY_COUNT, .lo = x_of(0) + 1, .hi = x_of(row) + (row == 0)),
               pi_of(row) - pi_of(0));
        expect(rig, QUERY(QUERY_PI, .n = x_of(row)), pi_of(row));
        expect(rig, QUERY(QUERY_COUNT, .lo = 101, .hi = x_of(row)), pi_of(row) - 25);
    }
    rig_close(rig);
}

Test(wide_counts, pi_and_nth_go_on_from_an_anchor) {
    struct rig *rig = open_posed();
    for (size_t row = 0; row < 3; row++) {
        expect(rig, QUERY(QUERY_PI, .n = x_of(row)), pi_of(row));
        uint128_t above = x_of(row), below = x_of(row);
        for (uint32_t i = 0; i < 100; i++) {
            above = oracle_neighbour(above, true);
            below = oracle_neighbour(below, false);
        }
        expect(rig, QUERY(QUERY_NTH, .n = pi_of(row) + 100, .options[OPTION_WIDE] = 1), above);
        expect(rig, QUERY(QUERY_NTH, .n = pi_of(row) - 99, .options[OPTION_WIDE] = 1), below);
        expect(rig, QUERY(QUERY_PI, .n = above - 1), pi_of(row) + 99);
        expect(rig, QUERY(QUERY_PI, .n = below - 1), pi_of(row) - 100);
    }
    rig_close(rig);
}

Test(wide_counts, a_batch_mixes_the_widths) {
    struct rig *rig = open_posed();
    const uint128_t inputs[] = {x_of(4), 100, x_of(1)};
    struct rows *rows = ask_batch(rig, QUERY(QUERY_PI), inputs, COUNT_OF(inputs));
    cr_assert_eq(rows->whole.status, PROBLEM_NONE, "%s", rows->whole.detail);
    cr_assert(rows->row[0].value == pi_of(4) && !rows->row[0].unproven);
    cr_assert(rows->row[1].value == 25 && rows->row[2].value == pi_of(1));
    free(rows);
    rig_close(rig);
}

Test(wide_counts, a_count_out_of_bounds_is_no_answer) {
    struct rig *rig = open_posed();
    cr_assert_eq(ask(rig, QUERY(QUERY_PI, .n = 2 * x_of(0))).status, PROBLEM_BACKEND_FAILED);
    rig_close(rig);
}

Test(wide_counts, bounds_and_estimates_hold_to_1e27) {
    for (size_t row = 0; row < COUNT_OF(PUBLISHED); row++) {
        const uint128_t x = x_of(row), pi = pi_of(row);
        const struct count_bounds bounds = bound_count(0, x);
        const uint128_t estimate = estimate_position(0, (__int128)pi);
        cr_assert(bounds.min <= pi && pi <= bounds.max && bounds.max - bounds.min < pi / 10000000);
        cr_assert_lt((double)(max_u128(x, estimate) - min_u128(x, estimate)), 2 * sqrt((double)x));
    }
}
