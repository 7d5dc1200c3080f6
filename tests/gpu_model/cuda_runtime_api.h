// Stands in for CUDA's header of this name: the calls that the back end makes, on host memory.
// With it and cuda_runtime.h the real kernels compile as C++, and CI runs them without a GPU.
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CUDART_VERSION 13000

typedef enum {
    cudaSuccess = 0,
    cudaErrorInvalidValue = 1,
    cudaErrorMemoryAllocation = 2,
    cudaErrorInsufficientDriver = 35,
    cudaErrorIllegalAddress = 700,
} cudaError_t;

typedef struct model_handle *cudaStream_t;
typedef struct model_handle *cudaEvent_t;
typedef struct model_handle *cudaMemPool_t;

enum {
    cudaStreamNonBlocking,
    cudaDevAttrMemoryPoolsSupported,
    cudaMemPoolAttrReleaseThreshold,
    cudaFuncAttributeMaxDynamicSharedMemorySize,
    cudaMemcpyHostToDevice,
    cudaMemcpyDeviceToHost,
    cudaMemcpyDeviceToDevice,
};

struct cudaDeviceProp {
    char name[64];
    int32_t multiProcessorCount, maxThreadsPerBlock;
    size_t sharedMemPerBlockOptin;
    int32_t integrated;
};

// What the model pretends to be, which a test may change before it opens the back end.
extern int32_t model_integrated, model_driver_version;

// Makes the call that many from now fail with `error`, once. model_fault_pending says whether it
// is yet to come.
void model_fail_call(uint64_t calls_from_now, cudaError_t error);
int32_t model_fault_pending(void);
uint64_t model_live_allocations(void);

// Counts a call, and returns its fault if it has one.
cudaError_t model_call(void);

const char *cudaGetErrorString(cudaError_t error);
cudaError_t cudaGetLastError(void);
cudaError_t cudaDriverGetVersion(int32_t *version);
cudaError_t cudaGetDeviceCount(int32_t *count);
cudaError_t cudaSetDevice(int32_t device);
cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *card, int32_t device);
cudaError_t cudaDeviceGetAttribute(int32_t *value, int32_t attribute, int32_t device);
cudaError_t cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes);
cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t *pool, int32_t device);
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, int32_t attribute, void *value);
cudaError_t cudaMalloc(void **memory, size_t bytes);
cudaError_t cudaFree(void *memory);
cudaError_t cudaMemsetAsync(void *memory, int32_t byte, size_t bytes, cudaStream_t stream);
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, int32_t direction,
                            cudaStream_t stream);
cudaError_t cudaEventCreate(cudaEvent_t *event);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream);
cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end);

#define cudaMallocAsync(memory, bytes, stream) cudaMalloc(memory, bytes)
#define cudaFreeAsync(memory, stream) cudaFree(memory)
#define cudaMallocHost cudaMalloc
#define cudaFreeHost cudaFree
#define cudaEventDestroy cudaFree
#define cudaStreamCreateWithFlags(stream, flags) cudaEventCreate(stream)
#define cudaStreamDestroy cudaFree
#define cudaStreamSynchronize(stream) model_call()

#ifdef __cplusplus
}
#endif
