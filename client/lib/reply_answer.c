// Reads one answer, and refuses any that cannot belong to the question.
#include <string.h>

#include "client/lib/reply_json.h"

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

static bool read_flag(const json_t *flag, bool *answer) {
    *answer = json_is_true(flag);
    return json_is_boolean(flag);
}

static bool read_value(const json_t *string, const struct asked *asked, uint64_t *answer) {
    return read_number(string, answer) && value_is_possible(asked, *answer);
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
    switch (asked->kind) {
    case ASK_IS_PRIME:
        return read_flag(json_object_get(object, "is_prime"), answer);
    case ASK_PI:
    case ASK_COUNT:
        return read_value(json_object_get(object, "count"), asked, answer);
    case ASK_FACTOR:
        return read_factors(json_object_get(object, "factors"), asked->lo, answer);
    case ASK_SUM:
        return read_total(json_object_get(object, "sum"), answer);
    case ASK_GAPS:
        return read_gaps(json_object_get(object, "gaps"), asked, answer);
    default:
        return read_value(json_object_get(object, "prime"), asked, answer);
    }
}

primed_status primed_read_answer(const json_t *object, const struct asked *asked, void *answer,
                                 char message[MESSAGE_SIZE]) {
    const bool echoed = asked->kind < ASK_COUNT ? field_is(object, "n", asked->lo)
                                                : field_is(object, "lo", asked->lo) &&
                                                      field_is(object, "hi", asked->hi);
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
        status = primed_read_answer(object, asked, answer, message);
    }
    json_decref(object);
    return status;
}
