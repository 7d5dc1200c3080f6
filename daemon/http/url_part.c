// Percent-decoding, and numbers with errors that quote them.
#include "daemon/http/url_part.h"

#include <ctype.h>
#include <string.h>

static uint32_t hex_value(const char digit) {
    return (uint32_t)(digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10);
}

const char *url_part_read(struct url_part *part, const char *at, const char *stops) {
    const char *const end = at + strcspn(at, stops);
    size_t length = 0;
    for (; at < end && length < sizeof part->text; at++) {
        if (*at == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])) {
            part->text[length++] = (char)(hex_value(at[1]) << 4 | hex_value(at[2]));
            at += 2;
        } else {
            part->text[length++] = *at;
        }
    }
    part->length = length;
    return end;
}

bool url_part_is(const struct url_part *part, const char *word) {
    return part->length == strlen(word) && memcmp(part->text, word, part->length) == 0;
}

const char *url_part_echo(struct url_part *part) {
    echo_text(part->echo, part->text, part->length);
    return part->echo;
}

bool url_part_number(struct url_part *part, const char *name, uint64_t *value,
                     struct http_problem *problem) {
    const struct parsed_number number = number_parse(part->text, part->length);
    *value = number.value;
    return number.problem == PROBLEM_NONE ||
           http_problem_set(problem, number.problem, "%s is '%s': %s", name, url_part_echo(part),
                            number.cause);
}
