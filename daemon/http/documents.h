// The routes that are not queries: the page, the OpenAPI file, the probes, status and metrics.
#pragma once

#include "daemon/http/loop.h"

enum MHD_Result documents_reply(struct connection *connection);
