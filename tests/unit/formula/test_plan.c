#include "kernels/formula/formula_plan.h"
#include "tests/oracle/oracle.h"

static void require_valid(const struct formula_plan *plan) {
    const uint128_t y = plan->y, z = plan->z;
    cr_assert(y * y * y > plan->x && y <= z && z * z < plan->x && z <= FORMULA_MAX_Z &&
                  FORMULA_K_PRIME <= plan->root4 && plan->root4 <= plan->x_star &&
                  plan->x_star <= plan->w && plan->w <= plan->cbrt,
              "x = %" PRIu64 ", y = %" PRIu32 ", z = %" PRIu32, plan->x, plan->y, plan->z);
}

Test(plan, has_the_reference_x_star) {
    const uint64_t rows[][4] = {{10000000000, 8616, 17232, 316},
                                {1000000000000000, 400000, 800000, 6250},
                                {1000000000000000000, 16000000, 32000000, 31622},
                                {UINT64_MAX, 42275920, 84551840, 65535}};
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        struct formula_plan plan;
        cr_assert(formula_plan_make(&plan, rows[i][0], rows[i][1], rows[i][2]));
        cr_assert(plan.y == rows[i][1] && plan.z == rows[i][2] && plan.x_star == rows[i][3]);
    }
}

Test(plan, starts_at_the_fourth_power_of_19) {
    struct formula_plan plan;
    const struct formula_tuning tuning = {2, 2};
    cr_assert_not(formula_plan_choose(&plan, 0, 0, 0, tuning, false));
    cr_assert_not(formula_plan_choose(&plan, 19 * 19 * 19 * 19 - 1, 100, 200, tuning, false));
    cr_assert(formula_plan_choose(&plan, 19 * 19 * 19 * 19, 0, 0, tuning, false));
    require_valid(&plan);
}

Test(plan, clamps_any_wish_to_a_valid_one) {
    uint64_t seed = 4;
    for (uint32_t round = 0; round < 300; round++) {
        const uint64_t x =
            round == 0 ? UINT64_MAX : seeded_magnitude(&seed, FORMULA_MIN_X, UINT64_MAX);
        const uint64_t wishes[] = {0, seeded_magnitude(&seed, 1, x), UINT64_MAX};
        for (size_t i = 0; i < 9; i++) {
            struct formula_plan plan;
            cr_assert(formula_plan_make(&plan, x, wishes[i / 3], wishes[i % 3]));
            require_valid(&plan);
        }
    }
}

Test(plan, a_second_opinion_moves_both_y_and_z) {
    const struct formula_tuning tunings[] = {{1, 1}, {1.2, 2}, {1.3, 1}, {16, 2}, {1e30, 1e30}};
    uint64_t seed = 5;
    for (uint32_t round = 0; round < 1000; round++) {
        const uint64_t x = seeded_magnitude(&seed, FORMULA_MIN_X, UINT64_MAX);
        struct formula_plan first, second;
        cr_assert(formula_plan_choose(&first, x, 0, 0, tunings[round % 5], false) &&
                  formula_plan_choose(&second, x, 0, 0, tunings[round % 5], true));
        require_valid(&second);
        cr_assert(first.y != second.y && first.z != second.z, "x = %" PRIu64, x);
    }
}
