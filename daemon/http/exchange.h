// A request that waits for a job. Its connection is suspended meanwhile, and the loop watches the
// socket itself, because libmicrohttpd would miss a disconnect.
#pragma once

#include "daemon/http/connection.h"
#include "daemon/http/sender.h"
#include "daemon/http/stream.h"

enum exchange_stage {
    EXCHANGE_WAITING, // for something to put in the status line
    EXCHANGE_OPENING, // libmicrohttpd is sending the headers of an open-ended reply
    EXCHANGE_SENDING, // the sender has the socket
    EXCHANGE_SENT,
    EXCHANGE_BROKEN,
};

struct exchange {
    uv_poll_t socket_events;
    int awaited_events;
    struct connection *connection;
    struct list link, news_link;
    enum exchange_stage stage;
    bool suspended;

    struct job_watcher watcher, renderer_watcher;
    struct work *work;     // NULL once the job is left
    struct stream *stream; // the same, if the work is one
    _Atomic bool finished, timed_out;
    bool holds_stream;
    char *rendered; // a calculation's body
    const char *body;
    size_t body_length;

    struct sender sender;
};

enum outcome {
    OUTCOME_PENDING,
    OUTCOME_PROBLEM, // it is the connection's
    OUTCOME_BODY,    // whole, in `body`
    OUTCOME_STREAM,  // to be read with exchange_next_piece
};

// For the access handler: the first submits the job, and the second follows each resume.
enum MHD_Result exchange_begin(struct connection *connection, bool can_chunk);
enum MHD_Result exchange_continue(struct connection *connection);

// Cancels the job if it is still needed by nobody else. Harmless if there is no exchange.
void exchange_end(struct connection *connection);

void exchanges_hear_news(struct loop *loop);
void exchanges_tick(struct loop *loop);

// For the sender.
enum outcome exchange_outcome(struct exchange *exchange);
void exchange_await_writable(struct exchange *exchange, bool writable);
void exchange_conclude(struct exchange *exchange, enum exchange_stage stage);

// NULL if none is ready. The last waits for its job's end, or leaving would count as cancelling.
const struct piece *exchange_next_piece(const struct exchange *exchange);
