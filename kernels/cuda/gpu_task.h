// What all tasks of the CUDA back end share: the back end's parts, and the frame of a step.
#pragma once

#include "kernels/cuda/page_readers.h"
#include "kernels/cuda/sieve_source.h"

// Kinds of work with a speed of their own, besides sieving and reading the bitmap.
enum pace_kind { PACE_TESTS, PACE_MEMBERS, PACE_EASY_LEAVES, PACE_HARD_LEAVES, PACE_KINDS };

struct cuda_backend {
    struct backend seam;
    struct gpu gpu;
    struct sieve_source source;
    struct page_readers readers;
    struct pace paces[PACE_KINDS];
    struct gpu_memory formula_tables;
};

// The first member of each task.
struct gpu_task {
    struct backend_task seam;
    struct cuda_backend *backend;
    bool (*advance)(struct gpu_task *task); // does one slice; true if it was the last
    struct gpu_memory memory;               // released with the task
};

static inline struct cuda_backend *cuda_backend_of(struct backend *seam) {
    return (struct cuda_backend *)seam;
}

// Makes the device current for this thread, as each call through the seam must.
bool cuda_backend_enter(struct cuda_backend *backend);

// A zeroed task of `bytes`, or NULL.
void *gpu_task_new(struct backend *seam, size_t bytes, bool (*advance)(struct gpu_task *task));

// Ends an open_ function: hands the task over, or closes it if anything has failed.
enum backend_status gpu_task_opened(struct gpu_task *task, struct backend_task **opened);

// The seam's open_ functions and estimates, each in the file of its task.
enum backend_status cuda_open_resident(struct backend *seam, uint64_t pages, uint64_t *ranks,
                                       struct backend_task **opened);
enum backend_status cuda_open_scan(struct backend *seam, const struct scan_spec *spec,
                                   struct scan_result *result, struct backend_task **opened);
enum backend_status cuda_open_numbers(struct backend *seam, const struct numbers_spec *spec,
                                      struct backend_task **opened);
enum backend_status cuda_open_formula(struct backend *seam, const struct formula_spec *spec,
                                      struct formula_result *result, struct backend_task **opened);
double cuda_scan_seconds(struct backend *seam, const struct scan_spec *spec);
double cuda_formula_seconds(struct backend *seam, uint64_t x);
