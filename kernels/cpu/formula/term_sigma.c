// Sigma: the closed forms, and one summand for each level of A.
#include "kernels/cpu/formula/formula_run.h"
#include "kernels/formula/sigma.h"

enum { UNIT_LEVELS = 4096 };

static const double level_cost = 20;

static bool prepare(struct formula_run *run, struct formula_work *work) {
    const uint32_t levels = rank_pi(run->ranks, run->plan.cbrt);
    work->units = divide_up(levels, UNIT_LEVELS);
    work->cost = level_cost * levels;
    return true;
}

static bool advance(const struct formula_run *run, void *state, struct formula_unit *unit) {
    (void)state;
    const uint64_t first = unit->index * UNIT_LEVELS;
    const uint64_t end = min_u64(first + UNIT_LEVELS, rank_pi(run->ranks, run->plan.cbrt));
    for (uint64_t i = max_u64(first, rank_pi(run->ranks, run->plan.x_star)); i < end; i++) {
        unit->sums.sigma += sigma_summand(&run->plan, run->ranks, run->primes[i]);
    }
    unit->spent += level_cost * (double)(end - first);
    return true;
}

static void finish(const struct formula_run *run, void *state, struct formula_result *sums) {
    (void)state;
    sums->sigma += sigma_closed_forms(&run->plan, run->ranks);
}

const struct formula_part term_sigma_part = {
    .prepare = prepare, .advance = advance, .finish = finish};
