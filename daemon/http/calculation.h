// Work whose answer is small. Requests for the same query share one, whatever their formats.
#pragma once

#include "daemon/http/work.h"

// NULL if out of memory.
struct work *calculation_open(const struct work_order *order);

// The body for one of the requests that wait for a calculation which has succeeded. The caller
// frees it. NULL if out of memory.
char *calculation_render(const struct work *work, const struct request *request, size_t *length);
