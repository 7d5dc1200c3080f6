// The bounds and arithmetic of each term, which both back ends compile. The terms are those of
// Xavier Gourdon, "Computation of pi(x): improvements to the Meissel, Lehmer, Lagarias, Miller,
// Odlyzko, Deleglise and Rivat method", 2001.
#pragma once

#include "kernels/formula/formula_plan.h"
#include "kernels/formula/rank_table.h"
#include "kernels/formula/reciprocal.h"
#include "kernels/math/wheel.h"

// The leaves that one look-up of pi answers: all of A and C.
//
// Nearly all have a prime m. Level by level, these come to two runs of pi(u / q) over consecutive
// primes q, in A and C alike. Every such argument lies in [23, sqrt(x)], and every q is at most y.

// A level's share is `constant`, plus pi(u / primes[i]) for each i in [from, to), plus the same
// for each i in [twice_from, twice_to). The runs may overlap; an empty one has from == to.
struct easy_level {
    uint128_t u; // x / p
    uint64_t constant;
    uint32_t from, to;
    uint32_t twice_from, twice_to;
};

// A leaf of A counts twice when its argument is below y.
MATH_INLINE struct easy_level easy_level_of_a(const struct formula_plan *plan,
                                              const struct rank_entry *table, const uint32_t j,
                                              const uint32_t p) {
    const uint128_t u = formula_full_quotient(plan->x, p);
    const uint64_t root = formula_square_root(u);
    const uint32_t to = rank_pi(table, root);
    const uint32_t twice_from = rank_pi(table, quotient_within(u, plan->y, p, root));
    const struct easy_level level = {u, 0, j, to, twice_from, to};
    return level;
}

// Past sqrt(u) many q share one value of pi(u / q), so the pairs q * r <= u are counted by r.
MATH_INLINE struct easy_level easy_level_of_c(const struct formula_plan *plan,
                                              const struct rank_entry *table, const uint32_t j,
                                              const uint32_t p) {
    const uint128_t u = formula_full_quotient(plan->x, p);
    const uint64_t above =
        quotient_within(u, (uint64_t)p * p, min_u64(max_u64(p, plan->z / p), plan->y), plan->y);
    const uint64_t turn = min_u64(max_u64(above, formula_square_root(u)), plan->y);
    const uint32_t a = rank_pi(table, plan->y);
    const uint32_t from = rank_pi(table, above);
    const uint32_t to = rank_pi(table, turn);
    struct easy_level level = {u, 0 - (uint64_t)(j - 2) * (a - from), from, to, to, to};
    if (to < a) {
        level.twice_from = rank_pi(table, formula_quotient(u, plan->y));
        level.twice_to = rank_pi(table, formula_quotient(u, turn + 1));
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

// The level with only the look-ups whose argument lies in [lo, hi). The table reaches y.
MATH_INLINE struct easy_level easy_level_within(const struct formula_plan *plan,
                                                const struct rank_entry *table,
                                                struct easy_level level, const uint64_t lo,
                                                const uint64_t hi) {
    const uint32_t first = rank_pi(table, quotient_within(level.u, hi, 0, plan->y));
    const uint32_t end = rank_pi(table, quotient_within(level.u, lo, 0, plan->y));
    level.from = (uint32_t)max_u64(level.from, first);
    level.to = (uint32_t)max_u64(min_u64(level.to, end), level.from);
    level.twice_from = (uint32_t)max_u64(level.twice_from, first);
    level.twice_to = (uint32_t)max_u64(min_u64(level.twice_to, end), level.twice_from);
    return level;
}

// No prime above this has a look-up with an argument of `lo` or more. In A, q > p; in C, the second
// run's r is at least u / y.
MATH_INLINE uint32_t easy_last_prime(const struct formula_plan *plan, const uint64_t lo) {
    const uint64_t root = formula_square_root(formula_full_quotient(plan->x, max_u64(lo, 1)));
    return (uint32_t)min_u64(max_u64(root, lo <= plan->y ? plan->x_star : 0), plan->cbrt);
}

// The share of C of one composite cofactor, given its least prime factor and mu(m), over every
// `stride`th of its levels after the highest `skipped`. The table reaches z, and `primes` sqrt(z).
MATH_INLINE uint64_t easy_composite_stride(const struct formula_plan *plan,
                                           const struct rank_entry *table, const uint32_t *primes,
                                           const uint64_t m, const uint32_t least_factor,
                                           const int32_t mu, const uint32_t skipped,
                                           const uint32_t stride) {
    const uint128_t v = formula_full_quotient(plan->x, m);
    uint64_t sum = 0;
    for (uint32_t j = rank_pi(table, least_factor) - 1 - skipped; (int32_t)j > FORMULA_K;
         j -= stride) {
        const uint64_t p = primes[j - 1];
        if (p * p * p <= v || p * m <= plan->z) {
            break;
        }
        sum += rank_pi(table, (uint64_t)v / p) - j + 2;
    }
    return mu < 0 ? sum : 0 - sum;
}

// Over all its levels.
MATH_INLINE uint64_t easy_composite_share(const struct formula_plan *plan,
                                          const struct rank_entry *table, const uint32_t *primes,
                                          const uint64_t m, const uint32_t least_factor,
                                          const int32_t mu) {
    return easy_composite_stride(plan, table, primes, m, least_factor, mu, 0, 1);
}

// B: x / p >= n for the p in (y, this].
MATH_INLINE uint64_t b_last_prime_reaching(const struct formula_plan *plan, const uint64_t n) {
    return quotient_within(plan->x, n, plan->y, plan->sqrt);
}

// Where the leaves of D lie. Each needs phi(n, j - 1), which a sieve over [0, x / (z + 1)] gives
// when it has removed the multiples of p_1 to p_(j-1).

// A level's leaves have the argument u / m, for m in (above, through]: the cofactors with no
// prime factor up to p while p <= sqrt_z, and after that the primes. above <= through <= z.
struct hard_level {
    uint128_t u; // x / p
    uint64_t above, through;
};

// The greatest argument of any leaf: the sieve ends here.
MATH_INLINE uint64_t hard_last_argument(const struct formula_plan *plan) {
    return formula_quotient(plan->x, plan->z + 1);
}

// No prime above this has a leaf with an argument of `lo` or more, since p < m <= x / p^3. So a
// segment that starts at `lo` ends with level pi of it.
MATH_INLINE uint32_t hard_last_prime(const struct formula_plan *plan, const uint64_t lo) {
    return (uint32_t)min_u64(plan->root4, square_root(quotient_within(plan->x, lo, 0, plan->sqrt)));
}

// All leaves of the level of p.
MATH_INLINE struct hard_level hard_level_at(const struct formula_plan *plan, const uint32_t p) {
    const uint128_t u = formula_full_quotient(plan->x, p);
    const uint64_t through =
        quotient_within(u, (uint64_t)p * p, 0, p <= plan->sqrt_z ? plan->z : plan->y);
    const uint64_t above = min_u64(max_u64(plan->z / p, p), through);
    const struct hard_level level = {u, above, through};
    return level;
}

// The level's leaves with an argument of `n` or more are those with m in (above, this].
MATH_INLINE uint64_t hard_level_cut(const struct hard_level *level, const uint64_t n) {
    return quotient_within(level->u, n, level->above, level->through);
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
    for (uint32_t n = 0; n < PHI_PERIOD; n += 2) {
        table[n] = count;
        if (wheel_has(n + 1) && (n + 1) % 7 != 0 && (n + 1) % 11 != 0 && (n + 1) % 13 != 0) {
            count++;
        }
        table[n + 1] = count;
    }
}

MATH_INLINE uint64_t phi_six(const uint16_t *table, const uint64_t n) {
    return n / PHI_PERIOD * PHI_PER_PERIOD + table[n % PHI_PERIOD];
}

MATH_INLINE uint64_t phi_tiny(const uint16_t *table, const uint64_t n) {
    return phi_six(table, n) - phi_six(table, n / 17) - phi_six(table, n / 19) +
           phi_six(table, n / (17 * 19));
}

// The same mod 2^64, for n below 2^100.
MATH_INLINE uint64_t phi_tiny_wide(const uint16_t *table, const uint128_t n) {
    const uint64_t period = PHI_PERIOD * 17 * 19, per_period = PHI_PER_PERIOD * 16 * 18;
    if (!exceeds_64_bits(n)) {
        return phi_tiny(table, (uint64_t)n);
    }
    const uint64_t periods = (uint64_t)(n / period);
    return periods * per_period + phi_tiny(table, (uint64_t)n - periods * period);
}

// Sigma: what is left of the leaves above x_star once A is taken out. It is a closed form in five
// prime counts, plus one summand for each prime in (x_star, cbrt].

// The share of S0 that needs e = pi(sqrt(x)), which no table reaches.
MATH_INLINE uint64_t sigma_of_root(const uint64_t e) {
    return (uint64_t)((uint128_t)e * (e - 1) / 2);
}

// The rest of S0 + S1 + S2 + S3. The table reaches y. They divide before they wrap.
MATH_INLINE uint64_t sigma_closed_forms(const struct formula_plan *plan,
                                        const struct rank_entry *table) {
    const __int128 a = rank_pi(table, plan->y);
    const __int128 b = rank_pi(table, plan->cbrt);
    const __int128 c = rank_pi(table, plan->w);
    const __int128 d = rank_pi(table, plan->x_star);
    const __int128 s0 = a - 1 - a * (a - 1) / 2;
    const __int128 s1 = (a - b) * (a - b - 1) / 2;
    const __int128 s2 = a * (b - c - c * (c - 3) / 2 + d * (d - 3) / 2);
    const __int128 s3 = b * (b - 1) * (2 * b - 1) / 6 - b - d * (d - 1) * (2 * d - 1) / 6 + d;
    return (uint64_t)(s0 + s1 + s2 + s3);
}

// The share of S4 + S5 + S6 of a prime in (x_star, cbrt]. The table reaches y.
MATH_INLINE uint64_t sigma_summand(const struct formula_plan *plan, const struct rank_entry *table,
                                   const uint32_t p) {
    const uint128_t u = formula_full_quotient(plan->x, p);
    const uint64_t s4_or_s5 = p <= plan->w ? (uint64_t)rank_pi(table, plan->y) *
                                                 rank_pi(table, formula_quotient(u, plan->y))
                                           : rank_pi(table, formula_quotient(u, p));
    const uint64_t below_root = rank_pi(table, formula_square_root(u));
    return s4_or_s5 - below_root * below_root;
}
