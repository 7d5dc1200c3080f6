// The one exact parser for numbers in paths, query values, batches, flags and arguments:
// decimal, 0x hex, 1_000_003, 1,000,003, 1.5e9, and + - * ^ ** with parentheses, in 128 bits.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { NUMBER_MAX_CHARACTERS = 128 };

enum number_status {
    NUMBER_OK,
    NUMBER_INVALID,      // not an integer
    NUMBER_OUT_OF_RANGE, // negative, or 2^64 or more
};

struct parsed_number {
    enum number_status status;
    uint64_t value;    // 0 unless NUMBER_OK
    const char *cause; // NULL with NUMBER_OK, else static ASCII that quotes none of the input
};

// `text` needs no terminator and may hold any bytes.
struct parsed_number number_parse(const char *text, size_t length);

// The API's code for a failure: "invalid_number" or "out_of_range".
const char *number_error_code(enum number_status status);
