#include "daemon/cache/table_memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { HUGE_PAGE_BYTES = 2 << 20 };

void *table_allocate(const size_t count, const size_t size) {
    char *table = calloc(count, size);
    const size_t skipped = (0 - (uintptr_t)table) % HUGE_PAGE_BYTES;
    if (table != NULL && count * size >= skipped + HUGE_PAGE_BYTES) {
        // Only advice: the table works the same if it is refused.
        (void)madvise(table + skipped, (count * size - skipped) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES,
                      MADV_HUGEPAGE);
    }
    return table;
}
