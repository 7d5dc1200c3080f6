// A problem on the wire. Also written straight to a socket that is about to close, for the moments
// when libmicrohttpd cannot reply: before it has the connection, between its callbacks, and in
// mid-upload.
#pragma once

#include <uv.h>

#include "daemon/http/request.h"
#include "daemon/jobs/list.h"

#define PROBLEM_CONTENT_TYPE "application/problem+json"

enum { PROBLEM_JSON_SIZE = 1280, HTTP_DATE_SIZE = 32 };

void http_date(time_t moment, char date[HTTP_DATE_SIZE]);

struct header {
    const char *name, *value; // left out if the value is NULL
};

// The header that the problem's status calls for, such as Allow. `request` may be NULL.
struct header problem_header(const struct problem *problem, const struct request *request);

// Writes the RFC 9457 body and a newline, and returns their length. It cannot fail: without
// memory the detail is left vague.
size_t problem_json(const struct problem *problem, char out[PROBLEM_JSON_SIZE]);

// One whole reply, as far as the socket takes it without waiting. `request` is NULL if none is
// read.
void refusal_send(int socket, const struct problem *problem, const struct request *request);

// Reads some of what has arrived. False once the client has closed.
bool refusal_discard_input(int socket);

// Refused sockets of one loop, kept open for a moment to discard what their clients are still
// sending: closing on unread data would reset the connection and lose the reply.
struct lingerers {
    uv_loop_t *events;
    struct list sockets;
    uint32_t count;
};

// Keeps a copy of the descriptor. The caller closes its own as usual.
void lingerers_add(struct lingerers *lingerers, int socket);

// Closes the copies whose time is up, or all.
void lingerers_expire(struct lingerers *lingerers, bool all);
