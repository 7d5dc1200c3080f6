// phi(n, 8), the count of numbers in [1, n] with no prime factor up to 19, in constant time.
#pragma once

#include "kernels/math/wheel.h"

enum {
    PHI_PERIOD = 2 * 3 * 5 * 7 * 11 * 13,
    PHI_PER_PERIOD = 1 * 2 * 4 * 6 * 10 * 12,
};

// Sets table[n] to phi(n, 6), for every n below PHI_PERIOD.
static inline void phi_table_fill(uint16_t *table) {
    uint16_t count = 0;
    for (uint32_t n = 0; n < PHI_PERIOD; n++) {
        if (wheel_has(n) && n % 7 != 0 && n % 11 != 0 && n % 13 != 0) {
            count++;
        }
        table[n] = count;
    }
}

MATH_INLINE uint64_t phi_six(const uint16_t *table, const uint64_t n) {
    return n / PHI_PERIOD * PHI_PER_PERIOD + table[n % PHI_PERIOD];
}

MATH_INLINE uint64_t phi_tiny(const uint16_t *table, const uint64_t n) {
    return phi_six(table, n) - phi_six(table, n / 17) - phi_six(table, n / 19) +
           phi_six(table, n / (17 * 19));
}
