#include "kernels/cpu/host_memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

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
