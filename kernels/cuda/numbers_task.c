// Batches of independent numbers, a chunk at a time.
#include "kernels/cuda/gpu_task.h"
#include "kernels/cuda/number_kernels.h"

// Factoring keeps a state for each number of its chunk, so the chunk is what bounds a launch:
// this many for each multiprocessor take a few milliseconds a round.
enum { FACTORS_PER_MULTIPROCESSOR = 2048 };

struct numbers_task {
    struct gpu_task base;
    struct numbers_spec spec;
    size_t answered;

    // The chunk that is being factored.
    struct factor_batch batch;
    struct factor_queue queues[2];
    uint32_t capacity, chunk, unfinished, rounds;
};

static bool move_on(struct numbers_task *task, const size_t count) {
    task->answered += count;
    task->base.seam.done = (double)task->answered / (double)max_u64(task->spec.count, 1);
    return task->answered == task->spec.count;
}

static bool advance_values(struct gpu_task *base) {
    struct numbers_task *task = (struct numbers_task *)base;
    struct gpu *gpu = &base->backend->gpu;
    struct pace *pace = &base->backend->paces[PACE_TESTS];
    const struct gpu_memory *workspace = &base->backend->source.workspace;
    struct numbers_spec chunk = task->spec;
    const double each = chunk.goal == NUMBERS_IS_PRIME ? 1.5e-9 : 3e-8;
    const uint32_t count = (uint32_t)items_within(
        pace_begin(pace, gpu), each,
        min_u64(chunk.count - task->answered, workspace->bytes / sizeof(uint64_t)));
    if (count == 0) {
        return true;
    }
    chunk.first_draw += task->answered;
    if (chunk.goal != NUMBERS_RANDOM) {
        gpu_upload(gpu, workspace->start, chunk.inputs + task->answered, count * sizeof(uint64_t));
    }
    answer_numbers(gpu, &chunk, workspace->start, count);
    gpu_download(gpu, chunk.values + task->answered, workspace->start, count * sizeof(uint64_t));
    pace_end(pace, gpu, count * each);
    return move_on(task, count);
}

static bool advance_factors(struct gpu_task *base) {
    struct numbers_task *task = (struct numbers_task *)base;
    struct gpu *gpu = &base->backend->gpu;
    if (task->unfinished == 0) {
        task->chunk = (uint32_t)min_u64(task->capacity, task->spec.count - task->answered);
        task->rounds = 0;
        gpu_upload(gpu, task->batch.inputs, task->spec.inputs + task->answered,
                   task->chunk * sizeof(uint64_t));
        start_factoring(gpu, task->batch, task->chunk, task->queues[0]);
    } else {
        factoring_round(gpu, task->batch, task->unfinished, task->queues[task->rounds % 2],
                        task->queues[(task->rounds + 1) % 2]);
        task->rounds++;
    }
    gpu_download(gpu, &task->unfinished, task->queues[task->rounds % 2].length,
                 sizeof task->unfinished);
    if (task->unfinished != 0) {
        return false;
    }
    gpu_download(gpu, task->spec.factors + task->answered, task->batch.results,
                 task->chunk * sizeof(struct factorization));
    return move_on(task, task->chunk);
}

static void allocate_factoring(struct numbers_task *task) {
    struct gpu *gpu = &task->base.backend->gpu;
    const size_t capacity =
        min_u64(task->spec.count, (uint64_t)gpu->multiprocessors * FACTORS_PER_MULTIPROCESSOR);
    const size_t each =
        sizeof(uint64_t) + sizeof(struct factor_state) + sizeof(struct factorization);
    task->base.memory = gpu_borrow(gpu, capacity * each + 2 * (capacity + 1) * sizeof(uint32_t),
                                   "allocating room for factoring");
    if (gpu_ok(gpu)) {
        task->capacity = (uint32_t)capacity;
        task->batch.inputs = task->base.memory.start;
        task->batch.states = (struct factor_state *)(task->batch.inputs + capacity);
        task->batch.results = (struct factorization *)(task->batch.states + capacity);
        uint32_t *queues = (uint32_t *)(task->batch.results + capacity);
        task->queues[0] = (struct factor_queue){queues, queues + 2};
        task->queues[1] = (struct factor_queue){queues + 1, queues + 2 + capacity};
    }
}

enum backend_status cuda_open_numbers(struct backend *seam, const struct numbers_spec *spec,
                                      struct backend_task **opened) {
    const bool factoring = spec->goal == NUMBERS_FACTOR && spec->count != 0;
    struct numbers_task *task =
        gpu_task_new(seam, sizeof *task, factoring ? advance_factors : advance_values);
    if (task != NULL) {
        task->spec = *spec;
        if (factoring) {
            allocate_factoring(task);
        }
    }
    return gpu_task_opened((struct gpu_task *)task, opened);
}
