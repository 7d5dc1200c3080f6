// Ready-made responses for short answers. Building one costs libmicrohttpd over a dozen
// allocations and a date, so each loop keeps one for each source, format and length, and only
// the bytes of its body are rewritten, while no connection uses it.
#pragma once

#include "daemon/http/request.h"

#include <microhttpd.h>
#include <time.h>

enum { SLOT_BODY_BYTES = 96 };

struct reply_slot {
    struct MHD_Response *response; // or NULL
    time_t date;                   // in its Date header
    bool in_use;
    char body[SLOT_BODY_BYTES];
};

struct reply_slots {
    time_t now; // the loop's tick sets it
    struct reply_slot slots[SOURCE_KINDS][FORMAT_TEXT + 1][SLOT_BODY_BYTES];
};
