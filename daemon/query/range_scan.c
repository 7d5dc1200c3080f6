#include "daemon/query/range_scan.h"

#include "daemon/query/engine_state.h"
#include "daemon/query/resident_lookup.h"
#include "daemon/query/scan_checks.h"
#include "daemon/query/tasks.h"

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

void range_scan_begin(struct range_scan *scan, const struct scan_plan *plan) {
    scan->plan = *plan;
    scan->spec = plan->selection;
    scan->spec.lo = max_u64(scan->spec.lo, WHEEL_FIRST_PRIME);
    scan->spec.resident = plan->means == MEANS_RESIDENT;
    scan->started = false;
    scan->listed = scan->last_listed = 0;
    scan_result_reset(&scan->result);
}

double range_scan_prepare(struct range_scan *scan, const struct work *work,
                          const struct scan_spec *selection, const uint32_t means) {
    const struct scan_plan plan = plan_scan(work, selection, means);
    range_scan_begin(scan, &plan);
    return plan.seconds;
}

static void note_source(const struct scan_plan *plan, struct work *work) {
    if (plan->means == MEANS_TEST || plan->means == MEANS_SIEVE) {
        work_note_source(work, plan->means == MEANS_TEST ? SOURCE_TEST : SOURCE_SIEVE);
    } else if (plan->means == MEANS_RESIDENT || plan->selection.hi >= pinned_limit(work->engine)) {
        work_note_source(work, SOURCE_RESIDENT);
    }
}

static void note_progress(const struct range_scan *scan, struct work *work, const double numbers) {
    const double width = (double)(scan->spec.hi - scan->spec.lo) + 1;
    work->done_seconds += scan->plan.seconds * (numbers < width ? numbers / width : 1);
}

static enum step test_members(struct range_scan *scan, struct work *work) {
    const struct scan_spec *spec = &scan->spec;
    struct scan_result *result = &scan->result;
    if (!scan->started && !selection_first_member(spec, &scan->member)) {
        return STEP_DONE;
    }
    note_progress(scan, work, (double)spec->modulus * MEMBERS_A_STEP);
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
    return scan->spec.hi / WORD_NUMBERS + 1 - scan->tally.word_index;
}

static void test_words(struct range_scan *scan) {
    uint64_t words[TESTED_WORDS_A_STEP];
    const uint64_t count = min_u64(words_left(scan), TESTED_WORDS_A_STEP);
    for (uint64_t i = 0; i < count; i++) {
        const uint64_t index = scan->tally.word_index + i;
        words[i] = tested_word(index, scan_range_mask(&scan->spec, index));
    }
    tally_words(&scan->tally, words, count, &scan->result);
}

static enum step read_pages(struct range_scan *scan, struct work *work) {
    uint64_t spare[PAGE_WORDS];
    for (uint32_t pages = 0; pages < PAGES_A_STEP && words_left(scan) != 0; pages++) {
        const uint64_t first = scan->tally.word_index % PAGE_WORDS;
        const uint64_t count = min_u64(words_left(scan), PAGE_WORDS - first);
        struct page_view view;
        if (resident_page(work, scan->tally.word_index / PAGE_WORDS, spare, &view) == STEP_FAILED) {
            return STEP_FAILED;
        }
        if (tally_words(&scan->tally, view.words + first, count, &scan->result) < count) {
            break;
        }
    }
    return STEP_DONE;
}

static enum step tally_on_host(struct range_scan *scan, struct work *work) {
    if (!scan->started) {
        tally_start(&scan->tally, &scan->spec, scan->spec.lo / WORD_NUMBERS);
    }
    const uint64_t before = words_left(scan);
    if (scan->plan.means == MEANS_TEST) {
        test_words(scan);
    } else if (read_pages(scan, work) == STEP_FAILED) {
        return STEP_FAILED;
    }
    note_progress(scan, work, (double)(before - words_left(scan)) * WORD_NUMBERS);
    return words_left(scan) == 0 ? STEP_DONE : STEP_MORE;
}

static enum step scan_on_backend(struct range_scan *scan, struct work *work) {
    if (!scan->started &&
        task_open_scan(work, &scan->spec, &scan->result, scan->plan.seconds) == STEP_FAILED) {
        return STEP_FAILED;
    }
    const enum step step = task_step(work);
    if (step == STEP_FAILED || check_scan_step(scan, work) == STEP_FAILED) {
        return STEP_FAILED;
    }
    return step == STEP_DONE ? check_scan_end(scan, work) : STEP_MORE;
}

enum step range_scan_step(struct range_scan *scan, struct work *work) {
    struct scan_spec *selection = &scan->plan.selection;
    const bool lists = selection->goal == SCAN_LIST;
    note_source(&scan->plan, work);
    scan->result.listed = 0;
    // 2, 3 and 5 open a list, in a step of their own; any other result takes them last.
    if (lists && selection->lo < WHEEL_FIRST_PRIME) {
        selection_add_wheel_primes(selection, &scan->result);
        selection->lo = WHEEL_FIRST_PRIME;
        return selection->hi < WHEEL_FIRST_PRIME ? STEP_DONE : STEP_MORE;
    }
    enum step step = STEP_DONE;
    if (selection->hi >= WHEEL_FIRST_PRIME) {
        const uint32_t means = scan->plan.means;
        step = means == MEANS_TEST && scan->plan.by_class ? test_members(scan, work)
               : means & MEANS_ON_HOST                    ? tally_on_host(scan, work)
                                                          : scan_on_backend(scan, work);
        scan->started = true;
    }
    if (step == STEP_DONE && !lists) {
        selection_add_wheel_primes(selection, &scan->result);
    }
    return step;
}
