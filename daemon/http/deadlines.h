// How long a client may keep the daemon waiting, and who goes first when room is short.
#pragma once

#include "daemon/http/loop.h"

// Closes connections whose time is up.
void connections_sweep(struct loop *loop);

// Closes up to `most` of those that have idled or trickled longest, and returns how many.
uint32_t connections_evict(struct loop *loop, uint32_t most);
