#include "kernels/cpu/formula/phi_sieve.h"

#include <string.h>

#include "kernels/math/primality.h"

void phi_patterns_fill(struct phi_patterns *patterns) {
    memset(patterns->bytes, 0xFF, sizeof patterns->bytes);
    for (uint32_t p = WHEEL_FIRST_PRIME; p <= PHI_LAST_PATTERN; p = (uint32_t)next_prime(p)) {
        const struct multiples multiples = multiples_of(p);
        for (uint32_t bit = 0; bit < 8; bit++) {
            for (uint32_t i = multiples.bytes[bit]; i < sizeof patterns->bytes[0]; i += p) {
                patterns->bytes[p / 2][i] &= (uint8_t) ~(1u << bit);
            }
        }
    }
}

static void apply_pattern(struct phi_sieve *restrict sieve, const uint32_t p) {
    const uint8_t *restrict pattern = sieve->patterns->bytes[p / 2];
    const size_t size = sieve->blocks * PHI_BLOCK_BYTES;
    const size_t shift = PHI_BLOCK_BYTES % p;
    uint8_t *bytes = (uint8_t *)sieve->words;
    size_t phase = sieve->lo / WHEEL % p;
    for (size_t block = 0; block < size; block += PHI_BLOCK_BYTES) {
        for (size_t i = 0; i < PHI_BLOCK_BYTES; i++) {
            bytes[block + i] &= pattern[phase + i];
        }
        phase = min_u64(phase + shift, phase + shift - p);
    }
}

static void recount(struct phi_sieve *sieve) {
    uint32_t survivors = 0;
    for (size_t block = 0; block < sieve->blocks; block++) {
        uint32_t count = 0;
        for (size_t i = 0; i < PHI_BLOCK_WORDS; i++) {
            count += popcount64(sieve->words[block * PHI_BLOCK_WORDS + i]);
        }
        sieve->block_counts[block] = (uint16_t)count;
        survivors += count;
    }
    sieve->survivors = survivors;
}

void phi_sieve_start(struct phi_sieve *sieve, const struct phi_patterns *patterns,
                     const uint64_t lo, const uint64_t hi) {
    sieve->patterns = patterns;
    sieve->lo = lo;
    sieve->hi = hi;
    sieve->blocks = (uint32_t)((hi - lo) / PHI_BLOCK_NUMBERS);
    memset(sieve->words, 0xFF, sieve->blocks * PHI_BLOCK_BYTES);
    sieve->words[sieve->blocks * PHI_BLOCK_WORDS] = 0;
    for (uint32_t p = WHEEL_FIRST_PRIME; p <= FORMULA_K_PRIME; p = (uint32_t)next_prime(p)) {
        apply_pattern(sieve, p);
    }
    recount(sieve);
}

// Returns how many survivors one period's strikes removed. Bytes past `last` become `last`.
static inline uint32_t strike_period(struct phi_sieve *sieve, const size_t offsets[8],
                                     const size_t start, const size_t last) {
    uint8_t *bytes = (uint8_t *)sieve->words;
    uint32_t removed = 0;
#pragma GCC unroll 8
    for (uint32_t bit = 0; bit < 8; bit++) {
        const size_t i = min_u64(start + offsets[bit], last);
        const uint32_t byte = bytes[i];
        const uint32_t was_set = byte >> bit & 1;
        bytes[i] = (uint8_t)(byte & ~(1u << bit));
        sieve->block_counts[i / PHI_BLOCK_BYTES] -= (uint16_t)was_set;
        removed += was_set;
    }
    return removed;
}

void phi_sieve_strike(struct phi_sieve *sieve, const struct multiples *multiples) {
    const size_t p = multiples->prime;
    if (p <= PHI_LAST_PATTERN) {
        apply_pattern(sieve, multiples->prime);
        recount(sieve);
        return;
    }
    // Each bit starts at its first multiple in the segment, so only the last period is partial.
    const size_t size = sieve->blocks * PHI_BLOCK_BYTES;
    const size_t phase = sieve->lo / WHEEL % p;
    size_t offsets[8];
    for (uint32_t bit = 0; bit < 8; bit++) {
        offsets[bit] = min_u64(multiples->bytes[bit] - phase, multiples->bytes[bit] - phase + p);
    }
    uint32_t removed = 0;
    size_t start = 0;
    for (; start + p <= size; start += p) {
        removed += strike_period(sieve, offsets, start, SIZE_MAX);
    }
    sieve->survivors -= removed + strike_period(sieve, offsets, start, size);
}

struct counted_bitmap phi_sieve_index(struct phi_sieve *sieve, const uint64_t leaves) {
    const size_t blocks = sieve->blocks;
    uint32_t before = 0;
    const bool by_word = leaves > blocks;
    if (by_word) {
#pragma GCC unroll 8
        for (size_t i = 0; i < blocks * PHI_BLOCK_WORDS; i++) {
            sieve->before[i] = before;
            before += popcount64(sieve->words[i]);
        }
    } else {
#pragma GCC unroll 8
        for (size_t i = 0; i < blocks; i++) {
            sieve->before[i] = before;
            before += sieve->block_counts[i];
        }
    }
    return (struct counted_bitmap){sieve->words, sieve->before, sieve->lo, by_word};
}

// The survivors in the words of a block that come before `word`, without a branch.
static inline uint32_t survivors_in_block_before(const uint64_t *words, const size_t word) {
    static const int64_t ones_then_zeros[2 * PHI_BLOCK_WORDS] = {-1, -1, -1, -1, -1, -1, -1, -1};
    const int64_t *keep = ones_then_zeros + PHI_BLOCK_WORDS - word % PHI_BLOCK_WORDS;
    const uint64_t *block = words + word / PHI_BLOCK_WORDS * PHI_BLOCK_WORDS;
    uint32_t count = 0;
    for (size_t i = 0; i + 1 < PHI_BLOCK_WORDS; i++) {
        count += popcount64(block[i] & (uint64_t)keep[i]);
    }
    return count;
}

VECTOR_BODY uint64_t sum_leaves(const uint64_t *masks, const struct counted_bitmap bitmap,
                                const struct leaf_batch *batch, const bool narrow) {
    const uint32_t *divisors = batch->divisors;
    const size_t count = batch->count;
    const uint64_t u = (uint64_t)batch->u;
    const double rounded = wide_to_double(batch->u);
    uint32_t words[PHI_BATCH], offsets[PHI_BATCH];
    for (size_t i = 0; i < count; i++) {
        const uint32_t n = narrow ? (uint32_t)reciprocal_divide(u, rounded, divisors[i],
                                                                reciprocal_of(divisors[i]))
                                  : wide_leaf_argument(batch, i);
        words[i] = (n - (uint32_t)bitmap.lo) / WORD_NUMBERS;
        offsets[i] = (n - (uint32_t)bitmap.lo) % WORD_NUMBERS;
    }
    uint64_t sum = 0;
    if (bitmap.by_word) {
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++) {
            sum += bitmap.before[words[i]] + popcount64(bitmap.words[words[i]] & masks[offsets[i]]);
        }
        return sum;
    }
    for (size_t i = 0; i < count; i++) {
        sum += bitmap.before[words[i] / PHI_BLOCK_WORDS] +
               survivors_in_block_before(bitmap.words, words[i]) +
               popcount64(bitmap.words[words[i]] & masks[offsets[i]]);
    }
    return sum;
}

WIDE_VECTORS static uint64_t sum_leaves_avx2(const uint64_t *masks,
                                             const struct counted_bitmap *bitmap,
                                             const struct leaf_batch *batch) {
    return sum_leaves(masks, *bitmap, batch, true);
}

uint64_t counted_sum(const struct cpu_run *run, const struct counted_bitmap *bitmap,
                     const struct leaf_batch *batch) {
    const uint64_t *masks = run->word.masks;
    return !batch->narrow                 ? sum_leaves(masks, *bitmap, batch, false)
           : run->cpu->sieve.wide_vectors ? sum_leaves_avx2(masks, bitmap, batch)
                                          : sum_leaves(masks, *bitmap, batch, true);
}
