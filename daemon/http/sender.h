// Writes the body of an open-ended reply straight to the socket, while its connection is
// suspended. libmicrohttpd sends the headers before and the last chunk after, but would copy the
// body through its 16 KiB pool, at several system calls for each poolful.
#pragma once

#include "daemon/http/problem.h"

#include <sys/uio.h>

struct exchange;

struct sender {
    bool chunked;   // else HTTP/1.0, where closing the connection ends the body
    bool announced; // a progress event has been sent
    bool progress_due, in_result;
    bool holds_piece, is_last; // of the chunk being sent
    struct iovec parts[3];     // what remains of it: framing, data, framing
    uint64_t bytes_sent;
    double moved_at;
    char opening[64], closing[4];
    char event[PROBLEM_JSON_SIZE];
};

// Before the headers go out.
void sender_open(struct exchange *exchange);

// Sends what is ready, a little at a time, and concludes the exchange after the last byte.
void sender_pump(struct exchange *exchange);

// Reports progress, and gives up on a reader that has stopped.
void sender_tick(struct exchange *exchange);

// Ends the body so that no client can take it for complete.
void sender_break(struct exchange *exchange);
