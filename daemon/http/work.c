// The bridge from a job's step to a computation's.
#include "daemon/http/work.h"

void work_init(struct work *work, const struct job_type *type, const struct work_order *order) {
    work->job.type = type;
    work->engine = order->engine;
    work->scheduler = order->scheduler;
    work->request = *order->request;
    work->source = SOURCE_KINDS;
}

enum job_turn work_fail(struct work *work) {
    work->failed = true;
    return JOB_FINISHES;
}

enum job_turn work_compute(struct work *work, struct list_block *block) {
    // The request that made systemd start the daemon should wait for it, not fail.
    if (!engine_ready(work->engine) && !engine_lost(work->engine)) {
        return JOB_PAUSES;
    }
    if (work->computation == NULL && !work->request.is_batch) {
        work->computation = computation_open(work->engine, &work->request.query);
    }
    if (work->computation == NULL) {
        http_problem_set_no_memory(&work->problem);
        return work_fail(work);
    }
    const bool more = computation_step(work->computation, block);
    const struct answer *answer = computation_answer(work->computation);
    work->source = answer->source;
    work->job.done = computation_progress(work->computation);
    if (!more && answer->status != ANSWER_OK) {
        problem_set_from_answer(&work->problem, answer);
        return work_fail(work);
    }
    return more ? JOB_CONTINUES : JOB_FINISHES;
}
