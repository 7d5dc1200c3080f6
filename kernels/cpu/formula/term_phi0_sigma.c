// The two cheap terms, Phi0 and Sigma (Gourdon, "Computation of pi(x)", 2001).
#include "kernels/cpu/formula/run.h"

// Phi0: the sum of mu(m) * phi(x / m, k) over the cofactors.

static const double block_cost = 5.0 * COFACTOR_BLOCK;

static bool prepare_phi0(struct cpu_run *run, struct part_shape *shape) {
    shape->units = cofactor_blocks(&run->plan);
    shape->cost = block_cost * (double)shape->units;
    shape->state = formula_allocate(run, PHI_PERIOD, sizeof(uint16_t));
    if (shape->state != NULL) {
        phi_table_fill(shape->state);
    }
    return shape->state != NULL;
}

static bool advance_phi0(const struct cpu_run *run, void *phi_table, struct formula_unit *unit) {
    const uint32_t first = (uint32_t)unit->index * COFACTOR_BLOCK;
    uint64_t sum = 0;
    for (uint32_t group = first; group < first + COFACTOR_BLOCK; group += COFACTOR_GROUP) {
        for (uint64_t left = cofactors_beyond(run->cofactors + group, 1); left != 0;
             left &= left - 1) {
            const uint32_t i = group + lowest_bit(left);
            sum += (uint64_t)cofactor_mu(run->cofactors[i]) *
                   phi_tiny(phi_table, (uint64_t)run->plan.x / wheel_number(i));
        }
    }
    unit->sums.phi0 += sum;
    unit->spent += block_cost;
    return true;
}

const struct formula_part term_phi0_part = {.prepare = prepare_phi0, .advance = advance_phi0};

// Sigma: the closed forms, and one summand for each level of A.

enum { UNIT_LEVELS = 4096 };

static const double level_cost = 20;

static bool prepare_sigma(struct cpu_run *run, struct part_shape *shape) {
    const uint32_t levels = rank_pi(run->ranks, run->plan.cbrt);
    shape->units = divide_up(levels, UNIT_LEVELS);
    shape->cost = level_cost * levels;
    return true;
}

static bool advance_sigma(const struct cpu_run *run, void *state, struct formula_unit *unit) {
    (void)state;
    const uint64_t first = unit->index * UNIT_LEVELS;
    const uint64_t end = min_u64(first + UNIT_LEVELS, rank_pi(run->ranks, run->plan.cbrt));
    for (uint64_t i = max_u64(first, rank_pi(run->ranks, run->plan.x_star)); i < end; i++) {
        unit->sums.sigma += sigma_summand(&run->plan, run->ranks, run->primes[i]);
    }
    unit->spent += level_cost * (double)(end - first);
    return true;
}

static void finish_sigma(const struct cpu_run *run, void *state, struct formula_result *sums) {
    (void)state;
    sums->sigma += sigma_closed_forms(&run->plan, run->ranks) +
                   sigma_of_root(rank_pi(run->ranks, run->plan.sqrt));
}

const struct formula_part term_sigma_part = {
    .prepare = prepare_sigma, .advance = advance_sigma, .finish = finish_sigma};
