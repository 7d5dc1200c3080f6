// Small pieces that the factoring methods share.
#pragma once

#include "kernels/math/montgomery.h"

// Arrays stay in a GPU's registers only if every index is a constant.
#ifdef __CUDA_ARCH__
#define MATH_UNROLL _Pragma("unroll")
#else
#define MATH_UNROLL
#endif

enum { SMALL_PRIME_BOUND = 256 };

// For odd n below SMALL_PRIME_BOUND.
MATH_INLINE bool is_small_odd_prime(const uint32_t n) {
    const uint64_t bits = n < 128 ? UINT64_C(0x816d129a64b4cb6e) : UINT64_C(0x2196820d864a4c32);
    return (bits >> n / 2 % 64 & 1) != 0;
}

// Stein's binary method; each round drops at least one of the operands' 128 bits.
MATH_INLINE uint64_t gcd_with_odd(uint64_t any, uint64_t odd) {
    for (uint32_t round = 0; round < 128 && any != 0; round++) {
        any >>= lowest_bit(any);
        const uint64_t smaller = min_u64(any, odd);
        any = max_u64(any, odd) - smaller;
        odd = smaller;
    }
    return odd;
}

// Multiplies `term` into a product whose gcd with the modulus is taken at the end. A term that
// would bring in all the remaining factors is left out, so that gcd is never the modulus itself.
MATH_INLINE uint64_t gather_term(const struct montgomery *ring, const uint64_t product,
                                 const uint64_t term) {
    const uint64_t next = montgomery_multiply(ring, product, term);
    return next == 0 ? product : next;
}
