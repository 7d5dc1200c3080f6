#include "daemon/query/tasks.h"

#include "daemon/query/engine_state.h"
#include "kernels/math/monotonic.h"

static void take_turn(struct turns *turns) {
    pthread_mutex_lock(&turns->lock);
    for (const uint64_t ticket = turns->issued++; ticket != turns->serving;) {
        pthread_cond_wait(&turns->changed, &turns->lock);
    }
    pthread_mutex_unlock(&turns->lock);
    atomic_store(&turns->started, monotonic_seconds());
}

static void end_turn(struct turns *turns) {
    atomic_store(&turns->started, 0);
    pthread_mutex_lock(&turns->lock);
    turns->serving++;
    pthread_cond_broadcast(&turns->changed);
    pthread_mutex_unlock(&turns->lock);
}

static struct backend *begin_opening(struct work *work, const double seconds) {
    work->task_seconds = seconds;
    work->task_done = 0;
    take_turn(&work->engine->turns);
    return work->engine->backend;
}

static enum step end_opening(struct work *work, const enum backend_status status) {
    end_turn(&work->engine->turns);
    return status == BACKEND_OK ? STEP_MORE : work_fail_backend(work, status);
}

enum step task_open_resident(struct work *work) {
    const struct engine *engine = work->engine;
    struct backend *backend = begin_opening(work, 0);
    return end_opening(
        work, backend->ops->open_resident(backend, engine->pages, engine->ranks, &work->task));
}

enum step task_open_scan(struct work *work, const struct scan_spec *spec,
                         struct scan_result *result, const double seconds) {
    struct backend *backend = begin_opening(work, seconds);
    return end_opening(work, backend->ops->open_scan(backend, spec, result, &work->task));
}

enum step task_open_formula(struct work *work, const struct formula_spec *spec,
                            struct formula_result *result, const double seconds) {
    struct backend *backend = begin_opening(work, seconds);
    return end_opening(work, backend->ops->open_formula(backend, spec, result, &work->task));
}

enum step task_open_numbers(struct work *work, const struct numbers_spec *spec,
                            const double seconds) {
    struct backend *backend = begin_opening(work, seconds);
    return end_opening(work, backend->ops->open_numbers(backend, spec, &work->task));
}

enum step task_step(struct work *work) {
    struct backend_task *task = work->task;
    take_turn(&work->engine->turns);
    const enum backend_status status = task->step(task);
    const double done = status == BACKEND_OK ? 1 : task->done;
    if (status != BACKEND_MORE) {
        task->close(task);
        work->task = NULL;
    }
    end_turn(&work->engine->turns);

    work->done_seconds += (done - work->task_done) * work->task_seconds;
    work->task_done = done;
    if (status == BACKEND_OK || status == BACKEND_MORE) {
        return status == BACKEND_OK ? STEP_DONE : STEP_MORE;
    }
    return work_fail_backend(work, status);
}

void task_cancel(struct work *work) {
    if (work->task != NULL) {
        take_turn(&work->engine->turns);
        work->task->close(work->task);
        end_turn(&work->engine->turns);
        work->task = NULL;
    }
}
