// A count needs no bitmap in order, so it can leave out the multiples of 7 and 11 altogether. The
// other numbers fall into 60 progressions of difference 77, which together need 22% fewer tiles.
//
// Offset m of a progression stands for the launch's first number + 77m - lag. The lag is a multiple
// of 30, so that number is coprime to 30 just if m is. A prime's multiples are still p apart, as in
// a thin bitmap, and only where they start has to change.
#pragma once

#include "kernels/cuda/sieve/sieves.h"

constexpr uint32_t DIFFERENCE = 7 * 11;
constexpr uint32_t PROGRESSIONS = 6 * 10;

// What differs among those of a launch. An ordinary launch has one, of difference 1.
struct progression {
    uint32_t lag;
    uint32_t pattern_phases[PATTERNS];
    uint64_t first_bit, end_bit; // to count
};

static inline uint32_t progression_count(const uint32_t difference) {
    return difference == 1 ? 1 : PROGRESSIONS;
}

// What each takes to span so many rows of the ordinary bitmap. A lag is less than a row.
static inline uint32_t progression_rows(const uint32_t rows) {
    return rows / DIFFERENCE + 1;
}

// n / PRIME mod a modulus below 2^28, for n below it. The inverse is Fermat's.
template <uint32_t PRIME>
MATH_INLINE uint32_t divide_mod(const uint32_t n, const uint32_t modulus) {
    uint32_t inverse = 1;
    for (uint32_t power = 0; power < PRIME - 2; power++) {
        inverse *= modulus % PRIME;
    }
    return (n + inverse % PRIME * (PRIME - n % PRIME) % PRIME * modulus) / PRIME;
}

MATH_INLINE uint32_t over_difference_mod(const uint32_t n, const uint32_t modulus) {
    return divide_mod<7>(divide_mod<11>(n, modulus), modulus);
}

// Fills in the lags of the progressions that hold no multiple of 7 or 11.
static inline void choose_lags(const uint128_t first_number, progression *progressions) {
    for (uint32_t lag = 0; lag < DIFFERENCE * WHEEL; lag += WHEEL) {
        const uint32_t residue = (uint32_t)((first_number - lag) % DIFFERENCE);
        if (residue % 7 != 0 && residue % 11 != 0) {
            (progressions++)->lag = lag;
        }
    }
}

// How many of a progression's bits stand for numbers less than `offset` past the launch's first.
static inline uint64_t bits_before(const uint64_t offset, const uint32_t difference,
                                   const uint32_t lag) {
    const uint64_t m = divide_up(offset + lag, difference);
    return m == 0 ? 0 : long_wheel_bits_through(m - 1);
}
