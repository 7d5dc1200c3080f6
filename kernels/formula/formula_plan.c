#include "kernels/formula/formula_plan.h"

#include "kernels/backend.h"
#include "kernels/formula/reciprocal.h"

static uint64_t clamp(const uint64_t value, const uint64_t low, const uint64_t high) {
    return min_u64(max_u64(value, low), high);
}

bool formula_plan_make(struct formula_plan *plan, const uint128_t x, const uint64_t y,
                       const uint64_t z) {
    if (x < FORMULA_MIN_X || x > MAX_FORMULA_X) {
        return false;
    }
    plan->x = x;
    plan->sqrt = formula_square_root(x);
    plan->root4 = (uint32_t)square_root(plan->sqrt);
    plan->cbrt = formula_cube_root(x);
    const uint64_t high = min_u64(plan->sqrt - 1, formula_max_z(x));
    plan->y = clamp(y, plan->cbrt + 1, high);
    plan->z = clamp(z, plan->y, high);
    plan->w = (uint32_t)formula_square_root(x / plan->y);
    plan->x_star =
        (uint32_t)clamp((uint64_t)((x - 1) / plan->y / plan->y) + 1, plan->root4, plan->w);
    plan->sqrt_z = (uint32_t)square_root(plan->z);
    return true;
}

static uint64_t scaled(const uint64_t value, const double factor) {
    return (uint64_t)fmin(fmax((double)value * factor, 0), (double)formula_max_z(MAX_FORMULA_X));
}

// Down where there is room, since memory grows with y and z.
static uint64_t moved(const uint64_t value, const uint64_t low) {
    return scaled(value, scaled(value, 0.8) >= low ? 0.8 : 1.25);
}

bool formula_plan_choose(struct formula_plan *plan, const uint128_t x, const uint64_t y,
                         const uint64_t z, const struct formula_tuning tuning,
                         const bool second_opinion) {
    struct formula_plan usual;
    if (!formula_plan_make(&usual, x, y != 0 ? y : scaled(formula_cube_root(x), tuning.alpha_y),
                           0)) {
        return false;
    }
    formula_plan_make(&usual, x, usual.y, z != 0 ? z : scaled(usual.y, tuning.alpha_z));
    if (!second_opinion) {
        *plan = usual;
        return true;
    }
    const uint64_t other_y = y != 0 ? y : moved(usual.y, usual.cbrt + 1);
    return formula_plan_make(plan, x, other_y, z != 0 ? z : moved(usual.z, other_y));
}

bool formula_plan_shrink(struct formula_plan *plan) {
    const uint64_t z = plan->z;
    formula_plan_make(plan, plan->x, z > plan->y ? plan->y : scaled(z, 0.8), scaled(z, 0.8));
    return plan->z < z;
}

// Ramanujan's series would converge sooner, but this one's terms are all positive.
static double logarithmic_integral(const double x) {
    const double euler_gamma = 0.5772156649015329, log_x = log(x);
    double sum = euler_gamma + log(log_x), power = 1;
    for (uint32_t k = 1; k <= 200; k++) {
        power *= log_x / k;
        sum += power / k;
    }
    return sum;
}

// Up to 2e30, |pi(x) - li(x)| < sqrt(x) * ln(x) (Johnston, Ramanujan Journal, 2022). At 1e27 that
// and the rounding come to under 2^52, so the nearest number is the right one.
void formula_set_pi(struct formula_result *terms, const uint128_t x) {
    const uint64_t residue = terms->a - terms->b + terms->c + terms->d + terms->phi0 + terms->sigma;
    const uint128_t half = UINT64_C(1) << 63;
    const uint128_t near = exceeds_64_bits(x) ? (uint128_t)logarithmic_integral((double)x) : 0;
    const uint128_t least = near > half ? near - half : 0;
    terms->pi = least + (residue - (uint64_t)least);
}
