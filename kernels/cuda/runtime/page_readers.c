#include "kernels/cuda/runtime/page_readers.h"

#include <stdatomic.h>
#include <string.h>

void page_readers_open(struct page_readers *readers, struct gpu *gpu) {
    readers->pinned = gpu_allocate(gpu, MEMORY_PINNED, (size_t)PAGE_READERS * PAGE_BYTES,
                                   "allocating pinned memory");
    while (readers->opened < PAGE_READERS && gpu_ok(gpu)) {
        struct page_reader *reader = &readers->readers[readers->opened];
        reader->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
        readers->opened +=
            gpu_check(gpu, cudaStreamCreateWithFlags(&reader->stream, cudaStreamNonBlocking),
                      "making a stream");
    }
}

void page_readers_close(struct page_readers *readers, struct gpu *gpu) {
    for (uint32_t i = 0; i < readers->opened; i++) {
        gpu_check(gpu, cudaStreamDestroy(readers->readers[i].stream), "freeing a stream");
    }
    gpu_release(gpu, &readers->pinned);
}

// Threads take the readers in turn, and keep theirs.
static uint32_t reader_of_thread(void) {
    static atomic_uint threads_seen;
    static _Thread_local uint32_t ticket;
    if (ticket == 0) {
        ticket = atomic_fetch_add(&threads_seen, 1) + 1;
    }
    return ticket % PAGE_READERS;
}

enum backend_status page_readers_copy(struct page_readers *readers, const struct gpu *gpu,
                                      const uint64_t *device_words, const uint64_t pages,
                                      uint64_t *words) {
    const uint32_t index = reader_of_thread();
    struct page_reader *reader = &readers->readers[index];
    uint64_t *landing = pages == 1 ? (uint64_t *)readers->pinned.start + index * PAGE_WORDS : words;
    pthread_mutex_lock(&reader->lock);
    cudaError_t error = cudaSetDevice(gpu->device);
    if (error == cudaSuccess) {
        error = cudaMemcpyAsync(landing, device_words, pages * PAGE_BYTES, cudaMemcpyDeviceToHost,
                                reader->stream);
    }
    if (error == cudaSuccess) {
        error = cudaStreamSynchronize(reader->stream);
    }
    if (error == cudaSuccess && landing != words) {
        memcpy(words, landing, PAGE_BYTES);
    }
    pthread_mutex_unlock(&reader->lock);
    return gpu_status_of(error, "reading the resident sieve");
}
