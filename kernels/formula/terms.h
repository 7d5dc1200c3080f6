// The bounds and arithmetic of each term, which both back ends compile. The terms are those of
// Xavier Gourdon, "Computation of pi(x): improvements to the Meissel, Lehmer, Lagarias, Miller,
// Odlyzko, Deleglise and Rivat method", 2001.
#pragma once

#include "kernels/formula/formula_plan.h"
#include "kernels/formula/rank_table.h"
#include "kernels/math/roots.h"
#include "kernels/math/wheel.h"

// The leaves that one look-up of pi answers: all of A and C.
//
// Nearly all have a prime m. Level by level, these come to two runs of pi(u / q) over consecutive
// primes q, in A and C alike. Every such argument lies in [23, sqrt(x)], and every q is at most y.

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

// The share of C of one composite cofactor over all its levels, given its least prime factor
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

// B: x / p >= n for the p in (y, this].
MATH_INLINE uint32_t b_last_prime_reaching(const struct formula_plan *plan, const uint64_t n) {
    return (uint32_t)min_u64(max_u64(plan->x / max_u64(n, 1), plan->y), plan->sqrt);
}

// Where the leaves of D lie. Each needs phi(n, j - 1), which a sieve over [0, x / (z + 1)] gives
// when it has removed the multiples of p_1 to p_(j-1).

// A level's leaves have the argument u / m, for m in (above, through]: the cofactors with no
// prime factor up to p while p <= sqrt_z, and after that the primes. above <= through <= z.
struct hard_level {
    uint64_t u; // x / p
    uint32_t above, through;
};

// The greatest argument of any leaf: the sieve ends here.
MATH_INLINE uint64_t hard_last_argument(const struct formula_plan *plan) {
    return plan->x / ((uint64_t)plan->z + 1);
}

// No prime above this has a leaf with an argument of `lo` or more, since p < m <= x / p^3. So a
// segment that starts at `lo` ends with level pi of it, and there are at most pi(65535) = 6542.
MATH_INLINE uint32_t hard_last_prime(const struct formula_plan *plan, const uint64_t lo) {
    return (uint32_t)min_u64(plan->root4, square_root(plan->x / max_u64(lo, 1)));
}

// All leaves of the level of p.
MATH_INLINE struct hard_level hard_level_at(const struct formula_plan *plan, const uint32_t p) {
    const uint64_t u = plan->x / p;
    const uint64_t through = min_u64(p <= plan->sqrt_z ? plan->z : plan->y, u / p / p);
    const uint64_t above = min_u64(max_u64(plan->z / p, p), through);
    const struct hard_level level = {u, (uint32_t)above, (uint32_t)through};
    return level;
}

// The level's leaves with an argument of `n` or more are those with m in (above, this].
MATH_INLINE uint32_t hard_level_cut(const struct hard_level *level, const uint64_t n) {
    return (uint32_t)min_u64(max_u64(level->u / max_u64(n, 1), level->above), level->through);
}

// The level's leaves with an argument in [lo, hi).
MATH_INLINE struct hard_level hard_level_within(const struct hard_level *level, const uint64_t lo,
                                                const uint64_t hi) {
    const struct hard_level part = {level->u, hard_level_cut(level, hi), hard_level_cut(level, lo)};
    return part;
}

// phi(n, 8), the count of numbers in [1, n] with no prime factor up to 19, in constant time.

enum {
    PHI_PERIOD = 2 * 3 * 5 * 7 * 11 * 13,
    PHI_PER_PERIOD = 1 * 2 * 4 * 6 * 10 * 12,
};

// Sets table[n] to phi(n, 6), for every n below PHI_PERIOD.
static inline void phi_table_fill(uint16_t *table) {
    uint16_t count = 0;
    for (uint32_t n = 0; n < PHI_PERIOD; n++) {
        if (wheel_has(n) && n % 7 != 0 && n % 11 != 0 && n % 13 != 0) {
            count++;
        }
        table[n] = count;
    }
}

MATH_INLINE uint64_t phi_six(const uint16_t *table, const uint64_t n) {
    return n / PHI_PERIOD * PHI_PER_PERIOD + table[n % PHI_PERIOD];
}

MATH_INLINE uint64_t phi_tiny(const uint16_t *table, const uint64_t n) {
    return phi_six(table, n) - phi_six(table, n / 17) - phi_six(table, n / 19) +
           phi_six(table, n / (17 * 19));
}

// Sigma: what is left of the leaves above x_star once A is taken out. It is a closed form in five
// prime counts, plus one summand for each prime in (x_star, cbrt].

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
