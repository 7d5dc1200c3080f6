// In any p consecutive bytes, a prime p has exactly one multiple on each of the eight bits. So a
// round of eight stores with constant masks, repeated every p bytes, serves every prime. The
// number of whole rounds depends on p alone and changes slowly, which the processor predicts; the
// last, partial round sends its misses to spare bytes instead of branching.
#include "kernels/cpu/marking.h"

#include "kernels/cpu/vectors.h"

enum { BATCH = 32 };

// Row i, lane b: the m below 30 for which a prime on bit i, times m, lies on bit b.
static const lanes MULTIPLIERS[8] = {
    {1, 7, 11, 13, 17, 19, 23, 29}, {13, 1, 23, 19, 11, 7, 29, 17}, {11, 17, 1, 23, 7, 29, 13, 19},
    {7, 19, 17, 1, 29, 13, 11, 23}, {23, 11, 13, 29, 1, 17, 19, 7}, {19, 13, 29, 7, 23, 1, 17, 11},
    {17, 29, 7, 11, 19, 23, 1, 13}, {29, 23, 19, 17, 13, 11, 7, 1},
};

// The same rows: floor(m * (the residue of bit i) / 30).
static const lanes CARRIES[8] = {
    {0, 0, 0, 0, 0, 0, 0, 0},     {3, 0, 5, 4, 2, 1, 6, 3},       {4, 6, 0, 8, 2, 10, 4, 6},
    {3, 8, 7, 0, 12, 5, 4, 9},    {13, 6, 7, 16, 0, 9, 10, 3},    {12, 8, 18, 4, 14, 0, 10, 6},
    {13, 22, 5, 8, 14, 17, 0, 9}, {28, 22, 18, 16, 12, 10, 6, 0},
};

// For each bit, how far past byte `first` the prime's next multiple lies.
VECTOR_BODY void find_offsets(const struct sieving_prime *entry, const uint64_t first,
                              lanes *offsets) {
    const uint32_t prime = entry->prime;
    uint32_t phase = (uint32_t)first - (uint32_t)multiply_high(first, entry->reciprocal) * prime;
    phase = phase >= prime ? phase - prime : phase;
    const uint32_t row = entry->position % 8;
    const lanes ahead =
        MULTIPLIERS[row] * (int32_t)(entry->position / 8) + CARRIES[row] - (int32_t)phase;
    *offsets = ahead + (ahead >> 31 & (int32_t)prime);
}

VECTOR_BODY void mark_round(uint8_t *bytes, const lanes *offsets) {
#pragma GCC unroll 8
    for (uint32_t bit = 0; bit < 8; bit++) {
        bytes[(uint32_t)(*offsets)[bit]] &= (uint8_t) ~(1u << bit);
    }
}

// The offsets of a batch are found first: a store whose address is still being computed can hold
// up every later load.
VECTOR_BODY void mark_batch(const struct sieving_prime *primes, const size_t count,
                            const uint64_t first, const uint32_t length, uint8_t *bytes) {
    const lanes spare = (lanes){0, 1, 2, 3, 4, 5, 6, 7} + (int32_t)length;
    lanes offsets[BATCH], last_round[BATCH];
    for (size_t i = 0; i < count; i++) {
        find_offsets(&primes[i], first, &offsets[i]);
        const uint32_t rounds = (uint32_t)multiply_high(length, primes[i].reciprocal);
        const lanes last = offsets[i] + (int32_t)(rounds * primes[i].prime);
        const lanes inside = last < (int32_t)length;
        last_round[i] = (last & inside) | (spare & ~inside);
    }
    for (size_t i = 0; i < count && primes[i].prime < length; i++) {
        const uint32_t prime = primes[i].prime;
        const lanes each = offsets[i];
        for (uint8_t *at = bytes; at < bytes + (length - prime); at += prime) {
            mark_round(at, &each);
        }
    }
    for (size_t i = 0; i < count; i++) {
        mark_round(bytes, &last_round[i]);
    }
}

VECTOR_BODY void mark(const struct sieving_prime *from, const struct sieving_prime *to,
                      const uint64_t first, const uint32_t length, uint8_t *bytes) {
    for (ptrdiff_t done = 0; done < to - from; done += BATCH) {
        mark_batch(from + done, min_u64(BATCH, (uint64_t)(to - from - done)), first, length, bytes);
    }
}

WIDE_VECTORS static void mark_wide(const struct sieving_prime *from, const struct sieving_prime *to,
                                   const uint64_t first, const uint32_t length, uint8_t *bytes) {
    mark(from, to, first, length, bytes);
}

void mark_multiples(const struct sieving_prime *from, const struct sieving_prime *to,
                    const bool wide_vectors, const uint64_t first, const uint32_t length,
                    uint8_t *bytes) {
    if (wide_vectors) {
        mark_wide(from, to, first, length, bytes);
    } else {
        mark(from, to, first, length, bytes);
    }
}
