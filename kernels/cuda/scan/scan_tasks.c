#include "kernels/cuda/scan/scan_tasks.h"

#include "kernels/host/reducer.h"

// Sieves the resident bitmap, ranks its pages, and mirrors the ranks on the host.
struct resident_task {
    struct gpu_task base;
    struct sieve_source *source;
    uint64_t pages, next_page;
    uint64_t *host_ranks;
};

static bool advance_resident(struct gpu_task *base) {
    struct resident_task *task = (struct resident_task *)base;
    struct sieve_source *source = task->source;
    const uint64_t first = task->next_page;
    if (!source_can_sieve(source, task->pages - 1)) {
        return false;
    }
    uint64_t *words = base->memory.start;
    uint64_t *all_ranks = words + task->pages * PAGE_WORDS;
    uint64_t *ranks = all_ranks + first;
    const struct selection all =
        all_primes_of(source_sieve(source, first, task->pages - first, words + first * PAGE_WORDS));
    rank_pages(source->gpu, &all, task->host_ranks[first], ranks);
    gpu_download(source->gpu, task->host_ranks + first + 1, ranks + 1,
                 all.window.pages * sizeof *ranks);

    task->next_page += all.window.pages;
    base->seam.done = (double)task->next_page / (double)task->pages;
    if (task->next_page < task->pages || !gpu_ok(source->gpu)) {
        return false;
    }
    // Until now the memory was the task's, so that a build that fails leaves nothing behind.
    source->resident = base->memory;
    base->memory = (struct gpu_memory){0};
    source->resident_ranks = all_ranks;
    source->resident_pages = task->pages;
    return true;
}

enum backend_status cuda_open_resident(struct sieve_source *source, const uint64_t pages,
                                       uint64_t *ranks, struct backend_task **opened) {
    struct resident_task *task = gpu_task_new(source->gpu, sizeof *task, advance_resident);
    if (task != NULL) {
        task->source = source;
        struct gpu *gpu = source->gpu;
        if (pages == 0 || pages > UINT64_MAX / PAGE_NUMBERS || source->resident_pages != 0) {
            gpu_fail(gpu, BACKEND_FAILED,
                     "the resident sieve is built once, and has at least one page");
        }
        task->base.memory =
            gpu_allocate(gpu, MEMORY_LASTING, pages * PAGE_BYTES + (pages + 1) * sizeof *ranks,
                         "allocating the resident sieve");
        if (gpu_ok(gpu)) {
            ranks[0] = 0;
        }
        task->pages = pages;
        task->host_ranks = ranks;
    }
    return gpu_task_opened((struct gpu_task *)task, opened);
}

// A scan: each step takes the next window of the range and reduces it. No window stays on the
// device between steps, so below 2^64 a list, which may be paused for long, holds no GPU memory.

// By their end a record gap is longer than a word, and most are skipped.
enum { FIRST_GAP_PAGES = 2048 };

struct scan_task {
    struct gpu_task base;
    struct sieve_source *source;
    struct scan_spec spec;
    struct sieve_plan plan;
    struct scan_result *result;
    uint64_t first_page, next_page, end_page;
    double listed_per_page; // in the last window
};

// Reductions leave their few results at the start of the rank scratch.
static void *scratch_of(const struct scan_task *task) {
    return task->source->window_ranks.start;
}

static struct selection take_window(const struct scan_task *task, const uint64_t max_pages) {
    struct sieve_source *source = task->source;
    const uint64_t pages = min_u64(max_pages, task->end_page - task->next_page);
    const struct gpu_window window =
        task->spec.resident ? source_read(source, task->next_page, pages)
                            : source_scan(source, &task->plan, task->next_page, pages, NULL);
    return (struct selection){window, task->spec,
                              scan_prime_before(&task->spec, task->next_page * PAGE_WORDS)};
}

static bool is_plain_sieve_count(const struct scan_spec *spec) {
    return spec->goal == SCAN_COUNT && scan_is_plain(spec) && !spec->resident;
}

static uint32_t add_totals(struct scan_task *task) {
    struct sieve_source *source = task->source;
    struct window_totals *on_device = scratch_of(task);
    struct gpu_window window;
    gpu_fill(source->gpu, on_device, 0, sizeof *on_device);
    if (is_plain_sieve_count(&task->spec)) {
        window = source_scan(source, &task->plan, task->next_page, task->end_page - task->next_page,
                             on_device);
    } else {
        const struct selection selection = take_window(task, UINT64_MAX);
        reduce_totals(source->gpu, &selection, on_device);
        window = selection.window;
    }
    struct window_totals totals;
    gpu_download(source->gpu, &totals, on_device, sizeof totals);
    task->result->count += totals.count;
    if (task->spec.goal == SCAN_SUM) {
        task->result->sum += (uint128_t)totals.count * (window.first_page * PAGE_NUMBERS) +
                             (uint128_t)totals.word_indexes * WORD_NUMBERS + totals.offsets;
    }
    return window.pages;
}

static uint32_t add_gaps(struct scan_task *task) {
    struct gpu *gpu = task->source->gpu;
    uint64_t *starts = task->result->gap_starts;
    uint32_t record = 0;
    for (uint32_t slot = 0; slot < GAP_SLOTS; slot++) {
        record = starts[slot] != UINT64_MAX ? 2 * slot : record;
    }
    const struct selection selection =
        take_window(task, FIRST_GAP_PAGES + 16 * (task->next_page - task->first_page));
    gpu_upload(gpu, scratch_of(task), starts, GAP_SLOTS * sizeof *starts);
    reduce_gaps(gpu, &selection, record, scratch_of(task));
    gpu_download(gpu, starts, scratch_of(task), GAP_SLOTS * sizeof *starts);
    return selection.window.pages;
}

// Takes a window that should about fill the list, and lists as many of its pages as do fit.
static uint32_t list_next(struct scan_task *task) {
    struct sieve_source *source = task->source;
    struct scan_result *result = task->result;
    uint64_t *list = (uint64_t *)source->workspace.start + MAX_LIST_PAGES * PAGE_WORDS;
    const uint64_t room = min_u64(result->list_capacity, source->workspace.bytes / sizeof *list -
                                                             MAX_LIST_PAGES * PAGE_WORDS);
    const struct selection selection =
        take_window(task, items_within((double)room, task->listed_per_page, MAX_LIST_PAGES));
    uint64_t ranks[MAX_LIST_PAGES + 1];
    uint32_t pages = selection.window.pages;
    rank_pages(source->gpu, &selection, 0, scratch_of(task));
    gpu_download(source->gpu, ranks, scratch_of(task), (pages + 1) * sizeof *ranks);
    task->listed_per_page = (double)(ranks[pages] + 1) / pages;
    while (pages > 0 && ranks[pages] > room) {
        pages--;
    }
    if (pages == 0) {
        gpu_fail(source->gpu, BACKEND_FAILED, "the list has no room for one page's primes");
    } else if (ranks[pages] != 0) {
        list_numbers(source->gpu, &selection, pages, scratch_of(task), list);
        gpu_download(source->gpu, result->list, list, ranks[pages] * sizeof *list);
        result->listed = ranks[pages];
        result->count += ranks[pages];
    }
    return pages;
}

static void note_progress(struct scan_task *task) {
    const double pages = (double)(task->next_page - task->first_page) +
                         source_pages_ahead(task->source, &task->plan, task->next_page);
    const double done = pages / (double)(task->end_page - task->first_page);
    task->base.seam.done = fmin(fmax(task->base.seam.done, done), 1);
}

static bool advance_scan(struct gpu_task *base) {
    struct scan_task *task = (struct scan_task *)base;
    struct sieve_source *source = task->source;
    const enum scan_goal goal = task->spec.goal;
    task->result->listed = 0;
    if (!task->spec.resident && !source_prepare(source, &task->plan, task->next_page)) {
        note_progress(task);
        return false;
    }
    const uint32_t pages = goal == SCAN_LIST   ? list_next(task)
                           : goal == SCAN_GAPS ? add_gaps(task)
                                               : add_totals(task);
    if (task->spec.resident) {
        pace_end(&source->read_pace, source->gpu, source_read_cost(pages));
    }
    task->next_page += pages;
    note_progress(task);
    return task->next_page == task->end_page;
}

enum backend_status cuda_open_scan(struct sieve_source *source, const struct scan_spec *spec,
                                   struct scan_result *result, struct backend_task **opened) {
    struct scan_task *task = gpu_task_new(source->gpu, sizeof *task, advance_scan);
    if (task != NULL) {
        task->source = source;
        task->spec = *spec;
        task->result = result;
        task->first_page = task->next_page = spec->lo / PAGE_NUMBERS;
        task->end_page = spec->hi / PAGE_NUMBERS + 1;
        task->listed_per_page =
            PAGE_NUMBERS / log((double)spec->base + (double)spec->lo + PAGE_NUMBERS);
        scan_result_reset(result, spec->goal);
        if (scan_fault(spec) != NULL) {
            gpu_fail(source->gpu, BACKEND_FAILED, "%s", scan_fault(spec));
        } else if (spec->resident && task->end_page > source->resident_pages) {
            gpu_fail(source->gpu, BACKEND_FAILED, "the resident sieve does not cover the range");
        } else {
            task->plan = source_plan(source, &task->base, &task->spec);
        }
    }
    return gpu_task_opened((struct gpu_task *)task, opened);
}

double cuda_scan_seconds(struct sieve_source *source, const struct scan_spec *spec) {
    if (scan_fault(spec) != NULL) {
        return INFINITY;
    }
    const double step_seconds = 1e-4;
    const double listed_seconds = 1e-9;
    const double width = (double)(spec->hi - spec->lo);
    const double pages = width / PAGE_NUMBERS + 1;
    double seconds = step_seconds;
    if (!spec->resident) {
        seconds += pace_estimate(&source->sieve_pace, source->gpu, source_scan_cost(source, spec));
    }
    if (!is_plain_sieve_count(spec)) {
        seconds += pace_estimate(&source->read_pace, source->gpu, source_read_cost(pages));
    }
    if (spec->goal == SCAN_LIST) {
        seconds +=
            pages / MAX_LIST_PAGES * step_seconds +
            (scan_is_plain(spec) ? width / log((double)(spec->base + spec->hi)) * listed_seconds
                                 : 0);
    }
    return seconds;
}
