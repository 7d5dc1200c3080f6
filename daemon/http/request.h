// From a request line to a query: pure functions, with no socket and no allocation.
#pragma once

#include "daemon/http/problem.h"
#include "daemon/http/routes.h"

enum { REQUEST_MAX_TARGET_BYTES = 2048 };

enum reply_format { FORMAT_JSON, FORMAT_TEXT, FORMAT_BINARY };

struct request {
    const struct route *route;
    struct query query;
    enum reply_format format;
    uint32_t given; // the OPTION_BITs in the query string
    bool wants_events;
    bool is_head, is_batch;
};

// `target` is the raw text of the request line, still percent-encoded; `accept` may be NULL.
// On failure `request->route` is still set if the path names one.
bool request_parse(const char *method, const char *target, const char *accept,
                   struct request *request, struct http_problem *problem);

// Whether the same URL always gets the same body, and may be answered from a store.
bool request_is_immutable(const struct request *request);
