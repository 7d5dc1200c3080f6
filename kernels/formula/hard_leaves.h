// Where the leaves of D lie. Each needs phi(n, j - 1), which a sieve over [0, x / (z + 1)] gives
// when it has removed the multiples of p_1 to p_(j-1).
#pragma once

#include "kernels/formula/formula_plan.h"
#include "kernels/math/roots.h"

// A level's leaves have the argument u / m, for m in (above, through]: the members of M with no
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
