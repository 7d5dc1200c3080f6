// The reference sieve: one thread for each prime strikes out its multiples in device memory. It
// shares no marking code with the tuned sieve, and must give the same bits.
#include "kernels/cuda/runtime/launch.cuh"
#include "kernels/cuda/sieve/sieves.h"

namespace {

// The thread for 7 walks a whole segment alone, so a segment is just one page.
constexpr uint32_t LAUNCH_SEGMENTS = 4096;
constexpr uint32_t LAUNCH_PRIMES = 1 << 24;

// blockIdx.y picks the segment. Offsets count from the window's start, so nothing wraps at 2^64.
__global__ void strike_multiples(const prime_list list, const uint32_t from, const uint32_t to,
                                 const gpu_window whole, const uint32_t first_segment) {
    const uint64_t index = from + (uint64_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (index >= to) {
        return;
    }
    const uint64_t p = prime_at(&list, (uint32_t)index);
    const uint64_t page = (uint64_t)first_segment + blockIdx.y;
    const uint64_t end = (page + 1) * PAGE_NUMBERS;
    const uint64_t origin = whole.first_page * PAGE_NUMBERS;
    const uint64_t start = max_u64(origin + page * PAGE_NUMBERS, p * p);
    uint64_t offset = start - origin + (p - start % p) % p;
    offset += offset % 2 == 0 ? p : 0;
    for (; offset < end; offset += 2 * p) {
        if (wheel_has(offset)) {
            const uint32_t bit = wheel_bits_through((uint32_t)(offset % WORD_NUMBERS)) - 1;
            atomicAnd(as_atomic(whole.words + offset / WORD_NUMBERS), ~(1ULL << bit));
        }
    }
}

} // namespace

void simple_sieve_run(gpu *card, const prime_list *primes, const sieve_order *order) {
    const gpu_window &whole = order->window;
    gpu_fill(card, whole.words, 0xFF, (size_t)whole.pages * PAGE_BYTES);
    if (whole.first_page == 0) {
        gpu_fill(card, whole.words, 0xFE, 1); // the number 1
    }
    for (uint32_t first = 0; first < whole.pages; first += LAUNCH_SEGMENTS) {
        for (uint32_t from = WHEEL_PRIMES; from < order->primes; from += LAUNCH_PRIMES) {
            const uint32_t to = (uint32_t)min_u64(from + LAUNCH_PRIMES, order->primes);
            const dim3 grid((uint32_t)divide_up(to - from, PLAIN_BLOCK),
                            (uint32_t)min_u64(LAUNCH_SEGMENTS, whole.pages - first));
            launch(card, strike_multiples, {grid, PLAIN_BLOCK, 0}, *primes, from, to, whole, first);
        }
    }
}
