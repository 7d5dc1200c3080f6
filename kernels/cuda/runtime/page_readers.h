// Copies resident pages to the host for any thread, on streams of their own, so that a look-up
// waits neither for a running kernel nor for another thread's look-up.
#pragma once

#include "kernels/cuda/runtime/gpu.h"

enum { PAGE_READERS = 16 };

struct page_reader {
    pthread_mutex_t lock;
    cudaStream_t stream;
};

struct page_readers {
    struct page_reader readers[PAGE_READERS];
    uint32_t opened;
    struct gpu_memory pinned; // a page for each reader
};

void page_readers_open(struct page_readers *readers, struct gpu *gpu);
void page_readers_close(struct page_readers *readers, struct gpu *gpu);

// Concurrent.
enum backend_status page_readers_copy(struct page_readers *readers, const struct gpu *gpu,
                                      const uint64_t *device_words, uint64_t pages,
                                      uint64_t *words);
