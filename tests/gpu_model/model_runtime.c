// A small card, so that modest inputs take several waves, windows and launches.
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "cuda_runtime_api.h"

#define MODEL_MEMORY ((size_t)2 << 30)

// Fresh memory is poisoned this far, which spares the pages of the large tables.
#define POISONED_BYTES ((size_t)4 << 20)

int32_t model_integrated, model_driver_version = CUDART_VERSION;

static atomic_uint_fast64_t calls, live_allocations;
static uint64_t faulty_call;
static cudaError_t fault;

void model_fail_call(const uint64_t calls_from_now, const cudaError_t error) {
    faulty_call = calls + calls_from_now;
    fault = error;
}

int32_t model_fault_pending(void) {
    return calls < faulty_call;
}

uint64_t model_live_allocations(void) {
    return live_allocations;
}

cudaError_t model_call(void) {
    return ++calls == faulty_call ? fault : cudaSuccess;
}

const char *cudaGetErrorString(const cudaError_t error) {
    return error == cudaErrorMemoryAllocation ? "out of memory" : "a modelled fault";
}

cudaError_t cudaGetLastError(void) {
    return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int32_t *version) {
    *version = model_driver_version;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int32_t *count) {
    *count = 1;
    return model_driver_version < CUDART_VERSION ? cudaErrorInsufficientDriver : model_call();
}

cudaError_t cudaSetDevice(const int32_t device) {
    return device == 0 ? model_call() : cudaErrorInvalidValue;
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *card, const int32_t device) {
    *card = (struct cudaDeviceProp){"a model of a GPU", 2, 1024, 227 << 10, model_integrated};
    return model_call();
}

cudaError_t cudaDeviceGetAttribute(int32_t *value, const int32_t attribute, const int32_t device) {
    *value = 1;
    return model_call();
}

cudaError_t cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes) {
    *free_bytes = *total_bytes = MODEL_MEMORY;
    return model_call();
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t *pool, const int32_t device) {
    *pool = (cudaMemPool_t)&calls;
    return model_call();
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, const int32_t attribute, void *value) {
    return model_call();
}

cudaError_t cudaMalloc(void **memory, const size_t bytes) {
    const cudaError_t error = bytes > MODEL_MEMORY ? cudaErrorMemoryAllocation : model_call();
    if (error != cudaSuccess) {
        return error;
    }
    *memory = malloc(bytes);
    if (*memory == NULL) {
        return cudaErrorMemoryAllocation;
    }
    memset(*memory, 0xA5, bytes < POISONED_BYTES ? bytes : POISONED_BYTES);
    live_allocations++;
    return cudaSuccess;
}

cudaError_t cudaFree(void *memory) {
    free(memory);
    live_allocations--;
    return model_call();
}

cudaError_t cudaMemsetAsync(void *memory, const int32_t byte, const size_t bytes,
                            cudaStream_t stream) {
    const cudaError_t error = model_call();
    if (error == cudaSuccess) {
        memset(memory, byte, bytes);
    }
    return error;
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, const size_t bytes, const int32_t direction,
                            cudaStream_t stream) {
    const cudaError_t error = model_call();
    if (error == cudaSuccess) {
        memcpy(to, from, bytes);
    }
    return error;
}

cudaError_t cudaEventCreate(cudaEvent_t *event) {
    return cudaMalloc((void **)event, 1);
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    return model_call();
}

// A constant, so that slices are cut the same way in every run.
cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end) {
    *milliseconds = 1;
    return model_call();
}
