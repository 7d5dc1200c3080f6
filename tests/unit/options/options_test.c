// Flags and their variables. Each test is a process of its own, so it may change the environment.
#include "daemon/options.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

static void forget_environment(void) {
    clearenv();
}

TestSuite(options, .init = forget_environment);

static struct options options;
static char error[OPTIONS_ERROR_SIZE];

static bool parse(char *first, char *second) {
    char *const arguments[] = {"primed", first, second};
    return options_parse(&options, 1 + (first != NULL) + (second != NULL), arguments, error);
}

Test(options, defaults_are_the_documented_ones) {
    cr_assert(parse(NULL, NULL));
    cr_assert_str_eq(options.listen, "127.0.0.1:7919");
    cr_assert(options.backend == CHOOSE_AUTO && options.kernel == KERNEL_TUNED);
    cr_assert(options.cache_bytes == 268435456 && options.timeout == 300);
    cr_assert(options.limit == 0 && options.device == 0 && options.token_file == NULL);
    cr_assert(options.drain_timeout < 10 && !options.self_test);
}

Test(options, values_follow_a_space_or_an_equals_sign) {
    cr_assert(parse("--limit", "2^32") && options.limit == 4294967296);
    cr_assert(parse("--limit=1e12", "--backend=cpu") && options.limit == 1000000000000);
    cr_assert_eq(options.backend, CHOOSE_CPU);
    cr_assert(parse("--kernel=simple", "--self-test") && options.kernel == KERNEL_SIMPLE);
    cr_assert(options.self_test);
    cr_assert(parse("--timeout", "0.25") && options.timeout == 0.25);
    cr_assert(parse("--timeout", "5*60") && options.timeout == 300);
    cr_assert(parse("--threads=1", "--threads=3") && options.threads == 3);
}

Test(options, sizes_take_binary_units) {
    const struct {
        char *text;
        uint64_t bytes;
    } rows[] = {{"0", 0},           {"4096", 4096},   {"64k", 65536},        {"2MB", 2097152},
                {"1 GiB", 1 << 30}, {"1e6", 1000000}, {"1T", 1099511627776}, {"0x1B", 27}};
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        cr_assert(parse("--cache", rows[i].text), "%s", error);
        cr_assert_eq(options.cache_bytes, rows[i].bytes, "%s", rows[i].text);
    }
}

Test(options, a_flag_wins_over_its_variable) {
    setenv("PRIMED_TOKEN_FILE", "/run/token", 1);
    setenv("PRIMED_LIMIT", "broken", 1);
    setenv("PRIMED_CACHE", "", 1);
    setenv("PRIMED_VERSION", "1", 1);
    cr_assert(parse("--limit", "100") && options.limit == 100 && !options.version);
    cr_assert_str_eq(options.token_file, "/run/token");
    cr_assert_eq(options.cache_bytes, 268435456);
    cr_assert(parse("--help", NULL) && options.help);
    cr_assert_not(parse(NULL, NULL));
    cr_assert_not_null(strstr(error, "PRIMED_LIMIT is 'broken'"), "%s", error);
}

Test(options, an_error_names_the_flag_and_the_way_out) {
    const struct {
        char *argument, *expected;
    } rows[] = {
        {"--limt=5", "no flag '--limt'"},   {"7919", "no flag '7919'"},
        {"--limit", "needs a value"},       {"--limit=2^64", "--limit is '2^64'"},
        {"--limit=-1", "--limit is '-1'"},  {"--threads=0", "1 to 1024"},
        {"--backend=gpu", "auto|cuda|cpu"}, {"--backend=", "auto|cuda|cpu"},
        {"--cache=12Q", "as in 256M"},      {"--cache=2^30T", "give 0 to"},
        {"--cache=M", "as in 256M"},        {"--timeout=0", "above 0"},
        {"--timeout=nan", "above 0"},       {"--timeout=5s", "as in 30"},
        {"--token-file=", "give its PATH"}, {"--self-test=maybe", "1 or 0"},
        {"--device=\x1b[2J", "is '?[2J'"},
    };
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        cr_assert_not(parse(rows[i].argument, NULL), "%s", rows[i].argument);
        cr_assert_not_null(strstr(error, rows[i].expected), "%s", error);
    }
}
