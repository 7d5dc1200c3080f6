// The number parser must agree with GMP's and the C library's own readers, and with itself under
// arithmetic identities and at every reach.
#include "daemon/api/number.h"
#include "tests/fuzz/fuzz_target.h"

#include <float.h>
#include <gmp.h>

// Returns the problem, and without one, sets `value`.
static enum problem_code evaluate(const char *before, const char *text, const char *after,
                                  mpz_t value) {
    char whole[2 * NUMBER_MAX_CHARACTERS], digits[BIG_MAX_DIGITS + 1];
    const int length = snprintf(whole, sizeof whole, "%s%s%s", before, text, after);
    struct big big;
    const struct parsed_number parsed =
        number_parse_within(whole, (size_t)length, REACH_8192_BITS, &big);
    *number_write(digits, parsed.value, &big) = '\0';
    REQUIRE(mpz_set_str(value, digits, 10) == 0);
    return parsed.problem;
}

static void expect(const char *before, const char *text, const char *after, const mpz_t expected) {
    mpz_t value;
    mpz_init(value);
    const enum problem_code problem = evaluate(before, text, after, value);
    REQUIRE(mpz_sgn(expected) < 0 || mpz_sizeinbase(expected, 2) > 8192
                ? problem == PROBLEM_OUT_OF_RANGE
                : problem == PROBLEM_NONE && mpz_cmp(value, expected) == 0);
    mpz_clear(value);
}

static void check_identities(const char *text, const mpz_t value) {
    mpz_t expected;
    mpz_init(expected);
    mpz_add_ui(expected, value, 1);
    expect("(", text, ") + 1", expected);
    mpz_mul(expected, value, value);
    expect("(", text, ")^2", expected);
    mpz_neg(expected, value);
    expect("-(", text, ")", expected);
    expect("((", text, ")<<7)/128", value);
    mpz_clear(expected);
}

static size_t count_nesting(const char *text) {
    size_t count = 0;
    for (; (text = strpbrk(text, "(+-^*!#eE")) != NULL; text++) {
        count++;
    }
    return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, const size_t size) {
    const struct parsed_number narrow = number_parse((const char *)data, size);
    REQUIRE((narrow.problem == PROBLEM_NONE) == (narrow.cause == NULL));
    if (size == 0 || size > NUMBER_MAX_CHARACTERS || memchr(data, 0, size) != NULL) {
        REQUIRE(narrow.problem == PROBLEM_INVALID_NUMBER);
        return 0;
    }
    char *text = terminated_copy(data, size);
    mpz_t value;
    mpz_init(value);
    const enum problem_code problem = evaluate("", text, "", value);
    REQUIRE(problem == PROBLEM_INVALID_NUMBER ||
            strspn(text, "0123456789abcdefABCDEFxX_,.+-*/^()!#< \t") == size);
    REQUIRE(narrow.problem == (mpz_sizeinbase(value, 2) > 64 ? PROBLEM_OUT_OF_RANGE : problem));
    REQUIRE(narrow.problem != PROBLEM_NONE || mpz_cmp_ui(value, (uint64_t)narrow.value) == 0);
    char *end;
    const long double real = strtold(text, &end);
    if (LDBL_MANT_DIG >= 64 && end == text + size && narrow.problem == PROBLEM_NONE) {
        REQUIRE(real == (long double)narrow.value);
    }
    if (problem == PROBLEM_NONE && size + 16 <= NUMBER_MAX_CHARACTERS && count_nesting(text) < 15) {
        check_identities(text, value);
    }
    if (strspn(text, "0123456789") == size) {
        mpz_set_str(value, text, 10);
        expect("", text, "", value);
    }
    mpz_clear(value);
    free(text);
    return 0;
}
