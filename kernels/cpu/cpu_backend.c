// Opens the CPU back end and fills the seam's table.
#include "kernels/cpu/cpu_backend.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/cpu/formula/formula_task.h"
#include "kernels/cpu/numbers_task.h"
#include "kernels/cpu/runtime/cpu_state.h"
#include "kernels/cpu/scan/scan_tasks.h"
#include "kernels/cpu/sieve/large_primes.h"
#include "kernels/host/limits.h"

enum { PLAIN_PIECE_WORDS = 2048, CACHE_LINE_WORDS = CACHE_LINE / 8 };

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
    info->memory_used = cpu->memory.used;
    info->launches = cpu->steps;
    info->longest_launch_seconds = cpu->longest_step_seconds;
}

static void close_backend(struct backend *backend) {
    struct cpu_state *cpu = (struct cpu_state *)backend;
    worker_pool_close(cpu->pool);
    cpu_free_resident(cpu);
    cpu_free(cpu, cpu->scratch, cpu->scratch_stride * 8 * cpu->config.threads);
    segment_sieve_close(&cpu->sieve);
    free(cpu);
}

static const struct backend_ops CPU_OPS = {
    .close = close_backend,
    .describe = describe,
    .last_error = cpu_last_error,
    .open_resident = cpu_open_resident,
    .read_pages = read_pages,
    .open_scan = cpu_open_scan,
    .open_formula = cpu_open_formula,
    .open_numbers = cpu_open_numbers,
    .scan_seconds = cpu_scan_seconds,
    .formula_seconds = cpu_formula_seconds,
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
    cpu->memory.capacity = limits.memory_available;
    cpu->memory.parent = cpu->config.memory;
    info->memory_free = budget_room(&cpu->memory);
}

static bool prepare_sieve(struct cpu_state *cpu) {
    if (!segment_sieve_open(&cpu->sieve, cpu->config.tile_bytes, &cpu->memory)) {
        return false;
    }
    cpu->scan_sieve = segment_sieve_through(&cpu->sieve, MIN_LARGE_PRIME);
    cpu->piece_words =
        min_u64(cpu->sieve.tile_words, cpu->config.simple_kernel ? PLAIN_PIECE_WORDS : UINT64_MAX);
    const uint64_t longest = max_u64(cpu->piece_words, PAGE_WORDS);
    cpu->scratch_stride = (longest / CACHE_LINE_WORDS + 1) * CACHE_LINE_WORDS;
    cpu->scratch = cpu_allocate(cpu, cpu->scratch_stride * 8 * cpu->config.threads);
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
