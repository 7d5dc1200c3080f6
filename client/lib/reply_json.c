// Loads JSON, and reads the documents that are not answers: problems and the daemon's status.
#include "client/lib/reply_json.h"

#include <errno.h>
#include <string.h>

struct feed {
    const char *text;
    size_t size, used;
};

// When an allocation fails, jansson may drop a character from a string and carry on, which would
// turn one number into another. Fed a byte at a time, it is stopped there and then.
static size_t feed_byte(void *buffer, const size_t room, void *context) {
    struct feed *feed = context;
    if (errno == ENOMEM || room == 0 || feed->used == feed->size) {
        return 0;
    }
    *(char *)buffer = feed->text[feed->used++];
    return 1;
}

primed_status primed_load_object(const char *text, const size_t size, size_t *used, json_t **object,
                                 char message[MESSAGE_SIZE]) {
    struct feed feed = {.text = text, .size = size};
    const size_t flags = JSON_REJECT_DUPLICATES | (used ? JSON_DISABLE_EOF_CHECK : 0);
    errno = 0;
    *object = json_load_callback(feed_byte, &feed, flags, NULL);
    const bool starved = errno == ENOMEM;
    if (starved || !json_is_object(*object)) {
        json_decref(*object);
        *object = NULL;
        return starved ? out_of_memory(message) : malformed(message, "it is not a JSON object");
    }
    if (used) {
        *used = feed.used;
    }
    return PRIMED_OK;
}

primed_status primed_read_problem(const json_t *object, char message[MESSAGE_SIZE]) {
    const char *code = json_string_value(json_object_get(object, "code"));
    const char *detail = json_string_value(json_object_get(object, "detail"));
    if (!code) {
        return malformed(message, "an error has no code");
    }
    for (primed_status status = PRIMED_NO_SUCH_PRIME; status <= PRIMED_TIMEOUT; status++) {
        if (strcmp(code, primed_status_name(status)) == 0) {
            return primed_explain(message, status, "%s", detail ? detail : code);
        }
    }
    return primed_explain(message, PRIMED_BAD_REPLY, "unknown error \"%s\": %s", code,
                          detail ? detail : "no detail");
}

// A bare 404 is never PRIMED_NO_SUCH_PRIME: only the daemon can say that.
static primed_status status_of_http(const long http_status) {
    switch (http_status) {
    case 401:
    case 403:
        return PRIMED_UNAUTHORIZED;
    case 404:
        return PRIMED_NOT_FOUND;
    case 413:
        return PRIMED_TOO_LARGE;
    case 429:
    case 503:
        return PRIMED_BUSY;
    case 502:
        return PRIMED_UNREACHABLE;
    case 504:
        return PRIMED_TIMEOUT;
    default:
        return PRIMED_BAD_REPLY;
    }
}

primed_status primed_parse_problem(const char *text, const size_t size, const long http_status,
                                   char message[MESSAGE_SIZE]) {
    json_t *object;
    primed_status status = primed_load_object(text, size, NULL, &object, message);
    if (json_is_string(json_object_get(object, "code"))) {
        status = primed_read_problem(object, message);
    } else if (status != PRIMED_NO_MEMORY) {
        status = primed_explain(message, status_of_http(http_status),
                                "HTTP status %ld from a proxy, or a server that is not primed",
                                http_status);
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
