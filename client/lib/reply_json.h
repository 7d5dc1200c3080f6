// What the parsers of answers, batches and events share.
#pragma once

#include <jansson.h>

#include "client/lib/reply_parser.h"

// Parses a JSON object. With `used`, more may follow it, and *used becomes its length.
primed_status primed_load_object(const char *text, size_t size, size_t *used, json_t **object,
                                 char message[MESSAGE_SIZE]);
primed_status primed_read_answer(const json_t *object, const struct asked *asked, void *answer,
                                 char message[MESSAGE_SIZE]);
// The status that an object's "code" names, or PRIMED_BAD_REPLY.
primed_status primed_read_problem(const json_t *object, char message[MESSAGE_SIZE]);

// Reads the digits at *at and steps past them. False if there are none, or they pass 64 bits.
static inline bool read_digits(const char **at, const char *end, uint64_t *value) {
    const char *start = *at;
    const char *digit = start;
    uint64_t sum = 0;
    for (; digit < end && *digit >= '0' && *digit <= '9'; digit++) {
        if (__builtin_mul_overflow(sum, 10, &sum) ||
            __builtin_add_overflow(sum, (uint64_t)(*digit - '0'), &sum)) {
            return false;
        }
    }
    *at = digit;
    *value = sum;
    return digit > start;
}

static inline bool value_is_possible(const struct asked *asked, const uint64_t value) {
    switch (asked->kind) {
    case ASK_NEXT:
        return value > asked->lo;
    case ASK_PREV:
        return value >= 2 && value < asked->lo;
    case ASK_NTH:
        return value >= 2;
    case ASK_PI:
        return value <= asked->lo;
    default:
        return value == 0 || value - 1 <= asked->hi - asked->lo;
    }
}

// Divides the next factor out of *rest, which ends at 1 if the factors are right.
static inline bool add_factor(primed_factors *factors, const uint64_t prime, uint64_t *rest) {
    if (prime < 2 || *rest < prime || *rest % prime != 0) {
        return false;
    }
    *rest /= prime;
    const uint64_t last = factors->count ? factors->primes[factors->count - 1] : 0;
    if (prime < last || (prime > last && factors->count == PRIMED_MOST_FACTORS)) {
        return false;
    }
    if (prime > last) {
        factors->primes[factors->count++] = prime;
    }
    factors->exponents[factors->count - 1]++;
    return true;
}
