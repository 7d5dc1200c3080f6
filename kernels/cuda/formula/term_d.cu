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
//
// Most levels cross out a few numbers of a segment and have hardly a leaf in it. The warp takes 32
// of those in one go, a level to a lane.
//
// `Number` holds a cofactor and its slot: 32 bits while z is below 2^31, and 64 after that.
#include "kernels/cuda/formula/counted_segment.cuh"
#include "kernels/cuda/runtime/launch.cuh"

namespace {

struct alignas(8) level_tally {
    uint32_t survivors; // before the level's prime is crossed out
    int32_t signs;      // the sum of its leaves' signs
};

struct strip_tally {
    uint64_t survivors, signs;
};

// A batch goes at once if no level has more slots than this to look at: each leaf then costs more.
constexpr uint32_t FEW_SLOTS = 64;

struct hard_launch {
    hard_slice slice;
    uint32_t max_words;
    uint32_t *taken;      // segments handed out
    strip_tally *strips;  // [strip][level]
    level_tally *tallies; // [segment][level]
};

// The leaves of one level in one segment.
template <typename Number>
struct leaf_range {
    uint64_t u;         // mod 2^64
    uint32_t last_code; // that of a cofactor too small in its least factor
    Number from, to;    // slots of the cofactors that may be leaves
};

// An end of a segment, ready to divide by.
struct segment_edge {
    uint64_t n;
    double inverse;

    __device__ explicit segment_edge(const uint64_t word)
        : n(max_u64(word * WORD32_NUMBERS, 1)), inverse(1.0 / (double)n) {}

    // hard_level_cut without its division, as a slot. Past every cofactor the repair means nothing,
    // but it does no harm there either.
    template <typename Number>
    __device__ Number cut(const hard_bounds &level) const {
        constexpr double BEYOND = sizeof(Number) == sizeof(uint32_t) ? 0x1p31 : 0x1p40;
        const Number nearest = (Number)nearest_integer(fmin(level.u_rounded * inverse, BEYOND));
        const Number quotient = nearest - ((int64_t)(level.u - nearest * n) < 0);
        return slots_through(min(max(quotient, (Number)level.above), (Number)level.through));
    }
};

constexpr uint32_t LANE_SLOTS = COFACTOR_ALIGNMENT;

// Which of the eight slots from `first` hold a leaf, a bit each.
template <typename Number>
DEVICE_INLINE uint32_t leaves_among(const gpu_run &run, const leaf_range<Number> &level,
                                    const Number first) {
    if (first >= level.to) {
        return 0;
    }
    const uint4 codes = *reinterpret_cast<const uint4 *>(run.cofactors + first);
    const uint32_t pairs[] = {codes.x, codes.y, codes.z, codes.w};
    uint32_t leaves = 0;
#pragma unroll
    for (uint32_t k = 0; k < LANE_SLOTS; k++) {
        const uint32_t code_on_top = k % 2 == 0 ? pairs[k / 2] << 16 : pairs[k / 2];
        leaves |= code_on_top > (level.last_code << 16 | 0xFFFF) ? 1u << k : 0;
    }
    const uint32_t before_to =
        __funnelshift_lc(ALL_LANES, 0, (uint32_t)min(level.to - first, (Number)LANE_SLOTS));
    return leaves & before_to & ALL_LANES << (uint32_t)(max(level.from, first) - first);
}

// The same for 32 slots.
template <typename Number>
DEVICE_INLINE uint32_t leaves_in_stretch(const gpu_run &run, const leaf_range<Number> &level,
                                         const Number first) {
    uint32_t leaves = 0;
#pragma unroll
    for (uint32_t k = 0; k < WARP; k += LANE_SLOTS) {
        leaves |= leaves_among(run, level, first + k) << k;
    }
    return leaves;
}

struct leaf {
    uint32_t offset; // of its argument in the segment
    int32_t sign;
};

template <typename Number>
DEVICE_INLINE leaf leaf_at(const gpu_run &run, const uint64_t u, const Number slot,
                           const uint64_t start) {
    return {quotient_past(u, slot_number(slot), start), 2 * (run.cofactors[slot] & 1) - 1};
}

// The warp shares one level's leaves. Adds them to the lanes' sums, and returns the sum of their
// signs. About one slot in eight holds a leaf, so they are queued.
template <typename Number>
DEVICE_INLINE int32_t sum_level(const gpu_run &run, const counted_segment &segment,
                                const leaf_range<Number> &level, const uint64_t start,
                                int64_t &sum) {
    const Number origin = level.from / LANE_SLOTS * LANE_SLOTS;
    int32_t signs = 0;
    const auto add_leaf = [&](const uint32_t place) {
        const leaf found = leaf_at(run, level.u, origin + place, start);
        sum += (int64_t)found.sign * (int32_t)segment.survivors_through(found.offset);
        signs += found.sign;
    };
    warp_queue queue(segment.queue_space());
    for (uint32_t round = 0; round < (uint32_t)(level.to - origin); round += WARP * LANE_SLOTS) {
        const uint32_t first = round + lane_index() * LANE_SLOTS;
        uint32_t leaves = leaves_among(run, level, origin + first);
        while (__ballot_sync(ALL_LANES, leaves != 0) != 0) {
            queue.add(leaves != 0, first + popcount32(~leaves & (leaves - 1)), add_leaf);
            leaves &= leaves - 1;
        }
    }
    queue.drain(add_leaf);
    return (int32_t)warp_sum((uint32_t)signs);
}

// Each lane sums its own level's leaves, after the whole batch has been crossed out. Returns the
// sum of their signs.
template <typename Number>
DEVICE_INLINE int32_t sum_batch(const gpu_run &run, counted_segment &segment,
                                const struck_batch &batch, const uint32_t all_taken,
                                const leaf_range<Number> &level, const uint64_t start,
                                int64_t &sum) {
    int32_t signs = 0;
    bool is_prepared = false;
    for (Number first = level.from / LANE_SLOTS * LANE_SLOTS;
         __ballot_sync(ALL_LANES, first < level.to) != 0; first += WARP) {
        for (uint32_t leaves = leaves_in_stretch(run, level, first);
             __ballot_sync(ALL_LANES, leaves != 0) != 0; leaves &= leaves - 1) {
            if (!is_prepared) {
                segment.prepare_questions();
                is_prepared = true;
            }
            const leaf found =
                leaves != 0 ? leaf_at(run, level.u, first + first_bit(leaves), start) : leaf{};
            sum += found.sign * (int32_t)segment.survivors_through(found.offset) +
                   batch.taken_since(found.offset, found.sign, all_taken);
            signs += found.sign;
        }
    }
    return signs;
}

// The levels that change a segment or have leaves in it.
DEVICE_INLINE uint32_t levels_to_sieve(const gpu_run &run, const uint64_t lo, const uint64_t hi) {
    const uint32_t last_prime = hard_last_sieving_prime(&run.plan, lo, hi);
    return max(rank_pi(run.list.ranks, last_prime), (uint32_t)FORMULA_K) - FORMULA_K;
}

// Returns the count of survivors.
DEVICE_INLINE uint32_t begin_segment(const gpu_run &run, const hard_launch &args,
                                     counted_segment &segment, const uint32_t index,
                                     const uint64_t first_word, const uint32_t words) {
    if (args.slice.from != 0) {
        const uint32_t *saved = run.paused_segments + (size_t)index * args.max_words;
        return segment.fill(words, [=](const uint32_t word) { return saved[word]; });
    }
    const formula_tables *tables = run.tables;
    const uint32_t phase_a = (uint32_t)(first_word % SURVIVOR_PERIOD_A);
    const uint32_t phase_b = (uint32_t)(first_word % SURVIVOR_PERIOD_B);
    return segment.fill(words, [=](const uint32_t word) {
        return tables->survivors_a[(phase_a + word) % SURVIVOR_PERIOD_A] &
               tables->survivors_b[(phase_b + word) % SURVIVOR_PERIOD_B];
    });
}

// Takes a batch's levels one by one, and returns the lane's tally.
template <typename Number>
DEVICE_INLINE level_tally sieve_in_turn(const gpu_run &run, counted_segment &segment,
                                        const uint32_t levels, const level_prime &prime,
                                        const uint32_t behind, const leaf_range<Number> &leaves,
                                        const uint64_t start, uint32_t &survivors, int64_t &sum) {
    const Number first = leaves.from / LANE_SLOTS * LANE_SLOTS;
    const uint32_t with_leaves = __ballot_sync(
        ALL_LANES, leaves.to - first > WARP || leaves_in_stretch(run, leaves, first) != 0);
    // Of p, as in class_prime: the words to its first multiple, and more for each residue.
    const uint32_t to_multiple = (uint32_t)((0 - behind * prime.reciprocal) >> 32) + 1;
    const uint32_t residue = wheel_number(lane_index());
    level_tally tally = {};
    for (uint32_t lane = 0; lane < levels; lane++) {
        const bool is_mine = lane == lane_index();
        if (with_leaves >> lane & 1) {
            const leaf_range<Number> level = {
                from_lane(leaves.u, lane), from_lane(leaves.last_code, lane),
                from_lane(leaves.from, lane), from_lane(leaves.to, lane)};
            segment.prepare_questions();
            const int32_t signs = sum_level(run, segment, level, start, sum);
            tally.signs = is_mine ? signs : tally.signs;
        }
        tally.survivors = is_mine ? survivors : tally.survivors;
        const uint32_t p = from_lane(prime.p, lane);
        const uint32_t fraction =
            from_lane(to_multiple, lane) + residue * from_lane(prime.step_fraction, lane);
        survivors -= segment.cross_out(__umulhi(fraction, p), p);
    }
    tally.survivors = lane_index() < levels ? tally.survivors : survivors;
    return tally;
}

template <typename Number>
DEVICE_INLINE void sieve_segment(const gpu_run &run, const hard_launch &args, const uint32_t index,
                                 counted_segment &segment, int64_t &sum) {
    const hard_slice &slice = args.slice;
    uint32_t in_band = index;
    uint32_t band = 0;
    for (; in_band >= slice.bands[band].segments; band++) {
        in_band -= slice.bands[band].segments;
    }
    const uint32_t words = slice.bands[band].words;
    const uint64_t first_word = slice.bands[band].first_word + (uint64_t)in_band * words;
    const uint64_t start = first_word * WORD32_NUMBERS;
    const segment_edge lo(first_word);
    const segment_edge hi(first_word + words);
    const uint32_t end = warp_uniform(min(levels_to_sieve(run, start, hi.n), slice.to));
    level_tally *tallies = args.tallies + (size_t)index * (slice.to - slice.from);
    uint32_t survivors = begin_segment(run, args, segment, index, first_word, words);

    uint32_t batch = slice.from;
    for (; batch < end; batch += WARP) {
        const uint32_t mine = batch + lane_index();
        const uint32_t prime_index = FORMULA_K + min(mine, end - 1);
        const level_prime prime = run.level_primes[prime_index];
        const hard_bounds bounds = run.hard_bounds[prime_index];
        const uint32_t behind = remainder_by(first_word, prime);
        leaf_range<Number> leaves = {bounds.u, last_code_of(prime_index), hi.cut<Number>(bounds),
                                     lo.cut<Number>(bounds)};
        if (mine >= end || leaves.from == leaves.to) {
            leaves.from = leaves.to = 0;
        }
        level_tally tally;
        __syncwarp();
        if (__ballot_sync(ALL_LANES, prime.p < words || leaves.to - leaves.from > FEW_SLOTS)) {
            tally = sieve_in_turn(run, segment, min(end - batch, (uint32_t)WARP), prime, behind,
                                  leaves, start, survivors, sum);
        } else {
            const struck_batch struck(segment, mine < end ? words * WORD32_NUMBERS : 0, prime.p,
                                      prime.reciprocal, behind * WORD32_NUMBERS);
            const uint32_t through = warp_running_sum(struck.taken());
            const uint32_t all_taken = from_lane(through, WARP - 1);
            tally = {survivors - through + struck.taken(),
                     sum_batch(run, segment, struck, all_taken, leaves, start, sum)};
            survivors -= all_taken;
        }
        if (mine < slice.to) {
            tallies[mine - slice.from] = tally;
        }
    }
    for (uint32_t mine = batch + lane_index(); mine < slice.to; mine += WARP) {
        tallies[mine - slice.from] = {survivors, 0};
    }
    if (slice.to < slice.levels) {
        segment.save(run.paused_segments + (size_t)index * args.max_words);
    }
}

template <typename Number>
__global__ void __launch_bounds__(HARD_MAX_WARPS *WARP)
    sieve_segments(const __grid_constant__ gpu_run run, const __grid_constant__ hard_launch args) {
    const uint32_t capacity = args.max_words;
    counted_segment segment(dynamic_shared +
                                warp_uniform(warp_index()) *
                                    (counted_segment::bytes_for(capacity) / sizeof(uint4)),
                            capacity);
    int64_t sum = 0;
    // Segments differ a lot in their leaves, so each warp takes the next when it is free.
    for (uint32_t index = warp_uniform(warp_index()) * gridDim.x + blockIdx.x;
         index < args.slice.segments;) {
        sieve_segment<Number>(run, args, index, segment, sum);
        const uint32_t taken = lane_index() == 0 ? atomicAdd(args.taken, 1) : 0;
        index = grid_threads() / WARP + from_lane(taken, 0);
    }
    add_to_total(&run.sums->terms.d, (uint64_t)sum);
}

// Each leaf also counts the survivors of all earlier segments: here, those of its own strip.
__global__ void join_segments(const gpu_run run, const hard_launch args) {
    const uint32_t column = grid_thread();
    const uint32_t columns = args.slice.to - args.slice.from;
    const uint32_t length = (uint32_t)divide_up(args.slice.segments, HARD_STRIPS);
    const uint32_t end = min((blockIdx.y + 1) * length, args.slice.segments);
    uint64_t sum = 0;
    if (column < columns) {
        strip_tally strip = {};
#pragma unroll 8
        for (uint32_t index = blockIdx.y * length; index < end; index++) {
            const level_tally tally = args.tallies[(size_t)index * columns + column];
            sum += strip.survivors * (uint64_t)(int64_t)tally.signs;
            strip.survivors += tally.survivors;
            strip.signs += (uint64_t)(int64_t)tally.signs;
        }
        args.strips[blockIdx.y * columns + column] = strip;
    }
    add_to_total(&run.sums->terms.d, sum);
}

// And here, those of earlier strips and launches, for so many levels.
__global__ void join_strips(const gpu_run run, const hard_launch args, const uint32_t levels) {
    const uint32_t columns = args.slice.to - args.slice.from;
    const uint32_t column = min(grid_thread(), columns - 1);
    const uint32_t level = args.slice.from + grid_thread();
    uint64_t sum = 0;
    if (grid_thread() < levels) {
        strip_tally all = {run.hard_survivors[level], run.hard_signs[level]};
#pragma unroll 8
        for (uint32_t index = 0; index < HARD_STRIPS; index++) {
            const strip_tally strip = args.strips[index * columns + column];
            sum += all.survivors * strip.signs;
            all.survivors += strip.survivors;
            all.signs += strip.signs;
        }
        run.hard_survivors[level] = all.survivors;
        run.hard_signs[level] = all.signs;
    }
    add_to_total(&run.sums->terms.d, sum);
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
    const uint64_t fitting =
        min_u64(card->shared_bytes / counted_segment::bytes_for(words), HARD_MAX_WARPS);
    return {words, card->multiprocessors * (uint32_t)min_u64(fitting, card->block_threads / WARP)};
}

uint64_t term_d_segments_within(const size_t workspace_bytes, const uint32_t levels) {
    const uint64_t each = (workspace_bytes - COUNTER_BYTES) / levels;
    return (each - min_u64(each, HARD_STRIPS * sizeof(strip_tally))) / sizeof(level_tally);
}

uint64_t term_d_levels_within(const size_t workspace_bytes, const uint32_t segments) {
    return (workspace_bytes - COUNTER_BYTES) /
           (HARD_STRIPS * sizeof(strip_tally) + segments * sizeof(level_tally));
}

void term_d(gpu *card, const gpu_run *run, const hard_slice *slice, void *workspace) {
    const hard_shape shape = term_d_shape(card);
    const uint32_t columns = slice->to - slice->from;
    const uint32_t joined =
        (slice->to < slice->levels ? slice->to : slice->later_levels) - slice->from;
    hard_launch args = {*slice, shape.max_words, static_cast<uint32_t *>(workspace), nullptr,
                        nullptr};
    args.strips =
        reinterpret_cast<strip_tally *>(static_cast<uint8_t *>(workspace) + COUNTER_BYTES);
    args.tallies = reinterpret_cast<level_tally *>(args.strips + (size_t)HARD_STRIPS * columns);
    const uint32_t warps = shape.warps / card->multiprocessors;
    gpu_fill(card, args.taken, 0, sizeof *args.taken);
    launch(
        card, run->has_long_numbers ? sieve_segments<uint64_t> : sieve_segments<uint32_t>,
        {card->multiprocessors, warps * WARP, warps * counted_segment::bytes_for(shape.max_words)},
        *run, args);
    launch(card, join_segments,
           {dim3((uint32_t)divide_up(columns, PLAIN_BLOCK), HARD_STRIPS), PLAIN_BLOCK, 0}, *run,
           args);
    launch(card, join_strips, {(uint32_t)divide_up(joined, PLAIN_BLOCK), PLAIN_BLOCK, 0}, *run,
           args, joined);
}
