#include "kernels/host/budget.h"

#include <stdlib.h>
#include <sys/mman.h>

// It precedes each allocation.
struct receipt {
    _Alignas(max_align_t) struct budget *budget;
    size_t bytes;
};

bool budget_take(struct budget *budget, const uint64_t amount) {
    if (budget == NULL) {
        return true;
    }
    uint64_t used = budget->used;
    do {
        if (amount > budget->capacity - used) {
            return false;
        }
    } while (!atomic_compare_exchange_weak(&budget->used, &used, used + amount));
    if (!budget_take(budget->parent, amount)) {
        budget->used -= amount;
        return false;
    }
    return true;
}

void budget_return(struct budget *budget, const uint64_t amount) {
    for (; budget != NULL; budget = budget->parent) {
        budget->used -= amount;
    }
}

uint64_t budget_room(const struct budget *budget) {
    uint64_t room = UINT64_MAX;
    for (; budget != NULL; budget = budget->parent) {
        const uint64_t own = budget->capacity - budget->used;
        room = own < room ? own : room;
    }
    return room;
}

void advise_huge_pages(void *memory, const size_t bytes) {
    enum { HUGE_PAGE_BYTES = 2 << 20 };
    const size_t skipped = (0 - (uintptr_t)memory) % HUGE_PAGE_BYTES;
    if (bytes >= skipped + HUGE_PAGE_BYTES) {
        (void)madvise((char *)memory + skipped,
                      (bytes - skipped) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES, MADV_HUGEPAGE);
    }
}

void *budget_allocate(struct budget *budget, const size_t count, const size_t size) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX ||
        !budget_take(budget, bytes)) {
        return NULL;
    }
    struct receipt *receipt = calloc(1, sizeof *receipt + bytes);
    if (receipt == NULL) {
        budget_return(budget, bytes);
        return NULL;
    }
    *receipt = (struct receipt){budget, bytes};
    advise_huge_pages(receipt + 1, bytes);
    return receipt + 1;
}

void budget_free(void *memory) {
    if (memory != NULL) {
        struct receipt *receipt = (struct receipt *)memory - 1;
        const struct receipt paid = *receipt;
        free(receipt);
        budget_return(paid.budget, paid.bytes);
    }
}
