// One question to the daemon, however many tries it takes: deadline, retries and progress.
#pragma once

#include "client/lib/client_transfer.h"

enum {
    MAX_ANSWER_BYTES = 1 << 20,
    MAX_BULK_BYTES = 128 << 20,
};

struct call {
    struct client_request request;
    struct transfer transfer;
    struct event_reader events;
    bool sent;
    bool committed; // some of the reply has been handed on, so it cannot be asked for again
    // Progress is `done`, plus `share` times what the daemon reports for this request.
    double done, share;
    double reported, next_report;
};

// Makes the request for a question. The call must not move until it is closed.
void primed_call_open(struct call *call, primed_client *client, const struct asked *asked);
// Sends the request and waits for the whole of a successful reply, which the call owns.
primed_status primed_call_fetch(struct call *call, struct byte_queue **reply);
// Waits until the transfer's reply holds `enough` bytes or is complete. Sends only the first time.
primed_status primed_call_stream(struct call *call, size_t enough);
void primed_call_close(struct call *call);

void primed_write_path(char path[PATH_SIZE], const struct asked *asked);

static inline struct asked question(const enum question_kind kind, const uint64_t lo,
                                    const uint64_t hi, const primed_options *options) {
    return (struct asked){
        .kind = kind, .lo = lo, .hi = hi, .options = options ? *options : (primed_options){0}};
}
