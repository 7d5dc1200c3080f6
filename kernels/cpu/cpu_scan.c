// A scan goes through its range in stretches. A stretch's words lie in the resident bitmap or in
// a window, or are sieved piece by piece by the worker that reduces them.
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

#include "kernels/cpu/sieve_cost.h"
#include "kernels/cpu/window.h"
#include "kernels/math/tally.h"

enum { LIST_STEP_WORDS = 1 << 17 };

enum stage { STAGE_START, STAGE_SIEVE, STAGE_REDUCE };

struct scan_task {
    struct backend_task task;
    struct cpu_state *cpu;
    struct scan_spec spec;
    struct scan_result *result;
    pthread_mutex_t result_lock;
    uint64_t first, end; // the range, in words
    enum stage stage;
    struct window window;
    struct bitmap_span stretch; // without words where each piece is sieved on the spot
    struct sweep reduction;     // over the stretch
    struct tally list;          // a list is in order, so one thread writes it
};

static bool needs_window(const struct scan_spec *spec) {
    return !spec->resident &&
           (spec->goal == SCAN_LIST || spec->hi / MIN_LARGE_PRIME >= MIN_LARGE_PRIME);
}

static void reduce_piece(void *context, const uint32_t worker, const uint64_t first,
                         const uint64_t count) {
    struct scan_task *scan = context;
    const uint64_t *words =
        scan->stretch.words != NULL
            ? scan->stretch.words + (first - scan->stretch.first)
            : cpu_sieve_piece(scan->cpu, &scan->cpu->scan_sieve, worker, first, count);
    struct tally tally;
    struct scan_result part;
    scan_result_reset(&part);
    tally_start(&tally, &scan->spec, first);
    tally_words(&tally, words, count, &part);
    pthread_mutex_lock(&scan->result_lock);
    scan_result_merge(scan->result, &part);
    pthread_mutex_unlock(&scan->result_lock);
}

// Returns whether the stretch is finished.
static bool reduce(struct scan_task *scan) {
    struct sweep *reduction = &scan->reduction;
    if (scan->spec.goal != SCAN_LIST) {
        return sweep_step(reduction, scan->cpu->pool);
    }
    reduction->next +=
        tally_words(&scan->list, scan->stretch.words + (reduction->next - scan->stretch.first),
                    min_u64(reduction->end - reduction->next, LIST_STEP_WORDS), scan->result);
    return reduction->next == reduction->end;
}

static enum backend_status start_stretch(struct scan_task *scan) {
    const uint64_t first = scan->reduction.next;
    if (needs_window(&scan->spec)) {
        const enum backend_status status = window_start(&scan->window, first, scan->end);
        if (status != BACKEND_OK) {
            return status;
        }
        scan->stretch = scan->window.span;
        scan->stage = STAGE_SIEVE;
    } else {
        uint64_t *words = scan->spec.resident ? scan->cpu->resident + first : NULL;
        scan->stretch = (struct bitmap_span){first, scan->end - first, words};
        scan->stage = STAGE_REDUCE;
    }
    scan->reduction.end = first + scan->stretch.count;
    return BACKEND_OK;
}

static double progress(const struct scan_task *scan) {
    const struct bitmap_span *stretch = &scan->stretch;
    double part = (double)(scan->reduction.next - stretch->first) / (double)stretch->count;
    if (needs_window(&scan->spec)) {
        const double sieving = window_cost(scan->cpu, stretch->count, scan->reduction.end);
        const double reducing = tally_cost(&scan->spec, stretch->count);
        part = (sieving * window_progress(&scan->window) + reducing * part) / (sieving + reducing);
    }
    return ((double)(stretch->first - scan->first) + part * (double)stretch->count) /
           (double)(scan->end - scan->first);
}

static enum backend_status step_scan(struct backend_task *task) {
    struct scan_task *scan = (struct scan_task *)task;
    scan->result->listed = 0;
    const enum backend_status status =
        scan->stage == STAGE_START ? start_stretch(scan) : BACKEND_OK;
    if (status != BACKEND_OK) {
        return status;
    }
    if (scan->stage == STAGE_SIEVE) {
        scan->stage = window_step(&scan->window) ? STAGE_REDUCE : STAGE_SIEVE;
    } else if (reduce(scan)) {
        scan->stage = STAGE_START;
    }
    task->done = progress(scan);
    return scan->reduction.next == scan->end ? BACKEND_OK : BACKEND_MORE;
}

static void close_scan(struct backend_task *task) {
    struct scan_task *scan = (struct scan_task *)task;
    window_release(&scan->window);
    pthread_mutex_destroy(&scan->result_lock);
    free(scan);
}

enum backend_status cpu_open_scan(struct cpu_state *cpu, const struct scan_spec *spec,
                                  struct scan_result *result, struct backend_task **task) {
    const uint64_t first = spec->lo / WORD_NUMBERS;
    const uint64_t end = spec->hi / WORD_NUMBERS + 1;
    if (spec->lo > spec->hi) {
        return cpu_fail(BACKEND_FAILED, "a scan's range ends before it starts");
    }
    if (spec->resident && !cpu_resident_covers(cpu, end)) {
        return cpu_fail(BACKEND_FAILED, "the resident sieve does not reach %" PRIu64, spec->hi);
    }
    if (spec->goal == SCAN_LIST && result->list_capacity < BACKEND_MIN_LIST_CAPACITY) {
        return cpu_fail(BACKEND_FAILED, "a list of %zu places is too short", result->list_capacity);
    }
    struct scan_task *scan = malloc(sizeof *scan);
    if (scan == NULL) {
        return cpu_fail(BACKEND_NO_MEMORY, "no memory to start a scan");
    }
    *scan = (struct scan_task){.task = {step_scan, close_scan, 0},
                               .cpu = cpu,
                               .spec = *spec,
                               .result = result,
                               .result_lock = PTHREAD_MUTEX_INITIALIZER,
                               .first = first,
                               .end = end,
                               .window = {.cpu = cpu},
                               .reduction = {first, first, cpu->piece_words, reduce_piece, scan}};
    scan_result_reset(result);
    tally_start(&scan->list, spec, first);
    *task = &scan->task;
    return BACKEND_OK;
}

double cpu_scan_seconds(struct backend *backend, const struct scan_spec *spec) {
    const struct cpu_state *cpu = (const struct cpu_state *)backend;
    const uint64_t end = spec->hi / WORD_NUMBERS + 1;
    const uint64_t words = end - spec->lo / WORD_NUMBERS;
    const double workers = (double)min_u64(cpu->cores, divide_up(words, cpu->piece_words));
    const double reducing = tally_cost(spec, words) / (spec->goal == SCAN_LIST ? 1 : workers);
    if (spec->resident) {
        return reducing;
    }
    const uint64_t each = window_wanted_words(cpu, words, end);
    const double segments = segment_cost(cpu, end, words);
    const double each_pass = window_cost(cpu, each, end) - segment_cost(cpu, end, each);
    return reducing + segments / workers + each_pass * (double)divide_up(words, each) / cpu->cores;
}
