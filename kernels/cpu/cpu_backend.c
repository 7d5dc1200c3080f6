// The CPU back end's table of operations. Every task is wrapped here, so that steps are timed
// and progress is kept steady in one place.
#include "kernels/cpu/cpu_backend.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/cpu/formula/cpu_formula.h"
#include "kernels/cpu/host_memory.h"
#include "kernels/cpu/large_primes.h"
#include "kernels/host/limits.h"
#include "kernels/math/monotonic.h"

enum { PLAIN_PIECE_WORDS = 2048, CACHE_LINE_WORDS = 8 };

struct timed_task {
    struct backend_task task;
    struct backend_task *inner;
    struct cpu_state *cpu;
};

static enum backend_status out_of_memory(void) {
    return cpu_fail(BACKEND_NO_MEMORY, "the host has no memory left for this task");
}

static enum backend_status step_timed(struct backend_task *task) {
    const struct timed_task *timed = (struct timed_task *)task;
    struct cpu_state *cpu = timed->cpu;
    const double started = monotonic_seconds();
    const enum backend_status status = timed->inner->step(timed->inner);
    cpu->longest_step_seconds = fmax(cpu->longest_step_seconds, monotonic_seconds() - started);
    cpu->steps++;
    task->done = status == BACKEND_OK ? 1 : fmin(fmax(task->done, timed->inner->done), 1);
    return status == BACKEND_NO_MEMORY ? out_of_memory() : status;
}

static void close_timed(struct backend_task *task) {
    struct timed_task *timed = (struct timed_task *)task;
    timed->inner->close(timed->inner);
    free(timed);
}

// `status` is that of the call that set *inner.
static enum backend_status wrap(struct cpu_state *cpu, const enum backend_status status,
                                struct backend_task *const *inner, struct backend_task **task) {
    if (status != BACKEND_OK) {
        return status;
    }
    struct timed_task *timed = malloc(sizeof *timed);
    if (timed == NULL) {
        (*inner)->close(*inner);
        return out_of_memory();
    }
    *timed = (struct timed_task){{step_timed, close_timed, 0}, *inner, cpu};
    *task = &timed->task;
    return BACKEND_OK;
}

static enum backend_status open_resident(struct backend *backend, const uint64_t pages,
                                         uint64_t *ranks, struct backend_task **task) {
    struct cpu_state *cpu = (struct cpu_state *)backend;
    struct backend_task *inner = NULL;
    return wrap(cpu, cpu_open_resident(cpu, pages, ranks, &inner), &inner, task);
}

static enum backend_status open_scan(struct backend *backend, const struct scan_spec *spec,
                                     struct scan_result *result, struct backend_task **task) {
    struct cpu_state *cpu = (struct cpu_state *)backend;
    struct backend_task *inner = NULL;
    return wrap(cpu, cpu_open_scan(cpu, spec, result, &inner), &inner, task);
}

static enum backend_status open_numbers(struct backend *backend, const struct numbers_spec *spec,
                                        struct backend_task **task) {
    struct cpu_state *cpu = (struct cpu_state *)backend;
    struct backend_task *inner = NULL;
    return wrap(cpu, cpu_open_numbers(cpu, spec, &inner), &inner, task);
}

static enum backend_status open_formula(struct backend *backend, const struct formula_spec *spec,
                                        struct formula_result *result, struct backend_task **task) {
    struct cpu_state *cpu = (struct cpu_state *)backend;
    const struct cpu_formula_host host = {.pool = cpu->pool,
                                          .sieve = &cpu->sieve,
                                          .resident = cpu->resident,
                                          .resident_pages = cpu->resident_pages,
                                          .memory_used = &cpu->memory_used,
                                          .memory_limit = cpu->fixed_info.memory_free};
    struct backend_task *inner = NULL;
    const enum backend_status status = cpu_formula_open(host, spec, result, &inner);
    if (status == BACKEND_FAILED) {
        return cpu_fail(status, "%" PRIu64 " is too small to count by formula", spec->x);
    }
    return status == BACKEND_NO_MEMORY ? out_of_memory() : wrap(cpu, status, &inner, task);
}

static double formula_seconds(struct backend *backend, const uint64_t x) {
    return cpu_formula_seconds(x, ((const struct cpu_state *)backend)->cores);
}

static enum backend_status read_pages(struct backend *backend, const uint64_t first,
                                      const uint64_t count, uint64_t *words) {
    const struct cpu_state *cpu = (struct cpu_state *)backend;
    const uint64_t pages = cpu->resident_pages;
    if (first >= pages || count > pages - first) {
        return cpu_fail(BACKEND_FAILED, "the resident sieve ends before page %" PRIu64,
                        max_u64(first, pages));
    }
    memcpy(words, cpu->resident + first * PAGE_WORDS, count * PAGE_BYTES);
    return BACKEND_OK;
}

static void describe(struct backend *backend, struct backend_info *info) {
    const struct cpu_state *cpu = (struct cpu_state *)backend;
    *info = cpu->fixed_info;
    info->memory_used = cpu->memory_used;
    info->launches = cpu->steps;
    info->longest_launch_seconds = cpu->longest_step_seconds;
}

static void close_backend(struct backend *backend) {
    struct cpu_state *cpu = (struct cpu_state *)backend;
    worker_pool_close(cpu->pool);
    cpu_free_resident(cpu);
    host_words_release(cpu, cpu->scratch, cpu->scratch_stride * cpu->config.threads);
    segment_sieve_close(&cpu->sieve);
    free(cpu);
}

static const struct backend_ops CPU_OPS = {
    .close = close_backend,
    .describe = describe,
    .last_error = cpu_last_error,
    .open_resident = open_resident,
    .read_pages = read_pages,
    .open_scan = open_scan,
    .open_formula = open_formula,
    .open_numbers = open_numbers,
    .scan_seconds = cpu_scan_seconds,
    .formula_seconds = formula_seconds,
};

static void describe_machine(struct cpu_state *cpu) {
    const uint32_t threads = cpu->config.threads;
    const struct host_limits limits = host_limits_read();
    cpu->cores = (uint32_t)min_u64(threads, limits.processors);
    char model[BACKEND_TEXT_SIZE] = "CPU";
    host_read_field("/proc", "cpuinfo", "model name", model, sizeof model);
    struct backend_info *info = &cpu->fixed_info;
    info->name = "cpu";
    snprintf(info->device, sizeof info->device, "%.200s, %" PRIu32 " thread%s", model, threads,
             threads == 1 ? "" : "s");
    info->memory_total = limits.memory_total;
    info->memory_free = limits.memory_available;
}

static bool prepare_sieve(struct cpu_state *cpu) {
    if (!segment_sieve_open(&cpu->sieve, cpu->config.tile_bytes)) {
        return false;
    }
    cpu->scan_sieve = segment_sieve_through(&cpu->sieve, MIN_LARGE_PRIME);
    cpu->memory_used += cpu->sieve.prime_count * sizeof *cpu->sieve.primes;
    cpu->piece_words =
        min_u64(cpu->sieve.tile_words, cpu->config.simple_kernel ? PLAIN_PIECE_WORDS : UINT64_MAX);
    const uint64_t longest = max_u64(cpu->piece_words, PAGE_WORDS);
    cpu->scratch_stride = (longest / CACHE_LINE_WORDS + 1) * CACHE_LINE_WORDS;
    cpu->scratch = host_words_take(cpu, cpu->scratch_stride * cpu->config.threads);
    return cpu->scratch != NULL;
}

struct backend *cpu_backend_open(const struct backend_config *config,
                                 char error[BACKEND_TEXT_SIZE]) {
    snprintf(error, BACKEND_TEXT_SIZE, "no memory for the CPU back end");
    struct cpu_state *cpu = calloc(1, sizeof *cpu);
    if (cpu == NULL) {
        return NULL;
    }
    cpu->backend.ops = &CPU_OPS;
    cpu->config = *config;
    cpu->config.threads = (uint32_t)max_u64(config->threads, 1);
    describe_machine(cpu);
    cpu->pool = worker_pool_open(cpu->config.threads);
    if (cpu->pool == NULL) {
        snprintf(error, BACKEND_TEXT_SIZE, "cannot start %" PRIu32 " threads", config->threads);
    }
    if (cpu->pool == NULL || !prepare_sieve(cpu)) {
        close_backend(&cpu->backend);
        return NULL;
    }
    error[0] = '\0';
    return &cpu->backend;
}
