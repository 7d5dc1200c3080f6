#include "tests/oracle/known_rows.h"

#include <criterion/criterion.h>
#include <ctype.h>
#include <stdio.h>
#include <string.h>

static uint32_t parse_numbers(const char *text, uint128_t numbers[MAX_FACTORS]) {
    uint32_t count = 0;
    for (; count < MAX_FACTORS && isdigit((unsigned char)*text); count++) {
        for (numbers[count] = 0; isdigit((unsigned char)*text); text++) {
            numbers[count] = numbers[count] * 10 + (uint32_t)(*text - '0');
        }
        text += *text == ' ';
    }
    return count;
}

size_t known_rows_read(const char *operation, struct known_row rows[MAX_KNOWN_ROWS]) {
    FILE *file = fopen("tests/data/known-answers.tsv", "re");
    cr_assert_not_null(file, "run the tests from the top of the source tree");
    size_t count = 0;
    struct known_row row = {0};
    char name[32], arguments[128], answers[256];
    while (fscanf(file, " %31[^\t] %31[^\t] %127[^\t] %255[^\n]", row.kind, name, arguments,
                  answers) == 4) {
        if (strcmp(name, operation) != 0) {
            continue;
        }
        uint128_t numbers[MAX_FACTORS] = {0};
        parse_numbers(arguments, numbers);
        for (size_t i = 0; i < 3; i++) {
            row.arguments[i] = (uint64_t)numbers[i];
        }
        row.answer_count = parse_numbers(answers, row.answers);
        cr_assert_lt(count, MAX_KNOWN_ROWS);
        rows[count++] = row;
    }
    cr_assert(feof(file) && count > 0, "cannot read the rows for %s", operation);
    fclose(file);
    return count;
}
