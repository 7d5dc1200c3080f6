#include "kernels/cpu/sieve/plain_sieve.h"

#include <string.h>

static void strike(const struct bitmap_span *span, const uint64_t prime, const bool shared) {
    const uint128_t start = span_start(span);
    const uint128_t square = (uint128_t)prime * prime;
    const uint64_t length = span->count * WORD_NUMBERS;
    // The first odd multiple in the span, from the square up.
    const uint128_t ahead = square >= start
                                ? square - start
                                : (3 * prime - (uint64_t)(start % (2 * prime))) % (2 * prime);
    for (uint64_t offset = ahead < length ? (uint64_t)ahead : length; offset < length;
         offset += 2 * prime) {
        const uint32_t in_word = (uint32_t)(offset % WORD_NUMBERS);
        const uint64_t mask = ~((uint64_t)wheel_has(in_word) << wheel_bit(in_word));
        if (shared) {
            __atomic_fetch_and(&span->words[offset / WORD_NUMBERS], mask, __ATOMIC_RELAXED);
        } else {
            span->words[offset / WORD_NUMBERS] &= mask;
        }
    }
}

void plain_sieve_segment(const struct segment_sieve *sieve, const uint128_t first,
                         const uint64_t count, uint64_t *words) {
    const struct bitmap_span span = {0, count, words, first * WORD_NUMBERS};
    const uint64_t last = last_number_before(first + count);
    memset(words, 0xFF, count * sizeof *words);
    if (first == 0) {
        words[0] &= ~(uint64_t)1;
    }
    for (uint32_t i = 0; i < sieve->prime_count; i++) {
        const uint64_t prime = sieve->primes[i].prime;
        if (prime * prime > last) {
            break;
        }
        strike(&span, prime, false);
    }
}

void plain_strike_large_primes(const struct bitmap_span *window, const uint64_t first,
                               const uint64_t count, const uint64_t *primes) {
    for (uint64_t i = 0; i < count; i++) {
        for (uint64_t bits = primes[i]; bits != 0; bits &= bits - 1) {
            strike(window, word_number(first + i, lowest_bit(bits)), true);
        }
    }
}
