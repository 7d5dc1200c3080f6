// The daemon's figures, as /status and as /metrics.
#pragma once

#include "daemon/http/loop.h"

#define METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

// The caller frees each. NULL if out of memory.
char *status_json(const struct server *server);
char *metrics_text(const struct server *server);
