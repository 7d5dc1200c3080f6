// How a failure is worded, and what any reply may hold, whatever was asked: JSON, a refusal or
// events. Nothing here trusts its input or needs it to end in a NUL.
#pragma once

#include <jansson.h>

#include "client/lib/queue.h"
#include "primed.h"

enum { MESSAGE_SIZE = 512 };

// Writes one printable line into `message`, and returns `status`.
__attribute__((format(printf, 3, 4))) primed_status
primed_explain(char message[MESSAGE_SIZE], primed_status status, const char *format, ...);

static inline primed_status out_of_memory(char message[MESSAGE_SIZE]) {
    primed_explain(message, PRIMED_NO_MEMORY, "the client ran out of memory");
    return PRIMED_NO_MEMORY;
}

static inline primed_status malformed(char message[MESSAGE_SIZE], const char *fault) {
    primed_explain(message, PRIMED_BAD_REPLY, "malformed reply: %s", fault);
    return PRIMED_BAD_REPLY;
}

// Parses a JSON object. With `used`, more may follow it, and *used becomes its length.
primed_status primed_load_object(const char *text, size_t size, size_t *used, json_t **object,
                                 char message[MESSAGE_SIZE]);
// The status that an object's "code" names, or PRIMED_BAD_REPLY.
primed_status primed_read_problem(const json_t *object, char message[MESSAGE_SIZE]);
// Reads a refusal, the daemon's or a proxy's. Never returns PRIMED_OK.
primed_status primed_parse_problem(const char *text, size_t size, long http_status,
                                   char message[MESSAGE_SIZE]);

enum event_kind { EVENT_OTHER, EVENT_PROGRESS, EVENT_RESULT, EVENT_ERROR };

// Starts zeroed.
struct event_reader {
    struct byte_queue data; // of the current event; a result's grows as it arrives
    enum event_kind kind;
    size_t searched; // bytes of the input known to hold no line end
    double done;
    bool in_data; // the input starts inside a result's line of data
    bool finished;
};

// Takes what it can of server-sent events from `input`. An error event returns its status, and
// stays in `data`.
primed_status primed_parse_events(struct event_reader *reader, struct byte_queue *input,
                                  char message[MESSAGE_SIZE]);
