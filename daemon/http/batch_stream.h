// The stream behind the POST routes.
#pragma once

#include "daemon/http/upload.h"
#include "daemon/http/work.h"

enum { BATCH_MAX_ROWS = 1000000 };

// The work is part of a struct stream, and takes over the upload. NULL if out of memory.
struct work *batch_stream_open(const struct work_order *order, struct upload *upload);
