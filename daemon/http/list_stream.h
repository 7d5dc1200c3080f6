// The stream behind /primes and /random.
#pragma once

#include "daemon/http/work.h"

// The work is part of a struct stream. NULL if out of memory.
struct work *list_stream_open(const struct work_order *order);
