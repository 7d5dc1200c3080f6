// A client's connection, from its admission through each of its requests to its close.
#pragma once

#include "daemon/http/loop.h"

// Gives a new socket to libmicrohttpd, or refuses and closes it.
void connection_admit(struct loop *loop, int socket);

// Closes connections whose time is up.
void connections_sweep(struct loop *loop);

// Closes up to `most` of those that have idled or trickled longest, and returns how many.
uint32_t connections_evict(struct loop *loop, uint32_t most);

// The rest are libmicrohttpd's callbacks. Their context is the struct connection.

// As it opens and closes: MHD_OPTION_NOTIFY_CONNECTION.
void connection_notify(void *loop, struct MHD_Connection *http, void **context,
                       enum MHD_ConnectionNotificationCode code);

// After the request line: MHD_OPTION_URI_LOG_CALLBACK, the one place that sees the raw target.
void *connection_begin_request(void *loop, const char *target, struct MHD_Connection *http);

// After the headers, for each part of the body, at its end, and after each resume.
enum MHD_Result connection_serve(void *loop, struct MHD_Connection *http, const char *url,
                                 const char *method, const char *version, const char *upload,
                                 size_t *upload_length, void **context);

// However the request ends: MHD_OPTION_NOTIFY_COMPLETED.
void connection_end_request(void *loop, struct MHD_Connection *http, void **context,
                            enum MHD_RequestTerminationCode reason);
