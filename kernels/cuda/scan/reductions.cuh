// The device's loop over the parts in scan.h: reads a window's words, and selects their bits.
#pragma once

#include "kernels/cuda/scan/reductions.h"

#include "kernels/cuda/runtime/launch.cuh"

// Every thread of the block constructs one, before any returns. A thread then reads words at a
// constant stride, which lets it follow a residue class without dividing.
class word_reader {
  public:
    __device__ word_reader(const selection &source, const uint32_t stride)
        : source_(source), first_word_(source.window.first_page * PAGE_WORDS) {
        __shared__ uint64_t masks[WORD_NUMBERS + 1];
        class_masks_ = masks;
        const uint64_t modulus = source.spec.modulus;
        if (modulus != 0) {
            for (uint32_t offset = threadIdx.x; offset <= WORD_NUMBERS; offset += blockDim.x) {
                masks[offset] = class_mask(modulus, offset);
            }
            class_step_ = (uint64_t)stride * WORD_NUMBERS % modulus;
            __syncthreads();
        }
    }

    // Before the first of a run of strided reads.
    __device__ void seek(const uint32_t index) {
        if (source_.spec.modulus != 0) {
            class_offset_ = class_offset(&source_.spec, first_word_ + index);
        }
    }

    __device__ uint64_t primes(const uint32_t index) const {
        return in_range(index, source_.window.words[index]);
    }

    __device__ uint64_t number(const uint32_t index, const uint32_t bit) const {
        return word_number(first_word_ + index, bit);
    }

    // The selected bits of the next word of the run, whose raw bits the caller has loaded.
    __device__ uint64_t select(const uint32_t index, const uint64_t word) {
        const scan_spec &spec = source_.spec;
        uint64_t bits = in_range(index, word);
        if (spec.tuplet != 0) {
            const bool prime_before = index == 0
                                          ? source_.prime_before + 1 == first_word_ * WORD_NUMBERS
                                          : primes(index - 1) >> 63 != 0;
            bits = tuplet_ends(spec.tuplet, bits, prime_before);
        }
        if (spec.modulus != 0) {
            bits &= class_masks_[min_u64(class_offset_, WORD_NUMBERS)];
            class_offset_ = subtract_mod(class_offset_, class_step_, spec.modulus);
        }
        return bits;
    }

  private:
    // The range ends in the window's first and last pages, if at all.
    __device__ uint64_t in_range(const uint32_t index, const uint64_t word) const {
        const bool at_edge = index < PAGE_WORDS || index >= (source_.window.pages - 1) * PAGE_WORDS;
        return at_edge ? word & scan_range_mask(&source_.spec, first_word_ + index) : word;
    }

    const selection &source_;
    const uint64_t first_word_;
    const uint64_t *class_masks_;
    uint64_t class_offset_ = 0;
    uint64_t class_step_ = 0;
};

// A warp calls visit(index, bits, rank) on each word of a page, with the word's selected bits and
// the count of those before it in the page. The reader's stride is WARP.
template <typename Visitor>
DEVICE_INLINE void visit_ranked_words(word_reader &reader, const uint64_t *words,
                                      const uint32_t page, const Visitor visit) {
    const uint32_t first = page * PAGE_WORDS + lane_index();
    uint32_t before = 0;
    reader.seek(first);
#pragma unroll 4
    for (uint32_t index = first; index < first + PAGE_WORDS; index += WARP) {
        const uint64_t bits = reader.select(index, words[index]);
        const uint32_t through = before + warp_running_sum(popcount64(bits));
        visit(index, bits, through - popcount64(bits));
        before = from_lane(through, WARP - 1);
    }
}

// The whole grid writes a window's entries of a rank table, given its pages' ranks, and calls
// list(rank, prime) for each prime up to `last_listed`.
template <typename Lister>
DEVICE_INLINE void write_rank_entries(const selection &source, const uint64_t *ranks,
                                      rank_entry *entries, const uint64_t last_listed,
                                      const Lister list) {
    word_reader reader(source, WARP);
    for (uint32_t page = grid_thread() / WARP; page < source.window.pages;
         page += grid_threads() / WARP) {
        const uint32_t page_rank = (uint32_t)ranks[page];
        visit_ranked_words(reader, source.window.words, page,
                           [&](const uint32_t index, uint64_t bits, const uint32_t rank_in_page) {
                               uint32_t rank = page_rank + rank_in_page;
                               entries[2 * index] = {(uint32_t)bits, rank};
                               entries[2 * index + 1] = {(uint32_t)(bits >> 32),
                                                         rank + popcount32((uint32_t)bits)};
                               for (; bits != 0 &&
                                      reader.number(index, lowest_bit(bits)) <= last_listed;
                                    bits &= bits - 1) {
                                   list(rank++, reader.number(index, lowest_bit(bits)));
                               }
                           });
    }
}
