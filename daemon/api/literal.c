// One unsigned literal: hex, or decimal with digit groups, a point and an exponent. No floating
// point is involved, so 9.007199254740997e15 is exact.
#include "daemon/api/literal.h"

#include "daemon/api/digits.h"

enum { EXPONENT_CAP = 1000 }; // beyond it, 128 characters always overflow or leave a fraction

static const char TOO_WIDE[] = "a value passes 128 bits; numbers go up to 2^64-1";

magnitude_t magnitude_add(struct number_reader *reader, const magnitude_t a, const magnitude_t b) {
    if (a + b < a) {
        reader->out_of_range = TOO_WIDE;
    }
    return a + b;
}

magnitude_t magnitude_multiply(struct number_reader *reader, const magnitude_t a,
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

magnitude_t literal_read(struct number_reader *reader) {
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
