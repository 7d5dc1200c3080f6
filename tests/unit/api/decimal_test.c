// Decimal output against printf, on both sides of every power of ten.
#include "daemon/api/decimal.h"

#include <criterion/criterion.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COUNT = 3000 };

static void fill(uint64_t values[COUNT]) {
    size_t filled = 0;
    for (uint64_t power = 1; filled < 20 * 3; power *= 10) {
        for (uint64_t step = 0; step < 3; step++) {
            values[filled++] = power - 1 + step;
        }
    }
    values[filled++] = UINT64_MAX;
    values[filled++] = 5; // its distance from the last value wraps to a small one
    unsigned short seed[3] = {4, 5, 6};
    for (; filled < COUNT; filled++) {
        values[filled] = ((uint64_t)jrand48(seed) << 32 ^ (uint32_t)jrand48(seed)) >> filled % 64;
    }
}

Test(decimal, one_value) {
    uint64_t values[COUNT];
    fill(values);
    for (size_t i = 0; i < COUNT; i++) {
        char expected[24];
        char got[24] = {0};
        const int length = snprintf(expected, sizeof expected, "%" PRIu64, values[i]);
        cr_assert_eq(decimal_write(got, values[i]) - got, length);
        cr_assert_str_eq(got, expected);
    }
}

static void check_wide(const unsigned __int128 value, const char *expected) {
    char got[DECIMAL_MAX_WIDE_DIGITS + 1] = {0};
    cr_expect_eq(decimal_write_wide(got, value), got + strlen(expected));
    cr_expect_str_eq(got, expected);
}

Test(decimal, wide_values) {
    const unsigned __int128 ten_to_19 = UINT64_C(10000000000000000000);
    check_wide(0, "0");
    check_wide((unsigned __int128)UINT64_MAX + 1, "18446744073709551616");
    check_wide(ten_to_19 * ten_to_19 + 7, "100000000000000000000000000000000000007");
    check_wide(~(unsigned __int128)0, "340282366920938463463374607431768211455");
}

static void check_list(const char *prefix, const char *suffix) {
    static char expected[COUNT * 40];
    static char got[COUNT * 40];
    uint64_t values[COUNT];
    fill(values);
    size_t length = 0;
    for (size_t i = 0; i < COUNT; i++) {
        length += snprintf(expected + length, 40, "%s%" PRIu64 "%s", prefix, values[i], suffix);
    }
    memset(got, '#', sizeof got);
    cr_assert_eq(decimal_write_list(got, values, COUNT, prefix, suffix), got + length);
    cr_expect_arr_eq(got, expected, length);
    cr_expect_eq(got[length + DECIMAL_LIST_SLACK], '#');
}

Test(decimal, lists) {
    check_list("", "\n");
    check_list(",\"", "\"");
    check_list("12345678", "abcdefgh");
}
