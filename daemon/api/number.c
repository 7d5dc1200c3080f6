// Expressions by recursive descent, on a sign and a 128-bit magnitude. Each level of recursion
// takes a character, so the limit on length also bounds the nesting.
//
//     sum     = product {("+" | "-") product}
//     product = signed {"*" signed}
//     signed  = ("+" | "-") signed | operand [("^" | "**") signed]
//     operand = "(" sum ")" | literal
#include "daemon/api/number.h"

#include "daemon/api/digits.h"
#include "daemon/api/literal.h"

struct integer {
    magnitude_t magnitude;
    bool negative; // may be set on 0
};

static void skip_spaces(struct number_reader *reader) {
    while (reader_peek(reader, 0) == ' ' || reader_peek(reader, 0) == '\t') {
        reader->at++;
    }
}

static bool accept(struct number_reader *reader, const char *symbol) {
    skip_spaces(reader);
    const size_t length = strlen(symbol);
    if ((size_t)(reader->end - reader->at) < length || memcmp(reader->at, symbol, length) != 0) {
        return false;
    }
    reader->at += length;
    return true;
}

static struct integer add(struct number_reader *reader, const struct integer a,
                          const struct integer b) {
    if (a.negative == b.negative) {
        return (struct integer){magnitude_add(reader, a.magnitude, b.magnitude), a.negative};
    }
    return a.magnitude >= b.magnitude ? (struct integer){a.magnitude - b.magnitude, a.negative}
                                      : (struct integer){b.magnitude - a.magnitude, b.negative};
}

static struct integer power(struct number_reader *reader, const struct integer base,
                            const struct integer exponent) {
    // After an overflow the operands mean nothing, and must not be blamed.
    if (exponent.negative && exponent.magnitude != 0 && base.magnitude != 1 &&
        reader->out_of_range == NULL) {
        reader_reject(reader, CAUSE_FRACTION);
    }
    // By its 128th power, every base has overflowed or stays as it is.
    struct integer result = {1, base.negative && exponent.magnitude % 2 == 1};
    for (uint32_t done = 0; done < 128 && done < exponent.magnitude; done++) {
        result.magnitude = magnitude_multiply(reader, result.magnitude, base.magnitude);
    }
    return result;
}

// Names what stands where an operator, a closing parenthesis or the end should.
static void reject_leftover(struct number_reader *reader) {
    const char next = reader_peek(reader, 0);
    reader_reject(reader, reader->at == reader->end ? "a parenthesis is never closed"
                          : next == ')'             ? "a parenthesis is closed but never opened"
                          : is_digit(next) ? "two numbers with no operator between them: give one, "
                                             "and write thousands as 1_000_003"
                          : next == '/'    ? "division is not supported: use + - * and ^"
                                           : CAUSE_NOT_A_NUMBER);
}

static struct integer read_sum(struct number_reader *reader);

static struct integer read_operand(struct number_reader *reader) {
    if (accept(reader, "(")) {
        const struct integer inner = read_sum(reader);
        if (!accept(reader, ")")) {
            reject_leftover(reader);
        }
        return inner;
    }
    if (reader->at == reader->end) {
        reader_reject(reader, "a number is missing");
    }
    return (struct integer){literal_read(reader), false};
}

static struct integer read_signed(struct number_reader *reader) {
    const bool minus = accept(reader, "-");
    if (minus || accept(reader, "+")) {
        const struct integer value = read_signed(reader);
        return (struct integer){value.magnitude, value.negative != minus};
    }
    const struct integer base = read_operand(reader);
    if (accept(reader, "^") || accept(reader, "**")) {
        return power(reader, base, read_signed(reader));
    }
    return base;
}

static struct integer read_product(struct number_reader *reader) {
    struct integer product = read_signed(reader);
    while (accept(reader, "*")) {
        const struct integer factor = read_signed(reader);
        product.magnitude = magnitude_multiply(reader, product.magnitude, factor.magnitude);
        product.negative = product.negative != factor.negative;
    }
    return product;
}

static struct integer read_sum(struct number_reader *reader) {
    struct integer sum = read_product(reader);
    for (bool minus; (minus = accept(reader, "-")) || accept(reader, "+");) {
        struct integer term = read_product(reader);
        term.negative = term.negative != minus;
        sum = add(reader, sum, term);
    }
    return sum;
}

static struct parsed_number failure(const enum number_status status, const char *cause) {
    return (struct parsed_number){.status = status, .cause = cause};
}

struct parsed_number number_parse(const char *text, const size_t length) {
    if (length == 0) {
        return failure(NUMBER_INVALID, "empty, where a number is needed");
    }
    uint64_t plain;
    if (read_plain_digits(text, text + length, &plain) == text + length) {
        return (struct parsed_number){.value = plain};
    }
    if (length > NUMBER_MAX_CHARACTERS) {
        return failure(NUMBER_INVALID, "a number has at most 128 characters");
    }
    struct number_reader reader = {.at = text, .end = text + length};
    const struct integer result = read_sum(&reader);
    if (reader.at != reader.end) {
        reject_leftover(&reader);
    }
    if (reader.invalid != NULL) {
        return failure(NUMBER_INVALID, reader.invalid);
    }
    if (reader.out_of_range != NULL) {
        return failure(NUMBER_OUT_OF_RANGE, reader.out_of_range);
    }
    if (result.negative && result.magnitude != 0) {
        return failure(NUMBER_OUT_OF_RANGE, "negative: numbers go from 0 to 2^64-1");
    }
    if (result.magnitude > UINT64_MAX) {
        return failure(NUMBER_OUT_OF_RANGE,
                       "too large: numbers go up to 2^64-1 = 18446744073709551615");
    }
    return (struct parsed_number){.value = (uint64_t)result.magnitude};
}

const char *number_error_code(const enum number_status status) {
    return status == NUMBER_OUT_OF_RANGE ? "out_of_range" : "invalid_number";
}
