// Finishes a partial sieve: tests the numbers that survive it, and clears the composites' bits.
//
// A first pass tests to base 2, which nearly every composite fails. A second confirms what is
// left, at 2 to 24 times the cost. In both, a warp queues the set bits of its words and
// tests them 32 at a time, so that no lane idles. Below 2^64 most survivors are prime, and one
// pass in 64-bit arithmetic is quicker.
#include "kernels/cuda/runtime/launch.cuh"
#include "kernels/cuda/sieve/sieves.h"
#include "kernels/math/wide/primality.h"

namespace {

// Few enough that each warp's last, partly filled batch is one of many.
constexpr uint32_t BLOCKS_PER_MULTIPROCESSOR = 6;

enum class stage { base_2, confirm, whole_64_bit_test };

template <stage STAGE>
__global__ void __launch_bounds__(PLAIN_BLOCK)
    test_survivors(const gpu_window window, const scan_spec range) {
    __shared__ uint32_t waiting[PLAIN_WARPS][warp_queue::WORDS];
    warp_queue queue(waiting[warp_uniform(warp_index())]);
    const uint64_t first_word = window.first_page * PAGE_WORDS;
    const auto test = [&](const uint32_t bit) {
        const uint128_t n = range.base + word_number(first_word + bit / 64, bit % 64);
        const bool passed = STAGE == stage::base_2    ? wide_passes_base_2(n)
                            : STAGE == stage::confirm ? wide_confirm(n)
                                                      : is_prime((uint64_t)n);
        if (!passed) {
            atomicAnd(as_atomic(window.words + bit / 64), ~(1ULL << bit % 64));
        }
    };
    // A lane takes a byte, so that a narrow window still spreads over many warps.
    const uint8_t *bytes = reinterpret_cast<const uint8_t *>(window.words);
    for (uint32_t i = grid_thread(); i < window.pages * PAGE_BYTES; i += grid_threads()) {
        uint32_t bits =
            bytes[i] & (uint32_t)(scan_range_mask(&range, first_word + i / 8) >> i % 8 * 8);
        for (; __ballot_sync(ALL_LANES, bits != 0) != 0; bits &= bits - 1) {
            queue.add(bits != 0, 8 * i + (uint32_t)__ffs((int32_t)bits) - 1, test);
        }
    }
    queue.drain(test);
}

} // namespace

void survivors_test(gpu *card, const gpu_window *window, const scan_spec *range) {
    launch_shape shape = striding(card, (uint64_t)window->pages * PAGE_BYTES);
    shape.blocks.x = min(shape.blocks.x, card->multiprocessors * BLOCKS_PER_MULTIPROCESSOR);
    if (exceeds_64_bits(range->base + range->hi)) {
        launch(card, test_survivors<stage::base_2>, shape, *window, *range);
        launch(card, test_survivors<stage::confirm>, shape, *window, *range);
    } else {
        launch(card, test_survivors<stage::whole_64_bit_test>, shape, *window, *range);
    }
}
