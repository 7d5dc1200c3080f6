#include "kernels/cuda/runtime/gpu.h"

#include <dirent.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/host/budget.h"
#include "kernels/host/limits.h"

// What the pool keeps between tasks, so that a formula query seldom waits for the driver. An
// integrated card keeps none, since that would be host memory outside the budget.
#define POOL_KEEPS_BYTES (UINT64_C(64) << 20)

// A build may set this, to test and time a smaller card's tiles on a larger card.
#ifndef MAX_SHARED_BYTES
#define MAX_SHARED_BYTES UINT32_MAX
#endif

static _Thread_local char last_error[BACKEND_TEXT_SIZE];

const char *gpu_last_error(void) {
    return last_error;
}

// CUDA's manual says of these that the process must be started again.
static bool is_sticky(const cudaError_t error) {
    static const int32_t sticky[] = {214, 220, 226, 700, 702, 710, 714, 715,
                                     716, 717, 718, 719, 721, 810, 911, 999};
    for (size_t i = 0; i < sizeof sticky / sizeof *sticky; i++) {
        if ((int32_t)error == sticky[i]) {
            return true;
        }
    }
    return false;
}

enum backend_status gpu_status_of(const cudaError_t error, const char *action) {
    if (error == cudaSuccess) {
        return BACKEND_OK;
    }
    snprintf(last_error, sizeof last_error, "%s: %s (CUDA error %d)", action,
             cudaGetErrorString(error), (int32_t)error);
    (void)cudaGetLastError(); // reported here, so it must not be blamed on a later call
    if (error == cudaErrorMemoryAllocation) {
        return BACKEND_NO_MEMORY;
    }
    return is_sticky(error) ? BACKEND_LOST : BACKEND_FAILED;
}

bool gpu_check(struct gpu *gpu, const cudaError_t error, const char *action) {
    if (gpu_ok(gpu) || (gpu->status != BACKEND_LOST && is_sticky(error))) {
        gpu->status = gpu_status_of(error, action);
    }
    return gpu_ok(gpu);
}

void gpu_fail(struct gpu *gpu, const enum backend_status status, const char *format, ...) {
    if (gpu_ok(gpu)) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(last_error, sizeof last_error, format, arguments);
        va_end(arguments);
        gpu->status = status;
    }
}

enum backend_status gpu_take_status(struct gpu *gpu) {
    const enum backend_status status = gpu->status;
    gpu->status = BACKEND_OK;
    return status;
}

// The CUDA version that the driver supports, as 1000 * major + 10 * minor, or 0 without a driver.
static int32_t driver_version(void) {
    int32_t version = 0;
    return cudaDriverGetVersion(&version) == cudaSuccess ? version : 0;
}

bool gpu_is_present(const char *pci_devices) {
    bool found = driver_version() != 0;
    DIR *devices = opendir(pci_devices);
    for (const struct dirent *entry;
         !found && devices != NULL && (entry = readdir(devices)) != NULL;) {
        char device[PATH_MAX], rest[16];
        snprintf(device, sizeof device, "%s/%s", pci_devices, entry->d_name);
        // NVIDIA's number, and the class of display and 3D controllers.
        found = host_read_field(device, "vendor", "0x10de", rest, sizeof rest) &&
                host_read_field(device, "class", "0x03", rest, sizeof rest);
    }
    if (devices != NULL) {
        closedir(devices);
    }
    return found;
}

// CUDA calls the driver's version insufficient whether it is old or there is none.
static void explain_driver(struct gpu *gpu) {
    const int32_t has = driver_version();
    const int32_t needs = CUDART_VERSION / 1000;
    if (has == 0) {
        gpu_fail(gpu, BACKEND_FAILED,
                 "no NVIDIA driver is installed: libcuda.so.1 cannot be loaded");
    } else {
        const char *release = needs == 11   ? " (driver 450)"
                              : needs == 12 ? " (driver 525)"
                              : needs == 13 ? " (driver 580)"
                                            : "";
        gpu_fail(gpu, BACKEND_FAILED,
                 "the NVIDIA driver is too old: it supports CUDA %d.%d, and this build needs CUDA "
                 "%d%s or later",
                 has / 1000, has % 1000 / 10, needs, release);
    }
}

static bool select_device(struct gpu *gpu, const uint32_t device) {
    int32_t count = 0;
    const cudaError_t error = cudaGetDeviceCount(&count);
    if (error == cudaErrorInsufficientDriver) {
        explain_driver(gpu);
    }
    if (!gpu_check(gpu, error, "no usable NVIDIA GPU")) {
        return false;
    }
    if (device >= (uint32_t)count) {
        gpu_fail(gpu, BACKEND_FAILED, "no GPU %u: this machine has %d, numbered from 0", device,
                 count);
        return false;
    }
    gpu->device = (int32_t)device;
    return gpu_check(gpu, cudaSetDevice(gpu->device), "starting the GPU");
}

static bool read_properties(struct gpu *gpu, const struct backend_config *config) {
    struct cudaDeviceProp card;
    size_t memory_free = 0;
    size_t memory_total = 0;
    if (!gpu_check(gpu, cudaGetDeviceProperties(&card, gpu->device), "reading the GPU's sizes") ||
        !gpu_check(gpu, cudaMemGetInfo(&memory_free, &memory_total), "reading the GPU's memory")) {
        return false;
    }
    gpu->multiprocessors = (uint32_t)card.multiProcessorCount;
    gpu->block_threads = (uint32_t)card.maxThreadsPerBlock;
    gpu->shared_bytes = (uint32_t)min_u64(card.sharedMemPerBlockOptin, MAX_SHARED_BYTES);
    if (config->tile_bytes != 0) {
        const uint64_t min_tile_bytes = 1024;
        gpu->shared_bytes =
            (uint32_t)min_u64(gpu->shared_bytes, max_u64(config->tile_bytes, min_tile_bytes));
    }
    gpu->info.name = "cuda";
    snprintf(gpu->info.device, sizeof gpu->info.device, "%s", card.name);
    gpu->info.memory_free = memory_free;
    gpu->info.memory_total = memory_total;
    gpu->integrated = card.integrated != 0;
    if (gpu->integrated) {
        // CUDA's figures ignore the process's limits, and count cached files as used.
        gpu->info.memory_free = gpu_free_bytes(gpu);
        gpu->info.memory_total = host_limits_read().memory_total;
    }
    return true;
}

bool gpu_open(struct gpu *gpu, const struct backend_config *config) {
    *gpu = (struct gpu){.host_memory = config->memory, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!select_device(gpu, config->device) || !read_properties(gpu, config)) {
        return false;
    }
    gpu_check(gpu, cudaStreamCreateWithFlags(&gpu->stream, cudaStreamNonBlocking),
              "making a stream");
    for (size_t i = 0; i < 2 * GPU_TIMED_LAUNCHES && gpu_ok(gpu); i++) {
        gpu_check(gpu, cudaEventCreate(&gpu->events[i / 2][i % 2]), "making a timer");
    }
    int32_t has_pools = 0;
    gpu_check(gpu, cudaDeviceGetAttribute(&has_pools, cudaDevAttrMemoryPoolsSupported, gpu->device),
              "asking for memory pools");
    uint64_t keeps = gpu->integrated ? 0 : POOL_KEEPS_BYTES;
    if (has_pools && gpu_check(gpu, cudaDeviceGetDefaultMemPool(&gpu->pool, gpu->device),
                               "opening the memory pool")) {
        gpu_check(gpu, cudaMemPoolSetAttribute(gpu->pool, cudaMemPoolAttrReleaseThreshold, &keeps),
                  "sizing the memory pool");
    }
    return gpu_ok(gpu);
}

void gpu_close(struct gpu *gpu) {
    for (size_t i = 0; i < 2 * GPU_TIMED_LAUNCHES && gpu->events[i / 2][i % 2] != NULL; i++) {
        gpu_check(gpu, cudaEventDestroy(gpu->events[i / 2][i % 2]), "freeing a timer");
    }
    if (gpu->stream != NULL) {
        gpu_check(gpu, cudaStreamDestroy(gpu->stream), "freeing the stream");
    }
    pthread_mutex_destroy(&gpu->lock);
}

static void count_memory(struct gpu *gpu, const uint64_t change) {
    pthread_mutex_lock(&gpu->lock);
    gpu->info.memory_used += change;
    pthread_mutex_unlock(&gpu->lock);
}

static struct budget *budget_of(const struct gpu *gpu, const enum memory_kind kind) {
    return gpu->integrated || kind == MEMORY_PINNED ? gpu->host_memory : NULL;
}

struct gpu_memory gpu_allocate(struct gpu *gpu, enum memory_kind kind, const size_t bytes,
                               const char *purpose) {
    kind = kind == MEMORY_POOLED && gpu->pool == NULL ? MEMORY_LASTING : kind;
    if (!gpu_ok(gpu) || !budget_take(budget_of(gpu, kind), bytes)) {
        gpu_fail(gpu, BACKEND_NO_MEMORY, "%s: the host's memory budget has no room for %zu bytes",
                 purpose, bytes);
        return (struct gpu_memory){0};
    }
    void *start = NULL;
    const cudaError_t error = kind == MEMORY_POOLED   ? cudaMallocAsync(&start, bytes, gpu->stream)
                              : kind == MEMORY_PINNED ? cudaMallocHost(&start, bytes)
                                                      : cudaMalloc(&start, bytes);
    if (!gpu_check(gpu, error, purpose)) {
        budget_return(budget_of(gpu, kind), bytes);
        return (struct gpu_memory){0};
    }
    count_memory(gpu, kind == MEMORY_PINNED ? 0 : bytes);
    return (struct gpu_memory){start, bytes, kind};
}

void gpu_release(struct gpu *gpu, struct gpu_memory *memory) {
    const enum memory_kind kind = memory->kind;
    if (memory->start != NULL) {
        gpu_check(gpu,
                  kind == MEMORY_POOLED   ? cudaFreeAsync(memory->start, gpu->stream)
                  : kind == MEMORY_PINNED ? cudaFreeHost(memory->start)
                                          : cudaFree(memory->start),
                  "freeing GPU memory");
        count_memory(gpu, kind == MEMORY_PINNED ? 0 : 0 - (uint64_t)memory->bytes);
        budget_return(budget_of(gpu, kind), memory->bytes);
    }
    *memory = (struct gpu_memory){0};
}

uint64_t gpu_free_bytes(struct gpu *gpu) {
    if (gpu->integrated) {
        return min_u64(host_limits_read().memory_available, budget_room(gpu->host_memory));
    }
    size_t memory_free = 0;
    size_t memory_total = 0;
    gpu_check(gpu, cudaMemGetInfo(&memory_free, &memory_total), "reading the GPU's memory");
    return memory_free;
}

void gpu_fill(struct gpu *gpu, void *device, const uint8_t byte, const size_t bytes) {
    if (gpu_ok(gpu)) {
        gpu_check(gpu, cudaMemsetAsync(device, byte, bytes, gpu->stream), "clearing GPU memory");
    }
}

void gpu_copy(struct gpu *gpu, void *to, const void *from, const size_t bytes) {
    if (gpu_ok(gpu)) {
        gpu_check(gpu, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, gpu->stream),
                  "copying within the GPU");
    }
}

void gpu_upload(struct gpu *gpu, void *device, const void *host, const size_t bytes) {
    if (gpu_ok(gpu)) {
        gpu_check(gpu, cudaMemcpyAsync(device, host, bytes, cudaMemcpyHostToDevice, gpu->stream),
                  "copying to the GPU");
    }
    gpu_wait(gpu);
}

void gpu_download(struct gpu *gpu, void *host, const void *device, const size_t bytes) {
    if (gpu_ok(gpu)) {
        gpu_check(gpu, cudaMemcpyAsync(host, device, bytes, cudaMemcpyDeviceToHost, gpu->stream),
                  "copying from the GPU");
    }
    gpu_wait(gpu);
    if (!gpu_ok(gpu)) {
        memset(host, 0, bytes);
    }
}

void gpu_wait(struct gpu *gpu) {
    gpu_check(gpu, cudaStreamSynchronize(gpu->stream), "running a kernel");
    double longest = 0;
    for (uint32_t i = 0; i < gpu->pending_launches && gpu_ok(gpu); i++) {
        float milliseconds = 0;
        gpu_check(gpu, cudaEventElapsedTime(&milliseconds, gpu->events[i][0], gpu->events[i][1]),
                  "timing a launch");
        const double seconds = (double)milliseconds / 1000;
        gpu->busy_seconds += seconds;
        longest = seconds > longest ? seconds : longest;
    }
    pthread_mutex_lock(&gpu->lock);
    gpu->info.launches += gpu->pending_launches;
    if (longest > gpu->info.longest_launch_seconds) {
        gpu->info.longest_launch_seconds = longest;
    }
    pthread_mutex_unlock(&gpu->lock);
    gpu->pending_launches = 0;
}

bool gpu_begin_launch(struct gpu *gpu) {
    if (gpu->pending_launches == GPU_TIMED_LAUNCHES) {
        gpu_wait(gpu);
    }
    return gpu_ok(gpu) &&
           gpu_check(gpu, cudaEventRecord(gpu->events[gpu->pending_launches][0], gpu->stream),
                     "starting a timer");
}

void gpu_end_launch(struct gpu *gpu, const cudaError_t error) {
    if (gpu_check(gpu, error, "launching a kernel") &&
        gpu_check(gpu, cudaEventRecord(gpu->events[gpu->pending_launches][1], gpu->stream),
                  "stopping a timer")) {
        gpu->pending_launches++;
    }
}

bool gpu_enter(struct gpu *gpu) {
    return gpu_check(gpu, cudaSetDevice(gpu->device), "selecting the GPU");
}

static enum backend_status step_task(struct backend_task *seam) {
    struct gpu_task *task = (struct gpu_task *)seam;
    struct gpu *gpu = task->gpu;
    const bool finished = gpu_enter(task->gpu) && task->advance(task);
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
    gpu_enter(task->gpu);
    gpu_release(task->gpu, &task->memory);
    gpu_release(task->gpu, &task->results);
    if (task->borrows && --task->gpu->borrowers == 0) {
        gpu_release(task->gpu, &task->gpu->loan);
    }
    gpu_take_status(task->gpu);
    free(task);
}

void *gpu_task_new(struct gpu *gpu, const size_t bytes, bool (*advance)(struct gpu_task *task)) {
    struct gpu_task *task = calloc(1, bytes);
    if (task != NULL) {
        task->seam = (struct backend_task){step_task, close_task, 0};
        task->gpu = gpu;
        task->advance = advance;
        gpu_enter(task->gpu);
    }
    return task;
}

void gpu_task_borrow(struct gpu_task *task, const uint64_t bytes) {
    struct gpu *gpu = task->gpu;
    gpu->borrowers += !task->borrows;
    task->borrows = true;
    const uint64_t granted = min_u64(bytes, (gpu_free_bytes(gpu) + gpu->loan.bytes) / LOAN_SHARE);
    if (granted <= gpu->loan.bytes) {
        return;
    }
    gpu_release(gpu, &gpu->loan);
    if (gpu_ok(gpu)) {
        gpu->loan = gpu_allocate(gpu, MEMORY_LASTING, granted, "borrowing scratch space");
        gpu->status = gpu->status == BACKEND_NO_MEMORY ? BACKEND_OK : gpu->status;
    }
}

enum backend_status gpu_task_opened(struct gpu_task *task, struct backend_task **opened) {
    if (task == NULL) {
        return gpu_status_of(cudaErrorMemoryAllocation, "allocating a task on the host");
    }
    const enum backend_status status = gpu_take_status(task->gpu);
    if (status == BACKEND_OK) {
        *opened = &task->seam;
    } else {
        close_task(&task->seam);
    }
    return status;
}
