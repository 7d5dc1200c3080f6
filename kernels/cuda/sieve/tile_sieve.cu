// The tuned sieve of Eratosthenes. To find the primes of a range, give each number a bit, and mark
// the multiples of every prime up to the root of the range's end: the unmarked bits are the primes.
// There is almost no arithmetic in that, only billions of scattered one-bit ORs. So each block
// takes one tile of the range, does all of its marking in shared memory, and then either counts the
// unmarked bits or stores them.
//
// A prime p marks about one bit in p, so the least hit a tile tens of thousands of times and the
// greatest hardly ever. No one mapping to threads suits them all, and a prime's size decides:
//
//   pattern primes  copied in from periodic tables
//   warp primes     a warp each, a class to a lane
//   class primes    a thread each, class by class, neighbouring lanes in different banks
//   wheel primes    a thread each, from multiple to multiple; they hit a tile only a few times
//   far primes      would mostly miss it, so far_primes.cu lists their hits for it beforehand
//
// A class is the numbers with one remainder mod 120, and has a bank to itself: see planar.cuh.
// Blocks share nothing. place_primes does each prime's divisions once a launch, and from those
// every block of sieve_tiles finds its own first multiples by multiplying. A long count with no far
// primes is split into progressions, one for each blockIdx.y: see progressions.cuh.
#include "kernels/cuda/sieve/tile_launch.cuh"
#include "kernels/cuda/sieve/tile_marking.cuh"

namespace {

// Where each kind of prime ends, against the steps in a tile, as measured on an H100. Class primes
// end at one hit a class.
constexpr uint32_t WARP_PRIME_HITS = 96;
constexpr double WHEEL_PRIME_STEPS = 40;
constexpr double LAST_WHEEL_PRIME_STEPS = 90;

DEVICE_INLINE class_prime *class_primes_of(const tile_launch &args) {
    return reinterpret_cast<class_prime *>(args.starts + blockIdx.y * start_count(args));
}

DEVICE_INLINE wheel_pair *wheel_pairs_of(const tile_launch &args) {
    return reinterpret_cast<wheel_pair *>(class_primes_of(args) + args.warp_count +
                                          args.class_count);
}

__global__ void fill_pattern(uint32_t *pattern, const uint32_t words, const uint32_t *primes,
                             const uint32_t count) {
    for (uint32_t word = grid_thread(); word < words; word += grid_threads()) {
        uint32_t marks = 0;
        for (uint32_t i = 0; i < count; i++) {
            const uint32_t p = primes[i];
            const uint32_t first = wheel_number(word % WARP) * minus_inverse_of_step(p);
            for (uint32_t bit = (first + p - word / WARP * WARP % p) % p; bit < WARP; bit += p) {
                marks |= 1u << bit;
            }
        }
        pattern[word] = marks;
    }
}

// Lists are padded with their last prime, which only repeats its marks.
__global__ void place_primes(const tile_launch args) {
    const uint32_t classed = args.warp_count + args.class_count;
    const uint32_t lag = args.progressions[blockIdx.y].lag;
    for (uint32_t i = grid_thread(); i < classed; i += grid_threads()) {
        const uint32_t p = prime_at(&args.list, min(PATTERN_PRIMES_END + i, args.wheel_from - 1));
        class_primes_of(args)[i] = {p, fraction_of(p - start_mod(args, lag, 3, p), p),
                                    fraction_of(minus_inverse_of_step(p), p),
                                    fraction_of(p - args.tile_rows * WARP % p, p)};
    }
    // Neighbouring lanes get neighbouring primes, so that their loops end together.
    for (uint32_t i = grid_thread(); i < 2 * args.pair_count; i += grid_threads()) {
        const uint32_t p = prime_at(&args.list, min(args.wheel_from + i, args.primes_end - 1));
        wheel_pairs_of(args)[i / (2 * WARP) * WARP + i % WARP].primes[i / WARP % 2] = {
            p, start_mod(args, lag, 1, p) * WHEEL};
    }
}

DEVICE_INLINE uint4 either(const uint4 a, const uint4 b) {
    return {a.x | b.x, a.y | b.y, a.z | b.z, a.w | b.w};
}

DEVICE_INLINE void start_tile(const tile_launch &args, const uint32_t tile_row,
                              const uint32_t rows) {
    constexpr uint32_t ROW_QUADS = ROW_BYTES / sizeof(uint4);
    const uint4 *patterns[PATTERNS];
#pragma unroll
    for (uint32_t i = 0; i < PATTERNS; i++) {
        const uint32_t phase =
            (args.progressions[blockIdx.y].pattern_phases[i] + tile_row) % args.pattern_rows[i];
        patterns[i] = args.patterns[i] + phase * ROW_QUADS;
    }
    const uint4 *far_marks = reinterpret_cast<const uint4 *>(args.bitmap);
#pragma unroll 2
    for (uint32_t quad = threadIdx.x; quad < rows * ROW_QUADS; quad += blockDim.x) {
        uint4 marks = {0, 0, 0, 0};
        if (args.has_marks) {
            marks = far_marks[tile_row * ROW_QUADS + quad];
        }
#pragma unroll
        for (uint32_t i = 0; i < PATTERNS; i++) {
            marks = either(marks, __ldg(patterns[i] + quad));
        }
        dynamic_shared[quad] = marks;
    }
}

// Marking starts at p, not p^2, so a tile that holds sieving primes has struck them out too.
DEVICE_INLINE void restore_sieving_primes(const tile_launch &args, const uint64_t tile_start) {
    uint32_t *tile = reinterpret_cast<uint32_t *>(dynamic_shared);
    for (uint32_t i = WHEEL_PRIMES + threadIdx.x; i < args.primes_end; i += blockDim.x) {
        const uint64_t offset = prime_at(&args.list, i) - tile_start;
        if (offset < args.tile_rows * ROW_NUMBERS) {
            const planar_bit place = planar_place(near_wheel_bit((uint32_t)offset));
            atomicAnd(tile + place.word, ~place.mask);
        }
    }
    if (tile_start == 0 && threadIdx.x == 0) {
        atomicOr(tile, 1); // the number 1
    }
}

// The bits of this lane's word in a row that come before bit `bit` of the ordinary bitmap.
DEVICE_INLINE uint32_t planar_mask_before(const uint64_t bit, const uint32_t row) {
    const uint64_t steps = (bit + WARP - 1 - lane_index()) / WARP;
    const uint64_t row_step = (uint64_t)row * WARP;
    const uint64_t in_row = min_u64(max_u64(steps, row_step) - row_step, WARP);
    return (uint32_t)(((uint64_t)1 << in_row) - 1);
}

DEVICE_INLINE void count_tile(const tile_launch &args, const uint32_t tile_row,
                              const uint32_t rows) {
    constexpr uint64_t ROW_BITS = ROW_BYTES * 8;
    const uint64_t first_bit = args.progressions[blockIdx.y].first_bit;
    const uint64_t end_bit = args.progressions[blockIdx.y].end_bit;
    uint32_t primes = 0;
    if (first_bit <= tile_row * ROW_BITS && (tile_row + rows) * ROW_BITS <= end_bit) {
        for (uint32_t i = threadIdx.x; i < rows * (ROW_BYTES / sizeof(uint4)); i += blockDim.x) {
            const uint4 marks = dynamic_shared[i];
            primes += 128 - popcount32(marks.x) - popcount32(marks.y) - popcount32(marks.z) -
                      popcount32(marks.w);
        }
    } else {
        const uint32_t *tile = reinterpret_cast<const uint32_t *>(dynamic_shared);
        for (uint32_t i = threadIdx.x; i < rows * WARP; i += blockDim.x) {
            const uint32_t row = tile_row + i / WARP;
            primes += popcount32(~tile[i] & planar_mask_before(end_bit, row) &
                                 ~planar_mask_before(first_bit, row));
        }
    }
    add_to_total(args.count, primes);
}

DEVICE_INLINE void store_tile(const tile_launch &args, const uint32_t tile_row,
                              const uint32_t rows) {
    const uint32_t *tile = reinterpret_cast<const uint32_t *>(dynamic_shared);
    uint32_t *bitmap = args.bitmap + (size_t)tile_row * WARP;
#pragma unroll 4
    for (uint32_t i = threadIdx.x; i < rows * WARP; i += blockDim.x) {
        bitmap[i] = ~transpose_row(tile[i]);
    }
}

__global__ void __launch_bounds__(1024) sieve_tiles(const tile_launch args) {
    const uint32_t tile_row = blockIdx.x * args.tile_rows;
    const uint32_t rows = min(args.tile_rows, args.rows - tile_row);
    const tile_space tile(args.tile_rows);
    start_tile(args, tile_row, rows);
    __syncthreads();

    // Wheel primes wait on bank conflicts and the others on arithmetic, so half the teams start
    // with each, and both kinds of unit stay busy.
    const bool wheel_first = warp_index() / TEAM % 2 != 0;
#pragma unroll 1
    for (uint32_t turn = 0; turn < 2; turn++) {
        // Likewise, some teams work while the others wait for the list.
        if (args.lists.hits != nullptr && warp_index() / TEAM / 2 % 2 == turn) {
            mark_listed_hits(args.lists, tile);
        }
        if (wheel_first == (turn == 0)) {
            mark_wheel_primes(wheel_pairs_of(args), args.pair_count, tile);
        } else {
            mark_warp_primes(class_primes_of(args), args.warp_count, tile);
            mark_class_primes(class_primes_of(args) + args.warp_count, args.class_count, tile);
        }
    }
    __syncthreads();

    const uint128_t row = args.first_row + tile_row;
    if (args.thinning == 0 && row <= prime_at(&args.list, args.primes_end - 1) / ROW_NUMBERS) {
        restore_sieving_primes(args, (uint64_t)row * ROW_NUMBERS);
        __syncthreads();
    }
    if (args.count != nullptr) {
        count_tile(args, tile_row, rows);
    } else {
        store_tile(args, tile_row, rows);
    }
}

} // namespace

void tile_sieve_open(tile_sieve *sieve, gpu *card, const uint32_t *host_primes,
                     const prime_list *primes) {
    const uint32_t max_rows = card->shared_bytes / ROW_BYTES - 1; // and the spare
    sieve->rows = max_rows < PAGE_ROWS ? max_rows : max_rows / PAGE_ROWS * PAGE_ROWS;
    const uint32_t steps = sieve->rows * WARP;
    sieve->warp_end = small_primes_to(host_primes, 64 + steps / WARP_PRIME_HITS);
    sieve->class_end = small_primes_to(host_primes, steps);
    // At least 2^19, so that no window holds both a far prime and its square.
    sieve->wheel_reach = fmax(steps * WHEEL_PRIME_STEPS, 1 << 19);
    sieve->last_wheel_reach = fmax(steps * LAST_WHEEL_PRIME_STEPS, 1 << 19);
    sieve->wheel_end = (uint32_t)primes_about(sieve->wheel_reach);
    sieve->last_wheel_end = (uint32_t)primes_about(sieve->last_wheel_reach);
    const uint64_t min_wheel_prime = host_primes[sieve->class_end - 1];
    sieve->launch_tiles =
        (uint32_t)(MAX_WHEEL_MULTIPLIER * min_wheel_prime / (steps * WORD32_NUMBERS));
    sieve->far_tiles = (uint32_t)min_u64(min_u64(far_primes_max_tiles(card), sieve->launch_tiles),
                                         MAX_MARKED_PAGES * PAGE_ROWS / sieve->rows);

    sieve->list_lengths = gpu_allocate(card, MEMORY_LASTING, sieve->far_tiles * sizeof(uint32_t),
                                       "allocating the lengths of lists");
    sieve->starts = gpu_allocate(card, MEMORY_LASTING,
                                 (sieve->class_end + WARP) * sizeof(class_prime) +
                                     sieve->last_wheel_end * sizeof(wheel_prime) + ROW_BYTES * 4,
                                 "allocating the sieving primes");
    for (uint32_t i = 0; i <= PATTERNS; i++) {
        const auto shape = PATTERN_SHAPES[i];
        // A tile longer than the period, so that a block never has to wrap.
        const uint32_t words = (shape.rows + sieve->rows) * WARP;
        sieve->patterns[i] =
            gpu_allocate(card, MEMORY_LASTING, words * sizeof(uint32_t), "allocating a pattern");
        launch(card, fill_pattern, striding(card, words),
               static_cast<uint32_t *>(sieve->patterns[i].start), words, primes->small + shape.from,
               shape.to - shape.from);
    }
}

void tile_sieve_close(tile_sieve *sieve, gpu *card) {
    gpu_release(card, &sieve->starts);
    gpu_release(card, &sieve->list_lengths);
    for (gpu_memory &pattern : sieve->patterns) {
        gpu_release(card, &pattern);
    }
}

// By Mertens's theorem, with a twelfth more for the padding of quads and for chance. It errs toward
// finding that there are far primes.
double tile_sieve_hit_bytes(const tile_sieve *sieve, const double depth) {
    if (depth < 0.98 * sieve->last_wheel_reach) {
        return 0;
    }
    const double hits =
        PAGE_NUMBERS * FAR_HIT_SHARE * log(log(depth) / log(0.98 * sieve->wheel_reach));
    return (hits * 13 / 12 + 64) * sizeof(uint32_t);
}

void tile_sieve_run(const tile_sieve *sieve, gpu *card, const prime_list *primes,
                    const sieve_order *order) {
    const gpu_window &whole = order->window;
    const bool is_far = has_far_primes(sieve, order);
    tile_launch args = plan_primes(sieve, primes, is_far ? sieve->wheel_end : order->primes);
    args.tile_rows = sieve->rows;
    args.thinning = order->thinning;
    args.count = order->count == nullptr ? nullptr : &order->count->count;
    args.has_marks = is_far || order->huge_marks != nullptr;
    if (args.has_marks) {
        begin_window(card, order, 0);
    }

    const uint32_t all_rows = whole.pages * PAGE_ROWS;
    for (uint32_t row = 0; row < all_rows;) {
        const uint64_t offset_row = whole.first_page * PAGE_ROWS + row;
        args.first_row = order->base / ROW_NUMBERS + (offset_row << args.thinning);
        const uint32_t rows = shape_launch(sieve, card, order, all_rows - row, &args);
        const auto within = [&](const uint128_t n) {
            const uint128_t start = (uint128_t)offset_row * ROW_NUMBERS;
            const uint64_t span = (uint64_t)rows * ROW_NUMBERS;
            return n < start ? 0 : n - start < span ? (uint64_t)(n - start) : span;
        };
        start_progressions(sieve, within(order->lo), within((uint128_t)order->hi + 1), &args);

        const uint32_t tiles = (uint32_t)divide_up(args.rows, sieve->rows);
        if (args.has_marks || args.count == nullptr) {
            args.bitmap = reinterpret_cast<uint32_t *>(whole.words) + (size_t)row * WARP;
        }
        if (is_far) {
            args.lists = {static_cast<uint32_t *>(order->room),
                          static_cast<uint32_t *>(sieve->list_lengths.start),
                          (uint32_t)(order->room_bytes / sizeof(uint4) / tiles)};
            const far_order far = {sieve->wheel_end, order->primes, start_in_15s(args) * 15,
                                   args.thinning,    args.rows,     sieve->rows,
                                   args.lists,       args.bitmap};
            far_primes_bin(card, primes, &far);
        }
        launch_shape placing = striding(card, args.primes_end);
        placing.blocks.y = progression_count(args.difference);
        launch(card, place_primes, placing, args);
        launch(card, sieve_tiles,
               {{tiles, placing.blocks.y}, card->block_threads, (sieve->rows + 1) * ROW_BYTES},
               args);
        row += rows;
    }
}
