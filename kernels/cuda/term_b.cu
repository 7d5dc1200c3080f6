// B: a warp ranks the words of one page, and answers pi(x / p) for every p that lands in it.
#include "kernels/cuda/formula_terms.h"
#include "kernels/cuda/selection.cuh"

// The index of the first prime in (y, sqrt] for which x / p is below n.
DEVICE_INLINE uint32_t first_prime_below(const formula_run &run, const uint64_t n) {
    const uint64_t bound = min_u64(max_u64(run.plan.x / max_u64(n, 1), run.plan.y), run.plan.sqrt);
    return rank_pi(run.list.ranks, (uint32_t)bound);
}

static __global__ void sum_b(const formula_run run, const selection source, const uint64_t *ranks) {
    __shared__ uint16_t block_ranks[PLAIN_WARPS][PAGE_WORDS];
    uint16_t *word_ranks = block_ranks[warp_index()];
    word_reader reader(source, WARP);
    uint64_t sum = 0;
    for (uint32_t page = grid_thread() / WARP; page < source.window.pages;
         page += grid_threads() / WARP) {
        const uint64_t start = (source.window.first_page + page) * PAGE_NUMBERS;
        const uint32_t edge = first_prime_below(run, start + lane_index() % 2 * PAGE_NUMBERS);
        const uint32_t from = from_lane(edge, 1);
        const uint32_t to = from_lane(edge, 0);
        if (from == to) {
            continue;
        }
        visit_ranked_words(reader, source.window.words, page,
                           [&](const uint32_t index, uint64_t, const uint32_t rank) {
                               word_ranks[index % PAGE_WORDS] = (uint16_t)rank;
                           });
        __syncwarp();
        const uint64_t *words = source.window.words + (size_t)page * PAGE_WORDS;
        for (uint32_t i = from + lane_index(); i < to; i += WARP) {
            const uint32_t n = (uint32_t)(run.plan.x / prime_at(&run.list, i) - start);
            const uint32_t word = n / WORD_NUMBERS;
            sum += WHEEL_PRIMES + ranks[page] + word_ranks[word] +
                   popcount64(words[word] & word_mask_through(n % WORD_NUMBERS));
        }
        __syncwarp();
    }
    add_to_total(&run.sums->b, sum);
}

void term_b(gpu *card, const formula_run *run, const window *source, const uint64_t *ranks) {
    launch(card, sum_b, striding(card, (uint64_t)source->pages * WARP), *run,
           all_primes_of(*source), ranks);
}
