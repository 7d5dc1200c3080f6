// A and C, the easy leaves (Gourdon, "Computation of pi(x)", 2001). Each is one value of pi(x / (p
// * q)), small enough to look up in the rank table. So for each prime p, a level, the job is a run
// of divisions of u = x / p by consecutive primes q, each followed by a look-up, and the cost is in
// the divisions and the cache misses.
//
// A unit is a row of neighbouring levels, advanced one tile of q at a time. The levels of a tile
// share its reciprocals, and read nearly the same lines of the rank table.
#include "kernels/cpu/formula/run.h"
#include "kernels/cpu/sieve/vectors.h"
#include "kernels/formula/reciprocal.h"

enum { TILE_DIVISORS = 512 };

struct divisor_tile {
    const uint32_t *divisors;
    uint32_t count;
    double inverses[TILE_DIVISORS];
};

// Two bits for each s below 15: wheel_bits_through(2 * s + 1) - s / 2.
#define WHEEL_BITS_EXCESS 0x15995445u

// Takes as many of the `available` divisors as fit.
static void divisor_tile_fill(struct divisor_tile *tile, const uint32_t *divisors,
                              const uint32_t available) {
    const uint32_t count = (uint32_t)min_u64(available, TILE_DIVISORS);
    tile->divisors = divisors;
    tile->count = count;
    for (uint32_t i = 0; i < count; i++) {
        tile->inverses[i] = reciprocal_of(divisors[i]);
    }
}

// The arithmetic and the look-ups are separate loops, so that the compiler vectorises the first.
// The second then takes seven instructions a leaf, and needs no gather.
VECTOR_BODY uint64_t sum_ranks(const struct rank_entry *table, const uint64_t u,
                               const uint32_t *divisors, const double *inverses,
                               const size_t count) {
    uint32_t entries[TILE_DIVISORS], shifts[TILE_DIVISORS];
    for (size_t i = 0; i < count; i++) {
        const uint32_t n = (uint32_t)reciprocal_divide(u, (double)u, divisors[i], inverses[i]);
        // Rounded down to an odd number, n keeps from 1 to 32 flags: one shift drops the others.
        const uint32_t half = (n - 1) / 2;
        const uint32_t byte = half / 15;
        const uint32_t s = (half + byte) % 16; // half % 15
        entries[i] = byte / 4;
        shifts[i] = 0 - (8 * byte + s / 2 + (WHEEL_BITS_EXCESS >> 2 * s & 3));
    }
    uint64_t sum = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        const struct rank_entry *entry = &table[entries[i]];
        sum += entry->count + popcount32(entry->flags << shifts[i] % 32);
    }
    return sum;
}

WIDE_VECTORS static uint64_t sum_ranks_wide(const struct rank_entry *table, const uint64_t u,
                                            const uint32_t *divisors, const double *inverses,
                                            const size_t count) {
    return sum_ranks(table, u, divisors, inverses, count);
}

// Over the tile's divisors [from, to). Every quotient is at least 5 and within the table.
static uint64_t rank_sum(const struct rank_entry *table, const uint64_t u,
                         const struct divisor_tile *tile, const uint32_t from, const uint32_t to,
                         const bool wide_vectors) {
    const uint32_t *divisors = tile->divisors + from;
    const double *inverses = tile->inverses + from;
    return wide_vectors ? sum_ranks_wide(table, u, divisors, inverses, to - from)
                        : sum_ranks(table, u, divisors, inverses, to - from);
}

enum { ROW_LEVELS = 32 };

static const double leaf_cost = 1.4;

struct level_row {
    struct easy_level levels[ROW_LEVELS];
    uint32_t first, count; // as indices of primes
    uint32_t next, end;    // the indices of q that are left
    struct divisor_tile tile;
};

static struct easy_level level_of_index(const struct cpu_run *run, const uint32_t i) {
    return easy_level_at(&run->plan, run->ranks, i + 1, run->primes[i]);
}

static bool prepare(struct cpu_run *run, struct part_shape *shape) {
    const uint32_t end = rank_pi(run->ranks, run->plan.cbrt);
    shape->units = divide_up(end - FORMULA_K, ROW_LEVELS);
    shape->scratch_bytes = sizeof(struct level_row);
    // The sample is densest at the low levels, where the number of leaves changes fastest.
    for (uint32_t i = FORMULA_K, stride = 1; i < end; i += stride, stride = 1 + i / 128) {
        const struct easy_level level = level_of_index(run, i);
        const uint32_t shared_from = (uint32_t)max_u64(level.from, level.twice_from);
        const uint32_t shared_to =
            (uint32_t)max_u64(min_u64(level.to, level.twice_to), shared_from);
        shape->cost +=
            leaf_cost * stride *
            (level.to - level.from + level.twice_to - level.twice_from - (shared_to - shared_from));
    }
    return true;
}

static uint64_t *term_of(const struct cpu_run *run, const uint32_t i, struct formula_unit *unit) {
    return run->primes[i] <= run->plan.x_star ? &unit->sums.c : &unit->sums.a;
}

static void cover(struct level_row *row, const uint32_t from, const uint32_t to) {
    if (from < to) {
        row->next = (uint32_t)min_u64(row->next, from);
        row->end = (uint32_t)max_u64(row->end, to);
    }
}

static void start_row(const struct cpu_run *run, struct level_row *row, struct formula_unit *unit) {
    row->first = FORMULA_K + (uint32_t)unit->index * ROW_LEVELS;
    row->count = (uint32_t)min_u64(rank_pi(run->ranks, run->plan.cbrt) - row->first, ROW_LEVELS);
    row->next = UINT32_MAX;
    row->end = 0;
    for (uint32_t i = 0; i < row->count; i++) {
        const struct easy_level level = row->levels[i] = level_of_index(run, row->first + i);
        *term_of(run, row->first + i, unit) += level.constant;
        cover(row, level.from, level.to);
        cover(row, level.twice_from, level.twice_to);
    }
}

// The sum over the part of the run [from, to) that lies in the row's tile.
static uint64_t run_sum(const struct cpu_run *run, const struct level_row *row, const uint64_t u,
                        const uint64_t from, const uint64_t to, struct formula_unit *unit) {
    const uint64_t first = max_u64(from, row->next);
    const uint64_t end = min_u64(to, row->next + row->tile.count);
    if (first >= end) {
        return 0;
    }
    unit->spent += leaf_cost * (double)(end - first);
    return rank_sum(run->ranks, u, &row->tile, (uint32_t)(first - row->next),
                    (uint32_t)(end - row->next), run->cpu->sieve.wide_vectors);
}

// Where the two runs overlap, one look-up serves both.
static uint64_t level_sum(const struct cpu_run *run, const struct level_row *row,
                          const struct easy_level *level, struct formula_unit *unit) {
    const uint64_t early_from = min_u64(level->from, level->twice_from);
    const uint64_t late_from = max_u64(level->from, level->twice_from);
    const uint64_t early_to = min_u64(level->to, level->twice_to);
    const uint64_t late_to = max_u64(level->to, level->twice_to);
    return run_sum(run, row, (uint64_t)level->u, early_from, min_u64(late_from, early_to), unit) +
           2 * run_sum(run, row, (uint64_t)level->u, late_from, early_to, unit) +
           run_sum(run, row, (uint64_t)level->u, max_u64(late_from, early_to), late_to, unit);
}

static bool advance(const struct cpu_run *run, void *state, struct formula_unit *unit) {
    (void)state;
    struct level_row *row = unit->scratch;
    if (unit->fresh) {
        start_row(run, row, unit);
    }
    if (row->next < row->end) {
        divisor_tile_fill(&row->tile, run->primes + row->next, row->end - row->next);
        for (uint32_t i = 0; i < row->count; i++) {
            *term_of(run, row->first + i, unit) += level_sum(run, row, &row->levels[i], unit);
        }
        row->next += row->tile.count;
    }
    return row->next >= row->end;
}

const struct formula_part term_ac_part = {.prepare = prepare, .advance = advance};

// The few leaves of C whose m is composite, taken one m at a time.

// A cofactor may have a leaf on each of 1900 levels, so its units are small.
enum { UNIT_CODES = 1024 };

static const double unit_cost = 4.0 * UNIT_CODES;

static bool prepare_composites(struct cpu_run *run, struct part_shape *shape) {
    shape->units = divide_up(wheel_bits_through((uint32_t)run->plan.z), UNIT_CODES);
    shape->cost = unit_cost * (double)shape->units;
    return true;
}

static bool advance_composites(const struct cpu_run *run, void *state, struct formula_unit *unit) {
    (void)state;
    const uint32_t first = (uint32_t)unit->index * UNIT_CODES;
    // An easy leaf needs a prime p below the least factor of m, with p^3 > x / m.
    const uint64_t root = cube_root((uint64_t)run->plan.x / wheel_number(first + UNIT_CODES));
    const uint32_t bound = (uint32_t)min_u64(root, COFACTOR_CAP) | 1;
    for (uint32_t group = first; group < first + UNIT_CODES; group += COFACTOR_GROUP) {
        uint64_t left = cofactors_beyond(run->cofactors + group, bound);
        for (; left != 0; left &= left - 1) {
            const uint32_t i = group + lowest_bit(left);
            const uint32_t m = wheel_number(i);
            const uint32_t least = cofactor_least_factor(run->cofactors[i]);
            if (least * least < m) {
                unit->sums.c += easy_composite_share(&run->plan, run->ranks, run->primes, m, least,
                                                     cofactor_mu(run->cofactors[i]));
            }
        }
    }
    unit->spent += unit_cost;
    return true;
}

const struct formula_part term_c_composite_part = {.prepare = prepare_composites,
                                                   .advance = advance_composites};
