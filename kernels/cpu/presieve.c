#include "kernels/cpu/presieve.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/cpu/vectors.h"

enum {
    STRIP_VECTORS = 8, // held in registers while every pattern is applied
    STRIP_BYTES = STRIP_VECTORS * sizeof(lanes),
    LONGEST_PERIOD = 2048, // primes share a pattern up to this, so all stay in the level 1 cache
};

struct pattern {
    uint32_t start;   // in `bytes`; a strip's length follows each period, so loads never wrap
    uint32_t period;  // the product of its primes
    uint32_t advance; // of the phase, from one strip to the next
};

struct presieve {
    uint32_t count;
    struct pattern patterns[PRESIEVED_PRIMES];
    uint8_t bytes[PRESIEVED_PRIMES * (LONGEST_PERIOD + STRIP_BYTES)];
};

static void strike_pattern(uint8_t *bytes, const uint32_t length, const uint32_t prime) {
    for (uint32_t n = prime; n < length * WHEEL; n += 2 * prime) {
        bytes[n / WHEEL] &= (uint8_t) ~((uint32_t)wheel_has(n) << wheel_bit(n) % 8);
    }
}

struct presieve *presieve_create(const struct sieving_prime *primes) {
    struct presieve *presieve = malloc(sizeof *presieve);
    if (presieve == NULL) {
        return NULL;
    }
    presieve->count = 0;
    for (uint32_t next = 0, start = 0; next < PRESIEVED_PRIMES;) {
        const uint32_t first = next;
        uint32_t period = primes[next++].prime;
        while (next < PRESIEVED_PRIMES && period * primes[next].prime <= LONGEST_PERIOD) {
            period *= primes[next++].prime;
        }
        memset(presieve->bytes + start, 0xFF, period + STRIP_BYTES);
        for (uint32_t i = first; i < next; i++) {
            strike_pattern(presieve->bytes + start, period + STRIP_BYTES, primes[i].prime);
        }
        presieve->patterns[presieve->count++] =
            (struct pattern){start, period, STRIP_BYTES % period};
        start += period + STRIP_BYTES;
    }
    return presieve;
}

VECTOR_BODY void fill_strip(const struct presieve *presieve, uint32_t *phases, lanes *out) {
    lanes strip[STRIP_VECTORS];
    for (uint32_t v = 0; v < STRIP_VECTORS; v++) {
        strip[v] = ~(lanes){0};
    }
    for (uint32_t i = 0; i < presieve->count; i++) {
        const struct pattern pattern = presieve->patterns[i];
        const lanes *source = (const lanes *)(presieve->bytes + pattern.start + phases[i]);
        for (uint32_t v = 0; v < STRIP_VECTORS; v++) {
            strip[v] &= source[v];
        }
        const uint32_t phase = phases[i] + pattern.advance;
        phases[i] = phase >= pattern.period ? phase - pattern.period : phase;
    }
    for (uint32_t v = 0; v < STRIP_VECTORS; v++) {
        out[v] = strip[v];
    }
}

VECTOR_BODY void fill(const struct presieve *presieve, const uint64_t first, const uint32_t count,
                      uint8_t *bytes) {
    uint32_t phases[PRESIEVED_PRIMES];
    for (uint32_t i = 0; i < presieve->count; i++) {
        phases[i] = (uint32_t)(first % presieve->patterns[i].period);
    }
    const uint32_t whole = count - count % STRIP_BYTES;
    for (uint32_t at = 0; at < whole; at += STRIP_BYTES) {
        fill_strip(presieve, phases, (lanes *)(bytes + at));
    }
    lanes rest[STRIP_VECTORS];
    fill_strip(presieve, phases, rest);
    memcpy(bytes + whole, rest, count - whole);
}

WIDE_VECTORS static void fill_wide(const struct presieve *presieve, const uint64_t first,
                                   const uint32_t count, uint8_t *bytes) {
    fill(presieve, first, count, bytes);
}

void presieve_fill(const struct presieve *presieve, const bool wide_vectors, const uint64_t first,
                   const uint32_t count, uint8_t *bytes) {
    if (wide_vectors) {
        fill_wide(presieve, first, count, bytes);
    } else {
        fill(presieve, first, count, bytes);
    }
}
