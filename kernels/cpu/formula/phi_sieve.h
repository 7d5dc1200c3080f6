// One segment of D's sieve: it loses one prime's multiples at a time, and after each can say how
// many numbers survive up to any point. Counting bits from the start for each question would be
// slow, so every cache line keeps a count of its survivors, which a strike lowers. A question is
// then a running sum of those counts, plus the popcounts within one line.
#pragma once

#include "kernels/cpu/formula/run.h"

enum {
    PHI_BLOCK_WORDS = 8, // a cache line, which has one count of survivors
    PHI_BLOCK_BYTES = PHI_BLOCK_WORDS * 8,
    PHI_BLOCK_NUMBERS = PHI_BLOCK_WORDS * WORD_NUMBERS,
    PHI_SEGMENT_BLOCKS = 512,
    PHI_SEGMENT_WORDS = PHI_SEGMENT_BLOCKS * PHI_BLOCK_WORDS,
    PHI_LAST_PATTERN = 127, // up to here a pattern and a recount beat striking bit by bit
    PHI_BATCH = 512,        // the most leaves in one call
};

// Constant, and shared by all threads.
struct phi_patterns {
    // [p / 2]: the bitmap without the multiples of p, for one period and one block more.
    uint8_t bytes[PHI_LAST_PATTERN / 2 + 1][PHI_LAST_PATTERN + PHI_BLOCK_BYTES];
};

struct phi_sieve {
    // One more word and count, always 0, take the strikes that fall outside the segment.
    uint64_t words[PHI_SEGMENT_WORDS + 1];
    uint16_t block_counts[PHI_SEGMENT_BLOCKS + 1];
    uint32_t before[PHI_SEGMENT_WORDS]; // survivors before each word, or each block
    const struct phi_patterns *patterns;
    uint64_t lo, hi;
    uint32_t blocks;
    uint32_t survivors;
};

void phi_patterns_fill(struct phi_patterns *patterns);

// Starts on [lo, hi), whole blocks and at most a segment, without the multiples of p_1 to p_k.
void phi_sieve_start(struct phi_sieve *sieve, const struct phi_patterns *patterns, uint64_t lo,
                     uint64_t hi);

void phi_sieve_strike(struct phi_sieve *sieve, const struct multiples *multiples);

// A bitmap that starts at the number `lo`, with the bits set before each word, or each block.
struct counted_bitmap {
    const uint64_t *words;
    const uint32_t *before;
    uint64_t lo;
    bool by_word;
};

// The segment until its next strike, counted in the way that suits about so many leaves.
struct counted_bitmap phi_sieve_index(struct phi_sieve *sieve, uint64_t leaves);

// The sum over at most PHI_BATCH leaves of the bits set up to the argument, which lies in the
// bitmap.
uint64_t counted_sum(const struct cpu_run *run, const struct counted_bitmap *bitmap,
                     const struct leaf_batch *batch);
