// Large blocks come straight from the kernel, so that freeing one really returns it.
#pragma once

#include "kernels/cpu/cpu_state.h"

// `count` words, counted in memory_used, or NULL.
uint64_t *host_words_take(struct cpu_state *cpu, uint64_t count);
void host_words_release(struct cpu_state *cpu, uint64_t *words, uint64_t count);
