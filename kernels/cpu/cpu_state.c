#include "kernels/cpu/cpu_state.h"

#include <stdarg.h>
#include <stdio.h>

#include "kernels/cpu/plain_sieve.h"

static _Thread_local char last_error[BACKEND_TEXT_SIZE];

enum backend_status cpu_fail(const enum backend_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(last_error, sizeof last_error, format, arguments);
    va_end(arguments);
    return status;
}

const char *cpu_last_error(struct backend *backend) {
    (void)backend;
    return last_error;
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
