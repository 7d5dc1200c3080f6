// A warp's piece of the sieve for D: a bitmap in shared memory that can be asked, between any two
// primes, how many of its numbers survive up to a point.
//
// A bit is set while its number survives, and each lane crosses out the multiples that fall on its
// own bit of the 32-bit words. Counting bits from the start for each question would be slow, and
// keeping full running sums would make crossing out slow. In between, each quad of four words has a
// one-byte count of its survivors, and sixteen quads make the group that one lane sums. So a
// question costs three loads, and crossing out a survivor two atomics.
#pragma once

#include "kernels/cuda/formula/arithmetic.cuh"
#include "kernels/cuda/sieve/planar.cuh"

class counted_segment {
  public:
    static constexpr uint32_t GROUP_WORDS = 64;
    static constexpr uint32_t CROWDED_PRIME = 128;

    static constexpr __host__ __device__ uint32_t bytes_for(const uint32_t words) {
        return words * 4 + words / 4 + (WARP + warp_queue::WORDS) * 4;
    }

    __device__ counted_segment(uint4 *memory, const uint32_t capacity)
        : bits_(reinterpret_cast<uint32_t *>(memory)), counts_(bits_ + capacity),
          before_group_(counts_ + capacity / 16) {}

    __device__ uint32_t *queue_space() const {
        return before_group_ + WARP;
    }

    // Starts over with word_at(i) as each word, and returns the count of survivors.
    template <typename Source>
    __device__ uint32_t fill(const uint32_t words, const Source word_at) {
        words_ = words;
        __syncwarp();
        for (uint32_t word = lane_index(); word < words; word += WARP) {
            bits_[word] = word_at(word);
        }
        return warp_sum(count_quads());
    }

    __device__ void save(uint32_t *words) const {
        __syncwarp();
        for (uint32_t word = lane_index(); word < words_; word += WARP) {
            words[word] = bits_[word];
        }
    }

    // These two take the offset of a number that is coprime to 30.
    __device__ bool holds(const uint32_t offset) const {
        const uint32_t bit = near_wheel_bit(offset);
        return (bits_[bit / WARP] >> bit % WARP & 1) != 0;
    }

    // False if it was gone already.
    __device__ bool remove(const uint32_t offset) {
        const uint32_t bit = near_wheel_bit(offset);
        return clear(bit / WARP, 1u << bit % WARP) != 0;
    }

    // Each lane crosses out its class from `word` on. Returns how many survivors the warp removed.
    __device__ uint32_t cross_out(uint32_t word, const uint32_t p) {
        const uint32_t bit = 1u << lane_index();
        uint32_t removed = 0;
        // A small prime's lanes would queue for the same few counts, and counting afresh is
        // quicker.
        is_counted_ &= p > CROWDED_PRIME;
        if (is_counted_) {
#pragma unroll 1
            for (; word < words_; word += p) {
                removed += clear(word, bit);
            }
        } else {
#pragma unroll 1
            for (; word < words_; word += p) {
                removed += min(atomicAnd(bits_ + word, ~bit) & bit, 1u);
            }
        }
        return warp_sum(removed);
    }

    // Between the last crossing and the first question.
    __device__ void prepare_questions() {
        if (!is_counted_) {
            count_quads();
        }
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
    // Returns the lane's share of the survivors.
    __device__ uint32_t count_quads() {
        uint32_t survivors = 0;
        __syncwarp();
        for (uint32_t quad = lane_index(); quad < words_ / 4; quad += WARP) {
            const uint32_t count = bits_before(quad, 128);
            reinterpret_cast<uint8_t *>(counts_)[quad] = (uint8_t)count;
            survivors += count;
        }
        __syncwarp();
        is_counted_ = true;
        return survivors;
    }

    __device__ uint32_t clear(const uint32_t word, const uint32_t bit) {
        // Subtracting nothing is cheaper than a branch.
        const uint32_t was_set = min(atomicAnd(bits_ + word, ~bit) & bit, 1u);
        atomicSub(counts_ + word / 16, was_set << (word * 2 & 24));
        return was_set;
    }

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
    bool is_counted_ = false; // the counts of the quads are up to date
};

// Crosses out 32 consecutive primes at once, one to a lane, and remembers which survivors each
// took. So the state between any two of them can still be worked out. No prime may be less than the
// segment's words, which gives it 32 multiples there at most.
class struck_batch {
  public:
    // The segment starts `lead` past a multiple of 120 * p. A lane without a prime has no
    // `numbers`.
    __device__ struck_batch(counted_segment &segment, const uint32_t numbers, const uint32_t p,
                            const uint64_t reciprocal, const uint32_t lead)
        : p_(p), reciprocal_((uint32_t)(reciprocal >> 32)), lead_(lead), first_(multiples_to(0)) {
        uint32_t gaps = __funnelshift_r(WHEEL_GAPS, WHEEL_GAPS, 4 * first_);
#pragma unroll 1
        for (uint32_t offset = offset_of(1), bit = 1; offset < numbers; bit *= 2) {
            taken_ |= segment.holds(offset) ? bit : 0;
            offset += (gaps & 15) * p;
            gaps = __funnelshift_r(gaps, gaps, 4);
        }
        __syncwarp();
        uint32_t contested = 0;
#pragma unroll 1
        for (uint32_t left = taken_; left != 0; left &= left - 1) {
            contested |= segment.remove(offset_of(left)) ? 0 : left & (0 - left);
        }
        // A number with two factors in the batch belongs to the lesser.
        for_each_of(contested, [&](uint32_t, const uint32_t offset) {
            const uint32_t mine = taken_through(offset) ^ taken_through(offset - 1);
            const uint32_t owners = __ballot_sync(ALL_LANES, mine != 0);
            taken_ ^= (owners & ~(ALL_LANES << lane_index())) != 0 ? mine : 0;
        });
    }

    __device__ uint32_t taken() const {
        return popcount32(taken_);
    }

    // Each lane that has a sign asks how many numbers up to its offset were taken by its own prime
    // and the later ones. The lanes' results add up to the signed sum of the answers. It goes round
    // the questions or round the numbers, whichever is quicker; `all_taken` counts the latter.
    __device__ int32_t taken_since(const uint32_t offset, const int32_t sign,
                                   const uint32_t all_taken) const {
        uint32_t asking = __ballot_sync(ALL_LANES, sign != 0);
        int32_t sum = 0;
        if (all_taken < 2 * popcount32(asking)) {
            for_each_of(taken_, [&](const uint32_t lane, const uint32_t number) {
                sum += lane >= lane_index() && number <= offset ? sign : 0;
            });
            return sum;
        }
        for (; asking != 0; asking &= asking - 1) {
            const uint32_t lane = first_bit(asking);
            const int32_t question = from_lane(sign * (int32_t)offset, lane);
            const int32_t count = (int32_t)popcount32(taken_through((uint32_t)abs(question)));
            sum += lane > lane_index() ? 0 : question < 0 ? -count : count;
        }
        return sum;
    }

  private:
    // The multipliers coprime to 30 that take p from the lead's start no further than the offset.
    __device__ uint32_t multiples_to(const uint32_t offset) const {
        const uint32_t low = __umulhi(lead_ + offset, reciprocal_);
        return wheel_bits_through(low + (lead_ + offset - low * p_ >= p_));
    }

    // Of the first of a set of multiples.
    __device__ uint32_t offset_of(const uint32_t multiples) const {
        return slot_number(first_ + first_bit(multiples)) * p_ - lead_;
    }

    __device__ uint32_t taken_through(const uint32_t offset) const {
        return taken_ & __funnelshift_lc(ALL_LANES, 0, multiples_to(offset) - first_);
    }

    // The whole warp calls visit(lane, offset) for each of every lane's multiples.
    template <typename Visitor>
    __device__ void for_each_of(uint32_t multiples, const Visitor visit) const {
        for (uint32_t lanes; (lanes = __ballot_sync(ALL_LANES, multiples != 0)) != 0;
             multiples &= multiples - 1) {
            const uint32_t offset = offset_of(multiples);
            for (; lanes != 0; lanes &= lanes - 1) {
                visit(first_bit(lanes), from_lane(offset, first_bit(lanes)));
            }
        }
    }

    const uint32_t p_, reciprocal_, lead_, first_;
    uint32_t taken_ = 0; // a bit for each multiple in the segment
};
