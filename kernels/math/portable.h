// What lets one inline function compile as C17, as C++ and as CUDA device code.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __CUDACC__
#define MATH_INLINE static inline __host__ __device__
#else
#define MATH_INLINE static inline
#endif

// For a function whose loops must unroll for each caller.
#define ALWAYS_INLINE __attribute__((always_inline))

// Arrays stay in a GPU's registers only if every index is a constant.
#ifdef __CUDA_ARCH__
#define MATH_UNROLL _Pragma("unroll")
#else
#define MATH_UNROLL
#endif

#ifdef __cplusplus
#define BEGIN_C_LINKAGE extern "C" {
#define END_C_LINKAGE }
#else
#define BEGIN_C_LINKAGE
#define END_C_LINKAGE
#endif

typedef unsigned __int128 uint128_t;

MATH_INLINE uint32_t popcount32(const uint32_t bits) {
#ifdef __CUDA_ARCH__
    return (uint32_t)__popc(bits);
#else
    return (uint32_t)__builtin_popcount(bits);
#endif
}

MATH_INLINE uint32_t popcount64(const uint64_t bits) {
#ifdef __CUDA_ARCH__
    return (uint32_t)__popcll(bits);
#else
    return (uint32_t)__builtin_popcountll(bits);
#endif
}

// Index of the lowest set bit; `bits` is not 0.
MATH_INLINE uint32_t lowest_bit(const uint64_t bits) {
#ifdef __CUDA_ARCH__
    return (uint32_t)__ffsll((long long)bits) - 1;
#else
    return (uint32_t)__builtin_ctzll(bits);
#endif
}

// Index of the highest set bit; `bits` is not 0.
MATH_INLINE uint32_t highest_bit(const uint64_t bits) {
#ifdef __CUDA_ARCH__
    return 63 - (uint32_t)__clzll((long long)bits);
#else
    return 63 - (uint32_t)__builtin_clzll(bits);
#endif
}

MATH_INLINE uint64_t multiply_high(const uint64_t a, const uint64_t b) {
#ifdef __CUDA_ARCH__
    return __umul64hi(a, b);
#else
    return (uint64_t)((uint128_t)a * b >> 64);
#endif
}

MATH_INLINE uint64_t min_u64(const uint64_t a, const uint64_t b) {
    return a < b ? a : b;
}

MATH_INLINE uint64_t max_u64(const uint64_t a, const uint64_t b) {
    return a > b ? a : b;
}

MATH_INLINE uint64_t add_saturating(const uint64_t a, const uint64_t b) {
    return a + b < a ? UINT64_MAX : a + b;
}

MATH_INLINE uint64_t divide_up(const uint64_t a, const uint64_t b) {
    return a / b + (a % b != 0);
}
