// Opens the CUDA back end and fills the seam's table.
#include "kernels/cuda/cuda_backend.h"

#include <stdio.h>
#include <stdlib.h>

#include "kernels/cuda/formula_terms.h"
#include "kernels/cuda/gpu_task.h"

static void close_backend(struct backend *seam) {
    struct cuda_backend *backend = cuda_backend_of(seam);
    cuda_backend_enter(backend);
    gpu_release(&backend->gpu, &backend->formula_tables);
    page_readers_close(&backend->readers, &backend->gpu);
    source_close(&backend->source, &backend->gpu);
    gpu_close(&backend->gpu);
    free(backend);
}

static void describe(struct backend *seam, struct backend_info *info) {
    struct gpu *gpu = &cuda_backend_of(seam)->gpu;
    pthread_mutex_lock(&gpu->lock);
    *info = gpu->info;
    pthread_mutex_unlock(&gpu->lock);
}

static const char *last_error(struct backend *seam) {
    (void)seam;
    return gpu_last_error();
}

static enum backend_status read_pages(struct backend *seam, const uint64_t first,
                                      const uint64_t count, uint64_t *words) {
    struct cuda_backend *backend = cuda_backend_of(seam);
    const struct sieve_source *source = &backend->source;
    if (first > source->resident_pages || count > source->resident_pages - first) {
        return gpu_status_of(cudaErrorInvalidValue, "reading past the resident sieve");
    }
    const uint64_t *resident = source->resident.start;
    return page_readers_copy(&backend->readers, &backend->gpu, resident + first * PAGE_WORDS, count,
                             words);
}

static const struct backend_ops cuda_ops = {
    .close = close_backend,
    .describe = describe,
    .last_error = last_error,
    .open_resident = cuda_open_resident,
    .read_pages = read_pages,
    .open_scan = cuda_open_scan,
    .open_formula = cuda_open_formula,
    .open_numbers = cuda_open_numbers,
    .scan_seconds = cuda_scan_seconds,
    .formula_seconds = cuda_formula_seconds,
};

struct backend *cuda_backend_open(const struct backend_config *config,
                                  char error[BACKEND_TEXT_SIZE]) {
    struct cuda_backend *backend = calloc(1, sizeof *backend);
    if (backend == NULL) {
        snprintf(error, BACKEND_TEXT_SIZE, "out of host memory");
        return NULL;
    }
    struct gpu *gpu = &backend->gpu;
    backend->seam.ops = &cuda_ops;
    if (gpu_open(gpu, config)) {
        for (size_t kind = 0; kind < PACE_KINDS; kind++) {
            pace_init(&backend->paces[kind], gpu);
        }
        source_open(&backend->source, gpu, config);
        page_readers_open(&backend->readers, gpu);
        backend->formula_tables = formula_tables_make(gpu, &backend->source.list);
        gpu_wait(gpu);
    }
    if (!gpu_ok(gpu)) {
        snprintf(error, BACKEND_TEXT_SIZE, "%s", gpu_last_error());
        close_backend(&backend->seam);
        return NULL;
    }
    return &backend->seam;
}
