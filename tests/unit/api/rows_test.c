// Batch bodies as people save them. Each is read in pieces of every size.
#include "daemon/api/rows.h"

#include <criterion/criterion.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

TestSuite(rows, .timeout = 60);

enum { SUMMARY_SIZE = 1000 };

// A good row reads "value", a bad one "line:input" and a broken body "malformed".
static void summarize(const char *body, const size_t length, const size_t piece, char *summary) {
    struct row_scanner scanner = {0};
    struct batch_row row;
    enum row_event event = ROW_NEED_INPUT;
    FILE *out = fmemopen(summary, SUMMARY_SIZE, "w");
    cr_assert_not_null(out);
    for (size_t start = 0; event == ROW_NEED_INPUT; start += piece) {
        const bool is_last = start + piece > length;
        const char *at = body + start;
        const char *end = is_last ? body + length : at + piece;
        while ((event = row_scanner_next(&scanner, &at, end, is_last, &row)) == ROW_READ) {
            if (row.number.problem == PROBLEM_NONE) {
                fprintf(out, "%" PRIu64 " ", (uint64_t)row.number.value);
            } else {
                fprintf(out, "%" PRIu64 ":%s ", row.line, row.input);
            }
            unsigned __int128 values[2];
            const size_t count = row_scanner_next_plain(&scanner, &at, end, values, piece % 3);
            for (size_t i = 0; i < count; i++) {
                fprintf(out, "%" PRIu64 " ", (uint64_t)values[i]);
            }
        }
    }
    fputs(event == ROW_MALFORMED ? "malformed" : "end", out);
    fclose(out);
    row_scanner_close(&scanner);
}

static void check(const char *body, const size_t length, const char *expected) {
    for (size_t piece = 1; piece <= length + 1; piece += 1 + piece / 64) {
        char summary[SUMMARY_SIZE];
        summarize(body, length, piece, summary);
        cr_assert_str_eq(summary, expected, "in pieces of %zu: '%s', not '%s'", piece, summary,
                         expected);
    }
}
#define CHECK(body, expected) check(body, sizeof(body) - 1, expected)

Test(rows, clean_result_from_saved_text) {
    const char *clean = "7 11 1000003 end";
    CHECK("7\n11\n1000003\n", clean);
    CHECK("7\r\n11\r\n1000003\r\n\x1a", clean);
    CHECK("7\r11\r1000003", clean);
    CHECK("\uFEFF7\n\n \t\n  11  \n\uFEFF1000003\n\n", clean);
    CHECK("\"7\"\n' 11 '\n\"1,000,003\"\n", clean);
    CHECK("sep=;\n7,\n,,\n\"11\";;\n1,000,003\t\n", clean);
    CHECK("# [primes]\n```csv\n7.0\n\u00A011\n=\"1000003\"\n```", clean);
    CHECK("\uFF17\n\u201C11\u201D\n1e6 + 3", clean);
    CHECK("", "end");
    CHECK("\uFEFF\r\n", "end");
}

Test(rows, utf16) {
    CHECK("\xFF\xFE\x37\0\r\0\n\0\x31\0\x31\0", "7 11 end");
    CHECK("\xFE\xFF\0[\0\x37\0,\0\x33\0]", "7 3 end");
    CHECK("\xFF\xFE\xE9\0\n\0\x0A\x37", "1:\u00E9 2:\u370A end");
    CHECK("\xFF\xFE\x37\0\x31", "1:7? end");
    CHECK("7\0\n\0\x33\0", "1:7? 2:?3? end");
    CHECK("\xFF\n7", "1:? 7 end");
    CHECK("\xFF\xFE\x3D\xD8\x00\xDE\n\0\x3D\xD8\n\0\x37\0", "1:\U0001F600 2:? 7 end");
}

Test(rows, bad_rows_keep_their_place_and_line) {
    CHECK("n\r\n7\r\n\r\n7.5\r\n11\r\n-1\r\n#N/A\r\n\"\"", "1:n 7 4:7.5 11 6:-1 7:#N/A 8:\"\" end");
    CHECK("2\n18446744073709551615\n18446744073709551616\n184467440737095516150\n",
          "2 18446744073709551615 3:18446744073709551616 4:184467440737095516150 end");
    CHECK("\x1b[0m\xC0\x80\xED\xA0\x80\xE2\x82\n\"7\n3", "1:?[0m??????? 2:\"7 3 end");
}

Test(rows, nothing_ambiguous_is_guessed) {
    CHECK("1.23457E+12\n1.8446744073709552e+19\n1E+3\n1.5e3\n",
          "1:1.23457E+12 2:1.8446744073709552e+19 1000 1500 end");
    CHECK("3,5\n101,103\n\"101,103\"\n", "1:3,5 2:101,103 101103 end");
    CHECK("id,n\n1,997\n", "1:id,n 2:1,997 end");
    CHECK("n\n1,997\n7;11\n7\t11\n", "1:n 1997 3:7;11 4:7 11 end");
    CHECK("12/4/3\n2024/02/04\n10/5\n10 / 5\n10000/5", "1:12/4/3 2:2024/02/04 3:10/5 2 2000 end");
    CHECK("12.000\n2024-01-15\n0,500", "1:12.000 2:2024-01-15 3:0,500 end");
}

Test(rows, json_arrays) {
    CHECK("[18446744073709551557,\"2^64-59\", 0, \"007\"]",
          "18446744073709551557 18446744073709551557 0 7 end");
    CHECK("\uFEFF// saved\n```json\n [\r\n  7,\r\n  '11',\r\n]\n```\n", "7 11 end");
    CHECK("\uFEFF[\"1e9\\u002B7\",\"7\\n\",1e3]", "1000000007 7 1000 end");
    CHECK(" [ ] ", "end");
    CHECK("[7,null,[1,\"]\"],{\"n\":2},\"a\\\"\\\\\",\"\",7.5,1.2E+12,\"\\ud800\\u12\",3]",
          "7 2:null 3:[1,\"]\"] 4:{\"n\":2} 5:a\"\\ 6: 7:7.5 8:1.2E+12 9:???\\u12 3 end");
}

Test(rows, broken_json_never_looks_complete) {
    CHECK("[7,11", "7 malformed");
    CHECK("[7,", "7 malformed");
    CHECK("[\"7]", "malformed");
    CHECK("[[7]", "1:[7] malformed");
    CHECK("[7 11]", "7 malformed");
    CHECK("[7,,11]", "7 malformed");
    CHECK("[7]\n[11]", "7 malformed");
    CHECK("[1,000,003]", "1 malformed");
    CHECK("{\"numbers\":[7]}", "malformed");
}

Test(rows, long_rows) {
    static char body[3 * ROW_MAX_BYTES];
    char expected[SUMMARY_SIZE];
    const int width = 2 * ROW_MAX_BYTES;
    check(body, snprintf(body, sizeof body, "%-*d\n3", width, 7), "7 3 end");
    check(body, snprintf(body, sizeof body, "%*d\n3", width, 7), "7 3 end");
    check(body, snprintf(body, sizeof body, "# %0*d\n3", width, 7), "3 end");
    snprintf(expected, sizeof expected, "1:%-*d... 3 end", ECHO_SIZE - 4, 7);
    check(body, snprintf(body, sizeof body, "%-*d1\n3", width, 7), expected);
    check(body, snprintf(body, sizeof body, "[\"%-*d1\",3]", width, 7), expected);
}

Test(rows, echo_never_cuts_a_character) {
    char text[3 * ECHO_SIZE] = "a";
    for (size_t i = 0; i < ECHO_SIZE; i++) {
        memcpy(text + 1 + 2 * i, "\u00E9", 3);
    }
    char echo[ECHO_SIZE];
    echo_text(echo, text, strlen(text));
    cr_expect_str_eq(echo + strlen(echo) - 5, "\u00E9...");
}
