// /primes. With a limit, the range is scanned in stretches about as long as the limit needs, so
// that the first page of a vast range is cheap.
#include <math.h>

#include "daemon/query/density.h"
#include "daemon/query/plan/scan.h"

static const double SECONDS_AN_ITEM = 2e-9; // to pass it on

struct primes_state {
    struct selection whole;
    double stretch; // the width of the last one
    uint128_t last_prime;
    struct range_scan scan;
};

// How far apart the selected items lie near x. Hardy and Littlewood's constants give the tuplets'
// spacing; a class takes one prime in at most `modulus`.
static double item_spacing(const struct selection *selection, const uint128_t x) {
    static const double constants[MAX_TUPLET + 1] = {1, 1, 1.32, 5.72, 4.15, 20.3, 17.3};
    return pow(mean_gap(x), fmax(selection->tuplet, 1)) / constants[selection->tuplet] *
           fmax((double)selection->modulus, 1);
}

static double prepare_stretch(struct primes_state *state, struct solver *solver,
                              const uint128_t lo) {
    const struct query *query = &solver->query;
    struct selection selection = state->whole;
    selection.lo = lo;
    if (query_has(query, OPTION_LIMIT)) {
        const double wanted = (double)(query->options[OPTION_LIMIT] - solver->answer.count) + 1;
        const double items = wanted + 4 * sqrt(wanted) + 4;
        const uint128_t far = advance_saturating(lo, items * item_spacing(&selection, lo));
        state->stretch = fmax(items * item_spacing(&selection, far), 2 * state->stretch);
        const uint128_t end = advance_saturating(lo, state->stretch);
        selection.hi = end < selection.hi ? end : selection.hi;
    }
    // A stream's headers go out early, so they allow for many more stretches.
    solver->answer.unproven =
        reaches_unproven_primes(state->whole.hi) &&
        reaches_unproven_primes(advance_saturating(selection.hi, 1e3 * state->stretch));
    const double items = (double)(selection.hi - lo) / item_spacing(&selection, selection.hi);
    return scan_prepare(&state->scan, solver, &selection, ANY_STRATEGY) + items * SECONDS_AN_ITEM;
}

static double plan(struct solver *solver) {
    const struct query *query = &solver->query;
    struct primes_state *state = solver->state;
    state->whole = selection_of(query, query->lo, query->hi, SCAN_LIST);
    return prepare_stretch(state, solver, state->whole.lo);
}

// The scan lists the offset of each item's last member. From the end, expansion overwrites nothing
// unread.
static void expand_items(const struct solver *solver, const uint128_t base, const size_t items) {
    const uint32_t width = query_item_width(&solver->query);
    const uint32_t words = query_number_words(&solver->query);
    for (size_t item = items; item-- > 0 && width * words > 1;) {
        uint128_t members[MAX_TUPLET];
        tuplet_members(width, base + solver->block->numbers[item], members);
        for (uint32_t i = 0; i < width; i++) {
            block_put(solver->block, words, item * width + i, members[i]);
        }
    }
    solver->block->count = items * width * words;
}

static enum step step(struct solver *solver) {
    const struct query *query = &solver->query;
    struct primes_state *state = solver->state;
    struct scan_result *result = &state->scan.result;
    struct answer *answer = &solver->answer;
    const uint32_t span = tuplet_span(state->whole.tuplet);
    result->list = solver->block->numbers;
    result->list_capacity = solver->block->capacity / query_item_words(query);
    const enum step scanned = scan_step(&state->scan, solver);
    if (scanned == STEP_FAILED) {
        return STEP_FAILED;
    }
    const uint128_t base = state->scan.spec.base;
    size_t items = result->listed;
    if (query_has(query, OPTION_LIMIT) && items > query->options[OPTION_LIMIT] - answer->count) {
        items = (size_t)query->options[OPTION_LIMIT] - answer->count;
        answer->has_next = true;
        answer->next = base + result->list[items] - span;
    }
    state->last_prime = items == 0 ? state->last_prime : base + result->list[items - 1];
    expand_items(solver, base, items);
    answer->count += items;

    const uint128_t reached = state->scan.plan.selection.hi;
    if (answer->has_next || (scanned == STEP_DONE && reached == state->whole.hi)) {
        solver_note_prime(solver, state->last_prime);
        return STEP_DONE;
    }
    if (scanned == STEP_DONE) {
        // Stretches overlap by less than a tuplet, so one that straddles them is listed once.
        const double seconds = prepare_stretch(state, solver, reached + 1 - span);
        solver->planned_seconds += seconds;
        return isinf(seconds) ? solver_admit(solver, seconds) : STEP_MORE;
    }
    return STEP_MORE;
}

const struct solver_type primes_solver = {
    sizeof(struct primes_state), "ask about a narrower range, take it in pages with limit=N", plan,
    step, NULL};
