// Expressions by recursive descent, on a sign and a 128-bit magnitude. Each level of recursion
// takes a character, so the limit on length also bounds the nesting.
//
//     sum     = product {("+" | "-") product}
//     product = signed {"*" signed}
//     signed  = ("+" | "-") signed | operand [("^" | "**") signed]
//     operand = "(" sum ")" | literal
#include "daemon/api/number.h"

#include "daemon/api/decimal.h"

typedef unsigned __int128 magnitude_t;

struct number_reader {
    const char *at, *end;
    // Reading goes on after an overflow, so that text which is no number is always called that.
    const char *invalid, *out_of_range;
};

static char reader_peek(const struct number_reader *reader, const size_t ahead) {
    return (char)((size_t)(reader->end - reader->at) > ahead ? reader->at[ahead] : 0);
}

// Keeps the first cause, and ends the reading.
static void reader_reject(struct number_reader *reader, const char *cause) {
    if (reader->invalid == NULL) {
        reader->invalid = cause;
    }
    reader->at = reader->end;
}

#define CAUSE_FRACTION "a fraction is not an integer, and is never rounded"
#define CAUSE_NOT_A_NUMBER "not a number: write an integer such as 1000003, 1e9, 0xFF or 2^61-1"

enum { EXPONENT_CAP = 1000 }; // beyond it, 128 characters always overflow or leave a fraction

static const char TOO_WIDE[] = "a value passes 128 bits; numbers go up to 2^64-1";

static magnitude_t magnitude_add(struct number_reader *reader, const magnitude_t a,
                                 const magnitude_t b) {
    if (a + b < a) {
        reader->out_of_range = TOO_WIDE;
    }
    return a + b;
}

static magnitude_t magnitude_multiply(struct number_reader *reader, const magnitude_t a,
                                      const magnitude_t b) {
    magnitude_t product;
    if (__builtin_mul_overflow(a, b, &product)) {
        reader->out_of_range = TOO_WIDE;
    }
    return product;
}

static int32_t hex_value(const char c) {
    const int32_t lower = c | 0x20;
    return is_digit(c) ? c - '0' : lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

static magnitude_t read_hex(struct number_reader *reader) {
    reader->at += 2;
    if (hex_value(reader_peek(reader, 0)) < 0) {
        reader_reject(reader, "0x must be followed by hexadecimal digits");
    }
    magnitude_t value = 0;
    for (int32_t digit; (digit = hex_value(reader_peek(reader, 0))) >= 0;) {
        value = magnitude_multiply(reader, value, 16) + (uint32_t)digit;
        reader->at++;
        reader->at += reader_peek(reader, 0) == '_' && hex_value(reader_peek(reader, 1)) >= 0;
    }
    return value;
}

// The value is digits * 10^zeros. Zeros wait for a later digit, so trailing ones never overflow.
struct mantissa {
    magnitude_t digits;
    int32_t zeros;
    bool has_digits; // other than 0
};

static magnitude_t times_power_of_ten(struct number_reader *reader, magnitude_t value,
                                      int32_t exponent) {
    for (; exponent > 0; exponent--) {
        value = magnitude_multiply(reader, value, 10);
    }
    return value;
}

// Reads digits with single underscores between them, and returns how many.
static int32_t read_run(struct number_reader *reader, struct mantissa *mantissa) {
    int32_t count = 0;
    for (char c; is_digit(c = reader_peek(reader, 0)); count++) {
        mantissa->zeros++;
        if (c != '0') {
            const magnitude_t high = times_power_of_ten(reader, mantissa->digits, mantissa->zeros);
            *mantissa = (struct mantissa){.digits = magnitude_add(reader, high, (uint8_t)(c - '0')),
                                          .has_digits = true};
        }
        reader->at++;
        reader->at += reader_peek(reader, 0) == '_' && is_digit(reader_peek(reader, 1));
    }
    return count;
}

// Commas count only as strict thousands groups: 7,11 is two numbers and 0,125 is a fraction.
static int32_t read_whole_part(struct number_reader *reader, struct mantissa *mantissa) {
    const bool leading_zero = reader_peek(reader, 0) == '0';
    const int32_t count = read_run(reader, mantissa);
    while (reader_peek(reader, 0) == ',') {
        reader->at++;
        if (count < 1 || count > 3 || leading_zero || read_run(reader, mantissa) != 3) {
            reader_reject(reader, "commas may only separate thousands, as in 1,000,003");
        }
    }
    return count;
}

static int32_t read_exponent(struct number_reader *reader) {
    if ((reader_peek(reader, 0) | 0x20) != 'e') {
        return 0;
    }
    const char sign = reader_peek(reader, 1);
    reader->at += sign == '+' || sign == '-' ? 2 : 1;
    if (!is_digit(reader_peek(reader, 0))) {
        reader_reject(reader, "an exponent needs digits, as in 1e9");
    }
    int32_t exponent = 0;
    for (; is_digit(reader_peek(reader, 0)); reader->at++) {
        exponent = exponent < EXPONENT_CAP ? exponent * 10 + (*reader->at - '0') : exponent;
    }
    return sign == '-' ? -exponent : exponent;
}

// Hex, or decimal with digit groups, a point and an exponent. No floating point is involved, so
// 9.007199254740997e15 is exact.
static magnitude_t read_literal(struct number_reader *reader) {
    if (reader_peek(reader, 0) == '0' && (reader_peek(reader, 1) | 0x20) == 'x') {
        return read_hex(reader);
    }
    struct mantissa mantissa = {0};
    const int32_t whole_digits = read_whole_part(reader, &mantissa);
    int32_t decimals = 0;
    if (reader_peek(reader, 0) == '.') {
        reader->at++;
        decimals = read_run(reader, &mantissa);
    }
    if (whole_digits + decimals == 0) {
        reader_reject(reader, CAUSE_NOT_A_NUMBER);
    }
    if (reader_peek(reader, 0) == '.') {
        reader_reject(reader, "more than one decimal point: write thousands as 1_000_003");
    }
    const int32_t exponent = read_exponent(reader) + mantissa.zeros - decimals;
    if (mantissa.has_digits && exponent < 0) {
        reader_reject(reader, CAUSE_FRACTION);
    }
    return times_power_of_ten(reader, mantissa.digits, exponent);
}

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
    return (struct integer){read_literal(reader), false};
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

static struct parsed_number failure(const enum problem_code problem, const char *cause) {
    return (struct parsed_number){.problem = problem, .cause = cause};
}

struct parsed_number number_parse(const char *text, const size_t length) {
    if (length == 0) {
        return failure(PROBLEM_INVALID_NUMBER, "empty, where a number is needed");
    }
    uint64_t plain;
    if (read_plain_digits(text, text + length, &plain) == text + length) {
        return (struct parsed_number){.value = plain};
    }
    if (length > NUMBER_MAX_CHARACTERS) {
        return failure(PROBLEM_INVALID_NUMBER, "a number has at most 128 characters");
    }
    struct number_reader reader = {.at = text, .end = text + length};
    const struct integer result = read_sum(&reader);
    if (reader.at != reader.end) {
        reject_leftover(&reader);
    }
    if (reader.invalid != NULL) {
        return failure(PROBLEM_INVALID_NUMBER, reader.invalid);
    }
    if (reader.out_of_range != NULL) {
        return failure(PROBLEM_OUT_OF_RANGE, reader.out_of_range);
    }
    if (result.negative && result.magnitude != 0) {
        return failure(PROBLEM_OUT_OF_RANGE, "negative: numbers go from 0 to 2^64-1");
    }
    if (result.magnitude > UINT64_MAX) {
        return failure(PROBLEM_OUT_OF_RANGE,
                       "too large: numbers go up to 2^64-1 = 18446744073709551615");
    }
    return (struct parsed_number){.value = (uint64_t)result.magnitude};
}
