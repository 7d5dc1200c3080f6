// Spreads a long run of independent items over the workers, a few milliseconds at a time.
#pragma once

#include <stdbool.h>

#include "kernels/cpu/worker_pool.h"

struct sweep {
    uint64_t next, end; // after a step, every item before `next` is finished
    uint64_t piece;     // items in one call of `work`: 2 ms at most. It may change between steps
    void (*work)(void *context, uint32_t worker, uint64_t first, uint64_t count);
    void *context;
};

// Advances the sweep by one step, and returns whether it has reached its end.
bool sweep_step(struct sweep *sweep, struct worker_pool *pool);
