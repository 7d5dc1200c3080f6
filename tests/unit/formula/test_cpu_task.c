// What the seam cannot show of the CPU's formula: its memory, its plain loops, and what it reads.
#include "kernels/cpu/formula/cpu_formula.h"
#include "tests/oracle/oracle.h"

static const uint64_t x = 1000000000000, pi_of_x = 37607912018;

static struct segment_sieve sieve;
static _Atomic uint64_t memory_used;
static struct cpu_formula_host host = {
    .sieve = &sieve, .memory_used = &memory_used, .memory_limit = UINT64_MAX};

static void open_host(void) {
    host.pool = worker_pool_open(3);
    cr_assert(host.pool != NULL && segment_sieve_open(&sieve, 0));
}

static void close_host(void) {
    worker_pool_close(host.pool);
    segment_sieve_close(&sieve);
}

TestSuite(cpu_task, .init = open_host, .fini = close_host);

// Returns pi(x), or 0 if memory ran out.
static uint64_t count(const bool second_opinion) {
    const struct formula_spec spec = {.x = x, .second_opinion = second_opinion};
    struct formula_result result = {0};
    struct backend_task *task = NULL;
    enum backend_status status = cpu_formula_open(host, &spec, &result, &task);
    if (status == BACKEND_OK) {
        do {
            status = task->step(task);
        } while (status == BACKEND_MORE);
        require(memory_used > 0 && memory_used <= host.memory_limit, "memory is miscounted");
        task->close(task);
    }
    require(memory_used == 0, "memory outlives the task");
    require(status == BACKEND_OK || status == BACKEND_NO_MEMORY, "status %d", (int)status);
    return status == BACKEND_OK ? result.pi : 0;
}

Test(cpu_task, is_exact_without_wide_vectors) {
    sieve.wide_vectors = false;
    cr_assert_eq(count(false), pi_of_x);
}

Test(cpu_task, fails_cleanly_under_each_memory_limit_until_one_is_enough) {
    uint64_t pi = 0;
    for (host.memory_limit = 0; pi == 0 && host.memory_limit < 4 << 20; host.memory_limit += 2048) {
        pi = count(false);
    }
    cr_assert_eq(pi, pi_of_x);
    cr_assert_gt(host.memory_limit, 100000);
}

Test(cpu_task, only_a_first_opinion_reads_the_resident_bitmap) {
    enum { PAGES = 256 };
    static const uint64_t no_primes[PAGES * PAGE_WORDS];
    host.resident = no_primes;
    host.resident_pages = PAGES;
    cr_assert_gt(count(false), pi_of_x);
    cr_assert_eq(count(true), pi_of_x);
}
