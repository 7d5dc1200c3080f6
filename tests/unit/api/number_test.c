// The number parser: the contract's table, each kind of edge, and printf as an oracle.
#include "daemon/api/number.h"

#include <criterion/criterion.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(const char *input, const char *expected) {
    const struct parsed_number parsed = number_parse(input, strlen(input));
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRIu64, (uint64_t)parsed.value);
    const char *got = parsed.problem == PROBLEM_NONE ? digits : problem_code_name(parsed.problem);
    cr_expect_str_eq(got, expected, "'%s' gave %s, not %s", input, got, expected);
    cr_expect_eq(parsed.cause == NULL, parsed.problem == PROBLEM_NONE, "%s", input);
}

static void check_each(const char *expected, const char *const *inputs) {
    for (; *inputs != NULL; inputs++) {
        check(*inputs, expected);
    }
}
#define CHECK_EACH(expected, ...) check_each(expected, (const char *const[]){__VA_ARGS__, NULL})

Test(number, contract_table) {
    FILE *table = fopen("tests/data/numbers.tsv", "r");
    cr_assert_not_null(table);
    char input[200];
    char expected[200];
    uint32_t rows = 0;
    while (fscanf(table, " %199[^\t]\t%199s", input, expected) == 2) {
        if (rows++ > 0) {
            check(input, expected);
        }
    }
    fclose(table);
    cr_assert_geq(rows, 35);
}

Test(number, spellings_and_precedence) {
    CHECK_EACH("0", "0", "-0", "0e99999999999", "0.000", "0^5", "0*2^127", "5-5", "0x0", "0e-9");
    CHECK_EACH("1", "0^0", "10e-1", "1^(2^100)", "(-1)^2", "1^-1", "2^127-(2^127-1)", "2^-0");
    CHECK_EACH("7", " 7 ", "7.", ".7e1", "0000000000000000000000007", "11+-2^2", "1+2*3", "10-2-1",
               "--7", "(-2)^3+15", "-7*-1", "7.00000000000000000000000000000000000000000000000000");
    CHECK_EACH("1000", "1e+3", "1,000", "1,000.0", "1_0_0_0", "0X3_e8", "10 ** 3", "0x3e+938");
    CHECK_EACH("18446744073709551615", "0xFFFFFFFFFFFFFFFF", "2^64-1", "(2^32-1)*(2^32+1)",
               "1.8446744073709551615e19", "18,446,744,073,709,551,615",
               "340282366920938463463374607431768211455-(2^64-1)*2^64");
}

Test(number, nothing_is_rounded_or_wrapped) {
    CHECK_EACH("out_of_range", "0x10000000000000000", "99999999999999999999", "2^128", "2^128-1",
               "36893488147419103239", "340282366920938463463374607431768211463", "2^127+2^127+7",
               "2^64*2^64+7", "9^9^9^9", "1e99999999999", "1e4294967297", "-1", "(-1)^(2^100+1)",
               "0x100000000000000000000000000000007", "2^(2^64)", "0*2^16384", "1<<64", "21!",
               "53#");
    CHECK_EACH("invalid_number", "1.0000000000000000000000000000000000000000000001", "2^-1", "0^-1",
               "1.25e1", "1.5*2", "1e-99999999999", "1e-4294967296");
}

Test(number, what_is_no_number) {
    CHECK_EACH("invalid_number", "", " ", ".", "-", "e9", "1e", "1e+", "0x", "0xg", "0x_1", "_1",
               "1_", "1__0", "7,11", "1,0000", "1000,000", "0,125", ",100", "1,", "1.000.000", "()",
               "7)", "2(3)", "2*", "2***3", "2* *3", "7/2", "5 !", "inf", "1e99x", "0b12", "0b",
               "7 #", "5!!", "(-1)!", "1/0", "0/0", "1<<-1", "1<2", "7//2", "7\n",
               "1234567:", "123456/7", "\xd9\xa7");
    cr_expect_eq(number_parse("12\00034", 5).problem, PROBLEM_INVALID_NUMBER);
}

Test(number, causes_name_the_fault) {
    const char *const cases[][2] = {
        {"7.5", "fraction"}, {"-7", "negative"}, {"2^64", "2^64-1"},   {"(7", "closed"},
        {"1,00", "commas"},  {"7 11", "two"},    {"7/2", "remainder"}, {"2^20000", "16,384 bits"}};
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        const char *cause = number_parse(cases[i][0], strlen(cases[i][0])).cause;
        cr_expect_not_null(strstr(cause, cases[i][1]), "%s: %s", cases[i][0], cause);
    }
}

Test(number, the_operators_bind_as_documented) {
    CHECK_EACH("64", "2^3!", "2^3#", "1<<2*3", "1<<2+4", "1<<3<<3", "256/2/2", "2^200/2^194",
               "0b100_0000", "0B1000000", "70+-3!", "4!*8/3");
    CHECK_EACH("720", "(3!)!", "3#!", "6!", "1700!/1699!-980");
    CHECK_EACH("1", "0!", "0#", "1#", "2^16383/2^16383", "(2^16383-1+2^16383)^0", "1e4932/10^4932");
    CHECK_EACH("0", "0<<2^100", "0*2^16383", "11000#*0", "0^2^100");
}

Test(number, what_would_be_huge_is_never_computed, .timeout = 20) {
    CHECK_EACH("out_of_range", "2^16384*0", "3^10338*0", "1e4933*0", "(1<<16384)*0", "1755!*0",
               "11500#*0", "1e18!", "1e18#", "1<<1e18", "(9!)!", "(2^16000)^(2^16000)",
               "2^16383+2^16383-2^16383");
}

Test(number, the_costly_operations_of_one_number_are_bounded) {
    const char *terms[][2] = {{"11000#*0+", "invalid_number"},
                              {"3^10000*0+", "invalid_number"},
                              {"1e4900*0+", "invalid_number"},
                              {"2^16000*0+", "7"},
                              {"99!*0+", "7"}};
    for (size_t i = 0; i < sizeof terms / sizeof *terms; i++) {
        char text[NUMBER_MAX_CHARACTERS], *end = text;
        for (size_t term = 0; term < 200; term++) {
            end = stpcpy(end, terms[i][0]);
        }
        stpcpy(end, "7");
        check(text, terms[i][1]);
    }
}

Test(number, each_reach_ends_where_it_says) {
    const struct {
        enum reach reach;
        const char *last, *beyond, *ending;
    } rows[] = {
        {REACH_64_BITS, "18446744073709551615", "18446744073709551616", "551615"},
        {REACH_128_BITS, "340282366920938463463374607431768211455",
         "340282366920938463463374607431768211456", "211455"},
        {REACH_RANGE, "340282366920938463463374607431768211456", "2^128+1", "211456"},
        {REACH_8192_BITS, "2^8191-1+2^8191", "2^8192", "792895"},
    };
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        struct big big;
        char text[BIG_MAX_DIGITS + 1];
        const struct parsed_number last =
            number_parse_within(rows[i].last, strlen(rows[i].last), rows[i].reach, &big);
        char *end = number_write(text, last.value, &big);
        *end = '\0';
        cr_assert_str_eq(end - 6, rows[i].ending);
        cr_assert_eq(
            number_parse_within(rows[i].beyond, strlen(rows[i].beyond), rows[i].reach, &big)
                .problem,
            PROBLEM_OUT_OF_RANGE);
    }
}

Test(number, length_and_nesting_are_bounded) {
    char text[NUMBER_MAX_CHARACTERS + 2] = {0};
    memset(text, '(', 127);
    memset(text + 127, '7', 2);
    memset(text + 129, ')', 127);
    check(text, "77");
    memset(text, '-', NUMBER_MAX_CHARACTERS - 1);
    check(text, "invalid_number");
    memset(text, '0', NUMBER_MAX_CHARACTERS);
    check(text, "0");
    text[NUMBER_MAX_CHARACTERS] = '0';
    check(text, "invalid_number");
}

Test(number, agrees_with_printf_at_every_width) {
    unsigned short seed[3] = {1, 2, 3};
    for (uint32_t i = 0; i < 6400; i++) {
        const uint64_t value = ((uint64_t)jrand48(seed) << 32 ^ (uint32_t)jrand48(seed)) >> i % 64;
        char digits[24];
        char other[48];
        snprintf(digits, sizeof digits, "%" PRIu64, value);
        snprintf(other, sizeof other, i % 3 == 0 ? "0x%" PRIx64 : "%" PRIu64 "00e-2", value);
        CHECK_EACH(digits, digits, other);
    }
}
