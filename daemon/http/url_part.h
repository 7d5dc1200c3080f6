// One segment, option name or option value of a URL, decoded. libmicrohttpd's own decoding ends a
// path at %00 and turns the plus of 1e9+7 into a space, so it is not used.
#pragma once

#include "daemon/api/echo.h"
#include "daemon/api/number.h"
#include "daemon/http/problem.h"

struct url_part {
    size_t length;
    char text[2 * NUMBER_MAX_CHARACTERS]; // cut here, which leaves it too long for any use
    char echo[ECHO_SIZE];
};

// Decodes up to the first of the `stops` or the end, and returns where that is. A percent sign
// that starts no escape stands for itself.
const char *url_part_read(struct url_part *part, const char *at, const char *stops);

bool url_part_is(const struct url_part *part, const char *word);

// The part as text that is safe in a message.
const char *url_part_echo(struct url_part *part);

// `name` says in the error which number it was.
bool url_part_number(struct url_part *part, const char *name, uint64_t *value,
                     struct http_problem *problem);
