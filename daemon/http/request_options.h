// The query string and the Accept header: the parts of a request that adjust a route.
#pragma once

#include "daemon/http/request.h"

// `text` follows the question mark. The request's route is set.
bool request_read_options(struct request *request, const char *text, struct http_problem *problem);

// Takes the type with the highest weight that the route can give, and the first among equals.
// A header that names none leaves JSON.
void request_read_accept(struct request *request, const char *accept);
