// What the CPU back end's tasks share.
#pragma once

#include <stdatomic.h>
#include <sys/queue.h>

#include "kernels/backend.h"
#include "kernels/cpu/runtime/workers.h"
#include "kernels/cpu/sieve/segment_sieve.h"

struct cpu_state {
    struct backend backend;
    struct backend_config config;
    struct backend_info fixed_info;
    uint32_t cores; // how many workers can really run at once

    struct worker_pool *pool;
    struct segment_sieve sieve;
    struct segment_sieve scan_sieve; // stops at MIN_LARGE_PRIME
    uint64_t piece_words;            // sieved by one worker at a time
    uint64_t *scratch; // a piece and a spare word for each worker, valid within one piece
    uint64_t scratch_stride;

    uint64_t *resident;
    uint64_t resident_room;          // in pages, from the start of its build
    _Atomic uint64_t resident_pages; // 0 until the build has finished
    _Atomic uint64_t window_words;   // held by all open scans
    LIST_HEAD(, scan_task) scans;

    struct budget memory; // a share of the configuration's, no larger than the host had free
    _Atomic uint64_t steps;
    _Atomic double longest_step_seconds;
};

// The first field of each task.
struct cpu_task {
    struct backend_task seam;
    struct cpu_state *cpu;
    // Does one step, and sets `done`.
    enum backend_status (*advance)(struct cpu_task *task);
    double done;
};

// Every task's step: it times `advance`, and keeps the progress steady.
enum backend_status cpu_task_step(struct backend_task *seam);

// Records the cause for last_error, and returns `status`.
enum backend_status cpu_fail(enum backend_status status, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
enum backend_status cpu_out_of_memory(void);
const char *cpu_last_error(struct backend *backend);

// Sieves a piece into the worker's scratch memory, with the kernel that the back end was given.
const uint64_t *cpu_sieve_piece(const struct cpu_state *cpu, const struct segment_sieve *sieve,
                                uint32_t worker, uint128_t first, uint64_t count);

// Whether the finished resident bitmap holds the words before `end`.
static inline bool cpu_resident_covers(const struct cpu_state *cpu, const uint64_t end) {
    return end <= cpu->resident_pages * PAGE_WORDS;
}

enum { CACHE_LINE = 64, MIN_MAPPED_BYTES = 256 << 10 };

// Zeroed memory from the budget, aligned to a cache line, or NULL. A block of MIN_MAPPED_BYTES or
// more comes straight from the kernel, so that freeing it really returns it, and it is left
// untouched, so that the workers share the cost of its page faults.
void *cpu_allocate(struct cpu_state *cpu, size_t bytes);
void cpu_free(struct cpu_state *cpu, void *memory, size_t bytes);

// Frees the end of a block, and keeps its first `kept` >= MIN_MAPPED_BYTES where they are.
void cpu_shrink(struct cpu_state *cpu, void *memory, size_t bytes, size_t kept);
