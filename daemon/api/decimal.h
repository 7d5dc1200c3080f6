// Plain decimals, in and out, fast enough that batches and lists are bound by the socket.
#pragma once

#include <endian.h>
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
char *decimal_write_past_64_bits(char *out, unsigned __int128 value);

static inline char *decimal_write_wide(char *out, const unsigned __int128 value) {
    return value <= UINT64_MAX ? decimal_write(out, (uint64_t)value)
                               : decimal_write_past_64_bits(out, value);
}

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

// Converts the digits that eight characters start with, in one register, and returns how many they
// are. A loop over characters would mispredict its end in every row of random length.
static inline uint32_t read_leading_digits(const char *text, uint64_t *value) {
    const uint64_t each_byte = UINT64_C(0x0101010101010101);
    uint64_t word;
    memcpy(&word, text, sizeof word);
    word = le64toh(word) ^ '0' * each_byte;
    const uint64_t others = (word | (word + 6 * each_byte)) & 0xF0 * each_byte;
    const uint32_t digits = others == 0 ? 8 : (uint32_t)__builtin_ctzll(others) / 8;
    word = word << (32 - 4 * digits) << (32 - 4 * digits); // twice, as the sum may be 64
    word = (word * 10 + (word >> 8)) & UINT64_C(0x00FF00FF00FF00FF);
    word = (word * 100 + (word >> 16)) & UINT64_C(0x0000FFFF0000FFFF);
    *value = (word * 10000 + (word >> 32)) & UINT32_MAX;
    return digits;
}

// Reads digits and returns their end, or NULL if there are none or they pass `max`. It stops
// after 40, which is more than can fit.
static inline const char *read_plain_digits(const char *const start, const char *const end,
                                            const unsigned __int128 max, unsigned __int128 *value) {
    static const uint32_t scales[] = {1,      10,      100,      1000,     10000,
                                      100000, 1000000, 10000000, 100000000};
    const char *at = start;
    unsigned __int128 total = 0;
    uint64_t part = 0;
    uint32_t digits = 0;
    // Only the last part can overflow.
    while (end - at >= 8 && (digits = read_leading_digits(at, &part)) == 8 && at - start < 32) {
        total = total * scales[8] + part;
        at += 8;
    }
    if (end - at < 8) {
        for (digits = 0, part = 0; at + digits < end && is_digit(at[digits]); digits++) {
            part = part * 10 + (uint64_t)(at[digits] - '0');
        }
    }
    const bool overflowed = __builtin_mul_overflow(total, scales[digits], &total) ||
                            __builtin_add_overflow(total, part, &total);
    at += digits;
    *value = total;
    return at == start || overflowed || total > max ? NULL : at;
}
