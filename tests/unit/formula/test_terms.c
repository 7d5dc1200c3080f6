// Each term, put together from the shared pieces as a back end would, against its definition.
#include "kernels/formula/terms.h"
#include "tests/oracle/oracle.h"
#include "tests/unit/formula/literal_terms.h"

static struct rank_entry ranks[LITERAL_LIMIT / WORD32_NUMBERS + 1];
static uint64_t sums[COUNT_OF(ranks)];
static struct prime_weights weights = {ranks, NULL};
static const struct literal_tables *known;

static void build_tables(void) {
    known = literal_tables();
    for (uint32_t n = 0; n <= LITERAL_LIMIT; n++) {
        if (n % WORD32_NUMBERS == 0) {
            ranks[n / WORD32_NUMBERS].count = n == 0 ? WHEEL_PRIMES : known->pi[n];
            sums[n / WORD32_NUMBERS] = n == 0 ? WHEEL_PRIMES_SUM : known->sums[n];
        } else if (n >= WHEEL_FIRST_PRIME && known->least_factor[n] == n) {
            ranks[n / WORD32_NUMBERS].flags |= 1u << wheel_bit(n % WORD32_NUMBERS);
        }
    }
}

TestSuite(terms, .init = build_tables);

static bool is_cofactor(const struct formula_plan *plan, const uint64_t m) {
    return known->mu[m] != 0 && known->least_factor[m] > FORMULA_K_PRIME &&
           known->greatest_factor[m] <= plan->y;
}

static uint64_t run_sum(const struct formula_plan *plan, const uint64_t u, const uint32_t from,
                        const uint32_t to) {
    uint64_t sum = 0;
    bool in_range = from <= to && to <= known->pi[plan->y];
    for (uint32_t i = from; in_range && i < to; i++) {
        const uint64_t n = u / known->primes[i];
        in_range = n > FORMULA_K_PRIME && n <= plan->sqrt;
        sum += in_range ? weight_of(weights, known->primes[i]) * weight_through(weights, n) : 0;
    }
    require(in_range, "x = %" PRIu64 ": a run leaves the tables", (uint64_t)plan->x);
    return sum;
}

static void add_easy_terms(const struct formula_plan *plan, struct literal_terms *terms) {
    terms->sigma = (int64_t)(sigma_closed_forms(plan, weights) +
                             sigma_of_root(weight_through(weights, plan->sqrt)));
    for (uint32_t j = FORMULA_K + 1; j <= known->pi[plan->sqrt]; j++) {
        const uint32_t p = known->primes[j - 1];
        if (p <= plan->x_star) {
            terms->c += (int64_t)easy_constant_of_c(plan, weights, p);
        } else {
            terms->sigma += (int64_t)sigma_summand(plan, weights, p);
        }
        if (p <= plan->cbrt) {
            const struct easy_level level = easy_level_at(plan, ranks, j, p);
            const uint64_t runs =
                run_sum(plan, (uint64_t)level.u, level.from, level.to) +
                run_sum(plan, (uint64_t)level.u, level.twice_from, level.twice_to);
            *(p <= plan->x_star ? &terms->c : &terms->a) += (int64_t)(weight_of(weights, p) * runs);
        }
    }
    for (uint32_t m = 2; m <= plan->z; m++) {
        if (is_cofactor(plan, m) && known->least_factor[m] < m) {
            terms->c += (int64_t)easy_composite_stride(plan, weights, known->primes, m,
                                                       known->least_factor[m], known->mu[m], 0, 1);
        }
    }
}

static int64_t segment_share(const struct formula_plan *plan, const uint64_t lo,
                             const uint64_t hi) {
    int64_t sum = 0;
    for (uint32_t j = FORMULA_K + 1; j <= known->pi[hard_last_prime(plan, lo)]; j++) {
        const uint32_t p = known->primes[j - 1];
        const struct hard_level all = hard_level_at(plan, p);
        const struct hard_level part = hard_level_within(&all, lo, hi);
        for (uint64_t m = part.above + 1; m <= part.through; m++) {
            if (p <= plan->sqrt_z ? is_cofactor(plan, m) && known->least_factor[m] > p
                                  : known->least_factor[m] == m) {
                // A leaf given to the wrong segment is dropped, and so spoils the sum.
                const uint64_t n = (uint64_t)part.u / m;
                sum -= n >= lo && n < hi ? known->mu[m] * (int64_t)weight_of(weights, p * m) *
                                               literal_phi((int64_t)n, j - 1, weights.sums != NULL)
                                         : 0;
            }
        }
    }
    return sum;
}

Test(terms, the_literal_evaluation_gives_the_reference_values) {
    const struct literal_terms terms = literal_terms_for(100000, 60, 120, 3, false);
    const struct literal_terms expected = {28, 398, 787, 2552, 9821, 1776};
    cr_assert_arr_eq(&terms, &expected, sizeof terms);
}

Test(terms, ranks_give_pi_and_the_sum_from_zero) {
    uint32_t n = 0;
    while (n <= LITERAL_LIMIT && rank_pi(ranks, n) == known->pi[n] &&
           weight_through((struct prime_weights){ranks, sums}, n) == known->sums[n]) {
        n++;
    }
    cr_assert_gt(n, LITERAL_LIMIT, "pi(%" PRIu32 ")", n);
}

Test(terms, the_shared_pieces_add_up_to_the_definitions) {
    uint64_t seed = 1;
    for (uint32_t round = 0; round < 400; round++) {
        // Every other x is a product of small primes, which puts leaves exactly on the bounds.
        uint64_t x = seeded_magnitude(&seed, FORMULA_MIN_X, round < 20 ? 1000000000 : 50000000);
        const uint64_t root4 = square_root(square_root(x));
        const uint64_t p =
            known->primes[seeded_between(&seed, FORMULA_K - 1, known->pi[root4] - 1)];
        x = round % 2 == 0 ? x : x - x % (p * p * p) - round / 2 % 2;
        const uint64_t y = seeded_magnitude(&seed, cube_root(x) / 2, 2 * square_root(x));
        const enum formula_weight weight = round / 4 % 2;
        weights.sums = weight == WEIGHT_SUM ? sums : NULL;
        struct formula_plan plan;
        cr_assert(formula_plan_make(&plan, weight, max_u64(x, FORMULA_MIN_X), y,
                                    seeded_magnitude(&seed, y / 2, 4 * square_root(x))));
        struct literal_terms found = {.x_star = plan.x_star};
        add_easy_terms(&plan, &found);
        for (uint64_t lo = 0, hi = 0; lo <= hard_last_argument(&plan); lo = hi) {
            hi = lo + seeded_between(&seed, 1, lo / 4 + 100);
            found.d += segment_share(&plan, lo, hi);
        }
        const struct literal_terms expected = literal_terms_for(
            (int64_t)plan.x, (int64_t)plan.y, (int64_t)plan.z, FORMULA_K, weight == WEIGHT_SUM);
        cr_assert(
            found.x_star == expected.x_star && found.a == expected.a && found.c == expected.c &&
                found.d == expected.d && found.sigma == expected.sigma,
            "x = %" PRIu64 ", y = %" PRIu64 ", z = %" PRIu64, (uint64_t)plan.x, plan.y, plan.z);
    }
}
