#include "kernels/cuda/numbers_task.h"

#include "kernels/cuda/runtime/launch.cuh"
#include "kernels/math/factor.h"
#include "kernels/math/random_prime.h"

namespace {

// Replaces each value with its answer.
template <numbers_goal GOAL>
__global__ void answer(const numbers_spec spec, uint64_t *values, const uint32_t count) {
    for (uint32_t i = grid_thread(); i < count; i += grid_threads()) {
        if constexpr (GOAL == NUMBERS_IS_PRIME) {
            values[i] = is_prime(values[i]);
        } else if constexpr (GOAL == NUMBERS_NEXT) {
            values[i] = next_prime(values[i]);
        } else if constexpr (GOAL == NUMBERS_PREVIOUS) {
            values[i] = previous_prime(values[i]);
        } else {
            values[i] = random_prime_draw(spec.lo, spec.hi, spec.seed, spec.first_draw + i);
        }
    }
}

// The numbers that are still being factored. Each round copies its survivors to a new queue, which
// keeps the warps full however few they become.
struct factor_queue {
    uint32_t *length;
    uint32_t *indexes;
};

struct factor_batch {
    uint64_t *inputs;
    struct factor_state *states;
    struct factorization *results;
};

DEVICE_INLINE void file_state(const factor_batch &batch, const uint32_t index,
                              const factor_queue &unfinished) {
    if (factor_finished(&batch.states[index])) {
        batch.results[index] = batch.states[index].found;
    } else {
        unfinished.indexes[atomicAdd(unfinished.length, 1)] = index;
    }
}

__global__ void start_states(const factor_batch batch, const uint32_t count,
                             const factor_queue unfinished) {
    for (uint32_t i = grid_thread(); i < count; i += grid_threads()) {
        factor_start(&batch.states[i], batch.inputs[i]);
        file_state(batch, i, unfinished);
    }
}

__global__ void advance_states(const factor_batch batch, const factor_queue from,
                               const factor_queue unfinished) {
    for (uint32_t i = grid_thread(); i < *from.length; i += grid_threads()) {
        factor_advance(&batch.states[from.indexes[i]]);
        file_state(batch, from.indexes[i], unfinished);
    }
}

// Factoring keeps a state for each number of its chunk, so the chunk is what bounds a launch:
// this many for each multiprocessor take a few milliseconds a round.
constexpr uint32_t FACTORS_PER_MULTIPROCESSOR = 2048;

struct numbers_task {
    gpu_task base;
    struct pace *pace;
    const gpu_memory *workspace;
    numbers_spec spec;
    size_t answered;

    // The chunk that is being factored.
    factor_batch batch;
    factor_queue queues[2];
    uint32_t capacity, chunk, unfinished, rounds;
};

bool move_on(numbers_task *task, const size_t count) {
    task->answered += count;
    task->base.seam.done = (double)task->answered / (double)max_u64(task->spec.count, 1);
    return task->answered == task->spec.count;
}

bool advance_values(gpu_task *base) {
    numbers_task *task = (numbers_task *)base;
    struct gpu *gpu = base->gpu;
    struct pace *pace = task->pace;
    const gpu_memory *workspace = task->workspace;
    numbers_spec chunk = task->spec;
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
    const auto kernel = chunk.goal == NUMBERS_IS_PRIME   ? answer<NUMBERS_IS_PRIME>
                        : chunk.goal == NUMBERS_NEXT     ? answer<NUMBERS_NEXT>
                        : chunk.goal == NUMBERS_PREVIOUS ? answer<NUMBERS_PREVIOUS>
                                                         : answer<NUMBERS_RANDOM>;
    launch(gpu, kernel, striding(gpu, count), chunk, (uint64_t *)workspace->start, count);
    gpu_download(gpu, chunk.values + task->answered, workspace->start, count * sizeof(uint64_t));
    pace_end(pace, gpu, count * each);
    return move_on(task, count);
}

bool advance_factors(gpu_task *base) {
    numbers_task *task = (numbers_task *)base;
    struct gpu *gpu = base->gpu;
    const factor_queue from = task->queues[task->rounds % 2];
    const factor_queue to = task->queues[++task->rounds % 2];
    gpu_fill(gpu, to.length, 0, sizeof *to.length);
    if (task->unfinished == 0) {
        task->chunk = (uint32_t)min_u64(task->capacity, task->spec.count - task->answered);
        gpu_upload(gpu, task->batch.inputs, task->spec.inputs + task->answered,
                   task->chunk * sizeof(uint64_t));
        launch(gpu, start_states, striding(gpu, task->chunk), task->batch, task->chunk, to);
    } else {
        launch(gpu, advance_states, striding(gpu, task->unfinished), task->batch, from, to);
    }
    gpu_download(gpu, &task->unfinished, to.length, sizeof task->unfinished);
    if (task->unfinished != 0) {
        return false;
    }
    gpu_download(gpu, task->spec.factors + task->answered, task->batch.results,
                 task->chunk * sizeof(factorization));
    return move_on(task, task->chunk);
}

void allocate_factoring(numbers_task *task) {
    struct gpu *gpu = task->base.gpu;
    const size_t capacity =
        min_u64(task->spec.count, (uint64_t)gpu->multiprocessors * FACTORS_PER_MULTIPROCESSOR);
    const size_t each = sizeof(uint64_t) + sizeof(factor_state) + sizeof(factorization);
    task->base.memory =
        gpu_allocate(gpu, MEMORY_POOLED, capacity * each + 2 * (capacity + 1) * sizeof(uint32_t),
                     "allocating room for factoring");
    if (gpu_ok(gpu)) {
        task->capacity = (uint32_t)capacity;
        task->batch.inputs = (uint64_t *)task->base.memory.start;
        task->batch.states = (factor_state *)(task->batch.inputs + capacity);
        task->batch.results = (factorization *)(task->batch.states + capacity);
        uint32_t *queues = (uint32_t *)(task->batch.results + capacity);
        task->queues[0] = {queues, queues + 2};
        task->queues[1] = {queues + 1, queues + 2 + capacity};
    }
}

} // namespace

backend_status cuda_open_numbers(struct gpu *gpu, struct pace *pace, const gpu_memory *workspace,
                                 const numbers_spec *spec, backend_task **opened) {
    const bool factoring = spec->goal == NUMBERS_FACTOR && spec->count != 0;
    auto *task = (numbers_task *)gpu_task_new(gpu, sizeof(numbers_task),
                                              factoring ? advance_factors : advance_values);
    if (task != nullptr) {
        task->pace = pace;
        task->workspace = workspace;
        task->spec = *spec;
        if (factoring) {
            allocate_factoring(task);
        }
    }
    return gpu_task_opened((gpu_task *)task, opened);
}
