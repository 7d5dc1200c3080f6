#include "kernels/cpu/runtime/cpu_state.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "kernels/cpu/sieve/plain_sieve.h"
#include "kernels/math/monotonic.h"

static _Thread_local char last_error[BACKEND_TEXT_SIZE];

enum backend_status cpu_fail(const enum backend_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(last_error, sizeof last_error, format, arguments);
    va_end(arguments);
    return status;
}

enum backend_status cpu_out_of_memory(void) {
    return cpu_fail(BACKEND_NO_MEMORY, "the host has no memory left for this task");
}

const char *cpu_last_error(struct backend *backend) {
    (void)backend;
    return last_error;
}

enum backend_status cpu_task_step(struct backend_task *seam) {
    struct cpu_task *task = (struct cpu_task *)seam;
    struct cpu_state *cpu = task->cpu;
    const double started = monotonic_seconds();
    const enum backend_status status = task->advance(task);
    cpu->longest_step_seconds = fmax(cpu->longest_step_seconds, monotonic_seconds() - started);
    cpu->steps++;
    seam->done = status == BACKEND_OK ? 1 : fmin(fmax(seam->done, task->done), 1);
    return status;
}

const uint64_t *cpu_sieve_piece(const struct cpu_state *cpu, const struct segment_sieve *sieve,
                                const uint32_t worker, const uint128_t first,
                                const uint64_t count) {
    uint64_t *words = cpu->scratch + worker * cpu->scratch_stride;
    if (cpu->config.simple_kernel) {
        plain_sieve_segment(sieve, first, count, words);
    } else {
        sieve_segment(sieve, first, count, words);
    }
    return words;
}

void *cpu_allocate(struct cpu_state *cpu, const size_t bytes) {
    if (!budget_take(&cpu->memory, bytes)) {
        return NULL;
    }
    void *memory = NULL;
    if (bytes < MIN_MAPPED_BYTES) {
        if (posix_memalign(&memory, CACHE_LINE, max_u64(bytes, 1)) == 0) {
            return memset(memory, 0, bytes);
        }
    } else {
        memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (memory != MAP_FAILED) {
            // Only a hint: scattered accesses miss the address cache far less often in huge pages.
            (void)madvise(memory, bytes, MADV_HUGEPAGE);
            return memory;
        }
    }
    budget_return(&cpu->memory, bytes);
    return NULL;
}

void cpu_free(struct cpu_state *cpu, void *memory, const size_t bytes) {
    if (bytes < MIN_MAPPED_BYTES) {
        free(memory);
    } else if (memory != NULL) {
        munmap(memory, bytes);
    }
    budget_return(&cpu->memory, memory == NULL ? 0 : bytes);
}

void cpu_shrink(struct cpu_state *cpu, void *memory, const size_t bytes, const size_t kept) {
    mremap(memory, bytes, kept, 0);
    budget_return(&cpu->memory, bytes - kept);
}
