// One answer, a batch of them, and a binary list.
#include "client/lib/results.h"

#include <endian.h>
#include <string.h>

// Reads the digits at *at and steps past them. False if there are none, or they pass 64 bits.
static inline bool read_digits(const char **at, const char *end, uint64_t *value) {
    const char *start = *at;
    const char *digit = start;
    uint64_t sum = 0;
    for (; digit < end && *digit >= '0' && *digit <= '9'; digit++) {
        if (__builtin_mul_overflow(sum, 10, &sum) ||
            __builtin_add_overflow(sum, (uint64_t)(*digit - '0'), &sum)) {
            return false;
        }
    }
    *at = digit;
    *value = sum;
    return digit > start;
}

static inline bool value_is_possible(const struct asked *asked, const uint64_t value) {
    switch (asked->kind) {
    case QUERY_NEXT:
        return value > asked->lo;
    case QUERY_PREVIOUS:
        return value >= 2 && value < asked->lo;
    case QUERY_NTH:
        return value >= 2;
    case QUERY_PI:
        return value <= asked->lo;
    default:
        return value == 0 || value - 1 <= asked->hi - asked->lo;
    }
}

// Divides the next factor out of *rest, which ends at 1 if the factors are right.
static inline bool add_factor(primed_factors *factors, const uint64_t prime, uint64_t *rest) {
    if (prime < 2 || *rest < prime || *rest % prime != 0) {
        return false;
    }
    *rest /= prime;
    const uint64_t last = factors->count ? factors->primes[factors->count - 1] : 0;
    if (prime < last || (prime > last && factors->count == PRIMED_MOST_FACTORS)) {
        return false;
    }
    if (prime > last) {
        factors->primes[factors->count++] = prime;
    }
    factors->exponents[factors->count - 1]++;
    return true;
}

static bool read_number(const json_t *string, uint64_t *value) {
    const char *at = json_string_value(string);
    if (!at) {
        return false;
    }
    const char *end = at + json_string_length(string);
    return read_digits(&at, end, value) && at == end;
}

static bool field_is(const json_t *object, const char *name, const uint64_t expected) {
    uint64_t value;
    return read_number(json_object_get(object, name), &value) && value == expected;
}

static bool read_factors(const json_t *array, uint64_t rest, primed_factors *factors) {
    *factors = (primed_factors){0};
    for (size_t i = 0; i < json_array_size(array); i++) {
        uint64_t prime;
        if (!read_number(json_array_get(array, i), &prime) || !add_factor(factors, prime, &rest)) {
            return false;
        }
    }
    return json_is_array(array) && rest == 1;
}

static bool read_total(const json_t *string, primed_total *total) {
    const char *digits = json_string_value(string);
    const size_t length = json_string_length(string);
    if (length == 0 || length >= sizeof total->decimal || strspn(digits, "0123456789") != length) {
        return false;
    }
    // In 32-bit limbs, since not every machine that calls the daemon has a 128-bit integer.
    uint32_t limbs[4] = {0};
    for (size_t i = 0; i < length; i++) {
        uint64_t carry = (uint64_t)(digits[i] - '0');
        for (size_t limb = 0; limb < 4; limb++) {
            carry += (uint64_t)limbs[limb] * 10;
            limbs[limb] = (uint32_t)carry;
            carry >>= 32;
        }
        if (carry) {
            return false;
        }
    }
    total->low = (uint64_t)limbs[1] << 32 | limbs[0];
    total->high = (uint64_t)limbs[3] << 32 | limbs[2];
    memcpy(total->decimal, digits, length + 1);
    return true;
}

static bool read_gaps(const json_t *array, const struct asked *asked, primed_gap_list *list) {
    if (!json_is_array(array) || json_array_size(array) > PRIMED_MOST_GAPS) {
        return false;
    }
    uint64_t least_prime = asked->lo;
    json_int_t record = 0;
    for (list->count = 0; list->count < json_array_size(array); list->count++) {
        const json_t *entry = json_array_get(array, list->count);
        const json_int_t gap = json_integer_value(json_object_get(entry, "gap"));
        uint64_t prime;
        if (!read_number(json_object_get(entry, "prime"), &prime) || prime < least_prime ||
            prime > asked->hi || gap <= record || gap > UINT32_MAX ||
            (uint64_t)gap > asked->hi - prime) {
            return false;
        }
        list->primes[list->count] = prime;
        list->gaps[list->count] = (uint32_t)gap;
        least_prime = prime + (uint64_t)gap;
        record = gap;
    }
    return true;
}

static bool read_field(const json_t *object, const struct asked *asked, void *answer) {
    const json_t *field = json_object_get(object, PRIMED_QUERIES[asked->kind].field);
    switch (PRIMED_QUERIES[asked->kind].shape) {
    case SHAPE_TRUTH:
        *(bool *)answer = json_is_true(field);
        return json_is_boolean(field);
    case SHAPE_FACTORS:
        return read_factors(field, asked->lo, answer);
    case SHAPE_GAPS:
        return read_gaps(field, asked, answer);
    default:
        return asked->kind == QUERY_SUM
                   ? read_total(field, answer)
                   : read_number(field, answer) && value_is_possible(asked, *(uint64_t *)answer);
    }
}

static primed_status read_answer(const json_t *object, const struct asked *asked, void *answer,
                                 char message[MESSAGE_SIZE]) {
    const bool echoed =
        !PRIMED_QUERIES[asked->kind].takes_range
            ? field_is(object, "n", asked->lo)
            : field_is(object, "lo", asked->lo) && field_is(object, "hi", asked->hi);
    if (!echoed) {
        return malformed(message, "it does not answer the question that was asked");
    }
    if (asked->options.verify && !json_is_true(json_object_get(object, "verified"))) {
        return malformed(message, "the answer is not marked as verified");
    }
    return read_field(object, asked, answer)
               ? PRIMED_OK
               : malformed(message, "the answer is missing or impossible");
}

primed_status primed_parse_answer(const char *text, const size_t size, const struct asked *asked,
                                  void *answer, char message[MESSAGE_SIZE]) {
    json_t *object;
    primed_status status = primed_load_object(text, size, NULL, &object, message);
    if (status == PRIMED_OK) {
        status = read_answer(object, asked, answer, message);
    }
    json_decref(object);
    return status;
}

primed_status primed_parse_description(const char *text, const size_t size,
                                       char message[MESSAGE_SIZE]) {
    json_t *object;
    primed_status status = primed_load_object(text, size, NULL, &object, message);
    if (status == PRIMED_OK && !json_is_string(json_object_get(object, "backend"))) {
        status = malformed(message, "the status names no back end");
    }
    json_decref(object);
    return status;
}

// A batch's results are read one entry at a time, because a tree of a million would take seconds.
// An entry spelt as the daemon spells it is read in place; any other goes to jansson.
struct cursor {
    const char *at, *end;
};

static inline bool take(struct cursor *cursor, const char *literal) {
    const size_t length = strlen(literal);
    if ((size_t)(cursor->end - cursor->at) < length || memcmp(cursor->at, literal, length) != 0) {
        return false;
    }
    cursor->at += length;
    return true;
}

static inline void skip_space(struct cursor *cursor) {
    while (take(cursor, " ") || take(cursor, "\n") || take(cursor, "\r") || take(cursor, "\t")) {
    }
}

static inline bool take_token(struct cursor *cursor, const char *token) {
    skip_space(cursor);
    return take(cursor, token);
}

static inline bool take_number(struct cursor *cursor, uint64_t *value) {
    return take(cursor, "\"") && read_digits(&cursor->at, cursor->end, value) && take(cursor, "\"");
}

static bool take_factors(struct cursor *cursor, uint64_t rest, primed_factors *factors) {
    *factors = (primed_factors){0};
    while (rest != 1) {
        uint64_t prime;
        if ((factors->count > 0 && !take(cursor, ",")) || !take_number(cursor, &prime) ||
            !add_factor(factors, prime, &rest)) {
            return false;
        }
    }
    return take(cursor, "]");
}

static bool take_field(struct cursor *cursor, const struct asked *asked, void *answer) {
    if (asked->kind == QUERY_IS_PRIME) {
        bool *is_prime = answer;
        *is_prime = take(cursor, ",\"is_prime\":true");
        return *is_prime || take(cursor, ",\"is_prime\":false");
    }
    if (asked->kind == QUERY_FACTOR) {
        return take(cursor, ",\"factors\":[") && take_factors(cursor, asked->lo, answer);
    }
    uint64_t *value = answer;
    return (asked->kind == QUERY_PI ? take(cursor, ",\"count\":") : take(cursor, ",\"prime\":")) &&
           take_number(cursor, value) && value_is_possible(asked, *value);
}

static bool take_plain_entry(struct cursor *cursor, const struct asked *asked, void *answer) {
    struct cursor trial = *cursor;
    uint64_t echo;
    if (!asked->options.verify && take(&trial, "{\"n\":") && take_number(&trial, &echo) &&
        echo == asked->lo && take_field(&trial, asked, answer) && take(&trial, "}")) {
        *cursor = trial;
        return true;
    }
    return false;
}

static size_t answer_size(const enum query_kind kind) {
    return kind == QUERY_IS_PRIME ? sizeof(bool)
           : kind == QUERY_FACTOR ? sizeof(primed_factors)
                                  : sizeof(uint64_t);
}

static primed_status note_failure(const json_t *error, const size_t index,
                                  struct failed_rows *failed, char message[MESSAGE_SIZE]) {
    const struct failed_row row = {.index = index,
                                   .message_offset = failed->messages.size,
                                   .status = primed_read_problem(error, message)};
    if (row.status == PRIMED_BAD_REPLY) {
        return row.status;
    }
    return primed_queue_append(&failed->messages, message, strlen(message) + 1) &&
                   primed_queue_append(&failed->rows, &row, sizeof row)
               ? PRIMED_OK
               : out_of_memory(message);
}

static primed_status take_any_entry(struct cursor *cursor, const struct asked *asked,
                                    const size_t index, void *answer, struct failed_rows *failed,
                                    char message[MESSAGE_SIZE]) {
    json_t *entry;
    size_t used;
    primed_status status =
        primed_load_object(cursor->at, (size_t)(cursor->end - cursor->at), &used, &entry, message);
    if (status != PRIMED_OK) {
        return status;
    }
    cursor->at += used;
    const json_t *error = json_object_get(entry, "error");
    memset(answer, 0, answer_size(asked->kind));
    status = error ? note_failure(error, index, failed, message)
                   : read_answer(entry, asked, answer, message);
    json_decref(entry);
    return status;
}

primed_status primed_parse_batch(const char *text, const size_t size, const struct batch_part *part,
                                 struct failed_rows *failed, char message[MESSAGE_SIZE]) {
    struct cursor cursor = {text, size ? text + size : text};
    if (!take_token(&cursor, "{") || !take_token(&cursor, "\"results\"") ||
        !take_token(&cursor, ":") || !take_token(&cursor, "[")) {
        return malformed(message, "it holds no list of results");
    }
    struct asked asked = part->asked;
    for (size_t index = part->first; index < part->first + part->count; index++) {
        if (index > part->first && !take(&cursor, ",") && !take_token(&cursor, ",")) {
            return malformed(message, "it has fewer results than there were inputs");
        }
        asked.lo = part->inputs[index];
        void *answer = (char *)part->answers + index * answer_size(asked.kind);
        if (take_plain_entry(&cursor, &asked, answer)) {
            continue;
        }
        const primed_status status =
            take_any_entry(&cursor, &asked, index, answer, failed, message);
        if (status != PRIMED_OK) {
            return status;
        }
    }
    const bool closed = take_token(&cursor, "]") && take_token(&cursor, "}");
    skip_space(&cursor);
    return closed && cursor.at == cursor.end
               ? PRIMED_OK
               : malformed(message, "it does not end after the last input's result");
}

// A binary list has no framing of its own, so order and range are what tell primes from a stream
// that has slipped or is something else altogether.
static inline bool convert_items(struct list_reader *reader, uint64_t *words, const size_t items,
                                 const size_t width) {
    const uint64_t least = reader->asked.lo > 2 ? reader->asked.lo : 2;
    const uint64_t most = reader->asked.hi;
    uint64_t last = reader->last;
    bool rising = true;
    bool in_range = true;
    for (size_t item = 0; item < items; item++) {
        uint64_t *members = words + item * width;
        uint64_t before = last;
        for (size_t i = 0; i < width; i++) {
            const uint64_t prime = le64toh(members[i]);
            rising &= prime > before;
            in_range &= (prime >= least) & (prime <= most);
            members[i] = before = prime;
        }
        last = members[0];
    }
    reader->last = last;
    return in_range && (rising || reader->asked.kind == QUERY_RANDOM);
}

primed_status primed_parse_list(struct list_reader *reader, uint64_t *words, const size_t size,
                                size_t *count, char message[MESSAGE_SIZE]) {
    const primed_options *options = &reader->asked.options;
    const size_t width = options->tuplet ? options->tuplet : 1;
    const size_t items = size / sizeof *words / width;
    // A constant width gives plain primes a tight loop of their own.
    const bool possible = width == 1 ? convert_items(reader, words, items, 1)
                                     : convert_items(reader, words, items, width);
    reader->items += items;

    *count = 0;
    if (!possible) {
        return malformed(message, "its primes are out of order or out of range");
    }
    if (options->limit && reader->items > options->limit) {
        return malformed(message, "it holds more primes than were asked for");
    }
    *count = items * width;
    return PRIMED_OK;
}
