#include "kernels/cpu/formula/formula_run.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };

static char *align_up(char *address, const size_t alignment) {
    return address + (0 - (uintptr_t)address) % alignment;
}

// calloc leaves a large block untouched, so the workers share the cost of its page faults.
void *formula_allocate(struct formula_run *run, const size_t count, const size_t size) {
    const size_t bytes = count * size;
    const bool allowed = run->allocation_count < MAX_ALLOCATIONS &&
                         *run->host.memory_used + bytes <= run->host.memory_limit;
    char *block = allowed ? calloc(bytes + CACHE_LINE, 1) : NULL;
    if (block == NULL) {
        return NULL;
    }
    run->allocations[run->allocation_count++] = block;
    run->allocated_bytes += bytes;
    *run->host.memory_used += bytes;
    if (bytes >= 2 * HUGE_PAGE) {
        // Only a hint: huge pages speed up scattered look-ups, and the final free.
        (void)madvise(align_up(block, HUGE_PAGE), (bytes / HUGE_PAGE - 1) * HUGE_PAGE,
                      MADV_HUGEPAGE);
    }
    return align_up(block, CACHE_LINE);
}

void formula_free_all(struct formula_run *run) {
    while (run->allocation_count > 0) {
        free(run->allocations[--run->allocation_count]);
    }
    *run->host.memory_used -= run->allocated_bytes;
    run->allocated_bytes = 0;
}
