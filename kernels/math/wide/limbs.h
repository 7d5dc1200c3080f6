// Carry chains and 32-bit limbs for the GPU, whose compiler makes poor code of 128-bit products and
// comparisons. Each piece of assembly has its meaning in C beside it.
//
// One instruction adds a 64-bit product and a carry to an aligned pair of registers. So products
// that start at even and at odd limbs go to separate sums, which meet at the end.
#pragma once

#include "kernels/math/wide/integers.h"

MATH_INLINE uint32_t limb(const uint128_t n, const uint32_t index) {
    return (uint32_t)(n >> 32 * index);
}

MATH_INLINE uint128_t join_limbs(const uint32_t *limbs) {
    return join_halves((uint64_t)limbs[3] << 32 | limbs[2], (uint64_t)limbs[1] << 32 | limbs[0]);
}

// a - b mod n, for a < n and b <= n.
MATH_INLINE uint128_t wide_subtract_mod(const uint128_t a, const uint128_t b, const uint128_t n) {
#ifdef __CUDA_ARCH__
    uint64_t low, high;
    uint32_t borrow;
    asm("sub.cc.u64 %0, %3, %5;\n"
        "subc.cc.u64 %1, %4, %6;\n"
        "subc.u32 %2, 0, 0;"
        : "=l"(low), "=l"(high), "=r"(borrow)
        : "l"((uint64_t)a), "l"(high_half(a)), "l"((uint64_t)b), "l"(high_half(b)));
    const uint64_t mask = (uint64_t)borrow << 32 | borrow;
    return join_halves(high, low) + (n & join_halves(mask, mask));
#else
    const uint64_t mask = 0 - (uint64_t)(a < b); // a branch would be mispredicted
    return a - b + join_halves(high_half(n) & mask, (uint64_t)n & mask);
#endif
}

// a + b + top * 2^128 mod n, for a total below 2n.
MATH_INLINE uint128_t reduce_sum(const uint128_t a, const uint128_t b, uint32_t top,
                                 const uint128_t n) {
#ifdef __CUDA_ARCH__
    uint64_t low, high, less_low, less_high;
    asm("add.cc.u64 %0, %5, %7;\n"
        "addc.cc.u64 %1, %6, %8;\n"
        "addc.u32 %4, %4, 0;\n"
        "sub.cc.u64 %2, %0, %9;\n"
        "subc.cc.u64 %3, %1, %10;\n"
        "subc.u32 %4, %4, 0;"
        : "=l"(low), "=l"(high), "=l"(less_low), "=l"(less_high), "+r"(top)
        : "l"((uint64_t)a), "l"(high_half(a)), "l"((uint64_t)b), "l"(high_half(b)),
          "l"((uint64_t)n), "l"(high_half(n)));
    return top == 0 ? join_halves(less_high, less_low) : join_halves(high, low);
#else
    top += a + b < a;
    return a + b - (top != 0 || a + b >= n ? n : 0);
#endif
}

// Adds (low + high * 2^64) * by to five limbs, and one more unless `carry` is 0.
MATH_INLINE void add_row(uint32_t *sum, const uint32_t low, const uint32_t high, const uint32_t by,
                         const uint32_t carry) {
#ifdef __CUDA_ARCH__
    asm("{ .reg .u32 unused;\n"
        "add.cc.u32 unused, %8, 0xFFFFFFFF;\n"
        "madc.lo.cc.u32 %0, %5, %7, %0;\n"
        "madc.hi.cc.u32 %1, %5, %7, %1;\n"
        "madc.lo.cc.u32 %2, %6, %7, %2;\n"
        "madc.hi.cc.u32 %3, %6, %7, %3;\n"
        "addc.u32 %4, %4, 0; }"
        : "+r"(sum[0]), "+r"(sum[1]), "+r"(sum[2]), "+r"(sum[3]), "+r"(sum[4])
        : "r"(low), "r"(high), "r"(by), "r"(carry));
#else
    const uint128_t row = join_halves(high, low) * by + (carry != 0);
    const uint128_t total = join_limbs(sum) + row;
    for (uint32_t i = 0; i < 4; i++) {
        sum[i] = limb(total, i);
    }
    sum[4] += total < row;
#endif
}

// The same without `high`, to three limbs.
MATH_INLINE void add_short_row(uint32_t *sum, const uint32_t low, const uint32_t by,
                               const uint32_t carry) {
#ifdef __CUDA_ARCH__
    asm("{ .reg .u32 unused;\n"
        "add.cc.u32 unused, %5, 0xFFFFFFFF;\n"
        "madc.lo.cc.u32 %0, %3, %4, %0;\n"
        "madc.hi.cc.u32 %1, %3, %4, %1;\n"
        "addc.u32 %2, %2, 0; }"
        : "+r"(sum[0]), "+r"(sum[1]), "+r"(sum[2])
        : "r"(low), "r"(by), "r"(carry));
#else
    const uint128_t total = join_limbs(sum) + (uint64_t)low * by + (carry != 0);
    for (uint32_t i = 0; i < 3; i++) {
        sum[i] = limb(total, i);
    }
#endif
}

// Adds a * by * 2^(32 * place). Both sums count their limbs from the same place.
MATH_INLINE void add_rows(uint32_t sums[2][9], const uint32_t place, const uint128_t a,
                          const uint32_t limbs, const uint32_t by, const uint32_t carry) {
    uint32_t *next = sums[1 - place % 2] + place + 1;
    add_row(sums[place % 2] + place, limb(a, 0), limb(a, 2), by, 0);
    if (limbs == 3) {
        add_short_row(next, limb(a, 1), by, carry);
    } else {
        add_row(next, limb(a, 1), limb(a, 3), by, carry);
    }
}

// a * b / R mod n, where R = 2^(32 * limbs) is above all three, and a or b is below n. `limbs` is
// the constant 3 or 4, and `inverse` is that of n mod 2^32.
MATH_INLINE ALWAYS_INLINE uint128_t limbs_montgomery_multiply(const uint128_t a, const uint128_t b,
                                                              const uint128_t n,
                                                              const uint32_t inverse,
                                                              const uint32_t limbs) {
    uint32_t sums[2][9] = {{0}};
    MATH_UNROLL
    for (uint32_t place = 0; place < limbs; place++) {
        add_rows(sums, place, a, limbs, limb(b, place), 0);
        // The two limbs at this place come to 0 or 2^32, and the row leaves the stray one alone.
        const uint32_t stray = sums[1 - place % 2][place];
        add_rows(sums, place, n, limbs, (sums[place % 2][place] + stray) * (0 - inverse), stray);
    }
    return reduce_sum(join_limbs(sums[0] + limbs), join_limbs(sums[1] + limbs), sums[0][limbs + 4],
                      n);
}
