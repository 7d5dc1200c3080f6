// Builds the resident bitmap and the count of primes before each of its pages.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/cpu/host_memory.h"
#include "kernels/cpu/sweep.h"

struct resident_task {
    struct backend_task task;
    struct cpu_state *cpu;
    uint64_t *ranks;
    struct sweep pages;
};

void cpu_free_resident(struct cpu_state *cpu) {
    host_words_release(cpu, cpu->resident, cpu->resident_room * PAGE_WORDS);
    cpu->resident = NULL;
}

// Leaves each page's own count in the rank that follows it.
static void sieve_pages(void *context, const uint32_t worker, const uint64_t first,
                        const uint64_t count) {
    const struct resident_task *build = context;
    const struct cpu_state *cpu = build->cpu;
    const uint64_t *words =
        cpu_sieve_piece(cpu, &cpu->sieve, worker, first * PAGE_WORDS, count * PAGE_WORDS);
    memcpy(cpu->resident + first * PAGE_WORDS, words, count * PAGE_BYTES);
    for (uint64_t page = 0; page < count; page++) {
        uint64_t primes = 0;
        for (uint32_t i = 0; i < PAGE_WORDS; i++) {
            primes += popcount64(words[page * PAGE_WORDS + i]);
        }
        build->ranks[first + page + 1] = primes;
    }
}

static enum backend_status step_resident(struct backend_task *task) {
    struct resident_task *build = (struct resident_task *)task;
    struct cpu_state *cpu = build->cpu;
    const uint64_t ranked = build->pages.next;
    const bool finished = sweep_step(&build->pages, cpu->pool);
    for (uint64_t page = ranked; page < build->pages.next; page++) {
        build->ranks[page + 1] += build->ranks[page];
    }
    if (finished) {
        cpu->resident_pages = build->pages.end;
        return BACKEND_OK;
    }
    task->done = (double)build->pages.next / (double)build->pages.end;
    return BACKEND_MORE;
}

static void close_resident(struct backend_task *task) {
    struct resident_task *build = (struct resident_task *)task;
    if (build->cpu->resident_pages == 0) {
        cpu_free_resident(build->cpu);
    }
    free(build);
}

enum backend_status cpu_open_resident(struct cpu_state *cpu, const uint64_t pages, uint64_t *ranks,
                                      struct backend_task **task) {
    if (cpu->resident != NULL) {
        return cpu_fail(BACKEND_FAILED, "the resident sieve already exists");
    }
    if (pages > SEGMENT_EXACT_BELOW / PAGE_NUMBERS) {
        return cpu_fail(BACKEND_NO_MEMORY, "the CPU's resident sieve cannot reach past 2^44");
    }
    // The kernel would promise more than it has, and kill the process half way through.
    const uint64_t bytes = pages * PAGE_BYTES;
    struct resident_task *build = malloc(sizeof *build);
    if (build != NULL && bytes <= cpu->fixed_info.memory_free) {
        cpu->resident = host_words_take(cpu, pages * PAGE_WORDS);
    }
    if (build == NULL || cpu->resident == NULL) {
        free(build);
        return cpu_fail(BACKEND_NO_MEMORY,
                        "cannot get %" PRIu64 " bytes for the resident sieve; %" PRIu64 " are free",
                        bytes, cpu->fixed_info.memory_free);
    }
    cpu->resident_room = pages;
    ranks[0] = 0;
    const uint64_t piece = max_u64(cpu->piece_words / PAGE_WORDS, 1);
    *build = (struct resident_task){
        {step_resident, close_resident, 0}, cpu, ranks, {0, pages, piece, sieve_pages, build}};
    *task = &build->task;
    return BACKEND_OK;
}
