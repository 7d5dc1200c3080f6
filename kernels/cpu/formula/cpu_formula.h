// pi(x) by Gourdon's method on the CPU back end's threads.
#pragma once

#include "kernels/backend.h"
#include "kernels/cpu/segment_sieve.h"
#include "kernels/cpu/worker_pool.h"

// What the back end lends to a task. All that it points to outlives the task.
struct cpu_formula_host {
    struct worker_pool *pool;
    const struct segment_sieve *sieve;
    const uint64_t *resident; // the finished resident bitmap
    uint64_t resident_pages;  // 0 where there is none
    // The task counts its tables here, and fails rather than take the total past the limit.
    _Atomic uint64_t *memory_used;
    uint64_t memory_limit;
};

// As open_formula in backend.h. BACKEND_FAILED means that x is too small for the method.
// Otherwise it and its steps fail only for want of memory.
enum backend_status cpu_formula_open(struct cpu_formula_host host, const struct formula_spec *spec,
                                     struct formula_result *result, struct backend_task **task);

double cpu_formula_seconds(uint64_t x, uint32_t threads);
