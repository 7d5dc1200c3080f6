// libmicrohttpd's three callbacks for a request. Its context is the struct connection.
#pragma once

#include "daemon/http/loop.h"

// After the request line: MHD_OPTION_URI_LOG_CALLBACK, the one place that sees the raw target.
void *handler_begin(void *loop, const char *target, struct MHD_Connection *http);

// After the headers, for each part of the body, at its end, and after each resume.
enum MHD_Result handler_serve(void *loop, struct MHD_Connection *http, const char *url,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_length, void **context);

// However the request ends: MHD_OPTION_NOTIFY_COMPLETED.
void handler_end(void *loop, struct MHD_Connection *http, void **context,
                 enum MHD_RequestTerminationCode reason);
