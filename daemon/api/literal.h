// The part of the number parser that reads one literal, and the state that both parts share.
#pragma once

#include "daemon/api/number.h"

typedef unsigned __int128 magnitude_t;

struct number_reader {
    const char *at, *end;
    // Reading goes on after an overflow, so that text which is no number is always called that.
    const char *invalid, *out_of_range;
};

static inline char reader_peek(const struct number_reader *reader, const size_t ahead) {
    return (char)((size_t)(reader->end - reader->at) > ahead ? reader->at[ahead] : 0);
}

// Keeps the first cause, and ends the reading.
static inline void reader_reject(struct number_reader *reader, const char *cause) {
    if (reader->invalid == NULL) {
        reader->invalid = cause;
    }
    reader->at = reader->end;
}

#define CAUSE_FRACTION "a fraction is not an integer, and is never rounded"
#define CAUSE_NOT_A_NUMBER "not a number: write an integer such as 1000003, 1e9, 0xFF or 2^61-1"

// Arithmetic that records an overflow in the reader.
magnitude_t magnitude_add(struct number_reader *reader, magnitude_t a, magnitude_t b);
magnitude_t magnitude_multiply(struct number_reader *reader, magnitude_t a, magnitude_t b);

magnitude_t literal_read(struct number_reader *reader);
