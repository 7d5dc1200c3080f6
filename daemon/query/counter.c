// Runs a count's plan, part by part.
#include "daemon/query/counter.h"

#include <inttypes.h>

#include "daemon/query/density.h"
#include "daemon/query/legendre.h"
#include "daemon/query/resident_lookup.h"
#include "daemon/query/tasks.h"

void counter_begin(struct counter *counter, struct work *work, const struct count_plan *plan) {
    counter->plan = *plan;
    counter->part = 0;
    counter->part_started = false;
    counter->total = plan->known;
    if (plan->means & (MEANS_FORMULA | MEANS_SECOND_FORMULA)) {
        work_note_source(work, SOURCE_FORMULA);
    }
    if (plan->means & MEANS_ANCHORS) {
        work_note_anchor_hit(work);
    }
}

static enum step step_formula(struct counter *counter, struct work *work,
                              const struct scan_plan *plan, uint64_t *pi) {
    const struct formula_spec spec = {.x = plan->selection.hi,
                                      .second_opinion = plan->means == MEANS_SECOND_FORMULA};
    const struct formula_result *terms = &counter->formula;
    if (spec.x < BACKEND_MIN_FORMULA_X) {
        *pi = legendre_pi((uint32_t)spec.x);
        return STEP_DONE;
    }
    if (!counter->part_started) {
        return task_open_formula(work, &spec, &counter->formula, plan->seconds);
    }
    const enum step step = task_step(work);
    if (step != STEP_DONE) {
        return step;
    }
    *pi = terms->pi;
    if (*pi != terms->a - terms->b + terms->c + terms->d + terms->phi0 + terms->sigma) {
        return work_fail_check(work, "the terms of pi(%" PRIu64 ") do not add up", spec.x);
    }
    work_note_anchor(work, spec.x, *pi);
    return check_count(work, 0, spec.x, *pi);
}

static enum step step_part(struct counter *counter, struct work *work,
                           const struct count_part *part, uint64_t *value) {
    if (part->kind == PART_RANKS) {
        return resident_pi(work, part->plan.selection.hi, value);
    }
    if (part->kind == PART_FORMULA) {
        return step_formula(counter, work, &part->plan, value);
    }
    if (!counter->part_started) {
        range_scan_begin(&counter->scan, &part->plan);
    }
    const enum step step = range_scan_step(&counter->scan, work);
    *value = counter->scan.result.count;
    return step;
}

enum step counter_step(struct counter *counter, struct work *work) {
    const struct count_plan *plan = &counter->plan;
    if (counter->part < plan->part_count) {
        const struct count_part *part = &plan->parts[counter->part];
        uint64_t value = 0;
        const enum step step = step_part(counter, work, part, &value);
        counter->part_started = step == STEP_MORE;
        if (step != STEP_DONE) {
            return step;
        }
        counter->total += part->subtracted ? 0 - value : value;
        if (++counter->part < plan->part_count) {
            return STEP_MORE;
        }
    }
    return selection_is_plain(&plan->selection)
               ? check_count(work, plan->selection.lo, plan->selection.hi, counter->total)
               : STEP_DONE;
}

enum step recount_step(struct counter *counter, struct work *work, const uint64_t expected) {
    const enum step step = counter_step(counter, work);
    if (step == STEP_DONE && counter->total != expected) {
        return work_fail_check(
            work, "two counts of [%" PRIu64 ", %" PRIu64 "] gave %" PRIu64 " and %" PRIu64,
            counter->plan.selection.lo, counter->plan.selection.hi, expected, counter->total);
    }
    work->answer->verified = step == STEP_DONE;
    return step;
}
