// wheel.h's arithmetic on one word of the bitmap, as tables for the hot loops.
#pragma once

#include "kernels/math/wheel.h"

struct word_tables {
    uint64_t masks[WORD_NUMBERS]; // word_mask_through
    uint8_t numbers[64];          // wheel_number
};

static inline void word_tables_fill(struct word_tables *tables) {
    for (uint32_t offset = 0; offset < WORD_NUMBERS; offset++) {
        tables->masks[offset] = word_mask_through(offset);
    }
    for (uint32_t bit = 0; bit < 64; bit++) {
        tables->numbers[bit] = (uint8_t)wheel_number(bit);
    }
}
