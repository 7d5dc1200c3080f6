#include "kernels/cpu/runtime/cpu_state.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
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
                                const uint32_t worker, const uint64_t first, const uint64_t count) {
    uint64_t *words = cpu->scratch + worker * cpu->scratch_stride;
    if (cpu->config.simple_kernel) {
        plain_sieve_segment(sieve, first, count, words);
    } else {
        sieve_segment(sieve, first, count, words);
    }
    return words;
}

uint64_t *host_words_take(struct cpu_state *cpu, const uint64_t count) {
    const size_t bytes = count * sizeof(uint64_t);
    void *words = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (words == MAP_FAILED) {
        return NULL;
    }
    // Only a hint: scattered marks miss the address cache far less often in huge pages.
    (void)madvise(words, bytes, MADV_HUGEPAGE);
    cpu->memory_used += bytes;
    return words;
}

void host_words_release(struct cpu_state *cpu, uint64_t *words, const uint64_t count) {
    if (words != NULL && munmap(words, count * sizeof *words) == 0) {
        cpu->memory_used -= count * sizeof *words;
    }
}
