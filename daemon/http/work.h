// A request that is too slow for a loop, as a job. This is the part that all kinds share.
#pragma once

#include "daemon/http/request.h"
#include "daemon/jobs/scheduler.h"
#include "daemon/query/computation.h"

struct work {
    struct job job;
    struct engine *engine;
    struct scheduler *scheduler;
    struct request request;
    struct computation *computation;
    _Atomic enum answer_source source; // SOURCE_KINDS until the first step
    _Atomic bool failed;               // then `problem` says why
    struct http_problem problem;
};

// What a kind of work starts from.
struct work_order {
    struct engine *engine;
    struct scheduler *scheduler;
    const struct request *request;
};

void work_init(struct work *work, const struct job_type *type, const struct work_order *order);

// One step of the computation, which is opened for the request's query if there is none yet.
// JOB_PAUSES while the engine is starting. After JOB_FINISHES, look at `failed`.
enum job_turn work_compute(struct work *work, struct list_block *block);

// Marks the work as failed with the problem that it now holds, and returns JOB_FINISHES.
enum job_turn work_fail(struct work *work);
