// Reads and spells queries by the tables.
#include "daemon/api/query.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "daemon/api/decimal.h"
#include "daemon/api/echo.h"

enum { CHOICES_SIZE = 16 * OPTION_KINDS };

static bool spells(const char *text, const size_t length, const char *word) {
    return strlen(word) == length && memcmp(text, word, length) == 0;
}

bool query_begin(struct query *query, const char *name, const size_t length) {
    enum query_kind kind = 0;
    while (kind < QUERY_KINDS && !spells(name, length, PRIMED_QUERIES[kind].name)) {
        kind++;
    }
    memset(query, 0, offsetof(struct query, big_n.limbs));
    query->kind = kind;
    for (enum option_kind option = 0; option < OPTION_KINDS; option++) {
        const struct option_row *row = &PRIMED_OPTIONS[option];
        query->options[option] = row->defaults_to_min ? row->min : 0;
    }
    return kind < QUERY_KINDS;
}

static bool reject(const char *name, const char *text, const size_t length,
                   const enum problem_code code, const char *cause, struct problem *problem) {
    char echo[ECHO_SIZE];
    echo_text(echo, text, length);
    return problem_set(problem, code, "%s is '%s': %s", name, echo, cause);
}

static bool read_number(const char *name, const char *text, const size_t length,
                        const enum reach reach, unsigned __int128 *value, struct big *big,
                        struct problem *problem) {
    const struct parsed_number number = number_parse_within(text, length, reach, big);
    *value = number.value;
    return number.problem == PROBLEM_NONE ||
           reject(name, text, length, number.problem, number.cause, problem);
}

bool query_read_argument(struct query *query, const uint32_t index, const char *text,
                         const size_t length, struct problem *problem) {
    const struct query_row *row = &PRIMED_QUERIES[query->kind];
    if (!row->takes_range) {
        return read_number("n", text, length, row->reach, &query->n, &query->big_n, problem);
    }
    struct big top;
    const bool read = read_number(index == 0 ? "lo" : "hi", text, length, row->reach,
                                  index == 0 ? &query->lo : &query->hi, &top, problem);
    *(index == 0 ? &query->lo_is_top : &query->hi_is_top) = top.count != 0;
    return read;
}

char *query_write_argument(char *out, const struct query *query, const uint32_t index) {
    static const struct big top = {3, {0, 0, 1}};
    if (!PRIMED_QUERIES[query->kind].takes_range) {
        return number_write(out, query->n, &query->big_n);
    }
    return (index == 0 ? query->lo_is_top : query->hi_is_top)
               ? number_write(out, 0, &top)
               : decimal_write_wide(out, index == 0 ? query->lo : query->hi);
}

static bool read_word(struct query *query, const enum option_kind option, const char *text,
                      const size_t length, struct problem *problem) {
    const struct option_row *row = &PRIMED_OPTIONS[option];
    const uint32_t count = option_word_count(option, query->kind);
    char choices[CHOICES_SIZE];
    char *end = choices;
    for (uint32_t i = 0; i < count; i++) {
        if (spells(text, length, row->words[i])) {
            query->options[option] = row->min + i;
            return true;
        }
        end = stpcpy(stpcpy(end, i == 0 ? "use " : i + 1 < count ? ", " : " or "), row->words[i]);
    }
    return reject(row->name, text, length, PROBLEM_INVALID_REQUEST, choices, problem);
}

static bool reject_option(const enum query_kind kind, const char *name, const size_t length,
                          struct problem *problem) {
    char echo[ECHO_SIZE], choices[CHOICES_SIZE] = "";
    char *end = choices;
    for (enum option_kind option = 0; option < OPTION_KINDS; option++) {
        if (option_fits(option, kind)) {
            end = stpcpy(stpcpy(end, end == choices ? "" : ", "), PRIMED_OPTIONS[option].name);
        }
    }
    echo_text(echo, name, length);
    return problem_set(problem, PROBLEM_INVALID_REQUEST, "/%s has no option '%s': it takes %s",
                       PRIMED_QUERIES[kind].name, echo, choices);
}

bool query_read_option(struct query *query, const char *name, const size_t name_length,
                       const char *text, const size_t length, struct problem *problem) {
    enum option_kind option = 0;
    while (option < OPTION_KINDS && !spells(name, name_length, PRIMED_OPTIONS[option].name)) {
        option++;
    }
    if (option == OPTION_KINDS || !option_fits(option, query->kind)) {
        return reject_option(query->kind, name, name_length, problem);
    }
    const struct option_row *row = &PRIMED_OPTIONS[option];
    if (query_has(query, option)) {
        return problem_set(problem, PROBLEM_INVALID_REQUEST,
                           "the option %s is given twice: give it once", row->name);
    }
    query_set(query, option, spells(text, length, "1") || spells(text, length, "true"));
    if (row->type == VALUE_SWITCH) {
        return query->options[option] || spells(text, length, "0") ||
               spells(text, length, "false") ||
               reject(row->name, text, length, PROBLEM_INVALID_REQUEST, "use 1 or 0", problem);
    }
    return row->type == VALUE_WORD ? read_word(query, option, text, length, problem)
                                   : read_number(row->name, text, length, row->reach,
                                                 &query->options[option], NULL, problem);
}

static bool check_option(const struct query *query, const enum option_kind option,
                         struct problem *problem) {
    const enum problem_code code = PROBLEM_INVALID_REQUEST;
    const struct option_row *row = &PRIMED_OPTIONS[option];
    const uint32_t missing = row->needs & ~query->given;
    const uint32_t clashing = row->excludes & query->given;
    if (missing != 0) {
        const struct option_row *other = &PRIMED_OPTIONS[__builtin_ctz(missing)];
        return problem_set(
            problem, code, "%s and %s go together, as in %s=%s&%s=%s (quote the URL in a shell)",
            row->name, other->name, row->name, row->example, other->name, other->example);
    }
    if (clashing != 0) {
        return problem_set(problem, code, "give %s or %s, not both", row->name,
                           PRIMED_OPTIONS[__builtin_ctz(clashing)].name);
    }
    if (query->options[option] >= row->min &&
        (query->options[option] <= row->max || row->reach != REACH_64_BITS)) {
        return true;
    }
    return row->max == UINT64_MAX
               ? problem_set(problem, code, "%s must be at least %" PRIu64, row->name, row->min)
               : problem_set(problem, code, "%s must be from %" PRIu64 " to %" PRIu64, row->name,
                             row->min, row->max);
}

bool query_check_options(const struct query *query, struct problem *problem) {
    for (uint32_t left = query->given; left != 0; left &= left - 1) {
        if (!check_option(query, (enum option_kind)__builtin_ctz(left), problem)) {
            return false;
        }
    }
    return query->options[OPTION_METHOD] != METHOD_FORMULA ||
           !(query_has(query, OPTION_TUPLET) || query_has(query, OPTION_MOD)) ||
           problem_set(problem, PROBLEM_INVALID_REQUEST,
                       "the formula counts all primes, not tuplets or a class: leave method out");
}

bool query_check_format(const struct query *query, const enum format format,
                        struct problem *problem) {
    return format != FORMAT_BINARY || !query_range_is_wide(query) ||
           problem_set(
               problem, PROBLEM_OUT_OF_RANGE,
               "binary is 8 bytes a number, and this range passes 2^64: use format=binary128");
}

static bool changes_answer(const struct query *query, const enum option_kind option) {
    const struct option_row *row = &PRIMED_OPTIONS[option];
    return query_has(query, option) && option != OPTION_FORMAT &&
           !(row->defaults_to_min && query->options[option] == row->min);
}

void query_text(const struct query *query, char text[QUERY_TEXT_SIZE]) {
    const struct query_row *row = &PRIMED_QUERIES[query->kind];
    char *end = stpcpy(stpcpy(stpcpy(text, "/"), row->name), "/");
    end = query_write_argument(end, query, 0);
    end = row->takes_range ? query_write_argument(stpcpy(end, "/"), query, 1) : end;

    const char *const options = end;
    for (enum option_kind option = 0; option < OPTION_KINDS; option++) {
        const struct option_row *about = &PRIMED_OPTIONS[option];
        const unsigned __int128 value = query->options[option];
        if (changes_answer(query, option)) {
            end = stpcpy(stpcpy(stpcpy(end, end == options ? "?" : "&"), about->name), "=");
            end = about->type == VALUE_WORD ? stpcpy(end, about->words[value - about->min])
                                            : decimal_write_wide(end, value);
        }
    }
    *end = '\0';
}

bool query_is_repeatable(const struct query *query) {
    for (uint32_t left = query->given; left != 0; left &= left - 1) {
        const enum option_kind option = (enum option_kind)__builtin_ctz(left);
        if (PRIMED_OPTIONS[option].computes_afresh && changes_answer(query, option)) {
            return false;
        }
    }
    return query_has(query, OPTION_SEED) || !option_fits(OPTION_SEED, query->kind);
}

uint32_t query_item_width(const struct query *query) {
    const enum answer_shape shape = PRIMED_QUERIES[query->kind].shape;
    if (shape == SHAPE_LIST) {
        return query_has(query, OPTION_TUPLET) ? (uint32_t)query->options[OPTION_TUPLET] : 1;
    }
    return shape == SHAPE_GAPS ? 2 : 0;
}

bool query_is_wide(const struct query *query) {
    const unsigned __int128 all = query->n | query->hi | query->options[OPTION_AFTER] |
                                  query->options[OPTION_BEFORE] | query->options[OPTION_MOD] |
                                  query->options[OPTION_REM];
    return all > UINT64_MAX || query->options[OPTION_WIDE];
}
