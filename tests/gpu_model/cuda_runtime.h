// Stands in for CUDA's header of this name: the language extensions and intrinsics that the
// kernels use. model_threads.cpp runs a block's threads as fibers, one at a time.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>

#include "cuda_runtime_api.h"

#define __global__
#define __device__
#define __host__
#define __grid_constant__
#define __forceinline__ inline
#define __align__(bytes)
#define __launch_bounds__(...)
#define __shared__ thread_local

struct alignas(16) uint4 {
    uint32_t x, y, z, w;
};

struct dim3 {
    uint32_t x, y;
    dim3(const uint32_t columns = 1, const uint32_t rows = 1) noexcept : x(columns), y(rows) {}
};

struct cudaLaunchConfig_t {
    dim3 gridDim, blockDim;
    size_t dynamicSmemBytes;
    cudaStream_t stream;
};

extern dim3 threadIdx, blockIdx, blockDim, gridDim;

cudaError_t model_launch(const cudaLaunchConfig_t &config, const std::function<void()> &kernel);
// Waits for the whole warp, and returns what each of its lanes brought.
const uint64_t *model_exchange(uint64_t value);
void __syncthreads();

template <typename Kernel, typename... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t *config, const Kernel kernel,
                               const Arguments &...arguments) {
    return model_launch(*config, [&] { kernel(arguments...); });
}

#define cudaFuncSetAttribute(kernel, attribute, value) model_call()

extern thread_local uint4 dynamic_shared[];

// As on a real card, dynamic shared memory does not start at address 0.
constexpr size_t MODEL_SHARED_START = 1024;

inline size_t __cvta_generic_to_shared(const void *place) {
    return MODEL_SHARED_START + ((const uint8_t *)place - (const uint8_t *)dynamic_shared);
}

inline void *__cvta_shared_to_generic(const size_t address) {
    return (uint8_t *)dynamic_shared + (address - MODEL_SHARED_START);
}

inline void __syncwarp() {
    model_exchange(0);
}

template <typename Value>
Value __shfl_sync(uint32_t, const Value value, const uint32_t lane) {
    return (Value)model_exchange((uint64_t)value)[lane % 32];
}

template <typename Value>
Value __shfl_xor_sync(const uint32_t lanes, const Value value, const uint32_t distance) {
    return __shfl_sync(lanes, value, threadIdx.x ^ distance);
}

template <typename Value>
Value __shfl_up_sync(const uint32_t lanes, const Value value, const uint32_t distance) {
    return __shfl_sync(lanes, value, threadIdx.x - (threadIdx.x % 32 >= distance ? distance : 0));
}

inline uint32_t __ballot_sync(uint32_t, const bool vote) {
    const uint64_t *votes = model_exchange(vote);
    uint32_t ballot = 0;
    for (uint32_t lane = 0; lane < 32; lane++) {
        ballot |= (uint32_t)votes[lane] << lane;
    }
    return ballot;
}

#define MODEL_ATOMIC(name, result)                                                                 \
    template <typename Value, typename Operand>                                                    \
    Value name(Value *place, const Operand operand) {                                              \
        const Value old = *place;                                                                  \
        const Value given = operand;                                                               \
        *place = (result);                                                                         \
        return old;                                                                                \
    }

MODEL_ATOMIC(atomicOr, old | given)
MODEL_ATOMIC(atomicAnd, (old & given))
MODEL_ATOMIC(atomicAdd, old + given)
MODEL_ATOMIC(atomicSub, old - given)
MODEL_ATOMIC(atomicMin, std::min(old, given))
MODEL_ATOMIC(atomicMax, std::max(old, given))

using std::max;
using std::min;

template <typename Value>
Value __ldg(const Value *place) {
    return *place;
}

#define __ldcs __ldg

inline uint32_t __umulhi(const uint32_t a, const uint32_t b) {
    return (uint64_t)a * b >> 32;
}

inline int32_t __ffs(const int32_t bits) {
    return __builtin_ffs(bits);
}

inline int32_t __clz(const int32_t bits) {
    return bits == 0 ? 32 : __builtin_clz(bits);
}

inline uint32_t __funnelshift_lc(const uint32_t low, const uint32_t high, const uint32_t by) {
    return ((uint64_t)high << 32 | low) << min(by, 32U) >> 32;
}

inline uint32_t __funnelshift_l(const uint32_t low, const uint32_t high, const uint32_t by) {
    return __funnelshift_lc(low, high, by % 32);
}

inline uint32_t __funnelshift_r(const uint32_t low, const uint32_t high, const uint32_t by) {
    return ((uint64_t)high << 32 | low) >> by % 32;
}

inline uint32_t __byte_perm(const uint32_t low, const uint32_t high, const uint32_t picks) {
    uint32_t bytes = 0;
    for (uint32_t i = 0; i < 4; i++) {
        bytes |= (uint32_t)(((uint64_t)high << 32 | low) >> (picks >> 4 * i & 7) * 8 & 0xFF)
                 << 8 * i;
    }
    return bytes;
}

inline uint32_t __dp4a(const uint32_t a, const uint32_t b, uint32_t sum) {
    for (uint32_t shift = 0; shift < 32; shift += 8) {
        sum += (a >> shift & 0xFF) * (b >> shift & 0xFF);
    }
    return sum;
}

inline uint32_t __float_as_uint(const float value) {
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

inline float __uint_as_float(const uint32_t bits) {
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

// Like the real one, it multiplies by a rounded reciprocal.
inline float __fdividef(const float a, const float b) {
    return a * (1 / b);
}
