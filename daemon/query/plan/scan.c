// What each way of scanning a range would cost, how it runs, and what can be checked of the back
// end's result for next to nothing.
#include "daemon/query/plan/scan.h"

#include <inttypes.h>
#include <math.h>

#include "daemon/query/density.h"
#include "daemon/query/resident.h"

// Host costs in seconds, measured on one core and good to a small factor.
static const double TEST_SECONDS_A_NUMBER = 80e-9; // at 64 bits
static const double TEST_SECONDS_A_MEMBER = 250e-9;
static const double PAGE_COPY_SECONDS = 10e-6;
static const double COUNT_SECONDS_A_WORD = 0.5e-9;
static const double REDUCE_SECONDS_A_WORD = 5e-9;
static const double LIST_SECONDS_A_WORD = 25e-9;

static void consider(struct scan_plan *plan, const uint32_t strategy, const double seconds) {
    if (seconds < plan->seconds) {
        plan->strategy = strategy;
        plan->seconds = seconds;
    }
}

static double pages_seconds(const struct engine *engine, const struct scan_spec *spec) {
    const uint64_t end_page = spec->hi / PAGE_NUMBERS + 1;
    const uint64_t first_copied = max_u64(spec->lo, pinned_limit(engine)) / PAGE_NUMBERS;
    const uint64_t words = (spec->hi - spec->lo) / WORD_NUMBERS + 1;
    const bool only_counts = spec->goal == SCAN_COUNT && selection_is_plain(spec);
    const double word_seconds = only_counts               ? COUNT_SECONDS_A_WORD
                                : spec->goal == SCAN_LIST ? LIST_SECONDS_A_WORD
                                                          : REDUCE_SECONDS_A_WORD;
    return (double)(end_page - min_u64(end_page, first_copied)) * PAGE_COPY_SECONDS +
           (double)words * word_seconds;
}

struct scan_plan plan_scan(const struct solver *solver, const struct scan_spec *selection,
                           uint32_t strategies) {
    struct backend *backend = solver->engine->backend;
    struct scan_plan plan = {.selection = *selection, .seconds = INFINITY};
    struct scan_spec spec = *selection;
    spec.lo = max_u64(spec.lo, WHEEL_FIRST_PRIME);
    spec.hi = max_u64(spec.hi, WHEEL_FIRST_PRIME);
    strategies &= solver->strategies;
    if (spec.hi > resident_last(solver->engine)) {
        strategies &= ~(uint32_t)(BY_PAGES | BY_RESIDENT);
    }

    if (strategies & BY_TEST) {
        const double size = (highest_bit(spec.hi) + 9) / 72.0;
        const double width = (double)(spec.hi - spec.lo) + 1;
        consider(&plan, BY_TEST, width * size * TEST_SECONDS_A_NUMBER);
        plan.by_class = spec.modulus != 0 &&
                        TEST_SECONDS_A_MEMBER / (double)spec.modulus < TEST_SECONDS_A_NUMBER;
        if (plan.by_class) {
            plan.seconds = ceil(width / (double)spec.modulus) * size * TEST_SECONDS_A_MEMBER;
        }
    }
    if (strategies & BY_PAGES) {
        consider(&plan, BY_PAGES, pages_seconds(solver->engine, &spec));
    }
    if (strategies & BY_RESIDENT) {
        spec.resident = true;
        consider(&plan, BY_RESIDENT,
                 solver->handoff_seconds + backend->ops->scan_seconds(backend, &spec));
    }
    if (strategies & BY_SIEVE) {
        spec.resident = false;
        consider(&plan, BY_SIEVE,
                 solver->handoff_seconds + backend->ops->scan_seconds(backend, &spec));
    }
    return plan;
}

// About a step's worth of each kind of host work.
enum { TESTED_WORDS_A_STEP = 96, MEMBERS_A_STEP = 4096, PAGES_A_STEP = 128 };

uint64_t tested_word(const uint64_t word_index, uint64_t wanted) {
    uint64_t word = 0;
    for (; wanted != 0; wanted &= wanted - 1) {
        const uint32_t bit = lowest_bit(wanted);
        word |= (uint64_t)is_prime(word_number(word_index, bit)) << bit;
    }
    return word;
}

void scan_begin(struct range_scan *scan, const struct scan_plan *plan) {
    scan->plan = *plan;
    scan->spec = plan->selection;
    scan->spec.lo = max_u64(scan->spec.lo, WHEEL_FIRST_PRIME);
    scan->spec.resident = plan->strategy == BY_RESIDENT;
    scan->started = false;
    scan->listed = scan->last_listed = 0;
    scan_result_reset(&scan->result, scan->spec.goal);
}

double scan_prepare(struct range_scan *scan, const struct solver *solver,
                    const struct scan_spec *selection, const uint32_t strategies) {
    const struct scan_plan plan = plan_scan(solver, selection, strategies);
    scan_begin(scan, &plan);
    return plan.seconds;
}

static void note_source(const struct scan_plan *plan, struct solver *solver) {
    if (plan->strategy == BY_TEST || plan->strategy == BY_SIEVE) {
        solver_note_source(solver, plan->strategy == BY_TEST ? SOURCE_TEST : SOURCE_SIEVE);
    } else if (plan->strategy == BY_RESIDENT ||
               plan->selection.hi >= pinned_limit(solver->engine)) {
        solver_note_source(solver, SOURCE_RESIDENT);
    }
}

static void note_progress(const struct range_scan *scan, struct solver *solver,
                          const double numbers) {
    const double width = (double)(scan->spec.hi - scan->spec.lo) + 1;
    solver->done_seconds += scan->plan.seconds * (numbers < width ? numbers / width : 1);
}

static enum step test_members(struct range_scan *scan, struct solver *solver) {
    const struct scan_spec *spec = &scan->spec;
    struct scan_result *result = &scan->result;
    if (!scan->started && !selection_first_member(spec, &scan->member)) {
        return STEP_DONE;
    }
    note_progress(scan, solver, (double)spec->modulus * MEMBERS_A_STEP);
    for (uint32_t i = 0; i < MEMBERS_A_STEP; i++, scan->member += spec->modulus) {
        if (is_prime(scan->member)) {
            result->count++;
            result->sum += scan->member;
            if (spec->goal == SCAN_LIST) {
                result->list[result->listed++] = scan->member;
            }
        }
        if (spec->hi - scan->member < spec->modulus) {
            return STEP_DONE;
        }
    }
    return STEP_MORE;
}

static uint64_t words_left(const struct range_scan *scan) {
    return scan->spec.hi / WORD_NUMBERS + 1 - scan->reducer.word_index;
}

static void test_words(struct range_scan *scan) {
    uint64_t words[TESTED_WORDS_A_STEP];
    const uint64_t count = min_u64(words_left(scan), TESTED_WORDS_A_STEP);
    for (uint64_t i = 0; i < count; i++) {
        const uint64_t index = scan->reducer.word_index + i;
        words[i] = tested_word(index, scan_range_mask(&scan->spec, index));
    }
    reducer_take(&scan->reducer, words, count, &scan->result);
}

static enum step read_pages(struct range_scan *scan, struct solver *solver) {
    uint64_t spare[PAGE_WORDS];
    for (uint32_t pages = 0; pages < PAGES_A_STEP && words_left(scan) != 0; pages++) {
        const uint64_t first = scan->reducer.word_index % PAGE_WORDS;
        const uint64_t count = min_u64(words_left(scan), PAGE_WORDS - first);
        struct page_view view;
        if (resident_page(solver, scan->reducer.word_index / PAGE_WORDS, spare, &view) ==
            STEP_FAILED) {
            return STEP_FAILED;
        }
        if (reducer_take(&scan->reducer, view.words + first, count, &scan->result) < count) {
            break;
        }
    }
    return STEP_DONE;
}

static enum step reduce_on_host(struct range_scan *scan, struct solver *solver) {
    if (!scan->started) {
        reducer_start(&scan->reducer, &scan->spec, scan->spec.lo / WORD_NUMBERS);
    }
    const uint64_t before = words_left(scan);
    if (scan->plan.strategy == BY_TEST) {
        test_words(scan);
    } else if (read_pages(scan, solver) == STEP_FAILED) {
        return STEP_FAILED;
    }
    note_progress(scan, solver, (double)(before - words_left(scan)) * WORD_NUMBERS);
    return words_left(scan) == 0 ? STEP_DONE : STEP_MORE;
}

static bool may_be_listed(const struct scan_spec *spec, const uint64_t number) {
    return spec->lo <= number && number <= spec->hi && is_prime(number) &&
           (spec->modulus == 0 || number % spec->modulus == spec->residue);
}

static enum step fail(const struct scan_spec *spec, struct solver *solver, const char *fault) {
    return solver_fail_check(solver, "the scan of [%" PRIu64 ", %" PRIu64 "] %s", spec->lo,
                             spec->hi, fault);
}

// A list's block must follow the last one, and start and end on primes in range.
static enum step check_scan_step(struct range_scan *scan, struct solver *solver) {
    const struct scan_result *result = &scan->result;
    if (scan->spec.goal != SCAN_LIST || result->listed == 0) {
        return STEP_DONE;
    }
    if (result->listed > result->list_capacity || result->list[0] <= scan->last_listed ||
        !may_be_listed(&scan->spec, result->list[0]) ||
        !may_be_listed(&scan->spec, result->list[result->listed - 1])) {
        return fail(&scan->spec, solver, "listed a number that does not belong");
    }
    scan->listed += result->listed;
    scan->last_listed = result->list[result->listed - 1];
    return STEP_DONE;
}

static enum step check_against_ranks(const struct scan_spec *spec, struct solver *solver,
                                     const uint64_t count) {
    uint64_t through = 0;
    uint64_t before = 0;
    if (resident_pi(solver, spec->hi, &through) == STEP_FAILED ||
        resident_pi(solver, spec->lo - 1, &before) == STEP_FAILED) {
        return STEP_FAILED;
    }
    return count == through - before ? STEP_DONE
                                     : fail(spec, solver, "disagrees with the resident ranks");
}

// The totals must agree with each other, with the bounds and with the ranks.
static enum step check_scan_end(const struct range_scan *scan, struct solver *solver) {
    const struct scan_spec *spec = &scan->spec;
    const uint64_t count = scan->result.count;
    const uint128_t sum = scan->result.sum;
    if (spec->goal == SCAN_GAPS) {
        return STEP_DONE; // each record is tested as it is read
    }
    if (spec->goal == SCAN_LIST && scan->listed != count) {
        return fail(spec, solver, "listed more or fewer numbers than it counted");
    }
    // The primes are odd, so their sum has the parity of their count.
    if (spec->goal == SCAN_SUM && (sum < (uint128_t)count * spec->lo ||
                                   sum > (uint128_t)count * spec->hi || sum % 2 != count % 2)) {
        return fail(spec, solver, "gave a sum that does not fit its count");
    }
    if (!selection_is_plain(spec)) {
        return count <= bound_count(spec->lo, spec->hi).max
                   ? STEP_DONE
                   : fail(spec, solver, "selected more primes than there are");
    }
    return resident_covers(solver, spec->hi)
               ? check_against_ranks(spec, solver, count)
               : solver_check_count(solver, spec->lo, spec->hi, count);
}

static enum step scan_on_backend(struct range_scan *scan, struct solver *solver) {
    const struct task_spec spec = {.scan = &scan->spec, .scan_result = &scan->result};
    const enum step step = solver_run_task(solver, &spec, scan->plan.seconds);
    if (step == STEP_FAILED || check_scan_step(scan, solver) == STEP_FAILED) {
        return STEP_FAILED;
    }
    return step == STEP_DONE ? check_scan_end(scan, solver) : STEP_MORE;
}

enum step scan_step(struct range_scan *scan, struct solver *solver) {
    struct scan_spec *selection = &scan->plan.selection;
    const bool lists = selection->goal == SCAN_LIST;
    note_source(&scan->plan, solver);
    scan->result.listed = 0;
    // 2, 3 and 5 open a list, in a step of their own; any other result takes them last.
    if (lists && selection->lo < WHEEL_FIRST_PRIME) {
        selection_add_wheel_primes(selection, &scan->result);
        selection->lo = WHEEL_FIRST_PRIME;
        return selection->hi < WHEEL_FIRST_PRIME ? STEP_DONE : STEP_MORE;
    }
    enum step step = STEP_DONE;
    if (selection->hi >= WHEEL_FIRST_PRIME) {
        const uint32_t strategy = scan->plan.strategy;
        step = strategy == BY_TEST && scan->plan.by_class ? test_members(scan, solver)
               : strategy & HOST_STRATEGIES               ? reduce_on_host(scan, solver)
                                                          : scan_on_backend(scan, solver);
        scan->started = true;
    }
    if (step == STEP_DONE && !lists) {
        selection_add_wheel_primes(selection, &scan->result);
    }
    return step;
}
