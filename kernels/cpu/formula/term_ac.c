// A, and C over prime m: runs of pi(u / q).
//
// A unit is a row of neighbouring levels, advanced one tile of q at a time. The levels of a tile
// share its reciprocals, and read nearly the same lines of the rank table.
#include "kernels/cpu/formula/formula_run.h"
#include "kernels/cpu/formula/rank_sum.h"
#include "kernels/formula/easy_leaves.h"

enum { ROW_LEVELS = 32 };

static const double leaf_cost = 1.4;

struct level_row {
    struct easy_level levels[ROW_LEVELS];
    uint32_t first, count; // as indices of primes
    uint32_t next, end;    // the indices of q that are left
    struct divisor_tile tile;
};

static struct easy_level level_of_index(const struct formula_run *run, const uint32_t i) {
    return easy_level_at(&run->plan, run->ranks, i + 1, run->primes[i]);
}

static bool prepare(struct formula_run *run, struct formula_work *work) {
    const uint32_t end = rank_pi(run->ranks, run->plan.cbrt);
    work->units = divide_up(end - FORMULA_K, ROW_LEVELS);
    work->scratch_bytes = sizeof(struct level_row);
    // The sample is densest at the low levels, where the number of leaves changes fastest.
    for (uint32_t i = FORMULA_K, stride = 1; i < end; i += stride, stride = 1 + i / 128) {
        const struct easy_level level = level_of_index(run, i);
        const uint32_t shared_from = (uint32_t)max_u64(level.from, level.twice_from);
        const uint32_t shared_to =
            (uint32_t)max_u64(min_u64(level.to, level.twice_to), shared_from);
        work->cost +=
            leaf_cost * stride *
            (level.to - level.from + level.twice_to - level.twice_from - (shared_to - shared_from));
    }
    return true;
}

static uint64_t *term_of(const struct formula_run *run, const uint32_t i,
                         struct formula_unit *unit) {
    return run->primes[i] <= run->plan.x_star ? &unit->sums.c : &unit->sums.a;
}

static void cover(struct level_row *row, const uint32_t from, const uint32_t to) {
    if (from < to) {
        row->next = (uint32_t)min_u64(row->next, from);
        row->end = (uint32_t)max_u64(row->end, to);
    }
}

static void start_row(const struct formula_run *run, struct level_row *row,
                      struct formula_unit *unit) {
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
static uint64_t run_sum(const struct formula_run *run, const struct level_row *row,
                        const uint64_t u, const uint64_t from, const uint64_t to,
                        struct formula_unit *unit) {
    const uint64_t first = max_u64(from, row->next);
    const uint64_t end = min_u64(to, row->next + row->tile.count);
    if (first >= end) {
        return 0;
    }
    unit->spent += leaf_cost * (double)(end - first);
    return rank_sum(run->ranks, u, &row->tile, (uint32_t)(first - row->next),
                    (uint32_t)(end - row->next), run->host.sieve->wide_vectors);
}

// Where the two runs overlap, one look-up serves both.
static uint64_t level_sum(const struct formula_run *run, const struct level_row *row,
                          const struct easy_level *level, struct formula_unit *unit) {
    const uint64_t early_from = min_u64(level->from, level->twice_from);
    const uint64_t late_from = max_u64(level->from, level->twice_from);
    const uint64_t early_to = min_u64(level->to, level->twice_to);
    const uint64_t late_to = max_u64(level->to, level->twice_to);
    return run_sum(run, row, level->u, early_from, min_u64(late_from, early_to), unit) +
           2 * run_sum(run, row, level->u, late_from, early_to, unit) +
           run_sum(run, row, level->u, max_u64(late_from, early_to), late_to, unit);
}

static bool advance(const struct formula_run *run, void *state, struct formula_unit *unit) {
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
