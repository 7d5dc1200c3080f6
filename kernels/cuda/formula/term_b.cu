// B (Gourdon, "Computation of pi(x)", 2001): the sum of pi(x / p) over the primes p in (y,
// sqrt(x)]. Those arguments lie beyond the rank table, so the bitmap up to x / y is sieved, or
// read, a window at a time. pi(n) is then the primes before n's page, plus those before its word in
// the page, plus one popcount.
//
// x / p falls as p rises, so the p that land in one page are consecutive. A warp takes a page,
// writes the running count of its words to shared memory, and shares those p among its lanes,
// 120 numbers to each.
#include "kernels/cuda/formula/arithmetic.cuh"
#include "kernels/cuda/scan/reductions.cuh"

// The flags of an entry's numbers that lie before `end`, which counts from the first entry's start.
DEVICE_INLINE uint32_t flags_before(const uint32_t entry, const uint64_t end) {
    const uint64_t start = (uint64_t)entry * WORD32_NUMBERS;
    return end <= start ? 0 : rank_mask((uint32_t)min_u64(end - start, WORD32_NUMBERS) - 1);
}

static __global__ void sum_b(const gpu_run run, const selection source, const uint64_t *ranks,
                             const uint64_t base, const rank_window primes) {
    __shared__ uint16_t block_ranks[PLAIN_WARPS][PAGE_WORDS];
    uint16_t *word_ranks = block_ranks[warp_index()];
    word_reader reader(source, WARP);
    uint64_t sum = 0;
    uint32_t leaves = 0;
    for (uint32_t page = grid_thread() / WARP; page < source.window.pages;
         page += grid_threads() / WARP) {
        const uint64_t start = (source.window.first_page + page) * PAGE_NUMBERS;
        const uint64_t end = start + lane_index() % 2 * PAGE_NUMBERS;
        const uint64_t edge = b_last_prime_reaching(&run.plan, end) + 1 - primes.lo;
        const uint64_t from = from_lane(edge, 1);
        const uint64_t to = from_lane(edge, 0);
        const uint32_t end_entry = from == to ? 0 : (uint32_t)divide_up(to, WORD32_NUMBERS);
        const auto flags_of = [&](const uint32_t entry) {
            return entry >= end_entry ? 0
                                      : primes.entries[entry].flags & flags_before(entry, to) &
                                            ~flags_before(entry, from);
        };
        uint32_t entry = (uint32_t)(from / WORD32_NUMBERS) + lane_index();
        uint32_t flags = flags_of(entry);
        if (__ballot_sync(ALL_LANES, flags != 0 || (from != to && entry + WARP < end_entry)) == 0) {
            continue;
        }
        visit_ranked_words(reader, source.window.words, page,
                           [&](const uint32_t index, uint64_t, const uint32_t rank) {
                               word_ranks[index % PAGE_WORDS] = (uint16_t)rank;
                           });
        __syncwarp();
        const uint64_t *words = source.window.words + (size_t)page * PAGE_WORDS;
        const uint64_t before_page = base + ranks[page];
        for (; entry < end_entry; entry += WARP, flags = flags_of(entry)) {
            leaves += popcount32(flags);
            for (; flags != 0; flags &= flags - 1) {
                const uint64_t p =
                    primes.lo + (uint64_t)entry * WORD32_NUMBERS + slot_number(first_bit(flags));
                const uint32_t n = quotient_past((uint64_t)run.plan.x, p, start);
                const uint32_t word = n / WORD_NUMBERS;
                sum += before_page + word_ranks[word] +
                       popcount64(words[word] & word_mask_through(n % WORD_NUMBERS));
            }
        }
        __syncwarp();
    }
    add_to_total(&run.sums->terms.b, sum);
    add_to_total(&run.sums->b_leaves, leaves);
}

void term_b(gpu *card, const gpu_run *run, const gpu_window *bitmap, const uint64_t *ranks,
            const uint64_t base, const rank_window *primes) {
    launch(card, sum_b, striding(card, (uint64_t)bitmap->pages * WARP), *run,
           all_primes_of(*bitmap), ranks, base, *primes);
}
