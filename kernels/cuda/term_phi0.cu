// Phi0: one thread for each member of M.
#include "kernels/cuda/formula_terms.h"
#include "kernels/cuda/launch.cuh"

static __global__ void sum_phi0(const formula_run run, const uint32_t from, const uint32_t to) {
    uint64_t sum = 0;
    for (uint32_t slot = from + grid_thread(); slot < to; slot += grid_threads()) {
        const uint16_t code = run.members[slot];
        if (code != 0) {
            const uint64_t phi = phi_tiny(run.tables->phi, run.plan.x / wheel_number(slot));
            sum += code & 1 ? 0 - phi : phi;
        }
    }
    add_to_total(&run.sums->phi0, sum);
}

void term_phi0(gpu *card, const formula_run *run, const uint32_t from, const uint32_t to) {
    launch(card, sum_phi0, striding(card, to - from), *run, from, to);
}
