#include "kernels/cpu/wide_factoring.h"

#include <pthread.h>

#include "kernels/math/factoring/wide_factor.h"
#include "kernels/math/monotonic.h"

static const double STEP_SECONDS = 0.004;

// The number that one worker has in hand. Curves run with the lock released.
struct slot {
    _Alignas(CACHE_LINE) pthread_mutex_t lock;
    size_t index;
    struct wide_factor_state state;
};

struct factoring_task {
    struct cpu_task task;
    struct numbers_spec spec;
    _Atomic size_t claimed, finished;
    double deadline; // of this step, and 0 before the first
    uint32_t slot_count;
    struct slot slots[];
};

static size_t task_bytes(const uint32_t slot_count) {
    return sizeof(struct factoring_task) + slot_count * sizeof(struct slot);
}

static void deliver_if_finished(struct factoring_task *task, const struct slot *slot) {
    if (wide_factor_finished(&slot->state)) {
        task->spec.wide.factors[slot->index] = slot->state.found;
        task->finished++;
    }
}

// Starts a number in an empty slot, or makes one attempt on the number in it. Returns false if
// there was nothing to do.
static bool work_on(struct factoring_task *task, struct slot *slot) {
    pthread_mutex_lock(&slot->lock);
    const struct wide_target target = slot->state.target;
    bool worked = true;
    if (target.composite != 0) {
        slot->state.target.attempts++;
        pthread_mutex_unlock(&slot->lock);
        const uint64_t divisor = wide_factor_attempt(&target, 0);
        pthread_mutex_lock(&slot->lock);
        if (slot->state.target.composite == target.composite) {
            wide_factor_learn(&slot->state, divisor, 1);
            deliver_if_finished(task, slot);
        }
    } else if ((slot->index = task->claimed++) < task->spec.count) {
        wide_factor_start(&slot->state, task->spec.wide.inputs[slot->index]);
        deliver_if_finished(task, slot);
    } else {
        worked = false;
    }
    pthread_mutex_unlock(&slot->lock);
    return worked;
}

// A worker leaves its own slot only when the inputs have run out. It then helps in the others, a
// curve to each in turn.
static void work(void *context, const uint32_t worker) {
    struct factoring_task *task = context;
    uint32_t place = worker % task->slot_count;
    bool must_work = worker == 0; // however late it starts, so that every step makes progress
    for (uint32_t idle = 0; idle < task->slot_count;) {
        if (!must_work && monotonic_seconds() >= task->deadline) {
            return;
        }
        const bool worked = work_on(task, &task->slots[place]);
        must_work = must_work && !worked;
        idle = worked ? 0 : idle + 1;
        place = worked && place == worker ? place : (place + 1) % task->slot_count;
    }
}

static enum backend_status step_factoring(struct cpu_task *base) {
    struct factoring_task *task = (struct factoring_task *)base;
    struct worker_pool *pool = base->cpu->pool;
    // Most numbers fall in the first step, which wakes no more threads than there are numbers.
    const uint32_t workers = task->deadline == 0 ? task->slot_count : worker_pool_size(pool);
    task->deadline = monotonic_seconds() + STEP_SECONDS;
    worker_pool_run(pool, workers, work, task);
    base->done = (double)task->finished / (double)max_u64(task->spec.count, 1);
    return task->finished == task->spec.count ? BACKEND_OK : BACKEND_MORE;
}

static void close_factoring(struct backend_task *seam) {
    struct factoring_task *task = (struct factoring_task *)seam;
    for (uint32_t i = 0; i < task->slot_count; i++) {
        pthread_mutex_destroy(&task->slots[i].lock);
    }
    cpu_free(task->task.cpu, task, task_bytes(task->slot_count));
}

enum backend_status cpu_open_wide_factoring(struct cpu_state *cpu, const struct numbers_spec *spec,
                                            struct backend_task **task) {
    const uint32_t slot_count = (uint32_t)min_u64(spec->count, worker_pool_size(cpu->pool));
    struct factoring_task *factoring = cpu_allocate(cpu, task_bytes(slot_count));
    if (factoring == NULL) {
        return cpu_out_of_memory();
    }
    factoring->task =
        (struct cpu_task){{cpu_task_step, close_factoring, 0}, cpu, step_factoring, 0};
    factoring->spec = *spec;
    factoring->slot_count = slot_count;
    for (uint32_t i = 0; i < slot_count; i++) {
        factoring->slots[i].lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    }
    *task = &factoring->task.seam;
    return BACKEND_OK;
}
