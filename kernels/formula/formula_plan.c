#include "kernels/formula/formula_plan.h"

#include "kernels/math/roots.h"

static uint32_t clamp(const uint64_t value, const uint64_t low, const uint64_t high) {
    return (uint32_t)min_u64(max_u64(value, low), high);
}

bool formula_plan_make(struct formula_plan *plan, const uint64_t x, const uint64_t y,
                       const uint64_t z) {
    if (x < FORMULA_MIN_X) {
        return false;
    }
    plan->x = x;
    plan->root4 = (uint32_t)fourth_root(x);
    plan->cbrt = (uint32_t)cube_root(x);
    plan->sqrt = (uint32_t)square_root(x);
    const uint64_t high = min_u64(plan->sqrt - 1, FORMULA_MAX_Z);
    plan->y = clamp(y, plan->cbrt + 1, high);
    plan->z = clamp(z, plan->y, high);
    plan->w = (uint32_t)square_root(x / plan->y);
    plan->x_star = clamp(divide_up(x, (uint64_t)plan->y * plan->y), plan->root4, plan->w);
    plan->sqrt_z = (uint32_t)square_root(plan->z);
    return true;
}

static uint64_t scaled(const uint32_t value, const double factor) {
    return (uint64_t)fmin(fmax(value * factor, 0), FORMULA_MAX_Z);
}

// Down where there is room, since memory grows with y and z.
static uint64_t moved(const uint32_t value, const uint64_t low) {
    return scaled(value, scaled(value, 0.8) >= low ? 0.8 : 1.25);
}

bool formula_plan_choose(struct formula_plan *plan, const uint64_t x, const uint64_t y,
                         const uint64_t z, const struct formula_tuning tuning,
                         const bool second_opinion) {
    struct formula_plan usual;
    if (!formula_plan_make(&usual, x, y != 0 ? y : scaled((uint32_t)cube_root(x), tuning.alpha_y),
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
