// Turns a sieved window, in which each set bit is a prime, into an answer. Every kernel streams the
// window's 64-bit words, and masks each down to the bits that the query selects: those in its
// range, and perhaps only the ends of tuplets or one residue class. Memory bandwidth is the limit.
//
// Counts and sums are popcounts, added up by warp and then by one atomic. A gap search keeps, for
// each length of gap, the least prime that it follows, so atomicMin merges threads in any order. A
// list is a stream compaction: count each page, take running sums to get its rank, which is the
// count of selected numbers before it, and write each number at its rank.
#include "kernels/cuda/scan/reductions.cuh"

namespace {

// Calls visit(index, word) on this thread's words, with several loads in flight.
template <typename Visitor>
DEVICE_INLINE void visit_words(const gpu_window &source, const Visitor visit) {
    constexpr uint32_t AHEAD = 4;
    const uint32_t words = source.pages * PAGE_WORDS;
    for (uint32_t index = grid_thread(); index < words; index += AHEAD * grid_threads()) {
        uint64_t loaded[AHEAD];
#pragma unroll
        for (uint32_t k = 0; k < AHEAD; k++) {
            loaded[k] = source.words[min(index + k * grid_threads(), words - 1)];
        }
#pragma unroll
        for (uint32_t k = 0; k < AHEAD; k++) {
            if (index + k * grid_threads() < words) {
                visit(index + k * grid_threads(), loaded[k]);
            }
        }
    }
}

template <bool WITH_SUM>
__global__ void total_words(const selection source, window_totals *totals) {
    word_reader reader(source, grid_threads());
    reader.seek(grid_thread());
    window_totals mine = {};
    visit_words(source.window, [&](const uint32_t index, const uint64_t word) {
        const uint64_t bits = reader.select(index, word);
        mine.count += popcount64(bits);
        if (WITH_SUM) {
            mine.word_indexes += (uint64_t)index * popcount64(bits);
            mine.offsets += word_offset_sum(bits);
        }
    });
    add_to_total(&totals->count, mine.count);
    add_to_total(&totals->word_indexes, mine.word_indexes);
    add_to_total(&totals->offsets, mine.offsets);
}

DEVICE_INLINE uint64_t prime_before_word(const word_reader &reader, const selection &source,
                                         const uint32_t index) {
    for (uint32_t back = 1; back <= index && reader.number(index - back + 1, 0) > source.spec.lo;
         back++) {
        const uint64_t primes = reader.primes(index - back);
        if (primes != 0) {
            return reader.number(index - back, highest_bit(primes));
        }
    }
    return source.prime_before;
}

__global__ void find_gaps(const selection source, const uint32_t record, uint64_t *gap_starts) {
    word_reader reader(source, grid_threads());
    visit_words(source.window, [&](const uint32_t index, const uint64_t word) {
        // A gap of two words' length or more has an empty word before its end.
        if (record >= 2 * WORD_NUMBERS && index > 0 && reader.primes(index - 1) != 0) {
            return;
        }
        uint64_t bits = gap_candidates(reader.select(index, word), record);
        uint64_t before = bits == 0 ? 0 : prime_before_word(reader, source, index);
        for (; bits != 0; bits &= bits - 1) {
            const uint64_t prime = reader.number(index, lowest_bit(bits));
            const uint32_t slot = gap_slot(prime - before);
            if (before != 0 && 2 * slot > record && before < gap_starts[slot]) {
                atomicMin(as_atomic(gap_starts + slot), (unsigned long long)before);
            }
            before = prime;
        }
    });
}

// Reductions that give each selected number its rank, and the lists that ranks make possible.
// A warp takes a page.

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
    write_rank_entries(source, ranks, list.ranks + source.window.first_page * PAGE_WORDS * 2,
                       UINT32_MAX, [&](const uint32_t rank, const uint64_t prime) {
                           prime_put(&list, rank, (uint32_t)prime);
                       });
}

} // namespace

void reduce_totals(gpu *card, const selection *source, window_totals *totals) {
    launch(card, source->spec.goal == SCAN_SUM ? total_words<true> : total_words<false>,
           striding(card, (uint64_t)source->window.pages * PAGE_WORDS), *source, totals);
}

void reduce_gaps(gpu *card, const selection *source, const uint32_t record, uint64_t *gap_starts) {
    launch(card, find_gaps, striding(card, (uint64_t)source->window.pages * PAGE_WORDS), *source,
           record, gap_starts);
}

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

void enter_primes(gpu *card, const gpu_window *source, const uint64_t *ranks,
                  const prime_list *list) {
    selection below_2_32 = all_primes_of(*source);
    below_2_32.spec.hi = UINT32_MAX;
    launch(card, write_primes, striding(card, (uint64_t)source->pages * WARP), below_2_32, ranks,
           *list);
}
