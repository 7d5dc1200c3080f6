// The arithmetic that the kernels of several terms share. A `Number` has 32 bits or 64.
#pragma once

#include "kernels/cuda/formula/terms/weights.cuh"

// Means nothing for 0.
DEVICE_INLINE uint32_t first_bit(const uint32_t bits) {
    return (uint32_t)__ffs((int32_t)bits) - 1;
}

// All 32 bits, for any greater count.
DEVICE_INLINE uint32_t low_mask(const uint32_t count) {
    return __funnelshift_lc(ALL_LANES, 0, count);
}

// wheel_number, for both widths.
template <typename Number>
DEVICE_INLINE Number slot_number(const Number slot) {
    return slot / 8 * WHEEL + (__byte_perm(0x0D0B0701, 0x1D171311, (uint32_t)slot % 8) & 0xFF);
}

DEVICE_INLINE uint32_t slots_through(const uint32_t n) {
    return wheel_bits_through(n);
}

DEVICE_INLINE uint64_t slots_through(const uint64_t n) {
    return long_wheel_bits_through(n);
}

// 1 if `nearest` is one more than u / m, and 0 if it is that. m leaves a Number's top bit clear.
template <typename Number>
DEVICE_INLINE uint32_t overshoot(const Number u, const Number m, const Number nearest) {
    return (uint32_t)((Number)(u - nearest * m) >> (8 * sizeof(Number) - 1));
}

// By halves, since most cards convert 64 bits as slowly as they multiply doubles.
template <typename Number>
DEVICE_INLINE float to_float(const Number n) {
    const float low = (float)(uint32_t)n;
    return sizeof n == sizeof(uint32_t) ? low
                                        : (float)(uint32_t)((uint64_t)n >> 32) * 0x1p32f + low;
}

// u / m - start, where that lies in [0, 2^18) and m < 2^46. What is left of u once start * m is
// taken fits a word, so u is only needed mod 2^64, and floats come within an eighth of the rest.
template <typename Number>
DEVICE_INLINE uint32_t quotient_past(const uint64_t u, const Number m, const uint64_t start) {
    constexpr float ROUNDER = 0x1p23f;
    const uint64_t rest = u - start * m;
    const uint32_t nearest = __float_as_uint(__fdividef(to_float(rest), to_float(m)) + ROUNDER) -
                             __float_as_uint(ROUNDER);
    return nearest - overshoot<Number>((Number)rest, m, nearest);
}

// For divisors from `least` on: the power of two that goes into it three to six times.
DEVICE_INLINE uint32_t window_shift(const uint64_t least) {
    return highest_bit(least / 3);
}

// Divides by q, in one 32-bit multiplication, those u whose quotient lies in a window from `lo`.
// The shift is window_shift(least), for some least <= q.
//
// Divided by 2^shift, u - lo * q fits 32 bits. It and 1 / q are both rounded up, so their product
// is too high, by under 2 / r + r * t / 2^32, where r is least / 2^shift and t is
// (u - lo * q) / least. While t < 4.7e8 that is under 1, and the remainder settles the quotient.
template <typename Number>
struct window_divisor {
    Number q;
    uint32_t inverse, start;

    __device__ void set(const Number divisor, const uint64_t lo, const uint32_t shift) {
        constexpr uint32_t SLACK = 1 << 12; // more than floats can be wrong by
        const uint64_t unit = UINT64_C(1) << shift;
        const uint32_t below =
            (uint32_t)__fdividef(to_float(unit) * 0x1p32F, to_float(divisor)) - SLACK;
        q = divisor;
        inverse = below + quotient_past(unit << 32, divisor, below) + 1;
        start = (uint32_t)((uint128_t)lo * divisor >> shift) - 1; // so the rest rounds up
    }

    // u / q - lo, where `scaled` is the low word of u >> shift.
    __device__ uint32_t quotient(const Number u, const uint32_t scaled, const uint64_t lo) const {
        const uint32_t estimate = __umulhi(scaled - start, inverse);
        return estimate - overshoot<Number>(u, q, (Number)lo + estimate);
    }
};

DEVICE_INLINE uint32_t remainder_by(const uint64_t n, const level_prime &prime) {
    const uint32_t rest = (uint32_t)n - (uint32_t)multiply_high(n, prime.reciprocal) * prime.p;
    return min(rest, rest - prime.p);
}

DEVICE_INLINE uint64_t quotient_by(const uint64_t n, const level_prime &prime) {
    const uint64_t low = multiply_high(n, prime.reciprocal);
    return low + ((uint32_t)n - (uint32_t)low * prime.p >= prime.p);
}

// The prime of that index in the run's table.
template <typename Number>
DEVICE_INLINE Number table_prime(const gpu_run &run, const uint32_t index) {
    const Number start = (Number)run.table.group_starts[index / PRIME_GROUP] << run.start_shift;
    return start + (uint16_t)(run.table.low_bits[index] - start);
}
