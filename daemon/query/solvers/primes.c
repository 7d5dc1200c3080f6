// /primes. With a limit, the range is scanned in stretches about as long as the limit needs, so
// that the first page of a vast range is cheap.
#include <math.h>

#include "daemon/query/density.h"
#include "daemon/query/plan/scan.h"

static const double SECONDS_AN_ITEM = 2e-9; // to pass it on

struct primes_state {
    struct scan_spec whole;
    uint64_t stretch; // the width of the last one
    struct range_scan scan;
};

// How far apart the selected items lie near x. Hardy and Littlewood's constants give the tuplets'
// spacing; a class takes one prime in at most `modulus`.
static double item_spacing(const struct scan_spec *selection, const uint64_t x) {
    static const double constants[MAX_TUPLET + 1] = {1, 1, 1.32, 5.72, 4.15, 20.3, 17.3};
    return pow(mean_gap(x), fmax(selection->tuplet, 1)) / constants[selection->tuplet] *
           fmax((double)selection->modulus, 1);
}

static double prepare_stretch(struct primes_state *state, const struct solver *solver,
                              const struct query *query, const uint64_t lo) {
    struct scan_spec selection = state->whole;
    selection.lo = lo;
    if (query_has(query, OPTION_LIMIT)) {
        const double wanted = (double)(query->options[OPTION_LIMIT] - solver->answer.count) + 1;
        const double items = wanted + 4 * sqrt(wanted) + 4;
        const double near = items * item_spacing(&selection, lo);
        const uint64_t far = add_saturating(lo, clamp_to_64_bits(near));
        const uint64_t width = clamp_to_64_bits(items * item_spacing(&selection, far));
        state->stretch = max_u64(width, add_saturating(state->stretch, state->stretch));
        selection.hi = min_u64(selection.hi, add_saturating(lo, state->stretch));
    }
    const double items = (double)(selection.hi - lo) / item_spacing(&selection, selection.hi);
    return scan_prepare(&state->scan, solver, &selection, ANY_STRATEGY) + items * SECONDS_AN_ITEM;
}

static double plan(struct solver *solver) {
    const struct query *query = &solver->query;
    struct primes_state *state = solver->state;
    state->whole = selection_of(query, query->lo, query->hi, SCAN_LIST);

    return prepare_stretch(state, solver, query, state->whole.lo);
}

// The scan lists each tuplet's last member. From the end, expansion overwrites nothing unread.
static void expand_tuplets(const uint32_t size, uint64_t *numbers, const size_t items) {
    for (size_t item = items; item-- > 0;) {
        tuplet_members(size, numbers[item], numbers + item * size);
    }
}

static enum step step(struct solver *solver) {
    const struct query *query = &solver->query;
    struct list_block *block = solver->block;
    struct primes_state *state = solver->state;
    struct scan_result *result = &state->scan.result;
    struct answer *answer = &solver->answer;
    const uint32_t width = query_item_width(query);
    const uint32_t span = tuplet_span(state->whole.tuplet);
    result->list = block->numbers;
    result->list_capacity = block->capacity / width;
    const enum step scanned = scan_step(&state->scan, solver);
    if (scanned == STEP_FAILED) {
        return STEP_FAILED;
    }

    size_t items = result->listed;
    if (query_has(query, OPTION_LIMIT) && items > query->options[OPTION_LIMIT] - answer->count) {
        items = query->options[OPTION_LIMIT] - answer->count;
        answer->has_next = true;
        answer->next = result->list[items] - span;
    }
    if (width > 1) {
        expand_tuplets(width, block->numbers, items);
    }
    block->count = items * width;
    answer->count += items;

    const uint64_t reached = state->scan.plan.selection.hi;
    if (answer->has_next || (scanned == STEP_DONE && reached == state->whole.hi)) {
        return STEP_DONE;
    }
    if (scanned == STEP_DONE) {
        // Stretches overlap by less than a tuplet, so one that straddles them is listed once.
        solver->planned_seconds += prepare_stretch(state, solver, query, reached + 1 - span);
    }
    return STEP_MORE;
}

const struct solver_type primes_solver = {
    sizeof(struct primes_state), "ask about a narrower range, take it in pages with limit=N", plan,
    step, NULL};
