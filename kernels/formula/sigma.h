// Sigma: what is left of the leaves above x_star once A is taken out. It is a closed form in five
// prime counts, plus one summand for each prime in (x_star, cbrt].
#pragma once

#include "kernels/formula/formula_plan.h"
#include "kernels/formula/rank_table.h"
#include "kernels/math/roots.h"

// S0 + S1 + S2 + S3. The table reaches sqrt(x).
MATH_INLINE uint64_t sigma_closed_forms(const struct formula_plan *plan,
                                        const struct rank_entry *table) {
    const int64_t a = rank_pi(table, plan->y);
    const int64_t b = rank_pi(table, plan->cbrt);
    const int64_t c = rank_pi(table, plan->w);
    const int64_t d = rank_pi(table, plan->x_star);
    const int64_t e = rank_pi(table, plan->sqrt);
    const int64_t s0 = a - 1 + e * (e - 1) / 2 - a * (a - 1) / 2;
    const int64_t s1 = (a - b) * (a - b - 1) / 2;
    const int64_t s2 = a * (b - c - c * (c - 3) / 2 + d * (d - 3) / 2);
    const int64_t s3 = b * (b - 1) * (2 * b - 1) / 6 - b - d * (d - 1) * (2 * d - 1) / 6 + d;
    return (uint64_t)(s0 + s1 + s2 + s3);
}

// The share of S4 + S5 + S6 of a prime in (x_star, cbrt]. The table reaches y.
MATH_INLINE uint64_t sigma_summand(const struct formula_plan *plan, const struct rank_entry *table,
                                   const uint32_t p) {
    const uint64_t u = plan->x / p;
    const uint64_t s4_or_s5 =
        p <= plan->w ? (uint64_t)rank_pi(table, plan->y) * rank_pi(table, (uint32_t)(u / plan->y))
                     : rank_pi(table, (uint32_t)(u / p));
    const uint64_t below_root = rank_pi(table, (uint32_t)square_root(u));
    return s4_or_s5 - below_root * below_root;
}
