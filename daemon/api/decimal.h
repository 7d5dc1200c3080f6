// Decimal output, fast enough that listing primes as text is bound by the socket.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    DECIMAL_MAX_DIGITS = 20,
    DECIMAL_MAX_WIDE_DIGITS = 39,
    DECIMAL_MAX_AFFIX = 8,
    DECIMAL_LIST_SLACK = 32,
};

// Each function returns the end of what it wrote, and writes no terminator.
char *decimal_write(char *out, uint64_t value);
char *decimal_write_wide(char *out, unsigned __int128 value);

// Writes prefix, digits and suffix for each value; an affix has at most DECIMAL_MAX_AFFIX
// characters. Any order is right, and close neighbours are fastest. `out` needs room for the text
// (at most DECIMAL_MAX_DIGITS and both affixes a value) and DECIMAL_LIST_SLACK bytes more.
char *decimal_write_list(char *out, const uint64_t *values, size_t count, const char *prefix,
                         const char *suffix);
