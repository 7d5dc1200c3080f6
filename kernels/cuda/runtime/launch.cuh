// The thin wrappers round launches, thread indexes and warp operations that all kernels use.
#pragma once

#include <cuda_runtime.h>

#include "kernels/cuda/runtime/gpu.h"

#define DEVICE_INLINE static __device__ __forceinline__

constexpr uint32_t ALL_LANES = 0xFFFFFFFF;
constexpr uint32_t PLAIN_BLOCK = 128; // threads, for kernels with no reason to choose otherwise
constexpr uint32_t PLAIN_WARPS = PLAIN_BLOCK / WARP;

extern __shared__ __align__(128) uint4 dynamic_shared[];

struct launch_shape {
    dim3 blocks;
    uint32_t threads;
    uint32_t shared_bytes;
};

// Checked and timed. Does nothing after a failure, or for an empty grid.
template <typename... Parameters, typename... Arguments>
static void launch(gpu *card, void (*kernel)(Parameters...), const launch_shape shape,
                   const Arguments... arguments) {
    if (shape.blocks.x == 0 || !gpu_ok(card)) {
        return;
    }
    // Naming the kernel here also loads it, which would otherwise be timed as part of the launch.
    gpu_check(card,
              cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                   (int32_t)shape.shared_bytes),
              "reserving shared memory");
    cudaLaunchConfig_t config = {};
    config.gridDim = shape.blocks;
    config.blockDim = shape.threads;
    config.dynamicSmemBytes = shape.shared_bytes;
    config.stream = card->stream;
    if (gpu_begin_launch(card)) {
        gpu_end_launch(card, cudaLaunchKernelEx(&config, kernel, arguments...));
    }
}

// For a kernel that strides over `items` by grid_threads(): enough blocks to fill the card.
static inline launch_shape striding(const gpu *card, const uint64_t items) {
    const uint64_t full = (uint64_t)card->multiprocessors * 2 * card->block_threads / PLAIN_BLOCK;
    return {(uint32_t)min_u64(divide_up(items, PLAIN_BLOCK), full), PLAIN_BLOCK, 0};
}

DEVICE_INLINE uint32_t grid_thread() {
    return blockIdx.x * blockDim.x + threadIdx.x;
}

DEVICE_INLINE uint32_t grid_threads() {
    return gridDim.x * blockDim.x;
}

DEVICE_INLINE uint32_t lane_index() {
    return threadIdx.x % WARP;
}

DEVICE_INLINE uint32_t warp_index() {
    return threadIdx.x / WARP;
}

template <typename Value>
DEVICE_INLINE Value from_lane(const Value value, const uint32_t lane) {
    return __shfl_sync(ALL_LANES, value, (int32_t)lane);
}

// For a value that all lanes share. Knowing that, the compiler keeps it in one register instead
// of working it out again, and drops its checks for lanes that have parted.
DEVICE_INLINE uint32_t warp_uniform(const uint32_t value) {
    return from_lane(value, 0);
}

template <typename Value>
DEVICE_INLINE Value warp_sum(Value value) {
    for (int32_t distance = WARP / 2; distance > 0; distance /= 2) {
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    }
    return value;
}

#if __CUDA_ARCH__ >= 800
DEVICE_INLINE uint32_t warp_sum(const uint32_t value) {
    return __reduce_add_sync(ALL_LANES, value);
}
#endif

// The sum over this lane and those before it.
template <typename Value>
DEVICE_INLINE Value warp_running_sum(Value value) {
    for (uint32_t distance = 1; distance < WARP; distance *= 2) {
        const Value before = __shfl_up_sync(ALL_LANES, value, distance);
        value += lane_index() >= distance ? before : 0;
    }
    return value;
}

DEVICE_INLINE unsigned long long *as_atomic(uint64_t *value) {
    return reinterpret_cast<unsigned long long *>(value);
}

// Adds every lane's share to a total in device memory. The whole warp calls it.
DEVICE_INLINE void add_to_total(uint64_t *total, const uint64_t share) {
    const uint64_t sum = warp_sum(share);
    if (lane_index() == 0 && sum != 0) {
        atomicAdd(as_atomic(total), (unsigned long long)sum);
    }
}

// Gathers items that only some lanes have, so that the warp can work on them 32 at a time.
// The whole warp calls each method. `visit(item)` runs once for every item added.
class warp_queue {
  public:
    static constexpr uint32_t WORDS = 2 * WARP; // of shared memory

    __device__ explicit warp_queue(uint32_t *items) : items_(items) {}

    template <typename Visitor>
    __device__ void add(const bool has_item, const uint32_t item, const Visitor visit) {
        const uint32_t lanes = __ballot_sync(ALL_LANES, has_item);
        if (has_item) {
            items_[length_ + popcount32(lanes & ~(ALL_LANES << lane_index()))] = item;
        }
        length_ += popcount32(lanes);
        if (length_ >= WARP) {
            length_ -= WARP;
            __syncwarp();
            visit(items_[length_ + lane_index()]);
            __syncwarp();
        }
    }

    template <typename Visitor>
    __device__ void drain(const Visitor visit) {
        __syncwarp();
        if (lane_index() < length_) {
            visit(items_[lane_index()]);
        }
        length_ = 0;
        __syncwarp();
    }

  private:
    uint32_t *const items_;
    uint32_t length_ = 0;
};
