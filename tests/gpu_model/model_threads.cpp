// Runs a launch block by block. Each thread is a fiber that runs until it reaches a barrier or a
// warp operation, so a kernel whose lanes do not all reach one stops the test.
#include <boost/context/fiber.hpp>
#include <cstdio>
#include <cstdlib>
#include <sanitizer/asan_interface.h>

#include "cuda_runtime.h"

dim3 threadIdx, blockIdx, blockDim, gridDim;

constexpr size_t SHARED_BYTES = 227 << 10;
thread_local uint4 dynamic_shared[SHARED_BYTES / sizeof(uint4)];

namespace {

using boost::context::fiber;

constexpr uint32_t LANES = 32;
constexpr uint32_t MAX_THREADS = 1024;

enum class stop { at_warp, at_block, at_end };

struct model_thread {
    fiber own, scheduler;
    stop reached = stop::at_end;
};

// Never destroyed: unwinding a fiber at exit is an exception, which sanitizers dislike.
model_thread *threads = nullptr;
const std::function<void()> *running_kernel = nullptr;
uint64_t brought[LANES];
uint64_t exchanged[LANES];

void pause(const stop where) {
    model_thread &thread = threads[threadIdx.x];
    thread.reached = where;
    thread.scheduler = std::move(thread.scheduler).resume();
}

fiber thread_body(fiber &&scheduler) {
    threads[threadIdx.x].scheduler = std::move(scheduler);
    for (;;) {
        (*running_kernel)();
        pause(stop::at_end);
    }
}

void require(const bool holds, const char *fault) {
    if (!holds) {
        fprintf(stderr, "GPU model: %s, in block %u\n", fault, blockIdx.x);
        abort();
    }
}

stop run_warp(const uint32_t first) {
    for (;;) {
        for (threadIdx.x = first; threadIdx.x < first + LANES; threadIdx.x++) {
            model_thread &thread = threads[threadIdx.x];
            thread.own = (thread.own ? std::move(thread.own) : fiber(thread_body)).resume();
            require(thread.reached == threads[first].reached, "the lanes of a warp parted ways");
        }
        if (threads[first].reached != stop::at_warp) {
            return threads[first].reached;
        }
        memcpy(exchanged, brought, sizeof exchanged);
    }
}

void run_block() {
    for (stop reached = stop::at_block; reached == stop::at_block;) {
        reached = run_warp(0);
        for (uint32_t first = LANES; first < blockDim.x; first += LANES) {
            require(run_warp(first) == reached, "a warp missed a barrier");
        }
    }
}

} // namespace

const uint64_t *model_exchange(const uint64_t value) {
    brought[threadIdx.x % LANES] = value;
    pause(stop::at_warp);
    return exchanged;
}

void __syncthreads() {
    pause(stop::at_block);
}

cudaError_t model_launch(const cudaLaunchConfig_t &config, const std::function<void()> &kernel) {
    const size_t shared = config.dynamicSmemBytes;
    if (config.blockDim.x > MAX_THREADS || config.blockDim.x % LANES != 0 ||
        config.blockDim.x == 0 || config.gridDim.y > UINT16_MAX || shared > SHARED_BYTES) {
        return cudaErrorInvalidValue;
    }
    const cudaError_t error = model_call();
    threads = threads != nullptr ? threads : new model_thread[MAX_THREADS];
    running_kernel = &kernel;
    blockDim = config.blockDim;
    gridDim = config.gridDim;
    ASAN_POISON_MEMORY_REGION((uint8_t *)dynamic_shared + shared, SHARED_BYTES - shared);
    for (uint32_t block = 0; error == cudaSuccess && block < gridDim.x * gridDim.y; block++) {
        blockIdx = dim3(block % gridDim.x, block / gridDim.x);
        memset(dynamic_shared, 0xA5, shared);
        run_block();
    }
    ASAN_UNPOISON_MEMORY_REGION(dynamic_shared, SHARED_BYTES);
    running_kernel = nullptr;
    return error;
}
