// Slices must stay short, and yet not shrink to nothing, whatever the launch times say.
#include <criterion/criterion.h>

#include "kernels/cuda/runtime/pace.h"

static struct gpu card;
static struct pace pace;

static void open_card(void) {
    cr_assert(gpu_open(&card, &(struct backend_config){.threads = 1}));
    pace_init(&pace, &card);
}

static void close_card(void) {
    gpu_close(&card);
}

TestSuite(pace, .init = open_card, .fini = close_card);

// Runs slices that take fixed + slowdown * their budget, and returns the budget after them.
static double budget_after(const uint32_t slices, const double fixed, const double slowdown) {
    for (uint32_t i = 0; i < slices; i++) {
        const double budget = pace_begin(&pace, &card);
        card.busy_seconds += fixed + slowdown * budget;
        pace_end(&pace, &card, budget);
    }
    return pace_begin(&pace, &card);
}

// The model card has 2 multiprocessors of the H100's 132.
#define AS_FAST_AS_MODELLED 66.0

Test(pace, settles_on_six_milliseconds_after_one_slice_of_a_slow_card) {
    const double slowdown = 7 * AS_FAST_AS_MODELLED;
    cr_assert_float_eq(budget_after(1, 0, slowdown) * slowdown, 0.006, 1e-6);
}

Test(pace, does_not_collapse_under_a_delay_longer_than_a_slice) {
    cr_assert_gt(budget_after(200, 0.02, AS_FAST_AS_MODELLED) * AS_FAST_AS_MODELLED, 0.0003);
    cr_assert_gt(budget_after(6, 0, AS_FAST_AS_MODELLED) * AS_FAST_AS_MODELLED, 0.005);
}

Test(pace, cheap_inputs_do_not_make_the_next_slice_long) {
    cr_assert_lt(budget_after(200, 0, 0.01) * AS_FAST_AS_MODELLED, 0.02);
}

Test(pace, one_stall_barely_moves_the_estimates) {
    const double before = pace_estimate(&pace, &card, 1);
    budget_after(1, 1, AS_FAST_AS_MODELLED);
    cr_assert_gt(pace_estimate(&pace, &card, 1), before);
    cr_assert_lt(pace_estimate(&pace, &card, 1), 1.5 * before);
}

Test(pace, takes_at_least_one_item_but_none_that_is_not_left) {
    cr_assert_eq(items_within(-1, 1, 5), 1);
    cr_assert_eq(items_within(3.5, 1, 5), 3);
    cr_assert_eq(items_within(1e30, 1, 5), 5);
    cr_assert_eq(items_within(-1, 1, 0), 0);
}
