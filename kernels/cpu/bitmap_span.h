// Consecutive words of the wheel-30 bitmap, and where in it they lie.
#pragma once

#include "kernels/math/portable.h"

struct bitmap_span {
    uint64_t first, count;
    uint64_t *words;
};
