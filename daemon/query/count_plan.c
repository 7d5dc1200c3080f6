// The planner's second half: which ranks, anchors, formulas and scans add up to a count.
#include <math.h>

#include "daemon/query/counter.h"
#include "daemon/query/engine_state.h"
#include "daemon/query/resident_lookup.h"

static const double PINNED_RANK_SECONDS = 0.1e-6;
static const double COPIED_RANK_SECONDS = 10e-6;
static const double LEGENDRE_SECONDS = 50e-6;

// A check by a wholly different method is worth this long, even where a weaker one is quicker.
static const double AFFORDABLE_CHECK_SECONDS = 1;

static void add_part(struct count_plan *plan, const struct count_part part) {
    plan->parts[plan->part_count++] = part;
    plan->means |= part.plan.means;
    plan->seconds += part.plan.seconds;
}

static void consider(struct count_plan *best, const struct count_plan other) {
    if (other.seconds < best->seconds) {
        *best = other;
    }
}

static struct count_plan by_scan(const struct work *work, const struct scan_spec *selection,
                                 const uint32_t means) {
    struct count_plan plan = {.selection = *selection};
    add_part(&plan, (struct count_part){PART_SCAN, false, plan_scan(work, selection, means)});
    return plan;
}

static struct count_plan pi_at_once(const enum part_kind kind, const uint64_t x,
                                    const uint32_t means, const double seconds) {
    struct count_plan plan = {0};
    add_part(&plan, (struct count_part){
                        kind, false, {.selection.hi = x, .means = means, .seconds = seconds}});
    return plan;
}

static struct count_plan pi_from(const struct work *work, const struct anchor from,
                                 const uint32_t from_means, const uint64_t x,
                                 const uint32_t means) {
    struct count_plan plan = {0};
    if (x != from.x) {
        const struct scan_spec between = {.lo = min_u64(x, from.x) + 1, .hi = max_u64(x, from.x)};
        plan = by_scan(work, &between, means);
        plan.parts[0].subtracted = x < from.x;
    }
    plan.known = from.pi;
    plan.means |= from_means;
    return plan;
}

// At most one part.
static struct count_plan plan_pi(const struct work *work, const uint64_t x, const uint32_t means) {
    struct engine *engine = work->engine;
    if (x < 2) {
        return (struct count_plan){0};
    }
    if ((means & MEANS_PAGES) && x <= resident_last(engine)) {
        return pi_at_once(PART_RANKS, x, MEANS_PAGES,
                          x < pinned_limit(engine) ? PINNED_RANK_SECONDS : COPIED_RANK_SECONDS);
    }
    struct count_plan best = {.seconds = INFINITY};
    if (means & MEANS_PAGES) {
        const struct anchor end = {resident_last(engine), resident_primes(engine)};
        consider(&best, pi_from(work, end, MEANS_PAGES, x, means));
    }
    struct anchor anchor;
    if ((means & MEANS_ANCHORS) && anchors_nearest(&engine->anchors, x, &anchor)) {
        consider(&best, pi_from(work, anchor, MEANS_ANCHORS, x, means));
    }
    if (means & (MEANS_FORMULA | MEANS_SECOND_FORMULA)) {
        const double seconds = x < BACKEND_MIN_FORMULA_X
                                   ? LEGENDRE_SECONDS
                                   : engine->backend->ops->formula_seconds(engine->backend, x);
        const uint32_t formula = means & MEANS_FORMULA ? MEANS_FORMULA : MEANS_SECOND_FORMULA;
        consider(&best, pi_at_once(PART_FORMULA, x, formula, seconds));
    }
    return best;
}

static struct count_plan by_difference(const struct work *work, const struct scan_spec *selection,
                                       const uint32_t means) {
    struct count_plan plan = plan_pi(work, selection->hi, means);
    struct count_plan before = plan_pi(work, max_u64(selection->lo, 1) - 1, means);
    plan.selection = *selection;
    plan.known -= before.known;
    plan.means |= before.means;
    if (before.part_count == 0) {
        plan.seconds += before.seconds;
    } else {
        before.parts[0].subtracted = !before.parts[0].subtracted;
        add_part(&plan, before.parts[0]);
    }
    return plan;
}

uint32_t counting_means(const struct query *query) {
    if (query->method != METHOD_CHEAPEST) {
        return query->method == METHOD_SIEVE ? MEANS_SIEVE : MEANS_FORMULA;
    }
    return query->verify ? MEANS_ALL & ~MEANS_ANCHORS : MEANS_ALL;
}

struct count_plan plan_count(const struct work *work, const struct scan_spec *selection,
                             const uint32_t means) {
    struct count_plan best = by_scan(work, selection, means);
    if (selection_is_plain(selection)) {
        consider(&best, by_difference(work, selection, means & work->means));
    }
    return best;
}

// The sieve again, in two parts, so that its tiles and windows fall elsewhere.
static struct count_plan by_recut_sieve(const struct work *work,
                                        const struct scan_spec *selection) {
    struct scan_spec low = *selection;
    struct scan_spec high = *selection;
    low.hi = selection->lo + (selection->hi - selection->lo) / 7;
    high.lo = low.hi + 1 - tuplet_span(selection->tuplet);
    struct count_plan plan = by_scan(work, &low, MEANS_SIEVE);
    add_part(&plan, by_scan(work, &high, MEANS_SIEVE).parts[0]);
    plan.selection = *selection;
    return plan;
}

struct count_plan plan_recount(const struct work *work, const struct scan_spec *selection,
                               const uint32_t first_means) {
    const uint32_t bitmaps = MEANS_PAGES | MEANS_RESIDENT | MEANS_SIEVE;
    if (first_means & MEANS_FORMULA) {
        const struct count_plan scan = by_scan(work, selection, MEANS_SIEVE | MEANS_TEST);
        const struct count_plan formula = plan_count(work, selection, MEANS_SECOND_FORMULA);
        return scan.seconds <= fmax(formula.seconds, AFFORDABLE_CHECK_SECONDS) ? scan : formula;
    }
    uint32_t means = MEANS_SECOND_FORMULA;
    means |= first_means & bitmaps ? 0 : bitmaps;
    means |= first_means & MEANS_TEST ? 0 : MEANS_TEST;
    const struct count_plan other = plan_count(work, selection, means);
    if (selection_is_plain(selection) || !(first_means & bitmaps) ||
        selection->hi - selection->lo < PAGE_NUMBERS) {
        return other;
    }
    // No formula counts tuplets or classes, and a wide range is beyond the test.
    const struct count_plan again = by_recut_sieve(work, selection);
    return other.seconds <= fmax(again.seconds, AFFORDABLE_CHECK_SECONDS) ? other : again;
}
