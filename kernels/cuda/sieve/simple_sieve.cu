// The reference sieve: one thread for each prime strikes out its multiples in device memory. It
// shares no marking code with the tuned sieve, and must give the same bits.
#include "kernels/cuda/runtime/launch.cuh"
#include "kernels/cuda/sieve/sieves.h"

namespace {

// The thread for 7 walks a whole segment alone, so a segment is just one page.
constexpr uint32_t LAUNCH_SEGMENTS = 4096;
constexpr uint32_t LAUNCH_PRIMES = 1 << 24;

// From p^2 on, among the offsets in [from, to) of words that start at the number `origin`.
DEVICE_INLINE void strike(const uint64_t p, const uint128_t origin, const uint64_t from,
                          const uint64_t to, uint64_t *words) {
    const uint128_t square = (uint128_t)p * p;
    if (square > origin && square - origin >= to) {
        return;
    }
    const uint64_t origin_rest = (uint64_t)(origin >> 64 == 0 ? (uint64_t)origin % p : origin % p);
    uint64_t offset = square > origin ? max_u64((uint64_t)(square - origin), from) : from;
    offset += (p - (origin_rest + offset) % p) % p;
    offset += offset % 2 == 0 ? p : 0;
    for (; offset < to; offset += 2 * p) {
        if (wheel_has(offset)) {
            const uint32_t bit = wheel_bits_through((uint32_t)(offset % WORD_NUMBERS)) - 1;
            atomicAnd(as_atomic(words + offset / WORD_NUMBERS), ~(1ULL << bit));
        }
    }
}

// blockIdx.y picks the segment.
__global__ void strike_multiples(const prime_list list, const uint32_t from, const uint32_t to,
                                 const uint128_t origin, uint64_t *words,
                                 const uint32_t first_segment) {
    const uint64_t index = from + (uint64_t)blockIdx.x * blockDim.x + threadIdx.x;
    const uint64_t page = (uint64_t)first_segment + blockIdx.y;
    if (index < to) {
        strike(prime_at(&list, (uint32_t)index), origin, page * PAGE_NUMBERS,
               (page + 1) * PAGE_NUMBERS, words);
    }
}

// A thread takes a bit of the primes' bitmap.
__global__ void strike_huge_multiples(const huge_order order, const uint128_t origin) {
    const uint64_t bits = (uint64_t)order.primes.pages * PAGE_BYTES * 8;
    for (uint64_t bit = grid_thread(); bit < bits; bit += grid_threads()) {
        const uint64_t p = word_number(order.primes.first_page * PAGE_WORDS + bit / 64, bit % 64);
        if ((order.primes.words[bit / 64] >> bit % 64 & 1) != 0 && p >= order.least &&
            p <= order.greatest) {
            strike(p, origin, 0, (uint64_t)order.window.pages * PAGE_NUMBERS, order.window.words);
        }
    }
}

} // namespace

void simple_sieve_run(gpu *card, const prime_list *primes, const sieve_order *order) {
    const gpu_window &whole = order->window;
    const uint128_t origin = window_start(order->base, &whole);
    begin_window(card, order, 0xFF);
    if (origin == 0) {
        gpu_fill(card, whole.words, 0xFE, 1); // the number 1
    }
    for (uint32_t first = 0; first < whole.pages; first += LAUNCH_SEGMENTS) {
        for (uint32_t from = WHEEL_PRIMES; from < order->primes; from += LAUNCH_PRIMES) {
            const uint32_t to = (uint32_t)min_u64(from + LAUNCH_PRIMES, order->primes);
            const dim3 grid((uint32_t)divide_up(to - from, PLAIN_BLOCK),
                            (uint32_t)min_u64(LAUNCH_SEGMENTS, whole.pages - first));
            launch(card, strike_multiples, {grid, PLAIN_BLOCK, 0}, *primes, from, to, origin,
                   whole.words, first);
        }
    }
}

void simple_sieve_huge(gpu *card, const huge_order *order) {
    launch(card, strike_huge_multiples,
           striding(card, (uint64_t)order->primes.pages * PAGE_BYTES * 8), *order,
           window_start(order->base, &order->window));
}
