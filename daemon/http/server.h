// The HTTP server as the rest of the daemon sees it. One thread makes all of these calls.
#pragma once

#include "daemon/jobs/scheduler.h"
#include "daemon/query/engine.h"

enum { SERVER_MAX_LISTENERS = 16 };

struct server;

struct server_config {
    struct engine *engine;
    struct scheduler *scheduler;
    const int *listeners; // listening sockets, which become the server's to close
    uint32_t listener_count;
    uint32_t threads;
    const char *token; // NULL if none is needed; it outlives the server
    uint32_t max_connections, max_streams;
    uint64_t batch_memory_bytes;
    double compute_seconds; // the scheduler's timeout, to name in the error
    double request_seconds; // to send a request, from its first line
    double idle_seconds;    // to begin a request, or to read more of a reply
};

// NULL on failure, with errno set.
struct server *server_open(const struct server_config *config);

// Stops listening and lets requests in flight finish. Returns without waiting for them.
void server_drain(struct server *server);

// Ends the requests still in flight with a 503: `backend_failed` if `failed`, else `busy`.
void server_abort(struct server *server, bool failed);

// Whether every loop has ended, which it does when a drain leaves it no connection.
bool server_drained(const struct server *server);

// Once it is drained.
void server_close(struct server *server);

// How long the slowest loop has gone without a tick.
double server_silent_seconds(const struct server *server);
