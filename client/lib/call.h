// One question to the daemon, however many tries it takes. The caller pulls: nothing is read
// between two waits, so a slow reader slows the daemon and holds constant memory.
#pragma once

#include "client/lib/client.h"

enum { MAX_ANSWER_BYTES = 1 << 20, MAX_BULK_BYTES = 128 << 20 };

struct request {
    struct byte_queue url;     // terminated
    struct byte_queue headers; // whole lines, each terminated
    const char *method;        // NULL for GET, or with a body POST
    const char *body;          // or NULL
    size_t body_size;
    size_t max_bytes; // of the reply that may be held at once
    bool is_binary;   // and so must the reply be
    bool is_generic;  // any 2xx is success, and the reply's headers are kept
    bool wants_events;
};

// One try.
struct transfer {
    primed_client *client;
    const struct request *request;
    struct link link;
    struct curl_slist *headers;
    struct byte_queue reply;
    struct byte_queue fields; // the header lines of a generic request, each terminated
    bool running;

    // Known once `has_head` is set.
    bool has_head;
    bool is_good;   // by its status
    bool is_framed; // by a length or by chunks, so a cut would show
    bool is_binary, is_events;
    long http_status;
    double retry_after;

    primed_status failure; // of the connection, once it has stopped running
    char message[MESSAGE_SIZE];
    char curl_error[CURL_ERROR_SIZE];
};

struct call {
    struct request request;
    struct transfer transfer;
    struct event_reader events;
    bool has_options; // so the next follows an ampersand
    bool starved;     // the request is incomplete for lack of memory
    bool sent;
    bool committed; // some of the reply has been handed on, so it cannot be asked for again
    // Progress is `done`, plus `share` times what the daemon reports for this request.
    double done, share;
    double reported, next_report;
};

// Starts the request for a verb. The call must not move until it is closed.
void primed_call_open(struct call *call, primed_client *client, const char *verb);
// These percent-encode their text. Arguments come first. Sending reports a lack of memory.
void primed_call_add_argument(struct call *call, const char *text);
void primed_call_add_option(struct call *call, const char *name, size_t length, const char *value);

// Sends the request and waits for the whole of a successful reply.
primed_status primed_call_fetch(struct call *call);
// Waits until the body holds `enough` bytes or is complete. Sends only the first time.
primed_status primed_call_stream(struct call *call, size_t enough);
// Ends an unfinished request, which is what cancels the daemon's job.
void primed_hang_up(struct transfer *transfer);
void primed_call_close(struct call *call);

// What has arrived of the answer, and has not been dropped.
static inline struct byte_queue *call_body(struct call *call) {
    return call->transfer.is_events ? &call->events.data : &call->transfer.reply;
}
