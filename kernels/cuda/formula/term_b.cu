// B (Gourdon, "Computation of pi(x)", 2001): the sum of pi(x / p) over the primes p in (y,
// sqrt(x)]. Those arguments lie beyond the rank table, so the bitmap up to x / y is sieved, or
// read, a window at a time. pi(n) is then the primes before n's page, plus those before its word in
// the page, plus one popcount.
//
// x / p falls as p rises, so the p that land in one page are consecutive. A warp takes a page,
// writes the running count of its words to shared memory, and shares those p among its lanes.
#include "kernels/cuda/formula/term_kernels.h"
#include "kernels/cuda/scan/reductions.cuh"

static __global__ void sum_b(const gpu_run run, const selection source, const uint64_t *ranks) {
    __shared__ uint16_t block_ranks[PLAIN_WARPS][PAGE_WORDS];
    uint16_t *word_ranks = block_ranks[warp_index()];
    word_reader reader(source, WARP);
    uint64_t sum = 0;
    for (uint32_t page = grid_thread() / WARP; page < source.window.pages;
         page += grid_threads() / WARP) {
        const uint64_t start = (source.window.first_page + page) * PAGE_NUMBERS;
        const uint64_t end = start + lane_index() % 2 * PAGE_NUMBERS;
        const uint32_t edge = rank_pi(run.list.ranks, b_last_prime_reaching(&run.plan, end));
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

void term_b(gpu *card, const gpu_run *run, const gpu_window *source, const uint64_t *ranks) {
    launch(card, sum_b, striding(card, (uint64_t)source->pages * WARP), *run,
           all_primes_of(*source), ranks);
}
