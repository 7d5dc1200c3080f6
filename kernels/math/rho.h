// A short run of Pollard's rho with Brent's cycle search: the cheapest way to factors of up to
// about 18 bits.
#pragma once

#include "kernels/math/factor_parts.h"

enum { RHO_LONGEST_LAP = 256 }; // about 1,500 multiplications in all

// A divisor of the modulus other than itself: 1 if the walk x -> x^2 + `increment` found none.
MATH_INLINE uint64_t rho_divisor(const struct montgomery *ring, const uint64_t increment) {
    const uint64_t n = ring->modulus;
    uint64_t runner = ring->one;
    uint64_t product = ring->one;
    for (uint32_t lap = 1; lap <= RHO_LONGEST_LAP; lap *= 2) {
        const uint64_t marker = runner;
        for (uint32_t step = 0; step < 2 * lap; step++) {
            runner = add_mod(montgomery_multiply(ring, runner, runner), increment, n);
            if (step >= lap) {
                product = gather_term(ring, product, subtract_mod(marker, runner, n));
            }
        }
    }
    return gcd_with_odd(product, n);
}
