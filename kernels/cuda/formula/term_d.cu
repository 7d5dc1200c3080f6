// D, the hard leaves (Gourdon, "Computation of pi(x)", 2001). Each asks for phi(n, j - 1): how many
// numbers up to n survive the first j - 1 primes. No table holds that, but a sieve passes through
// every such state. So D sieves one prime, or level, at a time, and before each is crossed out it
// answers that level's leaves, whose n is x / (p * m) for a cofactor m.
//
// Levels must go in order, so the parallelism is across the range. Each warp takes one segment
// through all its levels in shared memory, with no barrier, and answers the leaves that fall in it
// as if the sieve began there. That leaves out the survivors of all earlier segments, which are the
// same for every leaf of a level. So a segment records each level's survivors and the sum of its
// leaves' signs, and two small kernels add the products by a prefix sum.
#include "kernels/cuda/formula/counted_segment.cuh"
#include "kernels/cuda/runtime/launch.cuh"
#include "kernels/formula/reciprocal.h"

namespace {

struct alignas(8) level_tally {
    uint32_t survivors; // before the level's prime is crossed out
    int32_t signs;      // the sum of its leaves' signs
};

struct strip_tally {
    uint64_t survivors, signs;
};

struct hard_launch {
    hard_slice slice;
    uint32_t max_words;
    uint32_t *taken;      // segments handed out
    strip_tally *strips;  // [strip][level]
    level_tally *tallies; // [segment][level]
};

// What a lane works out for one of the warp's next 32 levels.
struct lane_level {
    uint64_t u;
    uint32_t p, start, per_residue; // fractions, as in class_prime
    uint32_t from, to;              // slots of the cofactors that may be its leaves
};

// An end of a segment, ready to divide by.
struct segment_edge {
    uint64_t n;
    double inverse;

    __device__ explicit segment_edge(const uint64_t word)
        : n(max_u64(word * WORD32_NUMBERS, 1)), inverse(1.0 / (double)n) {}

    // hard_level_cut without its division, as a slot.
    __device__ uint32_t cut(const hard_level &level) const {
        const uint32_t nearest =
            __double2uint_rn(fmin((double)level.u * inverse, level.through + 1.0));
        const uint32_t quotient = nearest - ((uint64_t)nearest * n > level.u);
        return wheel_bits_through(min(max(quotient, level.above), level.through));
    }
};

__global__ void plan_levels(const gpu_run run) {
    for (uint32_t i = FORMULA_K + grid_thread(); i < SMALL_PRIMES; i += grid_threads()) {
        run.hard_levels[i] = hard_level_at(&run.plan, run.list.small[i]);
    }
}

DEVICE_INLINE lane_level plan_level(const gpu_run &run, const uint32_t index,
                                    const uint64_t first_word, const segment_edge &lo,
                                    const segment_edge &hi) {
    const hard_level level = run.hard_levels[index];
    // The fraction of -first_word mod p, at most 33 units too high: words stay below 2^37.
    const uint32_t start = (uint32_t)((0 - first_word * run.tables->reciprocals[index]) >> 32) + 1;
    lane_level mine = {level.u,       run.list.small[index],
                       start,         run.tables->step_fractions[index],
                       hi.cut(level), lo.cut(level)};
    // Where leaves are sparse, a level has a few slots and seldom a leaf. Finding that out here
    // takes one wait for memory for 32 levels.
    constexpr uint32_t FEW = 6;
    bool has_leaf = mine.to - mine.from > FEW;
#pragma unroll
    for (uint32_t k = 0; k < FEW; k++) {
        has_leaf |= mine.from + k < mine.to && run.cofactors[mine.from + k] > mine.p;
    }
    mine.to = has_leaf ? mine.to : mine.from;
    return mine;
}

constexpr uint32_t LANE_SLOTS = COFACTOR_ALIGNMENT;

// Which of the eight slots from `first` hold a leaf of the level, a bit each.
DEVICE_INLINE uint32_t leaves_among(const gpu_run &run, const lane_level &level,
                                    const uint32_t first) {
    if (first >= level.to) {
        return 0;
    }
    const uint4 codes = *reinterpret_cast<const uint4 *>(run.cofactors + first);
    const uint32_t pairs[] = {codes.x, codes.y, codes.z, codes.w};
    uint32_t leaves = 0;
#pragma unroll
    for (uint32_t k = 0; k < LANE_SLOTS; k++) {
        const uint32_t code_on_top = k % 2 == 0 ? pairs[k / 2] << 16 : pairs[k / 2];
        leaves |= code_on_top > (level.p << 16 | 0xFFFF) ? 1u << k : 0;
    }
    const uint32_t before_to = __funnelshift_lc(ALL_LANES, 0, level.to - first);
    return leaves & before_to & ALL_LANES << (max(level.from, first) - first);
}

// Adds the level's leaves to the lanes' sums, and returns the sum of their signs. About one slot
// in eight holds a leaf, so they are queued.
DEVICE_INLINE int32_t sum_leaves(const gpu_run &run, const counted_segment &segment,
                                 const lane_level &level, const uint32_t start, int64_t &sum) {
    const double u = (double)level.u;
    int32_t signs = 0;
    const auto add_leaf = [&](const uint32_t slot) {
        const uint32_t m = wheel_number(slot);
        const uint64_t n = reciprocal_divide(level.u, u, m, quick_reciprocal(m));
        const int32_t sign = 2 * (run.cofactors[slot] & 1) - 1;
        sum += (int64_t)sign * (int32_t)segment.survivors_through((uint32_t)n - start);
        signs += sign;
    };
    warp_queue queue(segment.queue_space());
    for (uint32_t round = level.from / LANE_SLOTS * LANE_SLOTS; round < level.to;
         round += WARP * LANE_SLOTS) {
        const uint32_t first = round + lane_index() * LANE_SLOTS;
        uint32_t leaves = leaves_among(run, level, first);
        while (__ballot_sync(ALL_LANES, leaves != 0) != 0) {
            queue.add(leaves != 0, first + popcount32(~leaves & (leaves - 1)), add_leaf);
            leaves &= leaves - 1;
        }
    }
    queue.drain(add_leaf);
    return (int32_t)warp_sum((uint32_t)signs);
}

// The levels that change a segment or have leaves in it. A prime above the root of its end does
// neither, unless the prime itself lies in it.
DEVICE_INLINE uint32_t levels_to_sieve(const gpu_run &run, const uint64_t lo, const uint64_t hi) {
    const uint64_t reach = lo <= run.plan.root4 ? hi : square_root(hi);
    const uint32_t last_prime = (uint32_t)min_u64(hard_last_prime(&run.plan, lo), reach);
    return max(rank_pi(run.list.ranks, last_prime), (uint32_t)FORMULA_K) - FORMULA_K;
}

DEVICE_INLINE void sieve_segment(const gpu_run &run, const hard_launch &args, const uint32_t index,
                                 counted_segment &segment, int64_t &sum) {
    uint32_t in_band = index;
    uint32_t band = 0;
    for (; in_band >= args.slice.bands[band].segments; band++) {
        in_band -= args.slice.bands[band].segments;
    }
    const uint32_t words = args.slice.bands[band].words;
    const uint64_t first_word = args.slice.bands[band].first_word + (uint64_t)in_band * words;
    const uint64_t start = first_word * WORD32_NUMBERS;
    const segment_edge lo(first_word);
    const segment_edge hi(first_word + words);
    const uint32_t levels = warp_uniform(levels_to_sieve(run, start, hi.n));
    const uint32_t residue = wheel_number(lane_index());
    uint32_t survivors = segment.fill(run.tables, first_word, words);

    for (uint32_t batch = 0; batch < args.slice.levels; batch += WARP) {
        const uint32_t mine = batch + lane_index();
        const lane_level planned =
            mine < levels ? plan_level(run, FORMULA_K + mine, first_word, lo, hi) : lane_level{};
        const uint32_t with_leaves = __ballot_sync(ALL_LANES, planned.from < planned.to);
        level_tally tally = {};
        const uint32_t batch_levels = min(max(levels, batch) - batch, (uint32_t)WARP);
        for (uint32_t lane = 0; lane < batch_levels; lane++) {
            const uint32_t p = from_lane(planned.p, lane);
            const bool is_mine = lane == lane_index();
            if (with_leaves >> lane & 1) {
                const lane_level level = {
                    from_lane(planned.u, lane), p, 0, 0, from_lane(planned.from, lane),
                    from_lane(planned.to, lane)};
                segment.prepare_questions();
                const int32_t signs = sum_leaves(run, segment, level, (uint32_t)start, sum);
                tally.signs = is_mine ? signs : tally.signs;
            }
            tally.survivors = is_mine ? survivors : tally.survivors;
            const uint32_t fraction =
                from_lane(planned.start, lane) + residue * from_lane(planned.per_residue, lane);
            survivors -= segment.cross_out(__umulhi(fraction, p), p);
        }
        if (mine < args.slice.levels) {
            tally.survivors = mine < levels ? tally.survivors : survivors;
            args.tallies[(size_t)index * args.slice.levels + mine] = tally;
        }
    }
}

__global__ void __launch_bounds__(1024)
    sieve_segments(const gpu_run run, const __grid_constant__ hard_launch args) {
    const uint32_t capacity = args.max_words;
    counted_segment segment(dynamic_shared +
                                warp_uniform(warp_index()) *
                                    (counted_segment::bytes_for(capacity) / sizeof(uint4)),
                            capacity);
    int64_t sum = 0;
    // Segments differ a lot in their leaves, so each warp takes the next when it is free.
    for (uint32_t index = warp_uniform(warp_index()) * gridDim.x + blockIdx.x;
         index < args.slice.segments;) {
        sieve_segment(run, args, index, segment, sum);
        const uint32_t taken = lane_index() == 0 ? atomicAdd(args.taken, 1) : 0;
        index = grid_threads() / WARP + from_lane(taken, 0);
    }
    add_to_total(&run.sums->d, (uint64_t)sum);
}

// Each leaf also counts the survivors of all earlier segments: here, those of its own strip.
__global__ void join_segments(const gpu_run run, const hard_launch args) {
    const uint32_t level = grid_thread();
    const uint32_t length = (uint32_t)divide_up(args.slice.segments, HARD_STRIPS);
    const uint32_t end = min((blockIdx.y + 1) * length, args.slice.segments);
    uint64_t sum = 0;
    if (level < args.slice.levels) {
        strip_tally strip = {};
#pragma unroll 8
        for (uint32_t index = blockIdx.y * length; index < end; index++) {
            const level_tally tally = args.tallies[(size_t)index * args.slice.levels + level];
            sum += strip.survivors * (uint64_t)(int64_t)tally.signs;
            strip.survivors += tally.survivors;
            strip.signs += (uint64_t)(int64_t)tally.signs;
        }
        args.strips[blockIdx.y * args.slice.levels + level] = strip;
    }
    add_to_total(&run.sums->d, sum);
}

// And here, those of earlier strips and launches.
__global__ void join_strips(const gpu_run run, const hard_launch args) {
    const uint32_t level = grid_thread();
    uint64_t sum = 0;
    if (level < args.slice.levels) {
        uint64_t survivors = run.hard_survivors[level];
#pragma unroll 8
        for (uint32_t index = 0; index < HARD_STRIPS; index++) {
            const strip_tally strip = args.strips[index * args.slice.levels + level];
            sum += survivors * strip.signs;
            survivors += strip.survivors;
        }
        run.hard_survivors[level] = survivors;
    }
    add_to_total(&run.sums->d, sum);
}

constexpr size_t COUNTER_BYTES = 256;

} // namespace

// Shorter segments are better than too few warps to hide the atomics' latency.
hard_shape term_d_shape(const gpu *card) {
    constexpr uint32_t ENOUGH_WARPS = 12;
    uint32_t words = HARD_SEGMENT_WORDS;
    while (words > counted_segment::GROUP_WORDS &&
           card->shared_bytes < ENOUGH_WARPS * counted_segment::bytes_for(words)) {
        words /= 2;
    }
    const uint32_t fitting = card->shared_bytes / counted_segment::bytes_for(words);
    return {words, card->multiprocessors * (uint32_t)min_u64(fitting, card->block_threads / WARP)};
}

void term_d_plan(gpu *card, const gpu_run *run) {
    launch(card, plan_levels, striding(card, SMALL_PRIMES), *run);
}

uint64_t term_d_room(const size_t workspace_bytes, const uint32_t levels) {
    const size_t strip_bytes = (size_t)HARD_STRIPS * levels * sizeof(strip_tally);
    return (workspace_bytes - COUNTER_BYTES - strip_bytes) / (levels * sizeof(level_tally));
}

void term_d(gpu *card, const gpu_run *run, const hard_slice *slice, void *workspace) {
    const hard_shape shape = term_d_shape(card);
    hard_launch args = {*slice, shape.max_words, static_cast<uint32_t *>(workspace), nullptr,
                        nullptr};
    args.strips =
        reinterpret_cast<strip_tally *>(static_cast<uint8_t *>(workspace) + COUNTER_BYTES);
    args.tallies = reinterpret_cast<level_tally *>(args.strips + HARD_STRIPS * slice->levels);
    const uint32_t warps = shape.warps / card->multiprocessors;
    const uint32_t level_blocks = (uint32_t)divide_up(slice->levels, PLAIN_BLOCK);
    gpu_fill(card, args.taken, 0, sizeof *args.taken);
    launch(
        card, sieve_segments,
        {card->multiprocessors, warps * WARP, warps * counted_segment::bytes_for(shape.max_words)},
        *run, args);
    launch(card, join_segments, {dim3(level_blocks, HARD_STRIPS), PLAIN_BLOCK, 0}, *run, args);
    launch(card, join_strips, {level_blocks, PLAIN_BLOCK, 0}, *run, args);
}
