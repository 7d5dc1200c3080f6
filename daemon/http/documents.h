// The routes that are not queries: the page, the OpenAPI file, the probes, status and metrics.
#pragma once

#include "daemon/http/connection.h"

enum MHD_Result documents_reply(struct connection *connection);
