// Philox4x32-10 (Salmon, Moraes, Dror and Shaw): random bits as a pure function of a key and a
// counter, so that any thread on any back end can compute any draw.
#pragma once

#include "kernels/math/portable.h"

struct philox_block {
    uint32_t a, b, c, d;
};

MATH_INLINE struct philox_block philox(const uint64_t key, struct philox_block block) {
    uint32_t key_low = (uint32_t)key;
    uint32_t key_high = (uint32_t)(key >> 32);
    for (uint32_t round = 0; round < 10; round++) {
        const uint64_t left = (uint64_t)block.a * 0xD2511F53u;
        const uint64_t right = (uint64_t)block.c * 0xCD9E8D57u;
        block.a = (uint32_t)(right >> 32) ^ block.b ^ key_low;
        block.b = (uint32_t)right;
        block.c = (uint32_t)(left >> 32) ^ block.d ^ key_high;
        block.d = (uint32_t)left;
        key_low += 0x9E3779B9u;
        key_high += 0xBB67AE85u;
    }
    return block;
}
