// A tile is built a block at a time by the primes that strike a block often, then struck whole
// by the rest, so that most stores land in the level 1 cache and all in level 2.
#include "kernels/cpu/segment_sieve.h"

#include <stdlib.h>
#include <unistd.h>

#include "kernels/cpu/marking.h"
#include "kernels/cpu/presieve.h"
#include "kernels/cpu/vectors.h"
#include "kernels/math/roots.h"

enum {
    KIB = 1024,
    MIN_ROUNDS_IN_BLOCK = 3, // primes with fewer are left to the tile
};

// The end of the sieving primes that are at most `bound`.
static const struct sieving_prime *primes_through(const struct segment_sieve *sieve,
                                                  const uint64_t bound) {
    uint32_t low = 0;
    for (uint32_t high = sieve->prime_count; low < high;) {
        const uint32_t middle = (low + high) / 2;
        if (sieve->primes[middle].prime <= bound) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return sieve->primes + low;
}

struct segment_sieve segment_sieve_through(const struct segment_sieve *sieve,
                                           const uint32_t bound) {
    struct segment_sieve copy = *sieve;
    copy.prime_count = (uint32_t)(primes_through(sieve, bound) - sieve->primes);
    return copy;
}

// Marking strikes each prime along with its multiples, and spares 1.
static void restore_primes(const struct segment_sieve *sieve, const uint64_t first,
                           const uint32_t count, const uint64_t largest, uint64_t *words) {
    const struct sieving_prime *end =
        primes_through(sieve, min_u64(largest, last_number_before(first + count)));
    for (const struct sieving_prime *entry = primes_through(sieve, first * WORD_NUMBERS);
         entry < end; entry++) {
        words[entry->position / 64 - first] |= (uint64_t)1 << entry->position % 64;
    }
    if (first == 0) {
        words[0] &= ~(uint64_t)1;
    }
}

static void sieve_tile(const struct segment_sieve *sieve, const uint64_t first,
                       const uint32_t count, uint64_t *words) {
    const uint64_t root = square_root(last_number_before(first + count));
    const uint64_t largest = max_u64(root, sieve->primes[PRESIEVED_PRIMES - 1].prime);
    const struct sieving_prime *small = sieve->primes + PRESIEVED_PRIMES;
    const struct sieving_prime *medium =
        primes_through(sieve, min_u64(largest, sieve->block_words * 8 / MIN_ROUNDS_IN_BLOCK));
    medium = medium < small ? small : medium;
    for (uint32_t at = 0; at < count; at += sieve->block_words) {
        const uint32_t length = (uint32_t)min_u64(sieve->block_words, count - at) * 8;
        uint8_t *block = (uint8_t *)(words + at);
        presieve_fill(sieve->presieve, sieve->wide_vectors, (first + at) * 8, length, block);
        mark_multiples(small, medium, sieve->wide_vectors, (first + at) * 8, length, block);
    }
    mark_multiples(medium, primes_through(sieve, largest), sieve->wide_vectors, first * 8,
                   count * 8, (uint8_t *)words);
    restore_primes(sieve, first, count, largest, words);
}

void sieve_segment(const struct segment_sieve *sieve, const uint64_t first, const uint64_t count,
                   uint64_t *words) {
    for (uint64_t at = 0; at < count; at += sieve->tile_words) {
        sieve_tile(sieve, first + at, (uint32_t)min_u64(sieve->tile_words, count - at), words + at);
    }
}

static void add_prime(struct segment_sieve *sieve, const uint32_t prime) {
    sieve->primes[sieve->prime_count++] =
        (struct sieving_prime){UINT64_MAX / prime, prime, wheel_bit(prime)};
}

// A plain sieve of the odd numbers, so that the reference sieve may share this table.
static bool find_sieving_primes(struct segment_sieve *sieve) {
    bool *composite = calloc(SEGMENT_PRIME_BOUND / 2, sizeof *composite);
    // Under one number in 14 is prime at this size.
    sieve->primes = malloc(SEGMENT_PRIME_BOUND / 14 * sizeof *sieve->primes);
    const bool allocated = composite != NULL && sieve->primes != NULL;
    for (uint32_t n = 3; allocated && n < SEGMENT_PRIME_BOUND; n += 2) {
        if (composite[n / 2]) {
            continue;
        }
        for (uint64_t half = (uint64_t)n * n / 2; half < SEGMENT_PRIME_BOUND / 2; half += n) {
            composite[half] = true;
        }
        if (n >= WHEEL_FIRST_PRIME) {
            add_prime(sieve, n);
        }
    }
    free(composite);
    return allocated;
}

// The size that the C library reports for a cache, which may be none, held within bounds.
static uint32_t cache_bytes(const int name, const long least, const long most) {
    const long bytes = sysconf(name);
    return (uint32_t)(bytes < least ? least : bytes > most ? most : bytes);
}

bool segment_sieve_open(struct segment_sieve *sieve, const uint32_t tile_bytes) {
    const uint32_t block = cache_bytes(_SC_LEVEL1_DCACHE_SIZE, 32 * KIB, 64 * KIB);
    const uint32_t best = cache_bytes(_SC_LEVEL2_CACHE_SIZE, 512 * KIB, 1024 * KIB) / 2;
    const uint64_t tile = tile_bytes == 0 ? best : min_u64(max_u64(tile_bytes, 8), best);
    *sieve = (struct segment_sieve){.block_words = (uint32_t)min_u64(block, tile) / 8,
                                    .tile_words = (uint32_t)tile / 8,
                                    .wide_vectors = has_wide_vectors()};
    if (find_sieving_primes(sieve)) {
        sieve->presieve = presieve_create(sieve->primes);
    }
    if (sieve->presieve == NULL) {
        segment_sieve_close(sieve);
    }
    return sieve->presieve != NULL;
}

void segment_sieve_close(struct segment_sieve *sieve) {
    free(sieve->primes);
    free(sieve->presieve);
    *sieve = (struct segment_sieve){0};
}
