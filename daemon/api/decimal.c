// Digits come four at a time from a table. In a list, neighbours share all but their last eight
// digits, so the rest is rendered once and copied.
#include "daemon/api/decimal.h"

#include <string.h>

// clang-format off
#define TEN(each, head) each(head "0") each(head "1") each(head "2") each(head "3") each(head "4") \
                        each(head "5") each(head "6") each(head "7") each(head "8") each(head "9")
#define ONE_MORE(head) head "0" head "1" head "2" head "3" head "4" \
                       head "5" head "6" head "7" head "8" head "9"
#define TWO_MORE(head) TEN(ONE_MORE, head)
#define THREE_MORE(head) TWO_MORE(head "0") TWO_MORE(head "1") TWO_MORE(head "2") \
    TWO_MORE(head "3") TWO_MORE(head "4") TWO_MORE(head "5") TWO_MORE(head "6") \
    TWO_MORE(head "7") TWO_MORE(head "8") TWO_MORE(head "9")
static const char FOUR_DIGITS[] = // "000000010002...9999"
    THREE_MORE("0") THREE_MORE("1") THREE_MORE("2") THREE_MORE("3") THREE_MORE("4")
    THREE_MORE("5") THREE_MORE("6") THREE_MORE("7") THREE_MORE("8") THREE_MORE("9");
// clang-format on

enum { TEN_TO_4 = 10000, TEN_TO_8 = 100000000 };
#define TEN_TO_16 UINT64_C(10000000000000000)

static char *write_eight(char *out, const uint32_t value) {
    memcpy(out, FOUR_DIGITS + 4 * (size_t)(value / TEN_TO_4), 4);
    memcpy(out + 4, FOUR_DIGITS + 4 * (size_t)(value % TEN_TO_4), 4);
    return out + 8;
}

static char *write_sixteen(char *out, const uint64_t value) {
    out = write_eight(out, (uint32_t)(value / TEN_TO_8));
    return write_eight(out, (uint32_t)(value % TEN_TO_8));
}

// Stores four bytes whatever the length, to spare a branch that random values mispredict.
static char *write_leading(char *out, const uint32_t value) {
    const size_t zeros = (size_t)(value < 1000) + (value < 100) + (value < 10);
    memcpy(out, FOUR_DIGITS + 4 * (size_t)value + zeros, 4);
    return out + 4 - zeros;
}

static char *write_up_to_eight(char *out, const uint32_t value) {
    if (value < TEN_TO_4) { // no digits follow to cover an excess
        char digits[4];
        return mempcpy(out, digits, (size_t)(write_leading(digits, value) - digits));
    }
    return mempcpy(write_leading(out, value / TEN_TO_4),
                   FOUR_DIGITS + 4 * (size_t)(value % TEN_TO_4), 4);
}

char *decimal_write(char *out, const uint64_t value) {
    if (value < TEN_TO_8) {
        return write_up_to_eight(out, (uint32_t)value);
    }
    if (value < TEN_TO_16) {
        out = write_up_to_eight(out, (uint32_t)(value / TEN_TO_8));
        return write_eight(out, (uint32_t)(value % TEN_TO_8));
    }
    return write_sixteen(write_leading(out, (uint32_t)(value / TEN_TO_16)), value % TEN_TO_16);
}

char *decimal_write_past_64_bits(char *out, const unsigned __int128 value) {
    const unsigned __int128 high = value / TEN_TO_16;
    return write_sixteen(decimal_write_wide(out, high),
                         (uint64_t)value - (uint64_t)high * TEN_TO_16);
}

char *decimal_write_list(char *out, const uint64_t *values, const size_t count, const char *prefix,
                         const char *suffix) {
    // Fixed-size copies compile to a move or two; the caller's slack takes the excess.
    char head[DECIMAL_LIST_SLACK] = {0};
    char tail[DECIMAL_MAX_AFFIX] = {0};
    const size_t prefix_length = strnlen(prefix, DECIMAL_MAX_AFFIX);
    const size_t suffix_length = strnlen(suffix, DECIMAL_MAX_AFFIX);
    memcpy(head, prefix, prefix_length);
    memcpy(tail, suffix, suffix_length);

    for (size_t i = 0; i < count;) {
        const uint64_t high = values[i] / TEN_TO_8;
        const uint64_t base = high * TEN_TO_8;
        const size_t head_length =
            high == 0 ? prefix_length : (size_t)(decimal_write(head + prefix_length, high) - head);
        for (; i < count && values[i] >= base && values[i] - base < TEN_TO_8; i++) {
            const uint32_t low = (uint32_t)(values[i] - base);
            memcpy(out, head, sizeof head);
            out += head_length;
            out = high == 0 ? write_up_to_eight(out, low) : write_eight(out, low);
            memcpy(out, tail, sizeof tail);
            out += suffix_length;
        }
    }
    return out;
}
