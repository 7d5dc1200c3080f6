// A client's connection and its one request in flight.
#pragma once

#include "daemon/http/loop.h"
#include "daemon/http/request.h"
#include "daemon/http/upload.h"

// What the connection waits for.
enum phase {
    PHASE_IDLE,
    PHASE_REQUEST_LINE, // skipped unless a sweep finds the line half sent
    PHASE_HEADERS,
    PHASE_BODY,
    PHASE_JOB,    // the exchange keeps the time
    PHASE_READER, // libmicrohttpd is sending the reply
    PHASE_CLOSE,  // the socket has been shut down
};

struct connection {
    struct loop *loop;
    struct MHD_Connection *http;
    int socket;
    enum phase phase;
    double phase_began, probed_at;
    struct list link; // in the loop's quiet connections, except in PHASE_JOB and PHASE_CLOSE

    double request_began;
    struct request request;
    enum answer_source source; // SOURCE_KINDS if nothing answered
    struct exchange *exchange;
    struct reply_slot *slot; // that holds the reply, or NULL
    struct upload upload;
    struct http_problem problem;
    char target[REQUEST_MAX_TARGET_BYTES + 1];
};

// Gives a new socket to libmicrohttpd, or refuses and closes it.
void connection_admit(struct loop *loop, int socket);

// libmicrohttpd's MHD_NotifyConnectionCallback.
void connection_notify(void *loop, struct MHD_Connection *http, void **context,
                       enum MHD_ConnectionNotificationCode code);

void connection_enter(struct connection *connection, enum phase phase, double now);

// The 503 for a request that a stopping server will not finish.
bool problem_set_stopping(struct http_problem *problem, const struct server *server);
