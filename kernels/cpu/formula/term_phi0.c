// Phi0: the sum of mu(m) * phi(x / m, k) over M.
#include "kernels/cpu/formula/member_table.h"
#include "kernels/formula/phi_tiny.h"

static const double block_cost = 5.0 * MEMBER_BLOCK;

static bool prepare(struct formula_run *run, struct formula_work *work) {
    work->units = member_blocks(&run->plan);
    work->cost = block_cost * (double)work->units;
    work->state = formula_allocate(run, PHI_PERIOD, sizeof(uint16_t));
    if (work->state != NULL) {
        phi_table_fill(work->state);
    }
    return work->state != NULL;
}

static bool advance(const struct formula_run *run, void *phi_table, struct formula_unit *unit) {
    const uint32_t first = (uint32_t)unit->index * MEMBER_BLOCK;
    uint64_t sum = 0;
    for (uint32_t group = first; group < first + MEMBER_BLOCK; group += MEMBER_GROUP) {
        for (uint64_t left = members_beyond(run->members + group, 1); left != 0; left &= left - 1) {
            const uint32_t i = group + lowest_bit(left);
            sum += (uint64_t)member_mu(run->members[i]) *
                   phi_tiny(phi_table, run->plan.x / wheel_number(i));
        }
    }
    unit->sums.phi0 += sum;
    unit->spent += block_cost;
    return true;
}

const struct formula_part term_phi0_part = {.prepare = prepare, .advance = advance};
