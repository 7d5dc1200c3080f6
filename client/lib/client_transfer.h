// One HTTP request and its reply. The caller pulls: nothing is read between two advances, so a
// slow reader slows the daemon and holds constant memory.
#pragma once

#include "client/lib/client_handle.h"

enum { PATH_SIZE = 320 }; // a route, two numbers and every option

struct client_request {
    char path[PATH_SIZE];
    const struct byte_queue *body; // NULL for a GET
    size_t most_bytes;             // of the reply that may be held at once
    bool is_binary;
    bool wants_events;
};

// Starts zeroed but for the client, and must not move while it runs.
struct transfer {
    primed_client *client;
    struct link link;
    struct curl_slist *headers;
    struct byte_queue reply;
    size_t most_bytes;
    bool running;

    // Known once `has_head` is set.
    bool has_head;
    bool is_framed; // by a length or by chunks, so a cut would show
    bool is_binary, is_events;
    long http_status;
    double retry_after;

    primed_status failure; // of the connection, once it has stopped running
    char message[MESSAGE_SIZE];
    char curl_error[CURL_ERROR_SIZE];
};

// Ends any earlier request first. A failure is left in `failure` and `message`.
void primed_transfer_start(struct transfer *transfer, const struct client_request *request);
// Appends to `reply` what arrives within `milliseconds`, and returns as soon as anything does.
void primed_transfer_advance(struct transfer *transfer, int milliseconds);
// Hangs up on an unfinished request, which is what cancels the daemon's job.
void primed_transfer_stop(struct transfer *transfer);
void primed_transfer_free(struct transfer *transfer);
