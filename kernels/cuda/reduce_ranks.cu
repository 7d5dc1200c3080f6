// Reductions that give each selected number its rank, and the lists that ranks make possible.
// A warp takes a page.
#include "kernels/cuda/selection.cuh"

namespace {

__global__ void count_pages(const selection source, uint64_t *counts) {
    word_reader reader(source, WARP);
    for (uint32_t page = grid_thread() / WARP; page < source.window.pages;
         page += grid_threads() / WARP) {
        const uint32_t first = page * PAGE_WORDS + lane_index();
        uint32_t count = 0;
        reader.seek(first);
#pragma unroll 4
        for (uint32_t index = first; index < first + PAGE_WORDS; index += WARP) {
            count += popcount64(reader.select(index, source.window.words[index]));
        }
        count = warp_sum(count);
        if (lane_index() == 0) {
            counts[page] = count;
        }
    }
}

// One block. Each warp sums its own stretch, and then goes over it again from the right start.
__global__ void __launch_bounds__(1024)
    sum_up(const uint64_t base, uint64_t *values, const uint32_t count) {
    __shared__ uint64_t stretch_sums[WARP];
    const uint32_t stretch = (uint32_t)divide_up(count, blockDim.x) * WARP;
    const uint32_t first = 1 + warp_index() * stretch + lane_index();
    uint64_t sum = 0;
#pragma unroll 4
    for (uint32_t i = first; i < first + stretch; i += WARP) {
        sum += i <= count ? values[i] : 0;
    }
    sum = warp_sum(sum);
    if (lane_index() == 0) {
        stretch_sums[warp_index()] = sum;
    }
    __syncthreads();
    uint64_t before = base + warp_sum(lane_index() < warp_index() ? stretch_sums[lane_index()] : 0);
    for (uint32_t i = first; i < first + stretch; i += WARP) {
        const uint64_t through = before + warp_running_sum(i <= count ? values[i] : 0);
        if (i <= count) {
            values[i] = through;
        }
        before = from_lane(through, WARP - 1);
    }
    if (threadIdx.x == 0) {
        values[0] = base;
    }
}

__global__ void write_numbers(const selection source, const uint32_t pages, const uint64_t *ranks,
                              uint64_t *list) {
    word_reader reader(source, WARP);
    for (uint32_t page = grid_thread() / WARP; page < pages; page += grid_threads() / WARP) {
        uint64_t *page_list = list + ranks[page];
        visit_ranked_words(reader, source.window.words, page,
                           [&](const uint32_t index, uint64_t bits, uint32_t rank) {
                               for (; bits != 0; bits &= bits - 1) {
                                   page_list[rank++] = reader.number(index, lowest_bit(bits));
                               }
                           });
    }
}

__global__ void write_primes(const selection source, const uint64_t *ranks, const prime_list list) {
    word_reader reader(source, WARP);
    rank_entry *entries = list.ranks + source.window.first_page * PAGE_WORDS * 2;
    for (uint32_t page = grid_thread() / WARP; page < source.window.pages;
         page += grid_threads() / WARP) {
        const uint32_t page_rank = (uint32_t)ranks[page];
        visit_ranked_words(reader, source.window.words, page,
                           [&](const uint32_t index, uint64_t bits, const uint32_t rank_in_page) {
                               uint32_t rank = page_rank + rank_in_page;
                               entries[2 * index] = {(uint32_t)bits, rank};
                               entries[2 * index + 1] = {(uint32_t)(bits >> 32),
                                                         rank + popcount32((uint32_t)bits)};
                               for (; bits != 0; bits &= bits - 1) {
                                   prime_put(&list, rank++,
                                             (uint32_t)reader.number(index, lowest_bit(bits)));
                               }
                           });
    }
}

} // namespace

void running_sums(gpu *card, const uint64_t base, uint64_t *values, const uint32_t count) {
    launch(card, sum_up, {1, card->block_threads, 0}, base, values, count);
}

void rank_pages(gpu *card, const selection *source, const uint64_t base, uint64_t *ranks) {
    launch(card, count_pages, striding(card, (uint64_t)source->window.pages * WARP), *source,
           ranks + 1);
    running_sums(card, base, ranks, source->window.pages);
}

void list_numbers(gpu *card, const selection *source, const uint32_t pages, const uint64_t *ranks,
                  uint64_t *list) {
    launch(card, write_numbers, striding(card, (uint64_t)pages * WARP), *source, pages, ranks,
           list);
}

void enter_primes(gpu *card, const window *source, const uint64_t *ranks, const prime_list *list) {
    selection below_2_32 = all_primes_of(*source);
    below_2_32.spec.hi = UINT32_MAX;
    launch(card, write_primes, striding(card, (uint64_t)source->pages * WARP), below_2_32, ranks,
           *list);
}
