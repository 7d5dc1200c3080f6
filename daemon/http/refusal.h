// Errors written straight to a socket that is about to close, for the moments when libmicrohttpd
// cannot reply: before it has the connection, between its callbacks, and in mid-upload.
#pragma once

#include "daemon/http/loop.h"

// One whole reply, as far as the socket takes it without waiting.
void refusal_send(int socket, const struct http_problem *problem);

// Reads some of what has arrived. False once the client has closed.
bool refusal_discard_input(int socket);

// Sends the reply, and keeps a copy of the socket open for a moment to discard what the client is
// still sending: closing on unread data would reset the connection and lose the reply.
// The caller closes its own descriptor as usual.
void refusal_send_and_linger(struct loop *loop, int socket, const struct http_problem *problem);

// Closes the copies whose time is up, or all.
void lingerers_expire(struct loop *loop, bool all);
