// The linker's --wrap option sends allocations here.
#include "tests/fake/failing_allocation.h"

#include <errno.h>
#include <stdatomic.h>
#include <stddef.h>

static _Atomic int64_t until_failure = -1;

void fail_allocation(const int64_t number) {
    until_failure = number;
}

bool stop_failing_allocations(void) {
    return atomic_exchange(&until_failure, -1) < 0;
}

static bool fails_now(void) {
    if (atomic_fetch_sub(&until_failure, 1) != 0) {
        return false;
    }
    errno = ENOMEM;
    return true;
}

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);
void *__real_aligned_alloc(size_t alignment, size_t size);

void *__wrap_malloc(const size_t size) {
    return fails_now() ? NULL : __real_malloc(size);
}

void *__wrap_calloc(const size_t count, const size_t size) {
    return fails_now() ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *memory, const size_t size) {
    return fails_now() ? NULL : __real_realloc(memory, size);
}

void *__wrap_aligned_alloc(const size_t alignment, const size_t size) {
    return fails_now() ? NULL : __real_aligned_alloc(alignment, size);
}
