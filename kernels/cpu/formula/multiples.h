// Where a prime's multiples lie in a wheel-30 bitmap: in every p bytes, once on each bit.
//
// The formula's own sieves strike every multiple, the prime included, and start anywhere. So they
// keep no position between segments, and all threads share this one description.
#pragma once

#include "kernels/math/wheel.h"

struct multiples {
    uint16_t prime;
    uint16_t bytes[8]; // [i]: the byte of the period in which bit i is a multiple
};

// For a prime from 7 to 65535.
static inline struct multiples multiples_of(const uint32_t prime) {
    struct multiples multiples = {.prime = (uint16_t)prime};
    for (uint32_t i = 0; i < 8; i++) {
        const uint32_t bit = wheel_bit(prime * wheel_number(i));
        multiples.bytes[bit % 8] = (uint16_t)(bit / 8);
    }
    return multiples;
}
