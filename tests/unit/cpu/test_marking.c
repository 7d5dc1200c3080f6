// The tuned marking loops against the plain ones, with and without wide vectors. The back-end
// suite only runs the kind that this processor prefers.
#include <stdlib.h>
#include <string.h>

#include "kernels/cpu/sieve/large_primes.h"
#include "kernels/cpu/sieve/plain_sieve.h"
#include "tests/oracle/oracle.h"

enum { MAX_WORDS = 40000 };

static const uint64_t LAST_WORD = UINT64_MAX / WORD_NUMBERS;
static uint64_t tuned[MAX_WORDS + 2], plain[MAX_WORDS];

static void compare(const uint64_t first, const uint64_t count) {
    for (uint64_t i = 0; i < count; i++) {
        require(tuned[i] == plain[i], "word %" PRIu64 " of %" PRIu64 " from %" PRIu64, i, count,
                first);
    }
}

Test(marking, segments_match_the_plain_sieve) {
    static const uint32_t TILE_BYTES[] = {0, 40000, 1000};
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(TILE_BYTES); i++) {
        struct segment_sieve sieve;
        cr_assert(segment_sieve_open(&sieve, TILE_BYTES[i], NULL));
        const bool has_wide = sieve.wide_vectors;
        for (uint32_t bits = 0; bits <= 60; bits += 4) {
            const uint64_t most = min_u64(MAX_WORDS, 3 * sieve.tile_words);
            const uint64_t count = bits % 8 == 0 ? most : seeded_magnitude(&seed, 1, most);
            const uint64_t first =
                bits == 0 ? 0 : min_u64(seeded_bits(&seed, bits), LAST_WORD + 1 - count);
            plain_sieve_segment(&sieve, first, count, plain);
            for (uint32_t wide = 0; wide <= has_wide; wide++) {
                sieve.wide_vectors = wide;
                memset(tuned, 0x5A, sizeof tuned);
                sieve_segment(&sieve, first, count, tuned);
                compare(first, count);
                cr_assert_eq(tuned[count + 1], UINT64_C(0x5A5A5A5A5A5A5A5A));
            }
        }
        segment_sieve_close(&sieve);
    }
}

// Strikes `tuned` as the end of a window of `words` words. So many workers make the bins small,
// and they fill many times.
static void strike_through_bins(const uint64_t tuned_first, const uint64_t words,
                                const uint64_t first, const uint64_t count,
                                const uint64_t *primes) {
    enum { WORKERS = 64 };
    uint64_t *memory = calloc(words + hit_bins_words(words, WORKERS), sizeof *memory);
    require(memory != NULL, "no memory for the window");
    const uint64_t before = words - MAX_WORDS;
    memcpy(memory + before, tuned, sizeof plain);
    struct hit_bins bins;
    hit_bins_start(&bins, (struct bitmap_span){tuned_first - before, words, memory, 0}, WORKERS,
                   memory + words);
    hit_bins_touch(&bins, 0, words);
    strike_large_primes(&bins, 0, first, count / 2, primes);
    strike_large_primes(&bins, WORKERS - 1, first + count / 2, count - count / 2,
                        primes + count / 2);
    for (uint32_t region = 0; region < bins.regions; region++) {
        hit_bins_drain(&bins, region);
    }
    memcpy(tuned, memory + before, sizeof plain);
    free(memory);
}

// Both start from a sieved window, since the tuned loop skips the multiples of 7 and 11.
Test(marking, large_primes_match_the_plain_sieve) {
    enum { PRIME_WORDS = 8000 };
    static uint64_t primes[PRIME_WORDS + 1];
    const uint64_t windows[] = {(UINT64_C(1) << 48) / WORD_NUMBERS, LAST_WORD + 1 - MAX_WORDS,
                                LAST_WORD + 1 - MAX_WORDS};
    const uint64_t window_words[] = {MAX_WORDS, 3 * MAX_WORDS, MAX_WINDOW_BYTES / 8};
    const uint64_t sources[] = {MIN_LARGE_PRIME / WORD_NUMBERS, MIN_LARGE_PRIME / WORD_NUMBERS,
                                UINT32_MAX / WORD_NUMBERS + 1 - PRIME_WORDS};
    struct segment_sieve sieve;
    cr_assert(segment_sieve_open(&sieve, 0, NULL));
    const struct segment_sieve small = segment_sieve_through(&sieve, 1000);
    for (size_t i = 0; i < COUNT_OF(windows); i++) {
        sieve_segment(&sieve, sources[i], PRIME_WORDS, primes);
        sieve_segment(&small, windows[i], MAX_WORDS, tuned);
        memcpy(plain, tuned, sizeof plain);
        plain_strike_large_primes(&(struct bitmap_span){windows[i], MAX_WORDS, plain, 0},
                                  sources[i], PRIME_WORDS, primes);
        cr_assert_arr_neq(tuned, plain, sizeof plain);
        strike_through_bins(windows[i], window_words[i], sources[i], PRIME_WORDS, primes);
        compare(windows[i], MAX_WORDS);
    }
    segment_sieve_close(&sieve);
}
