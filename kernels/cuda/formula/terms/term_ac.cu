// A and C, the easy leaves (Gourdon, "Computation of pi(x)", 2001). Each is one value of pi(x / (p
// * q)) for primes p and q, small enough to look up in the rank table. Picture a ragged matrix with
// a row for each p, called a level, and a column for each q: the job is to add up its entries, and
// each costs one division and one scattered load.
//
// A block takes a tile of neighbouring p by neighbouring q. A thread keeps the reciprocals of its q
// in registers and goes down the rows, so a division of u = x / p is one multiplication; and the
// quotients of a tile lie close together, so most loads stay in the L1 cache. plan_groups first
// finds which tiles the rows reach at all.
//
// The rank table cannot reach every argument, so a batch holds only leaves of one window, and
// only so wide a stretch of it as stays in the L2 cache.
#include <type_traits>

#include "kernels/cuda/formula/terms/arithmetic.cuh"
#include "kernels/cuda/scan/reductions.h"

namespace {

constexpr uint32_t LANE_PRIMES = 4; // each thread keeps so many q, with their reciprocals
constexpr uint32_t TILE_THREADS = EASY_TILE_PRIMES / LANE_PRIMES;
constexpr uint32_t TIMES_VARY = 3;

// window_divisor needs a quotient's place in the stretch, times the tile's last q over its first,
// to be below 4.7e8. The place is below 2.6e8, and below the first q squared, as every q passes
// x^(1/4). The worst tile runs from 15,889 to 26,161, and comes to 4.2e8.
static_assert(EASY_BATCH_PAGES <= 2048 && EASY_TILE_PRIMES <= 1024);

DEVICE_INLINE uint128_t *sum_of_group(const gpu_run &run, const easy_batch &batch,
                                      const uint32_t group) {
    formula_result &terms = run.sums->terms[TERM_EASY];
    return group < easy_groups_of_c(&batch) ? &terms.c : &terms.a;
}

// Of the primes with indexes in [from, to).
template <typename Weight>
DEVICE_INLINE typename Weight::total weigh_run(const gpu_run &run, const uint32_t from,
                                               const uint32_t to) {
    if (!Weight::IS_SUM || from == to) {
        return to - from;
    }
    return weight_through(Weight::table(run), table_prime<uint64_t>(run, to - 1)) -
           weight_through(Weight::table(run), table_prime<uint64_t>(run, from) - 1);
}

// A block for each group, and a thread for each of its levels.
template <typename Weight>
__global__ void plan_groups(const gpu_run run, const easy_batch batch) {
    __shared__ uint32_t hull_from, hull_to;
    const uint32_t c_groups = easy_groups_of_c(&batch);
    const bool in_c = blockIdx.x < c_groups;
    const uint32_t first = in_c ? batch.first + blockIdx.x * EASY_GROUP_LEVELS
                                : batch.last_of_c + (blockIdx.x - c_groups) * EASY_GROUP_LEVELS;
    const uint32_t levels = min(blockDim.x, (in_c ? batch.last_of_c : batch.last) - first);
    if (threadIdx.x == 0) {
        hull_from = UINT32_MAX;
        hull_to = 0;
    }
    __syncthreads();
    easy_level level = {};
    typename Weight::total leaves = 0;
    if (threadIdx.x < levels) {
        const uint32_t index = first + threadIdx.x;
        const rank_entry *ranks = run.table.ranks;
        const uint32_t p = table_prime<uint32_t>(run, index);
        level = easy_level_at(&run.plan, ranks, index + 1, p);
        if (batch.window.lo != 0 || batch.window.hi <= run.plan.sqrt) {
            level = easy_level_within(&run.plan, ranks, level, batch.window.lo, batch.window.hi);
        }
        run.easy_levels[index - batch.first] = level;
        leaves = Weight::of(p) * (weigh_run<Weight>(run, level.from, level.to) +
                                  weigh_run<Weight>(run, level.twice_from, level.twice_to));
    }
    if (level.from < level.to) {
        atomicMin(&hull_from, level.from);
        atomicMax(&hull_to, level.to);
    }
    if (level.twice_from < level.twice_to) {
        atomicMin(&hull_from, level.twice_from);
        atomicMax(&hull_to, level.twice_to);
    }
    add_to_term(in_c ? &run.sums->c_leaves : &run.sums->a_leaves, leaves);
    add_to_term(sum_of_group(run, batch, blockIdx.x), leaves * (typename Weight::total)batch.base);
    __syncthreads();
    if (threadIdx.x == 0) {
        const uint32_t from = min(hull_from, hull_to);
        run.easy_groups[blockIdx.x] = {first - batch.first, levels, from, hull_to};
        run.tiles_before[blockIdx.x + 1] = divide_up(hull_to - from, EASY_TILE_PRIMES);
    }
}

DEVICE_INLINE uint32_t group_of_tile(const gpu_run &run, const easy_batch &batch,
                                     const uint64_t tile) {
    uint32_t group = 0;
    for (uint32_t span = easy_group_count(&batch); span > 1; span -= span / 2) {
        group += run.tiles_before[group + span / 2] <= tile ? span / 2 : 0;
    }
    return group;
}

// How many of a level's two runs hold the prime with that index.
DEVICE_INLINE uint32_t times_at(const easy_level &level, const uint32_t index) {
    return (uint32_t)(index - level.from < level.to - level.from) +
           (uint32_t)(index - level.twice_from < level.twice_to - level.twice_from);
}

DEVICE_INLINE uint32_t times_in_tile(const easy_level &level, const uint32_t first) {
    const auto cuts = [=](const uint32_t edge) { return edge - first - 1 < EASY_TILE_PRIMES - 1; };
    const bool varies =
        cuts(level.from) || cuts(level.to) || cuts(level.twice_from) || cuts(level.twice_to);
    return varies ? TIMES_VARY : times_at(level, first);
}

template <typename Number>
struct alignas(16) tile_level {
    Number u;
    uint32_t scaled;
    uint32_t times; // that each q counts
};

// `Number` holds a prime q: 32 bits while all are below 2^31, and 64 after that.
template <typename Weight, typename Number>
__global__ void __launch_bounds__(TILE_THREADS)
    sum_tiles(const gpu_run run, const easy_batch batch, const uint64_t first_tile) {
    __shared__ tile_level<Number> tile_levels[EASY_GROUP_LEVELS];
    // What rank_mask says, as a shift. At a byte each, no two lanes' look-ups conflict.
    __shared__ uint8_t unwanted_flags[WORD32_NUMBERS];
    if (threadIdx.x < WORD32_NUMBERS) {
        unwanted_flags[threadIdx.x] = (uint8_t)(WARP - wheel_bits_through(threadIdx.x));
    }
    const uint64_t tile = first_tile + blockIdx.x;
    const uint32_t group_index = group_of_tile(run, batch, tile);
    const easy_group group = run.easy_groups[group_index];
    const easy_level *levels = run.easy_levels + group.first;
    const uint32_t first =
        group.from + (uint32_t)(tile - run.tiles_before[group_index]) * EASY_TILE_PRIMES;
    const rank_window &window = batch.window;
    const uint32_t scale = window_shift(table_prime<Number>(run, first));
    if (threadIdx.x < group.levels) {
        const easy_level level = levels[threadIdx.x];
        tile_levels[threadIdx.x] = {(Number)level.u, (uint32_t)(level.u >> scale),
                                    times_in_tile(level, first)};
    }
    const uint32_t mine = first + warp_index() * WARP * LANE_PRIMES + lane_index();
    window_divisor<Number> primes[LANE_PRIMES];
#pragma unroll
    for (uint32_t k = 0; k < LANE_PRIMES; k++) {
        primes[k].set(table_prime<Number>(run, min(mine + k * WARP, group.to - 1)), window.lo,
                      scale);
    }
    __syncthreads();

    // Eight counts below 2^28 fit 32 bits.
    using level_total = std::conditional_t<Weight::IS_SUM, uint128_t, uint32_t>;
    typename Weight::total sum = 0;
    for (uint32_t i = 0; i < group.levels; i++) {
        const tile_level<Number> level = tile_levels[i];
        const auto leaf = [&](const uint32_t k) -> level_total {
            const uint32_t n = primes[k].quotient(level.u, level.scaled, window.lo);
            const uint32_t index = n / WORD32_NUMBERS;
            const rank_entry entry = window.entries[index];
            const uint32_t shift = unwanted_flags[n % WORD32_NUMBERS];
            if constexpr (Weight::IS_SUM) {
                const uint32_t flags = entry.flags & low_mask(WARP - shift);
                return (uint128_t)primes[k].q *
                       (window.sums[index] + entry_sum(window.lo / WORD32_NUMBERS + index, flags));
            } else {
                return entry.count + popcount32(__funnelshift_lc(0, entry.flags, shift));
            }
        };
        level_total level_sum = 0;
        if (level.times == TIMES_VARY) {
            const easy_level runs = levels[i];
#pragma unroll
            for (uint32_t k = 0; k < LANE_PRIMES; k++) {
                const uint32_t times = times_at(runs, mine + k * WARP);
                level_sum += times == 0 ? 0 : times * leaf(k);
            }
        } else if (level.times != 0) {
#pragma unroll
            for (uint32_t k = 0; k < LANE_PRIMES; k++) {
                level_sum += leaf(k);
            }
            level_sum *= level.times;
        }
        sum += level_sum * Weight::of(table_prime<uint32_t>(run, batch.first + group.first + i));
    }
    add_to_term(sum_of_group(run, batch, group_index), sum);
}

template <typename Weight>
auto tile_kernel(const easy_batch *batch) {
    return batch->has_long_primes ? sum_tiles<Weight, uint64_t>
                                  : sum_tiles<Weight, typename Weight::short_number>;
}

// An easy leaf has p^3 * m > x. That rules out most cofactors without a division.
DEVICE_INLINE bool may_have_easy_leaves(const gpu_run &run, const uint64_t slot) {
    const uint32_t code = run.cofactors[slot];
    if (code == 0 || code / 2 == NO_SMALL_FACTOR) {
        return false;
    }
    // NOLINTNEXTLINE(bugprone-integer-division): the quotient is an index
    const double factor = run.plain_primes[code / 2];
    return factor * factor * factor * (double)slot_number(slot) >
           0.999 * wide_to_double(run.plan.x);
}

// The few that are left may have thousands each, so the warp shares each one's levels.
template <typename Weight>
__global__ void sum_composites(const gpu_run run, const uint64_t from, const uint64_t to) {
    typename Weight::total sum = 0;
    for (uint64_t first = from + grid_thread() - lane_index(); first < to;
         first += grid_threads()) {
        const uint64_t mine = first + lane_index();
        for (uint32_t lanes =
                 __ballot_sync(ALL_LANES, mine < to && may_have_easy_leaves(run, mine));
             lanes != 0; lanes &= lanes - 1) {
            const uint64_t slot = first + first_bit(lanes);
            const uint32_t code = run.cofactors[slot];
            sum += (typename Weight::total)easy_composite_stride(
                &run.plan, Weight::table(run), run.plain_primes, slot_number(slot),
                run.plain_primes[code / 2], code & 1 ? -1 : 1, lane_index(), WARP);
        }
    }
    add_to_term(&run.sums->terms[TERM_COFACTORS].c, sum);
}

} // namespace

uint64_t term_ac_plan(gpu *card, const gpu_run *run, const easy_batch *batch) {
    const uint32_t groups = easy_group_count(batch);
    uint64_t tiles = 0;
    launch(card, FOR_WEIGHT(run, plan_groups), {groups, EASY_GROUP_LEVELS, 0}, *run, *batch);
    running_sums(card, 0, run->tiles_before, groups);
    gpu_download(card, &tiles, run->tiles_before + groups, sizeof tiles);
    return tiles;
}

void term_ac_tiles(gpu *card, const gpu_run *run, const easy_batch *batch, const uint64_t first,
                   const uint32_t count) {
    launch(card, FOR_WEIGHT(run, tile_kernel)(batch), {count, TILE_THREADS, 0}, *run, *batch,
           first);
}

void term_c_composites(gpu *card, const gpu_run *run, const uint64_t from, const uint64_t to) {
    launch(card, FOR_WEIGHT(run, sum_composites), striding(card, to - from), *run, from, to);
}
