// A warp's piece of the sieve for D: a bitmap in shared memory that can be asked, between any two
// primes, how many of its numbers survive up to a point.
//
// A bit is set while its number survives, and each lane crosses out the multiples that fall on its
// own bit of the 32-bit words. Counting bits from the start for each question would be slow, and
// keeping full running sums would make crossing out slow. In between, each quad of four words has a
// one-byte count of its survivors, and sixteen quads make the group that one lane sums. So a
// question costs three loads, and crossing out a survivor two atomics.
#pragma once

#include "kernels/cuda/formula/term_kernels.h"
#include "kernels/cuda/runtime/launch.cuh"
#include "kernels/cuda/sieve/planar.cuh"

class counted_segment {
  public:
    static constexpr uint32_t GROUP_WORDS = 64;

    static constexpr __host__ __device__ uint32_t bytes_for(const uint32_t words) {
        return words * 4 + words / 4 + (WARP + warp_queue::WORDS) * 4;
    }

    __device__ counted_segment(uint4 *memory, const uint32_t capacity)
        : bits_(reinterpret_cast<uint32_t *>(memory)), counts_(bits_ + capacity),
          before_group_(counts_ + capacity / 16) {}

    __device__ uint32_t *queue_space() const {
        return before_group_ + WARP;
    }

    // Starts over with the numbers free of the first FORMULA_K primes, and returns their count.
    __device__ uint32_t fill(const formula_tables *tables, const uint64_t first_word,
                             const uint32_t words) {
        words_ = words;
        const uint32_t phase_a = (uint32_t)(first_word % SURVIVOR_PERIOD_A);
        const uint32_t phase_b = (uint32_t)(first_word % SURVIVOR_PERIOD_B);
        __syncwarp();
        for (uint32_t word = lane_index(); word < words; word += WARP) {
            bits_[word] = tables->survivors_a[(phase_a + word) % SURVIVOR_PERIOD_A] &
                          tables->survivors_b[(phase_b + word) % SURVIVOR_PERIOD_B];
        }
        __syncwarp();
        uint32_t survivors = 0;
        for (uint32_t quad = lane_index(); quad < words / 4; quad += WARP) {
            const uint32_t count = bits_before(quad, 128);
            reinterpret_cast<uint8_t *>(counts_)[quad] = (uint8_t)count;
            survivors += count;
        }
        __syncwarp();
        return warp_sum(survivors);
    }

    // Each lane crosses out its class from `word` on. Returns how many survivors the warp removed.
    __device__ uint32_t cross_out(uint32_t word, const uint32_t p) {
        const uint32_t bit = 1u << lane_index();
        uint32_t removed = 0;
#pragma unroll 1
        for (; word < words_; word += p) {
            // Subtracting nothing is cheaper than a branch.
            const uint32_t was_set = min(atomicAnd(bits_ + word, ~bit) & bit, 1u);
            atomicSub(counts_ + word / 16, was_set << (word * 2 & 24));
            removed += was_set;
        }
        return warp_sum(removed);
    }

    // Between the last crossing and the first question.
    __device__ void prepare_questions() {
        __syncwarp();
        const uint32_t mine =
            lane_index() * GROUP_WORDS < words_ ? quads_before(lane_index(), 16) : 0;
        before_group_[lane_index()] = warp_running_sum(mine) - mine;
        __syncwarp();
    }

    // Survivors among the numbers at most `offset` past the segment's start.
    __device__ uint32_t survivors_through(const uint32_t offset) const {
        const uint32_t quad = offset / (4 * WORD32_NUMBERS);
        return before_group_[quad / 16] + quads_before(quad / 16, quad % 16) +
               bits_before(quad, wheel_bits_through(offset % (4 * WORD32_NUMBERS)));
    }

  private:
    // Keeps the low `count` bits of 128.
    static __device__ uint4 low_bits(const uint4 quad, const uint32_t count) {
        const auto mask = [=](const int32_t skipped) {
            return __funnelshift_lc(ALL_LANES, 0, (uint32_t)max((int32_t)count - skipped, 0));
        };
        return {quad.x & mask(0), quad.y & mask(32), quad.z & mask(64), quad.w & mask(96)};
    }

    __device__ uint32_t bits_before(const uint32_t quad, const uint32_t count) const {
        const uint4 bits = low_bits(reinterpret_cast<const uint4 *>(bits_)[quad], count);
        return popcount32(bits.x) + popcount32(bits.y) + popcount32(bits.z) + popcount32(bits.w);
    }

    __device__ uint32_t quads_before(const uint32_t group, const uint32_t count) const {
        constexpr uint32_t ONES = 0x01010101;
        const uint4 counts = low_bits(reinterpret_cast<const uint4 *>(counts_)[group], 8 * count);
        return __dp4a(counts.x, ONES,
                      __dp4a(counts.y, ONES, __dp4a(counts.z, ONES, __dp4a(counts.w, ONES, 0u))));
    }

    uint32_t *const bits_;
    uint32_t *const counts_;
    uint32_t *const before_group_;
    uint32_t words_ = 0;
};
