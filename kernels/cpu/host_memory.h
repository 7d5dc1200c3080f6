// Large blocks come straight from the kernel, so that freeing one really returns it.
#pragma once

#include "kernels/cpu/cpu_state.h"

// `count` words, counted in memory_used, or NULL.
uint64_t *host_words_take(struct cpu_state *cpu, uint64_t count);
void host_words_release(struct cpu_state *cpu, uint64_t *words, uint64_t count);

// The machine's memory and what is still available, within the process's control group.
void host_memory_measure(uint64_t *total, uint64_t *available);

// The text after `key` and a colon in a file such as /proc/meminfo; "" reads the first line.
bool host_read_field(const char *path, const char *key, char value[BACKEND_TEXT_SIZE]);
