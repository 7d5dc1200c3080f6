// Gathers items that only some lanes have, so that the warp can work on them 32 at a time.
#pragma once

#include "kernels/cuda/launch.cuh"

// The whole warp calls each method. `work(item)` runs once for every item added.
class warp_queue {
  public:
    static constexpr uint32_t WORDS = 2 * WARP; // of shared memory

    __device__ explicit warp_queue(uint32_t *items) : items_(items) {}

    template <typename Work>
    __device__ void add(const bool has_item, const uint32_t item, const Work work) {
        const uint32_t lanes = __ballot_sync(ALL_LANES, has_item);
        if (has_item) {
            items_[length_ + popcount32(lanes & ~(ALL_LANES << lane_index()))] = item;
        }
        length_ += popcount32(lanes);
        if (length_ >= WARP) {
            length_ -= WARP;
            __syncwarp();
            work(items_[length_ + lane_index()]);
            __syncwarp();
        }
    }

    template <typename Work>
    __device__ void drain(const Work work) {
        __syncwarp();
        if (lane_index() < length_) {
            work(items_[lane_index()]);
        }
        length_ = 0;
        __syncwarp();
    }

  private:
    uint32_t *const items_;
    uint32_t length_ = 0;
};
