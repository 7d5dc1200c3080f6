// The two cheap terms, Phi0 and Sigma (Gourdon, "Computation of pi(x)", 2001).
#include "kernels/cuda/formula/term_kernels.h"
#include "kernels/cuda/runtime/launch.cuh"

// Phi0: one thread for each cofactor.
static __global__ void sum_phi0(const gpu_run run, const uint32_t from, const uint32_t to) {
    uint64_t sum = 0;
    for (uint32_t slot = from + grid_thread(); slot < to; slot += grid_threads()) {
        const uint16_t code = run.cofactors[slot];
        if (code != 0) {
            const uint64_t phi = phi_tiny(run.tables->phi, run.plan.x / wheel_number(slot));
            sum += code & 1 ? 0 - phi : phi;
        }
    }
    add_to_total(&run.sums->phi0, sum);
}

void term_phi0(gpu *card, const gpu_run *run, const uint32_t from, const uint32_t to) {
    launch(card, sum_phi0, striding(card, to - from), *run, from, to);
}

// Sigma: one thread for each prime in (x_star, cbrt].
static __global__ void sum_sigma(const gpu_run run) {
    uint64_t sum = grid_thread() == 0 ? sigma_closed_forms(&run.plan, run.list.ranks) : 0;
    for (uint32_t i = run.last_c_level + grid_thread(); i < run.last_a_level; i += grid_threads()) {
        sum += sigma_summand(&run.plan, run.list.ranks, prime_at(&run.list, i));
    }
    add_to_total(&run.sums->sigma, sum);
}

void term_sigma(gpu *card, const gpu_run *run) {
    launch(card, sum_sigma, striding(card, run->last_a_level), *run);
}
