// The number parser must agree with the C library, and with itself under arithmetic identities.
#include "daemon/api/decimal.h"
#include "daemon/api/number.h"
#include "tests/fuzz/fuzz_target.h"

#include <errno.h>
#include <float.h>

static void compare_with_libc(const char *text, const size_t size,
                              const struct parsed_number ours) {
    char *end;
    if (strspn(text, "0123456789") == size) {
        errno = 0;
        const uint64_t theirs = strtoull(text, &end, 10);
        REQUIRE(errno == ERANGE ? ours.problem == PROBLEM_OUT_OF_RANGE
                                : ours.problem == PROBLEM_NONE && ours.value == theirs);
    }
    const long double real = strtold(text, &end);
    if (LDBL_MANT_DIG >= 64 && end == text + size && ours.problem == PROBLEM_NONE) {
        REQUIRE(real == (long double)ours.value);
    }
}

static struct parsed_number parse_within(const char *before, const char *text, const char *after) {
    char whole[2 * NUMBER_MAX_CHARACTERS];
    const int length = snprintf(whole, sizeof whole, "%s%s%s", before, text, after);
    return number_parse(whole, (size_t)length);
}

static void check_identities(const char *text, const uint64_t value) {
    const struct parsed_number next = parse_within("", text, " + 1");
    REQUIRE(value == UINT64_MAX ? next.problem == PROBLEM_OUT_OF_RANGE : next.value == value + 1);
    const struct parsed_number square = parse_within("(", text, ")^2");
    REQUIRE(value > UINT32_MAX ? square.problem == PROBLEM_OUT_OF_RANGE
                               : square.problem == PROBLEM_NONE && square.value == value * value);
    REQUIRE(parse_within("-(", text, ")").problem == (value ? PROBLEM_OUT_OF_RANGE : PROBLEM_NONE));

    char digits[DECIMAL_MAX_DIGITS];
    REQUIRE(number_parse(digits, (size_t)(decimal_write(digits, value) - digits)).value == value);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, const size_t size) {
    const struct parsed_number parsed = number_parse((const char *)data, size);
    REQUIRE((parsed.problem == PROBLEM_NONE) == (parsed.cause == NULL));
    if (size == 0 || size > NUMBER_MAX_CHARACTERS) {
        REQUIRE(parsed.problem == PROBLEM_INVALID_NUMBER);
        return 0;
    }
    char *text = terminated_copy(data, size);
    REQUIRE(parsed.problem == PROBLEM_INVALID_NUMBER ||
            strspn(text, "0123456789abcdefABCDEFxX_,.+-*^() \t") == size);
    compare_with_libc(text, size, parsed);
    if (parsed.problem == PROBLEM_NONE && size + 4 <= NUMBER_MAX_CHARACTERS) {
        check_identities(text, parsed.value);
    }
    free(text);
    return 0;
}
