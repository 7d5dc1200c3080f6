// The one exact parser for numbers in paths, query values, batches, flags and arguments:
// decimal, 0x hex, 1_000_003, 1,000,003, 1.5e9, and + - * ^ ** with parentheses, in 128 bits.
#pragma once

#include <stddef.h>

#include "daemon/api/problem.h"

enum { NUMBER_MAX_CHARACTERS = 128 };

struct parsed_number {
    enum problem_code problem; // none; not an integer; or negative, or 2^64 or more
    uint64_t value;            // 0 with a problem
    const char *cause;         // NULL without one, else static ASCII that quotes none of the input
};

// `text` needs no terminator and may hold any bytes.
struct parsed_number number_parse(const char *text, size_t length);
