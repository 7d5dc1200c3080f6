// Statuses and their messages, which are safe to print whatever a server put in them; JSON; and
// server-sent events as they arrive: progress, then one result or error.
#include "client/lib/reply.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *primed_status_name(const primed_status status) {
    static const char *const names[] = {
        [PRIMED_OK] = "ok",
        [PRIMED_END] = "end",
        [PRIMED_PARTIAL] = "partial",
        [PRIMED_NO_SUCH_PRIME] = "no_such_prime",
        [PRIMED_INVALID_NUMBER] = "invalid_number",
        [PRIMED_OUT_OF_RANGE] = "out_of_range",
        [PRIMED_INVALID_REQUEST] = "invalid_request",
        [PRIMED_UNAUTHORIZED] = "unauthorized",
        [PRIMED_NOT_FOUND] = "not_found",
        [PRIMED_METHOD_NOT_ALLOWED] = "method_not_allowed",
        [PRIMED_TOO_LARGE] = "too_large",
        [PRIMED_TOO_EXPENSIVE] = "too_expensive",
        [PRIMED_BUSY] = "busy",
        [PRIMED_BACKEND_FAILED] = "backend_failed",
        [PRIMED_TIMEOUT] = "timeout",
        [PRIMED_UNREACHABLE] = "unreachable",
        [PRIMED_TLS_FAILED] = "tls_failed",
        [PRIMED_CUT_SHORT] = "cut_short",
        [PRIMED_BAD_REPLY] = "bad_reply",
        [PRIMED_CANCELLED] = "cancelled",
        [PRIMED_NO_MEMORY] = "no_memory",
    };
    return (size_t)status < sizeof names / sizeof *names ? names[status] : "unknown";
}

primed_status primed_explain(char message[MESSAGE_SIZE], const primed_status status,
                             const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(message, MESSAGE_SIZE, format, arguments);
    va_end(arguments);
    if (length >= MESSAGE_SIZE) {
        // Cut before a character, never inside one.
        size_t end = MESSAGE_SIZE - sizeof "...";
        while (end > 0 && (message[end] & 0xC0) == 0x80) {
            end--;
        }
        memcpy(message + end, "...", sizeof "...");
    }
    // No control character, ASCII's or Latin-1's, reaches a terminal or a log.
    for (unsigned char *at = (unsigned char *)message; *at; at++) {
        if (at[0] == 0xC2 && at[1] >= 0x80 && at[1] < 0xA0) {
            at[0] = at[1] = ' ';
        } else if (*at < ' ' || *at == 0x7F) {
            *at = ' ';
        }
    }
    return status;
}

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
static primed_status status_of_http(const long code) {
    return code == 401 || code == 403   ? PRIMED_UNAUTHORIZED
           : code == 404                ? PRIMED_NOT_FOUND
           : code == 413                ? PRIMED_TOO_LARGE
           : code == 429 || code == 503 ? PRIMED_BUSY
           : code == 502                ? PRIMED_UNREACHABLE
           : code == 504                ? PRIMED_TIMEOUT
                                        : PRIMED_BAD_REPLY;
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

static bool is_word(const char *text, const size_t size, const char *word) {
    return size == strlen(word) && memcmp(text, word, size) == 0;
}

static primed_status end_event(struct event_reader *reader, char message[MESSAGE_SIZE]) {
    if (reader->kind == EVENT_RESULT) {
        reader->finished = true;
        return PRIMED_OK;
    }
    primed_status status = PRIMED_OK;
    json_t *object = NULL;
    if (reader->kind != EVENT_OTHER) {
        status = primed_load_object(reader->data.data, reader->data.size, NULL, &object, message);
    }
    if (object && reader->kind == EVENT_ERROR) {
        status = primed_read_problem(object, message);
    } else if (object) {
        const double done = json_number_value(json_object_get(object, "done"));
        if (done > reader->done && done <= 1) {
            reader->done = done;
        }
    }
    json_decref(object);
    if (status == PRIMED_OK) {
        reader->kind = EVENT_OTHER;
        reader->data.size = 0;
    }
    return status;
}

// Returns the length of `prefix` and one space after it, or 0 if the line starts otherwise.
static size_t skip_name(const char *line, const size_t size, const char *prefix) {
    const size_t length = strlen(prefix);
    if (size < length || memcmp(line, prefix, length) != 0) {
        return 0;
    }
    return length + (size > length && line[length] == ' ');
}

static primed_status read_line(struct event_reader *reader, const char *line, size_t size,
                               const bool is_whole, char message[MESSAGE_SIZE]) {
    size -= is_whole && size > 0 && line[size - 1] == '\r';
    size_t start = reader->in_data ? 0 : skip_name(line, size, "data:");
    if (reader->in_data || start > 0) {
        reader->in_data = !is_whole;
        return primed_queue_append(&reader->data, line + start, size - start) &&
                       primed_queue_append(&reader->data, "\n", is_whole)
                   ? PRIMED_OK
                   : out_of_memory(message);
    }
    if ((start = skip_name(line, size, "event:")) > 0) {
        reader->kind = is_word(line + start, size - start, "progress") ? EVENT_PROGRESS
                       : is_word(line + start, size - start, "result") ? EVENT_RESULT
                       : is_word(line + start, size - start, "error")  ? EVENT_ERROR
                                                                       : EVENT_OTHER;
    }
    return size == 0 ? end_event(reader, message) : PRIMED_OK;
}

primed_status primed_parse_events(struct event_reader *reader, struct byte_queue *input,
                                  char message[MESSAGE_SIZE]) {
    primed_status status = PRIMED_OK;
    size_t start = 0;
    while (status == PRIMED_OK && !reader->finished && reader->searched < input->size) {
        const char *line = input->data + start;
        const char *end =
            memchr(input->data + reader->searched, '\n', input->size - reader->searched);
        reader->searched = end ? (size_t)(end - input->data) + 1 : input->size;
        const size_t size = reader->searched - start - 1;
        // A list's result is one line of any length, so it is taken as it comes, but for the last
        // byte, which may be half a line end.
        if (end ||
            (reader->kind == EVENT_RESULT &&
             (reader->in_data || (size > strlen("data:") && skip_name(line, size, "data:"))))) {
            status = read_line(reader, line, size, end != NULL, message);
            start += size + (end != NULL);
        }
    }
    primed_queue_drop(input, start);
    reader->searched -= start;
    return status;
}
