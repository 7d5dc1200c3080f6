// /metrics, in Prometheus's text format.
#pragma once

#include "daemon/http/loop.h"

#define METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

// The caller frees it. NULL if out of memory.
char *metrics_text(const struct server *server);
