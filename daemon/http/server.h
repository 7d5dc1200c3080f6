// The HTTP server as the rest of the daemon sees it. One thread makes all of these calls.
#pragma once

#include "daemon/http/loop.h"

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

// How long the slowest loop is overdue for a tick.
double server_silent_seconds(const struct server *server);
