// The few leaves of C whose m is composite, taken member by member.
#include "kernels/cpu/formula/member_table.h"
#include "kernels/formula/easy_leaves.h"

// A member may have a leaf on each of 1900 levels, so its units are small.
enum { UNIT_CODES = 1024 };

static const double unit_cost = 4.0 * UNIT_CODES;

static bool prepare(struct formula_run *run, struct formula_work *work) {
    work->units = divide_up(wheel_bits_through(run->plan.z), UNIT_CODES);
    work->cost = unit_cost * (double)work->units;
    return true;
}

static bool advance(const struct formula_run *run, void *state, struct formula_unit *unit) {
    (void)state;
    const uint32_t first = (uint32_t)unit->index * UNIT_CODES;
    // An easy leaf needs a prime p below the least factor of m, with p^3 > x / m.
    const uint64_t root = cube_root(run->plan.x / wheel_number(first + UNIT_CODES));
    const uint32_t bound = (uint32_t)min_u64(root, MEMBER_CAP) | 1;
    for (uint32_t group = first; group < first + UNIT_CODES; group += MEMBER_GROUP) {
        uint64_t left = members_beyond(run->members + group, bound);
        for (; left != 0; left &= left - 1) {
            const uint32_t i = group + lowest_bit(left);
            const uint32_t m = wheel_number(i);
            const uint32_t least = member_least_factor(run->members[i]);
            if (least * least < m) {
                unit->sums.c += easy_composite_share(&run->plan, run->ranks, run->primes, m, least,
                                                     member_mu(run->members[i]));
            }
        }
    }
    unit->spent += unit_cost;
    return true;
}

const struct formula_part term_c_composite_part = {.prepare = prepare, .advance = advance};
