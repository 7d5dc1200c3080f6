// Sieves the resident bitmap, ranks its pages, and mirrors the ranks on the host.
#include "kernels/cuda/gpu_task.h"

struct resident_task {
    struct gpu_task base;
    uint64_t pages, next_page;
    uint64_t *host_ranks;
};

static bool advance(struct gpu_task *base) {
    struct resident_task *task = (struct resident_task *)base;
    struct sieve_source *source = &base->backend->source;
    const uint64_t first = task->next_page;
    if (!source_can_sieve(source, task->pages - 1)) {
        return false;
    }
    uint64_t *words = (uint64_t *)source->resident.start + first * PAGE_WORDS;
    uint64_t *ranks = (uint64_t *)source->resident_ranks.start + first;
    const struct selection all =
        all_primes_of(source_sieve(source, first, task->pages - first, words));
    rank_pages(source->gpu, &all, task->host_ranks[first], ranks);
    gpu_download(source->gpu, task->host_ranks + first + 1, ranks + 1,
                 all.window.pages * sizeof *ranks);

    task->next_page += all.window.pages;
    base->seam.done = (double)task->next_page / (double)task->pages;
    if (task->next_page < task->pages || !gpu_ok(source->gpu)) {
        return false;
    }
    source->resident_pages = task->pages;
    return true;
}

enum backend_status cuda_open_resident(struct backend *seam, const uint64_t pages, uint64_t *ranks,
                                       struct backend_task **opened) {
    struct resident_task *task = gpu_task_new(seam, sizeof *task, advance);
    if (task != NULL) {
        struct sieve_source *source = &task->base.backend->source;
        struct gpu *gpu = source->gpu;
        if (pages == 0 || pages > UINT64_MAX / PAGE_NUMBERS || source->resident_pages != 0) {
            gpu_fail(gpu, "the resident sieve is built once, and has at least one page");
        } else {
            // What a cancelled or failed build left behind.
            gpu_release(gpu, &source->resident);
            gpu_release(gpu, &source->resident_ranks);
        }
        if (gpu_ok(gpu)) {
            source->resident =
                gpu_allocate(gpu, pages * PAGE_BYTES, "allocating the resident sieve");
            source->resident_ranks =
                gpu_allocate(gpu, (pages + 1) * sizeof *ranks, "allocating the resident ranks");
        }
        if (gpu_ok(gpu)) {
            ranks[0] = 0;
        }
        task->pages = pages;
        task->host_ranks = ranks;
    }
    return gpu_task_opened((struct gpu_task *)task, opened);
}
