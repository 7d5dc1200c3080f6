// Sieving primes far longer than a tile. Near 2^64 there are 203 million, and if every block tried
// each of them on its own tile, nearly all the tries would miss. So one pass over them, a thread to
// a prime, marks a whole window of many tiles in device memory, and each tile then starts from
// those marks. The window is kept small enough for the L2 cache: beyond it the same atomics are six
// times slower.
//
// Most of these primes miss even the window, which would leave a lane or two of each warp marking.
// So a warp first only finds the multiples that hit it, and queues them; it marks them 32 at a
// time, with every lane busy.
#include "kernels/cuda/runtime/launch.cuh"
#include "kernels/cuda/sieve/planar.cuh"
#include "kernels/cuda/sieve/sieves.h"
#include "kernels/formula/reciprocal.h"
#include "kernels/math/montgomery.h"

namespace {

constexpr uint32_t LAUNCH_PRIMES = 1 << 26;

// The tiles mark every multiple of a small prime anyway, and an atomic costs far more than testing
// for these. That drops half of the marks.
template <uint32_t... PRIMES>
struct divisor_filter {
    // p divides start + offset exactly when offset / p + shift, mod 2^32, is at most 2^32 / p.
    uint32_t shifts[sizeof...(PRIMES)];

    explicit divisor_filter(const uint64_t start)
        : shifts{(uint32_t)(start % PRIMES * odd_inverse(PRIMES))...} {}

    __device__ bool passes(const uint32_t offset) const {
        const uint32_t *shift = shifts;
        bool passed = true;
        ((passed &= offset * (uint32_t)odd_inverse(PRIMES) + *shift++ > UINT32_MAX / PRIMES), ...);
        return passed;
    }
};

using small_divisors = divisor_filter<7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59, 61>;

struct far_pass {
    prime_list list;
    uint32_t from, to;
    uint64_t start;
    uint32_t numbers;
    uint32_t *marks;
    small_divisors filter;
};

DEVICE_INLINE void mark_offset(const far_pass &pass, const uint32_t offset) {
    if (pass.filter.passes(offset)) {
        const planar_bit place = planar_place(offset / WHEEL * 8 + near_wheel_bit(offset % WHEEL));
        atomicOr(pass.marks + place.word, place.mask);
    }
}

DEVICE_INLINE void queue_multiples(const far_pass &pass, const uint32_t p, const bool wanted,
                                   warp_queue &queue) {
    // The quotient is below 2^46, so the nearest integer is its floor or its ceiling.
    const double rounded = fma((double)pass.start, quick_reciprocal(p), RECIPROCAL_ROUNDER);
    const uint64_t nearest = (uint64_t)__double_as_longlong(rounded) & ((UINT64_C(1) << 48) - 1);
    const uint64_t distance = nearest * p - pass.start;
    const uint32_t is_floor = (uint32_t)(distance >> 63);
    // 2^24 is 16 mod 30.
    wheel_walk walk(((uint32_t)(nearest >> 24) * 16 + ((uint32_t)nearest & 0xFFFFFF) + is_floor) %
                    WHEEL);
    uint64_t offset = distance + (uint64_t)(is_floor + walk.skip) * p;
    const uint64_t end = wanted ? pass.numbers : 0;
    do {
        queue.add(offset < end, (uint32_t)offset,
                  [&](const uint32_t hit) { mark_offset(pass, hit); });
        offset += (uint64_t)walk.next_gap() * p;
    } while (__ballot_sync(ALL_LANES, offset < end) != 0);
}

__global__ void __launch_bounds__(PLAIN_BLOCK) mark_far_primes(const far_pass pass) {
    __shared__ uint32_t hits[PLAIN_WARPS][warp_queue::WORDS];
    warp_queue queue(hits[warp_uniform(warp_index())]);
    const auto load = [&](const uint32_t index) {
        const uint32_t i = min(index, pass.to - 1);
        // Streamed, so that the list does not push the marks out of the cache.
        return prime_in_group(pass.list.group_starts[i / PRIME_GROUP],
                              __ldcs(pass.list.low_bits + i));
    };
    uint32_t next = load(pass.from + grid_thread());
    for (uint32_t first = warp_uniform(pass.from + grid_thread()); first < pass.to;
         first += grid_threads()) {
        const uint32_t p = next;
        next = load(first + grid_threads() + lane_index());
        queue_multiples(pass, p, first + lane_index() < pass.to, queue);
    }
    queue.drain([&](const uint32_t hit) { mark_offset(pass, hit); });
}

} // namespace

void far_primes_mark(gpu *card, const prime_list *primes, const uint32_t from, const uint32_t to,
                     const gpu_window *part) {
    const uint64_t start = part->first_page * PAGE_NUMBERS;
    far_pass pass = {*primes,
                     from,
                     to,
                     start,
                     part->pages * PAGE_NUMBERS,
                     reinterpret_cast<uint32_t *>(part->words),
                     small_divisors(start)};
    gpu_fill(card, part->words, 0, (size_t)part->pages * PAGE_BYTES);
    for (; pass.from < to; pass.from = pass.to) {
        pass.to = (uint32_t)min_u64(pass.from + LAUNCH_PRIMES, to);
        launch(card, mark_far_primes, striding(card, pass.to - pass.from), pass);
    }
}
