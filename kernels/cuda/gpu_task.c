#include "kernels/cuda/gpu_task.h"

#include <stdlib.h>

bool cuda_backend_enter(struct cuda_backend *backend) {
    return gpu_check(&backend->gpu, cudaSetDevice(backend->gpu.device), "selecting the GPU");
}

static enum backend_status step_task(struct backend_task *seam) {
    struct gpu_task *task = (struct gpu_task *)seam;
    struct gpu *gpu = &task->backend->gpu;
    const bool finished = cuda_backend_enter(task->backend) && task->advance(task);
    gpu_wait(gpu);
    if (!gpu_ok(gpu)) {
        return gpu_take_status(gpu);
    }
    if (finished) {
        seam->done = 1;
    }
    return finished ? BACKEND_OK : BACKEND_MORE;
}

// A failure here must not be blamed on the next task. A sticky one will fail that task by itself.
static void close_task(struct backend_task *seam) {
    struct gpu_task *task = (struct gpu_task *)seam;
    cuda_backend_enter(task->backend);
    gpu_release(&task->backend->gpu, &task->memory);
    gpu_take_status(&task->backend->gpu);
    free(task);
}

void *gpu_task_new(struct backend *seam, const size_t bytes,
                   bool (*advance)(struct gpu_task *task)) {
    struct gpu_task *task = calloc(1, bytes);
    if (task != NULL) {
        task->seam = (struct backend_task){step_task, close_task, 0};
        task->backend = cuda_backend_of(seam);
        task->advance = advance;
        cuda_backend_enter(task->backend);
    }
    return task;
}

enum backend_status gpu_task_opened(struct gpu_task *task, struct backend_task **opened) {
    if (task == NULL) {
        return gpu_status_of(cudaErrorMemoryAllocation, "allocating a task on the host");
    }
    const enum backend_status status = gpu_take_status(&task->backend->gpu);
    if (status == BACKEND_OK) {
        *opened = &task->seam;
    } else {
        close_task(&task->seam);
    }
    return status;
}
