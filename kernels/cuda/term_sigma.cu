// Sigma: one thread for each prime in (x_star, cbrt].
#include "kernels/cuda/formula_terms.h"
#include "kernels/cuda/launch.cuh"
#include "kernels/formula/sigma.h"

static __global__ void sum_sigma(const formula_run run) {
    uint64_t sum = grid_thread() == 0 ? sigma_closed_forms(&run.plan, run.list.ranks) : 0;
    for (uint32_t i = run.last_c_level + grid_thread(); i < run.last_a_level; i += grid_threads()) {
        sum += sigma_summand(&run.plan, run.list.ranks, prime_at(&run.list, i));
    }
    add_to_total(&run.sums->sigma, sum);
}

void term_sigma(gpu *card, const formula_run *run) {
    launch(card, sum_sigma, striding(card, run->last_a_level), *run);
}
