// The leaves that one look-up of pi answers: all of A and C.
//
// Nearly all have a prime m. Level by level, these come to two runs of pi(u / q) over consecutive
// primes q, in A and C alike. Every such argument lies in [23, sqrt(x)], and every q is at most y.
#pragma once

#include "kernels/formula/formula_plan.h"
#include "kernels/formula/rank_table.h"
#include "kernels/math/roots.h"

// A level's share is `constant`, plus pi(u / primes[i]) for each i in [from, to), plus the same
// for each i in [twice_from, twice_to). The runs may overlap; an empty one has from == to.
struct easy_level {
    uint64_t u; // x / p
    uint64_t constant;
    uint32_t from, to;
    uint32_t twice_from, twice_to;
};

// A leaf of A counts twice when its argument is below y.
MATH_INLINE struct easy_level easy_level_of_a(const struct formula_plan *plan,
                                              const struct rank_entry *table, const uint32_t j,
                                              const uint32_t p) {
    const uint64_t u = plan->x / p;
    const uint64_t root = square_root(u);
    const uint32_t to = rank_pi(table, (uint32_t)root);
    const uint32_t twice_from = rank_pi(table, (uint32_t)min_u64(max_u64(u / plan->y, p), root));
    const struct easy_level level = {u, 0, j, to, twice_from, to};
    return level;
}

// Past sqrt(u) many q share one value of pi(u / q), so the pairs q * r <= u are counted by r.
MATH_INLINE struct easy_level easy_level_of_c(const struct formula_plan *plan,
                                              const struct rank_entry *table, const uint32_t j,
                                              const uint32_t p) {
    const uint64_t u = plan->x / p;
    const uint64_t above = min_u64(max_u64(max_u64(p, plan->z / p), u / p / p), plan->y);
    const uint32_t turn = (uint32_t)min_u64(max_u64(above, square_root(u)), plan->y);
    const uint32_t a = rank_pi(table, plan->y);
    const uint32_t from = rank_pi(table, (uint32_t)above);
    const uint32_t to = rank_pi(table, turn);
    struct easy_level level = {u, 0 - (uint64_t)(j - 2) * (a - from), from, to, to, to};
    if (to < a) {
        level.twice_from = rank_pi(table, (uint32_t)(u / plan->y));
        level.twice_to = rank_pi(table, (uint32_t)(u / ((uint64_t)turn + 1)));
        level.constant += (uint64_t)level.twice_from * (a - to) -
                          (uint64_t)(level.twice_to - level.twice_from) * to;
    }
    return level;
}

// Level j, with p = primes[j - 1] and FORMULA_K < j <= pi(cbrt). It belongs to C while
// p <= x_star, and to A after that. The table reaches y.
MATH_INLINE struct easy_level easy_level_at(const struct formula_plan *plan,
                                            const struct rank_entry *table, const uint32_t j,
                                            const uint32_t p) {
    return p <= plan->x_star ? easy_level_of_c(plan, table, j, p)
                             : easy_level_of_a(plan, table, j, p);
}

// The share of C of one composite member of M over all its levels, given its least prime factor
// and mu(m). The table reaches z, and `primes` sqrt(z).
MATH_INLINE uint64_t easy_composite_share(const struct formula_plan *plan,
                                          const struct rank_entry *table, const uint32_t *primes,
                                          const uint32_t m, const uint32_t least_factor,
                                          const int32_t mu) {
    const uint64_t v = plan->x / m;
    uint64_t sum = 0;
    for (uint32_t j = rank_pi(table, least_factor) - 1; j > FORMULA_K; j--) {
        const uint64_t p = primes[j - 1];
        if (p * p * p <= v || p * m <= plan->z) {
            break;
        }
        sum += rank_pi_from_five(table, (uint32_t)(v / p)) - j + 2;
    }
    return mu < 0 ? sum : 0 - sum;
}
