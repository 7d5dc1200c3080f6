// Sieving primes far longer than a tile. Near 2^64 there are 203 million, and if every block tried
// each of them on its own tile, nearly all the tries would miss. So one pass over them, a thread to
// a prime, finds their hits in a window of up to a thousand tiles.
//
// Marking those hits where they fall would be a scattered atomic in device memory each, which is
// slow unless the whole window fits the L2 cache. Instead a block sorts its hits into a bin for
// each tile, in shared memory, and when the bins are nearly full it appends each to its tile's list
// in one piece. The tile later strikes its list in shared memory. A hit that finds its bin or its
// list full is marked in the window after all, so neither size has to be right.
//
// Huge primes, those past the prime list, are read from a bitmap. Each hits a window once at most
// and nearly all miss it, so the time goes into dividing, and their few hits are marked directly.
//
// A hit is an index among the window's odd numbers, which fits 32 bits.
#include "kernels/cuda/sieve/long_division.cuh"
#include "kernels/cuda/sieve/planar.cuh"
#include "kernels/cuda/sieve/sieves.h"

namespace {

constexpr uint32_t LAUNCH_PRIMES = 1 << 26;
constexpr uint32_t MIN_BIN_HITS = 48;
constexpr uint32_t MIN_SHARED_BYTES = 16 << 10; // however small the tiles are made

// The patterns mark every multiple of a prime up to 23, which spares two thirds of the odd
// multiples of a far prime. Bit j says that 2j + 1 is coprime to the period.
template <uint32_t... PRIMES>
struct coprime_bits {
    static constexpr uint32_t PERIOD = (PRIMES * ...);
    static constexpr uint32_t WORDS = PERIOD / 32 + 2;
    uint32_t words[WORDS];

    constexpr coprime_bits() noexcept : words{} {
        for (uint32_t &word : words) {
            word = UINT32_MAX;
        }
        for (const uint32_t p : {PRIMES...}) {
            for (uint32_t j = p / 2; j < 32 * WORDS; j += p) {
                words[j / 32] &= ~(1u << j % 32);
            }
        }
    }

    // The 32 bits from j, which is less than the period.
    __device__ uint32_t from(const uint32_t j) const {
        return __funnelshift_r(words[j / 32], words[j / 32 + 1], j);
    }
};

using low_bits = coprime_bits<3, 5, 7, 11, 13>;
using high_bits = coprime_bits<17, 19, 23>;

struct alignas(16) coprime_tables {
    low_bits low;
    high_bits high;
};

__device__ const coprime_tables COPRIME = {};

// A long j's place in a period is kept as a 32-bit fraction of it, since such sums wrap by
// themselves. It starts half a place up, so that the roundings never carry it into another.
template <uint32_t PERIOD>
struct period_fraction {
    uint32_t value;

    // In a thin bitmap j moves 2^thinning at a time. So the tables are read where (2j + 1) /
    // 2^thinning lies, which is coprime just as often, and moves by one.
    static uint32_t place_of(const uint128_t j, const uint32_t thinning) {
        const uint32_t odd = halve_mod((uint32_t)((2 * j + 1) % PERIOD), thinning, PERIOD);
        return halve_mod((odd + PERIOD - 1) % PERIOD, 1, PERIOD);
    }

    static period_fraction origin(const uint32_t thinning) {
        return {(uint32_t)(((2 * (uint64_t)place_of(0, thinning) + 1) << 31) / PERIOD)};
    }

    // (2^(19 * place - thinning) mod PERIOD) / PERIOD, in units of 2^-64.
    static uint64_t weight(const uint32_t place, const uint32_t thinning) {
        const uint32_t whole = (uint32_t)(((uint128_t)1 << DIGIT_BITS * place) % PERIOD);
        return (uint64_t)(((uint128_t)halve_mod(whole, thinning, PERIOD) << 64) / PERIOD);
    }

    __device__ void add(const uint32_t part, const uint64_t part_weight) {
        value += __umulhi(part, (uint32_t)part_weight) + part * (uint32_t)(part_weight >> 32);
    }

    // (j + ahead) mod PERIOD, for `ahead` below 2^16.
    __device__ uint32_t plus(const uint32_t ahead) const {
        return __umulhi(value + ahead * (UINT32_MAX / PERIOD), PERIOD);
    }
};

using low_fraction = period_fraction<low_bits::PERIOD>;
using high_fraction = period_fraction<high_bits::PERIOD>;

DEVICE_INLINE void mark_hit(uint32_t *marks, const uint32_t hit) {
    constexpr uint32_t BYTE_ODDS = WHEEL / 2;
    const planar_bit place =
        planar_place(hit / BYTE_ODDS * 8 + near_wheel_bit(2 * (hit % BYTE_ODDS) + 1));
    atomicOr(marks + place.word, place.mask);
}

struct far_pass {
    prime_list list;
    uint32_t from, to;
    dividend half_start;
    uint64_t weights[MAX_DIGITS + 1][2];
    low_fraction low_origin;
    high_fraction high_origin;
    uint32_t thinning;

    uint32_t odds, tiles;
    uint64_t per_tile; // 2^64 over the odd numbers in a tile, rounded up
    uint32_t bin_quads;
    uint64_t per_bin;      // 2^64 over that
    float round_multiples; // the odd multiples for each thread that nearly fill the bins
    uint32_t run_length;   // the most that a thread takes at once
    hit_lists lists;
    uint32_t *marks;
};

// Where a bin's quads go, by their indexes among the quads of all the bins.
struct alignas(8) bin_span {
    uint32_t to_list, end;
};

constexpr uint32_t BIN_OVERHEAD = sizeof(bin_span) + sizeof(uint32_t);

// The block's shared memory. All of its threads construct it and flush it together.
class hit_bins {
  public:
    __device__ explicit hit_bins(const far_pass &pass)
        : pass_(pass), coprime_(reinterpret_cast<coprime_tables *>(dynamic_shared)),
          quads_(reinterpret_cast<uint4 *>(coprime_ + 1)),
          spans_(reinterpret_cast<bin_span *>(quads_ + pass.tiles * pass.bin_quads)),
          counts_(reinterpret_cast<uint32_t *>(spans_ + pass.tiles)) {
        for (uint32_t i = threadIdx.x; i < sizeof COPRIME / sizeof(uint4); i += blockDim.x) {
            dynamic_shared[i] = reinterpret_cast<const uint4 *>(&COPRIME)[i];
        }
        for (uint32_t tile = threadIdx.x; tile < pass.tiles; tile += blockDim.x) {
            counts_[tile] = 0;
        }
        __syncthreads();
    }

    __device__ const coprime_tables &coprime() const {
        return *coprime_;
    }

    __device__ void add(const uint32_t hit) const {
        const uint32_t tile = quotient(hit, pass_.per_tile);
        const uint32_t slot = atomicAdd(counts_ + tile, 1);
        if (slot < 4 * pass_.bin_quads) {
            bin(tile)[slot] = hit;
        } else {
            mark_hit(pass_.marks, hit);
        }
    }

    __device__ void flush() const {
        __syncthreads();
        for (uint32_t tile = threadIdx.x; tile < pass_.tiles; tile += blockDim.x) {
            reserve(tile);
        }
        __syncthreads();
#pragma unroll 4
        for (uint32_t i = threadIdx.x; i < pass_.tiles * pass_.bin_quads; i += blockDim.x) {
            const bin_span span = spans_[quotient(i, pass_.per_bin)];
            if (i < span.end) {
                reinterpret_cast<uint4 *>(pass_.lists.hits)[i + span.to_list] = quads_[i];
            }
        }
        __syncthreads();
    }

  private:
    static __device__ uint32_t quotient(const uint32_t n, const uint64_t reciprocal) {
        return (uint32_t)((n * (reciprocal >> 32) + __umulhi(n, (uint32_t)reciprocal)) >> 32);
    }

    __device__ uint32_t *bin(const uint32_t tile) const {
        return reinterpret_cast<uint32_t *>(quads_ + tile * pass_.bin_quads);
    }

    // Lists move in quads, and a bin's last one is filled by repeating a hit.
    __device__ void reserve(const uint32_t tile) const {
        const uint32_t room = pass_.lists.room;
        uint32_t *hits = bin(tile);
        const uint32_t count = min(counts_[tile], 4 * pass_.bin_quads);
        const uint32_t quads = (count + 3) / 4;
        const uint32_t place = min(atomicAdd(pass_.lists.lengths + tile, quads), room);
        for (uint32_t i = count; i < 4 * quads; i++) {
            hits[i] = hits[0];
        }
        const uint32_t listed = min(quads, room - place);
#pragma unroll 1
        for (uint32_t i = 4 * listed; i < count; i++) {
            mark_hit(pass_.marks, hits[i]);
        }
        const uint32_t first = tile * pass_.bin_quads;
        spans_[tile] = {tile * room + place - first, first + listed};
        counts_[tile] = 0;
    }

    const far_pass &pass_;
    coprime_tables *const coprime_;
    uint4 *const quads_;
    bin_span *const spans_;
    uint32_t *const counts_;
};

// The odd multiples of one prime in the window.
class odd_multiples {
  public:
    __device__ odd_multiples(const far_pass &pass, const uint32_t p, const bool wanted,
                             const bool is_thin)
        : p_(p), low_(pass.low_origin), high_(pass.high_origin) {
        const divisor<uint32_t> by(p);
        const auto add_to_multiplier = [&](const uint32_t place, const uint32_t part) {
            low_.add(part, pass.weights[place][0]);
            high_.add(part, pass.weights[place][1]);
        };
        first_ = by.odds_before_multiple(pass.half_start, add_to_multiplier);
        first_ = is_thin ? by.thin(first_, pass.thinning, add_to_multiplier) : first_;
        uint64_t rest = (uint64_t)pass.odds + (p - 1 - first_);
        count_ = wanted && first_ < pass.odds ? by.divide(rest) : 0;
    }

    // Bins those that matter among `length` of them, at most 32.
    __device__ void bin_run(const hit_bins &bins, const uint32_t from,
                            const uint32_t length) const {
        if (from >= count_) {
            return;
        }
        uint32_t left = __funnelshift_lc(ALL_LANES, 0, min(length, count_ - from)) &
                        bins.coprime().low.from(low_.plus(from)) &
                        bins.coprime().high.from(high_.plus(from));
        const uint32_t start = first_ + from * p_;
        while (left != 0) {
            const uint32_t index = 31 - (uint32_t)__clz((int32_t)left);
            left ^= 1u << index;
            bins.add(start + index * p_);
        }
    }

  private:
    const uint32_t p_;
    uint32_t first_, count_;
    low_fraction low_;
    high_fraction high_;
};

// The block takes a batch of neighbouring primes at a time. Its least one says how many hits to
// expect, so all threads agree on when to flush without counting.
template <bool IS_THIN>
__global__ void __launch_bounds__(1024) bin_far_hits(const __grid_constant__ far_pass pass) {
    const hit_bins bins(pass);
    // Batches are dealt back and forth, since the first have the most hits.
    uint32_t leap = (2 * (gridDim.x - blockIdx.x) - 1) * blockDim.x;
    uint32_t first = pass.from + blockIdx.x * blockDim.x;
    uint32_t next_least = 0;
    uint32_t next_group = 0;
    uint32_t next_bits = 0;
    const auto fetch = [&] {
        const uint32_t index = min(first + threadIdx.x, pass.to - 1);
        next_least = pass.list.group_starts[min(first, pass.to - 1) / PRIME_GROUP];
        next_group = pass.list.group_starts[index / PRIME_GROUP];
        next_bits = pass.list.low_bits[index];
    };
    fetch();
    float binned = 0;
    while (first < pass.to) {
        float expected = __fdividef((float)pass.odds, (float)next_least);
        const uint32_t p = prime_in_group(next_group, next_bits);
        const bool wanted = first + threadIdx.x < pass.to;
        first += leap;
        leap = 2 * grid_threads() - leap;
        fetch();
        const odd_multiples multiples(pass, p, wanted, IS_THIN);

        uint32_t runs = 1;
        uint32_t length = pass.run_length;
        uint32_t run = 0;
        if (expected + 1.01F >= (float)pass.run_length) {
            const uint32_t most = (uint32_t)(expected + 1.01F);
            runs = (most + length - 1) / length;
            length = (most + runs - 1) / runs;
            expected = __fdividef(expected, (float)runs);
            // Threads that all began with the first run would crowd into the same few bins.
            run = __umulhi(threadIdx.x * 0x9E3779B9u, runs);
        }
        for (uint32_t left = runs; left > 0; left--) {
            binned += expected;
            if (binned > pass.round_multiples) {
                bins.flush();
                binned = expected;
            }
            multiples.bin_run(bins, run * length, length);
            run = run + 1 == runs ? 0 : run + 1;
        }
    }
    bins.flush();
}

struct huge_pass {
    gpu_window primes;
    uint64_t least, greatest;
    dividend half_start;
    uint32_t odds;
    uint32_t thinning;
    uint32_t low_phase, high_phase; // of the window's first odd number
    uint32_t *marks;
};

template <bool IS_THIN>
__global__ void __launch_bounds__(PLAIN_BLOCK)
    mark_huge_hits(const __grid_constant__ huge_pass pass) {
    scan_spec range = {};
    range.lo = pass.least;
    range.hi = pass.greatest;
    const uint64_t first_word = pass.primes.first_page * PAGE_WORDS;
    for (uint32_t i = grid_thread(); i < pass.primes.pages * PAGE_WORDS; i += grid_threads()) {
        uint64_t bits = pass.primes.words[i] & scan_range_mask(&range, first_word + i);
        for (; bits != 0; bits &= bits - 1) {
            const uint64_t p = word_number(first_word + i, lowest_bit(bits));
            const divisor<uint64_t> by(p);
            const auto ignore = [](uint32_t, uint32_t) {};
            uint64_t hit = by.odds_before_multiple(pass.half_start, ignore);
            hit = IS_THIN ? by.thin(hit, pass.thinning, ignore) : hit;
            for (; hit < pass.odds; hit += p) {
                const uint32_t low = ((uint32_t)hit + pass.low_phase) % low_bits::PERIOD;
                const uint32_t high = ((uint32_t)hit + pass.high_phase) % high_bits::PERIOD;
                if ((COPRIME.low.from(low) & COPRIME.high.from(high) & 1) != 0) {
                    mark_hit(pass.marks, (uint32_t)hit);
                }
            }
        }
    }
}

uint32_t bytes_for_bins(const gpu *card) {
    return (uint32_t)(max_u64(card->shared_bytes, MIN_SHARED_BYTES) - sizeof COPRIME);
}

// `start` is what offset 0 stands for.
uint128_t half_first_odd(const uint128_t start, const uint32_t thinning) {
    return (start + (1u << thinning)) / 2;
}

// p(n) > n ln n, by Rosser's theorem.
uint64_t least_prime_from(const uint32_t index) {
    return (uint64_t)(index * log(index));
}

} // namespace

uint32_t far_primes_max_tiles(const gpu *card) {
    return bytes_for_bins(card) / (MIN_BIN_HITS * 4 + BIN_OVERHEAD);
}

void far_primes_bin(gpu *card, const prime_list *primes, const far_order *order) {
    const uint32_t tile_odds = order->tile_rows * ROW_ODDS;
    const uint32_t odds = order->rows * ROW_ODDS;
    const uint32_t tiles = (uint32_t)divide_up(order->rows, order->tile_rows);
    const uint32_t bin_quads = (bytes_for_bins(card) / tiles - BIN_OVERHEAD) / sizeof(uint4);
    const uint32_t threads = card->block_threads;
    // A bin's hits vary by their square root, so about one in 500 overflows.
    const double bin_fill = 4.0 * bin_quads - 1.5 * sqrt(4.0 * bin_quads);
    const double round_multiples =
        bin_fill * fmax((double)odds / tile_odds, 1) / (2 * FAR_HIT_SHARE * threads);
    far_pass pass = {*primes,
                     order->from,
                     order->to,
                     dividend(0, 0),
                     {},
                     low_fraction::origin(order->thinning),
                     high_fraction::origin(order->thinning),
                     order->thinning,
                     odds,
                     tiles,
                     UINT64_MAX / tile_odds + 1,
                     bin_quads,
                     UINT64_MAX / bin_quads + 1,
                     (float)round_multiples,
                     (uint32_t)fmin(round_multiples + 1, WARP),
                     order->lists,
                     order->marks};
    for (uint32_t place = 0; place <= MAX_DIGITS; place++) {
        pass.weights[place][0] = low_fraction::weight(place, order->thinning);
        pass.weights[place][1] = high_fraction::weight(place, order->thinning);
    }
    gpu_fill(card, order->lists.lengths, 0, tiles * sizeof(uint32_t));
    // The least primes have a launch of their own, since greater ones may take a digit less.
    for (; pass.from < order->to; pass.from = pass.to) {
        const uint64_t count = min_u64(UINT64_C(15) * pass.from, LAUNCH_PRIMES);
        pass.to = (uint32_t)min_u64(pass.from + count, order->to);
        pass.half_start =
            dividend(half_first_odd(order->start, order->thinning), least_prime_from(pass.from));
        if (pass.half_start.length <= 1) {
            pass.to = (uint32_t)min_u64(pass.from + LAUNCH_PRIMES, order->to);
        }
        const uint64_t batches = divide_up(pass.to - pass.from, threads);
        launch(card, order->thinning != 0 ? bin_far_hits<true> : bin_far_hits<false>,
               {(uint32_t)min_u64(batches, card->multiprocessors), threads,
                (uint32_t)(sizeof COPRIME + tiles * (bin_quads * sizeof(uint4) + BIN_OVERHEAD))},
               pass);
    }
}

void huge_primes_mark(gpu *card, const huge_order *order) {
    const uint32_t thinning = order->thinning;
    const uint128_t half_start = half_first_odd(
        order->base + thin_offset(thinning, order->window.first_page * PAGE_NUMBERS), thinning);
    const uint64_t least = max_u64(order->least, order->primes.first_page * PAGE_NUMBERS);
    const huge_pass pass = {order->primes,
                            least,
                            order->greatest,
                            dividend(half_start, least),
                            order->window.pages * (PAGE_NUMBERS / 2),
                            thinning,
                            low_fraction::place_of(half_start, thinning),
                            high_fraction::place_of(half_start, thinning),
                            reinterpret_cast<uint32_t *>(order->window.words)};
    launch(card, thinning != 0 ? mark_huge_hits<true> : mark_huge_hits<false>,
           striding(card, (uint64_t)order->primes.pages * PAGE_WORDS), pass);
}
