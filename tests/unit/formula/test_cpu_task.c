// What the seam cannot show of the CPU's formula: its memory, its plain loops, and what it reads.
#include "kernels/cpu/cpu_backend.h"
#include "kernels/cpu/formula/formula_task.h"
#include "tests/oracle/oracle.h"

static const uint64_t x = 1000000000000, pi_of_x = 37607912018;

static struct cpu_state *cpu;

static void open_cpu(void) {
    char error[BACKEND_TEXT_SIZE];
    cpu = (struct cpu_state *)cpu_backend_open(&(struct backend_config){.threads = 3}, error);
    cr_assert_not_null(cpu);
}

static void close_cpu(void) {
    cpu->backend.ops->close(&cpu->backend);
}

TestSuite(cpu_task, .init = open_cpu, .fini = close_cpu);

// Returns pi(x), or 0 if memory ran out.
static uint64_t count(const bool second_opinion) {
    const struct formula_spec spec = {.x = x, .second_opinion = second_opinion};
    struct formula_result result = {0};
    struct backend_task *task = NULL;
    const uint64_t idle = cpu->memory.used;
    enum backend_status status = cpu_open_formula(&cpu->backend, &spec, &result, &task);
    if (status == BACKEND_OK) {
        do {
            status = task->step(task);
        } while (status == BACKEND_MORE);
        require(cpu->memory.used > idle, "memory is miscounted");
        task->close(task);
    }
    require(cpu->memory.used == idle, "memory outlives the task");
    require(status == BACKEND_OK || status == BACKEND_NO_MEMORY, "status %d", (int)status);
    return status == BACKEND_OK ? (uint64_t)result.pi : 0;
}

Test(cpu_task, is_exact_without_wide_vectors) {
    cpu->sieve.wide_vectors = false;
    cr_assert_eq(count(false), pi_of_x);
}

Test(cpu_task, fails_cleanly_under_each_memory_limit_until_one_is_enough) {
    uint64_t pi = 0;
    uint64_t room = 0;
    for (; pi == 0 && room < 4 << 20; room += 2048) {
        cpu->memory.capacity = cpu->memory.used + room;
        pi = count(false);
    }
    cr_assert_eq(pi, pi_of_x);
    cr_assert_gt(room, 100000);
}

Test(cpu_task, only_a_first_opinion_reads_the_resident_bitmap) {
    enum { PAGES = 256 };
    cpu->resident = cpu_allocate(cpu, PAGES * PAGE_BYTES); // no primes at all
    cpu->resident_pages = cpu->resident_room = PAGES;
    cr_assert_gt(count(false), pi_of_x);
    cr_assert_eq(count(true), pi_of_x);
}
