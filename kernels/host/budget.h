// A bounded amount that threads draw on and give back, such as the host's memory. A budget with a
// parent is a share of it: whatever is taken from the share is taken from the parent too.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct budget {
    uint64_t capacity;
    struct budget *parent; // or NULL
    _Atomic uint64_t used;
};

// Each function takes NULL for a budget without a bound.
bool budget_take(struct budget *budget, uint64_t amount);
void budget_return(struct budget *budget, uint64_t amount);

// The most that could be taken now.
uint64_t budget_room(const struct budget *budget);

// As calloc and free, with the bytes charged to the budget in between.
void *budget_allocate(struct budget *budget, size_t count, size_t size);
void budget_free(void *memory);

// Spares a large block most of its page faults and TLB misses, if the system agrees. Done for
// whatever budget_allocate returns.
void advise_huge_pages(void *memory, size_t bytes);
