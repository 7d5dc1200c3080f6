// Plain decimals, in and out, fast enough that batches and lists are bound by the socket.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum {
    DECIMAL_MAX_DIGITS = 20,
    DECIMAL_MAX_WIDE_DIGITS = 39,
    DECIMAL_MAX_AFFIX = 8,
    DECIMAL_LIST_SLACK = 32,
};

// Each function returns the end of what it wrote, and writes no terminator.
char *decimal_write(char *out, uint64_t value);
char *decimal_write_wide(char *out, unsigned __int128 value);

// For a message: decimal_text(n).text lasts to the end of the statement.
struct decimal_text {
    char text[DECIMAL_MAX_WIDE_DIGITS + 1];
};

static inline struct decimal_text decimal_text(const unsigned __int128 value) {
    struct decimal_text digits;
    *decimal_write_wide(digits.text, value) = '\0';
    return digits;
}

// Writes prefix, digits and suffix for each value; an affix has at most DECIMAL_MAX_AFFIX
// characters. Any order is right, and close neighbours are fastest. `out` needs room for the text
// (at most DECIMAL_MAX_DIGITS and both affixes a value) and DECIMAL_LIST_SLACK bytes more.
char *decimal_write_list(char *out, const uint64_t *values, size_t count, const char *prefix,
                         const char *suffix);

static inline bool is_digit(const char c) {
    return c >= '0' && c <= '9';
}

// Converts eight characters in one register, if all are digits.
static inline bool read_eight_digits(const char *text, uint64_t *value) {
    const uint64_t each_byte = UINT64_C(0x0101010101010101);
    uint64_t word;
    memcpy(&word, text, sizeof word);
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    word = __builtin_bswap64(word);
#endif
    word ^= '0' * each_byte;
    if (((word | (word + 6 * each_byte)) & 0xF0 * each_byte) != 0) {
        return false;
    }
    word = (word * 10 + (word >> 8)) & UINT64_C(0x00FF00FF00FF00FF);
    word = (word * 100 + (word >> 16)) & UINT64_C(0x0000FFFF0000FFFF);
    *value = (word * 10000 + (word >> 32)) & UINT32_MAX;
    return true;
}

// Reads digits and returns their end, or NULL if there are none or they pass 64 bits, or where
// `is_wide`, 128. It stops after the most that can fit.
static inline const char *read_plain_digits(const char *const start, const char *end,
                                            const bool is_wide, unsigned __int128 *value) {
    if (end - start > DECIMAL_MAX_WIDE_DIGITS) {
        end = start + DECIMAL_MAX_WIDE_DIGITS;
    }
    const char *at = start;
    unsigned __int128 total = 0;
    for (uint64_t eight; end - at >= 8 && read_eight_digits(at, &eight); at += 8) {
        total = total * 100000000 + eight;
    }
    uint64_t rest = 0, scale = 1;
    for (; at < end && is_digit(*at); at++, scale *= 10) {
        rest = rest * 10 + (uint64_t)(*at - '0');
    }
    const bool overflowed =
        __builtin_mul_overflow(total, scale, &total) || __builtin_add_overflow(total, rest, &total);
    *value = total;
    return at == start || overflowed || (!is_wide && total > UINT64_MAX) ? NULL : at;
}
