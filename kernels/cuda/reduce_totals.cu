// Reductions that leave a few numbers: counts, sums and gaps.
#include "kernels/cuda/selection.cuh"

namespace {

// Calls visit(index, word) on this thread's words, with several loads in flight.
template <typename Visitor>
DEVICE_INLINE void visit_words(const window &source, const Visitor visit) {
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
    constexpr uint32_t FURTHEST = LONGEST_PRIME_GAP / WORD_NUMBERS + 2;
    for (uint32_t back = 1; back <= FURTHEST; back++) {
        if (back > index) {
            return source.prime_before;
        }
        const uint64_t primes = reader.primes(index - back);
        if (primes != 0) {
            return reader.number(index - back, highest_bit(primes));
        }
    }
    return 0;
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
            const uint64_t gap = min_u64(prime - before, LONGEST_PRIME_GAP);
            if (before != 0 && gap > record && before < gap_starts[gap / 2]) {
                atomicMin(as_atomic(gap_starts + gap / 2), (unsigned long long)before);
            }
            before = prime;
        }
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
