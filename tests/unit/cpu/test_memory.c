// The CPU back end within a memory budget, and how its scans share their windows.
#include <stdlib.h>
#include <string.h>

#include "kernels/cpu/cpu_backend.h"
#include "kernels/host/budget.h"
#include "kernels/host/limits.h"
#include "tests/oracle/oracle.h"

#define MIB (UINT64_C(1) << 20)
#define TEN_TO_15 UINT64_C(1000000000000000)

static struct budget budget;
static struct backend *backend;

static bool open_within(const uint64_t capacity) {
    char error[BACKEND_TEXT_SIZE];
    budget.capacity = capacity;
    backend = cpu_backend_open(&(struct backend_config){.threads = 2, .memory = &budget}, error);
    return backend != NULL;
}

static void close_backend(void) {
    backend->ops->close(backend);
    require(budget.used == 0, "%" PRIu64 " bytes outlive the back end", budget.used);
}

TestSuite(memory, .fini = close_backend);

static uint64_t peak_used;

static enum backend_status finish(enum backend_status status, struct backend_task **task) {
    if (status == BACKEND_OK) {
        do {
            status = (*task)->step(*task);
            peak_used = max_u64(peak_used, budget.used);
        } while (status == BACKEND_MORE);
        (*task)->close(*task);
    }
    require(status == BACKEND_OK || status == BACKEND_NO_MEMORY, "status %d", (int)status);
    return status;
}

// Each of these is 0 for want of memory.

static uint64_t count_between(const uint64_t lo, const uint64_t hi) {
    struct scan_result result;
    struct backend_task *task = NULL;
    const struct scan_spec spec = {.lo = lo, .hi = hi};
    return finish(backend->ops->open_scan(backend, &spec, &result, &task), &task) == BACKEND_OK
               ? result.count
               : 0;
}

static uint64_t pi_by_formula(const uint64_t x) {
    struct formula_result result;
    struct backend_task *task = NULL;
    const struct formula_spec spec = {.x = x};
    return finish(backend->ops->open_formula(backend, &spec, &result, &task), &task) == BACKEND_OK
               ? (uint64_t)result.pi
               : 0;
}

static uint64_t pi_by_resident(const uint64_t pages) {
    uint64_t ranks[pages + 1];
    struct backend_task *task = NULL;
    return finish(backend->ops->open_resident(backend, pages, ranks, &task), &task) == BACKEND_OK
               ? ranks[pages] + WHEEL_PRIMES
               : 0;
}

static uint64_t oracle_count(const uint64_t lo, const uint64_t hi) {
    const struct prime_list all = oracle_primes(lo, hi);
    free(all.primes);
    return all.count;
}

Test(memory, a_start_in_too_little_leaves_nothing_behind) {
    uint64_t capacity = 0;
    for (; !open_within(capacity); capacity += MIB / 2) {
        cr_assert_eq(budget.used, 0);
        cr_assert_lt(capacity, 8 * MIB);
    }
    struct backend_info info;
    backend->ops->describe(backend, &info);
    cr_assert_eq(info.memory_free, capacity);
    cr_assert_eq(info.memory_used, budget.used);
    cr_assert_gt(budget.used, 4 * MIB, "the sieving primes alone take more");
}

Test(memory, every_tiny_budget_gives_the_right_answer_or_none) {
    enum { PAGES = 256, WIDTH = 70000000 };
    const uint64_t lo = TEN_TO_15 / 100;
    const uint64_t expected[] = {oracle_count(lo, lo + WIDTH), 37607912018,
                                 oracle_count(7, PAGES * PAGE_NUMBERS) + WHEEL_PRIMES};
    uint32_t answered[2] = {0}, budgets = 0;
    cr_assert(open_within(UINT64_MAX));
    const uint64_t resting = budget.used;
    for (uint64_t room = 0; room < 16 * MIB; room += room / 2 + 1000, budgets++) {
        budget.capacity = resting + room;
        const uint64_t count = count_between(lo, lo + WIDTH);
        const uint64_t pi = pi_by_formula(1000000000000);
        cr_assert(count == 0 || count == expected[0], "%" PRIu64 " bytes", room);
        cr_assert(pi == 0 || pi == expected[1], "%" PRIu64 " bytes", room);
        cr_assert_eq(budget.used, resting);
        answered[0] += count != 0;
        answered[1] += pi != 0;
    }
    cr_assert(answered[0] > 2 && answered[0] < budgets && answered[1] > 2 && answered[1] < budgets);
    budget.capacity = resting + PAGES * PAGE_BYTES - 1;
    cr_assert_eq(pi_by_resident(PAGES), 0);
    budget.capacity++;
    cr_assert_eq(pi_by_resident(PAGES), expected[2]);
}

static uint64_t process_bytes(const char *field) {
    char text[32];
    cr_assert(host_read_field("/proc/self", "status", field, text, sizeof text));
    return strtoull(text, NULL, 10) * 1024;
}

// The count near 2^64 is primesieve's, and would like a window of 33 MB and its bins.
Test(memory, the_process_holds_about_what_the_budget_says) {
    const uint64_t before = process_bytes("VmRSS");
    cr_assert(open_within(64 * MIB));
    cr_assert_eq(count_between(UINT64_MAX - 1000000000, UINT64_MAX), 22537866);
    cr_assert_eq(pi_by_formula(TEN_TO_15), 29844570422669);
    cr_assert_gt(peak_used, 20 * MIB);
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) // they take memory of their own
    cr_assert_leq(process_bytes("VmHWM"), before + peak_used + 5 * MIB);
    cr_assert_leq(process_bytes("VmRSS"), before + budget.used + 5 * MIB);
#endif
    (void)before;
}

Test(memory, open_scans_share_a_bounded_amount) {
    enum { SCANS = 24 };
    const uint64_t capacities[] = {UINT64_MAX, 200 * MIB};
    const struct scan_spec spec = {.lo = UINT64_MAX / 2, .hi = UINT64_MAX};
    static struct scan_result results[SCANS];
    struct backend_task *tasks[SCANS];
    cr_assert(open_within(UINT64_MAX));
    const uint64_t resting = budget.used;
    for (size_t k = 0; k < COUNT_OF(capacities); k++) {
        budget.capacity = capacities[k];
        for (size_t i = 0; i < SCANS; i++) {
            cr_assert_eq(backend->ops->open_scan(backend, &spec, &results[i], &tasks[i]),
                         BACKEND_OK);
            cr_assert_eq(tasks[i]->step(tasks[i]), BACKEND_MORE);
            cr_assert(i > 0 || budget.used > resting + 64 * MIB, "a scan alone gets a long window");
        }
        // The bins add about half to each window.
        cr_assert_leq(budget.used, resting + (256 + SCANS) * 8 / 5 * MIB);
        cr_assert_gt(budget_room(&budget), 16 * MIB);
        for (size_t i = 0; i < SCANS; i++) {
            tasks[i]->close(tasks[i]);
        }
        cr_assert_eq(budget.used, resting);
    }
}

struct reader {
    struct scan_result result;
    struct backend_task *task;
    uint64_t list[BACKEND_MIN_LIST_CAPACITY];
    uint64_t read;
};

static const struct scan_spec LONG_LIST = {.lo = UINT64_MAX / 2, UINT64_MAX, SCAN_LIST};

static void open_reader(struct reader *reader, const struct scan_spec *spec) {
    reader->result =
        (struct scan_result){.list = reader->list, .list_capacity = COUNT_OF(reader->list)};
    reader->read = 0;
    cr_assert_eq(backend->ops->open_scan(backend, spec, &reader->result, &reader->task),
                 BACKEND_OK);
}

// Each window makes one pass over the large primes, during which the count stands still. If there
// is a `rival`, it takes a step for each of the scan's.
static uint32_t windows_to_count(const uint64_t lo, const uint64_t hi, struct backend_task *rival) {
    struct scan_result result;
    struct backend_task *task = NULL;
    const struct scan_spec spec = {.lo = lo, .hi = hi};
    cr_assert_eq(backend->ops->open_scan(backend, &spec, &result, &task), BACKEND_OK);
    uint32_t windows = 0;
    bool was_counting = false;
    for (enum backend_status status = BACKEND_MORE; status != BACKEND_OK;) {
        const uint64_t before = result.count;
        status = task->step(task);
        require(status == BACKEND_MORE || status == BACKEND_OK, "status %d", (int)status);
        require(rival == NULL || rival->step(rival) == BACKEND_MORE, "the rival ended");
        windows += result.count != before && !was_counting;
        was_counting = result.count != before;
    }
    task->close(task);
    return windows;
}

Test(memory, paused_readers_at_most_double_the_passes_of_another_scan) {
    static struct reader readers[8];
    const uint64_t lo = 100 * TEN_TO_15, widths[] = {100000000, 2000000000};
    cr_assert(open_within(UINT64_MAX));
    for (size_t k = 0; k < COUNT_OF(widths); k++) {
        const uint32_t alone = windows_to_count(lo, lo + widths[k], NULL);
        for (size_t i = 0; i < COUNT_OF(readers); i++) {
            open_reader(&readers[i], &LONG_LIST);
            cr_assert_eq(readers[i].task->step(readers[i].task), BACKEND_MORE);
        }
        const uint32_t beside = windows_to_count(lo, lo + widths[k], NULL);
        cr_assert(alone > 0 && beside <= 2 * alone, "%" PRIu32 " windows, then %" PRIu32, alone,
                  beside);
        for (size_t i = 0; i < COUNT_OF(readers); i++) {
            readers[i].task->close(readers[i].task);
        }
    }
}

Test(memory, a_scan_that_takes_its_turns_keeps_its_window) {
    static struct reader rival;
    cr_assert(open_within(64 * MIB));
    open_reader(&rival, &LONG_LIST);
    cr_assert_eq(rival.task->step(rival.task), BACKEND_MORE);
    const uint64_t held = budget.used;
    cr_assert_gt(windows_to_count(10 * TEN_TO_15, 10 * TEN_TO_15 + 600000000, rival.task), 1);
    cr_assert_eq(budget.used, held);
    rival.task->close(rival.task);
}

static bool read_on(struct reader *reader, const struct prime_list *expected) {
    const enum backend_status status = reader->task->step(reader->task);
    const size_t listed = reader->result.listed;
    require((status == BACKEND_MORE || status == BACKEND_OK) &&
                reader->read + listed <= expected->count &&
                memcmp(reader->list, expected->primes + reader->read,
                       listed * sizeof *reader->list) == 0,
            "the list is wrong after %" PRIu64 " primes", reader->read);
    reader->read += listed;
    return status == BACKEND_MORE;
}

// The pauses fall among the tiles, among the large primes, among the tests and in the finished
// window.
static void check_trimmed_reader(const struct scan_spec *spec) {
    static struct reader reader;
    const struct prime_list all = oracle_range_primes(spec);
    const struct prime_list expected = oracle_selection(spec, &all);
    free(all.primes);
    cr_assert(open_within(20 * MIB));
    const uint64_t resting = budget.used;
    uint32_t trims = 0;
    bool more = true;
    for (uint32_t pause = 1; more; pause += pause / 2 + 1) {
        open_reader(&reader, spec);
        for (uint32_t step = 0; more && step < pause; step++) {
            more = read_on(&reader, &expected);
        }
        const uint64_t held = budget.used;
        windows_to_count(TEN_TO_15 / 2, TEN_TO_15 / 2 + 200000000, NULL);
        trims += budget.used < held;
        while (more && read_on(&reader, &expected)) {
        }
        cr_assert_eq(reader.read, expected.count);
        reader.task->close(reader.task);
        cr_assert_eq(budget.used, resting);
    }
    cr_assert_gt(trims, 5);
    free(expected.primes);
}

Test(memory, a_reader_that_was_trimmed_at_any_step_lists_the_same_primes) {
    check_trimmed_reader(
        &(struct scan_spec){.lo = 10 * TEN_TO_15, 10 * TEN_TO_15 + 100000000, SCAN_LIST});
}

// The class keeps the tests few.
Test(memory, a_trimmed_reader_of_a_partial_sieve_lists_the_same_primes) {
    const uint64_t lo = 1000 * TEN_TO_15;
    check_trimmed_reader(&(struct scan_spec){lo, lo + 100000000, SCAN_LIST, .modulus = 31,
                                             .residue = 5, .partial = true});
}
