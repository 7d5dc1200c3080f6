#include "daemon/query/plan/selection.h"

static uint64_t common_divisor(uint64_t a, uint64_t b) {
    while (b != 0) {
        const uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

struct scan_spec selection_of(const struct query *query, const uint64_t lo, const uint64_t hi,
                              const enum scan_goal goal) {
    struct scan_spec selection = {.lo = lo, .hi = hi, .goal = goal};
    selection.tuplet = (uint32_t)query->options[OPTION_TUPLET];
    const uint64_t modulus = query->options[OPTION_MOD];
    if (modulus <= 1) {
        return selection;
    }
    const uint64_t residue = query->options[OPTION_REM] % modulus;
    const uint64_t divisor = common_divisor(modulus, residue);
    if (divisor > 1) {
        // It divides every member, so no other member is prime. Nor is 1.
        const bool member = divisor % modulus == residue && lo <= divisor && divisor <= hi;
        selection.lo = selection.hi = member ? divisor : 1;
    } else if (modulus == 2 && hi >= 3) {
        selection.lo = max_u64(lo, 3);
    } else {
        selection.modulus = modulus;
        selection.residue = residue;
    }
    return selection;
}

// Adds the item that reaches from `first` to `last`, if it is selected.
static void add_item(const struct scan_spec *selection, const uint64_t first, const uint64_t last,
                     struct scan_result *result) {
    if (first < selection->lo || last > selection->hi ||
        (selection->modulus != 0 && last % selection->modulus != selection->residue)) {
        return;
    }
    result->count++;
    result->sum += last;
    if (selection->goal == SCAN_LIST) {
        result->list[result->listed++] = last;
    } else if (selection->goal == SCAN_GAPS) {
        uint64_t *start = &result->gap_starts[(last - first) / 2];
        *start = min_u64(*start, first);
    }
}

void selection_add_wheel_primes(const struct scan_spec *selection, struct scan_result *result) {
    static const uint64_t primes[] = {2, 3, 5, 7};
    if (selection->tuplet == 2) {
        add_item(selection, 3, 5, result);
    }
    if (selection->tuplet != 0 && selection->tuplet < MAX_TUPLET) {
        add_item(selection, 5, 5 + tuplet_span(selection->tuplet), result);
    }
    for (size_t i = 0; selection->tuplet == 0 && i < WHEEL_PRIMES; i++) {
        add_item(selection, primes[i], primes[i + (selection->goal == SCAN_GAPS)], result);
    }
}

bool selection_first_member(const struct scan_spec *selection, uint64_t *member) {
    const uint64_t modulus = max_u64(selection->modulus, 1);
    const uint64_t distance = subtract_mod(selection->residue, selection->lo % modulus, modulus);
    *member = selection->lo + distance;
    return distance <= selection->hi - selection->lo;
}

bool selection_last_member(const struct scan_spec *selection, uint64_t *member) {
    const uint64_t modulus = max_u64(selection->modulus, 1);
    const uint64_t distance = subtract_mod(selection->hi % modulus, selection->residue, modulus);
    *member = selection->hi - distance;
    return distance <= selection->hi - selection->lo;
}

uint32_t tuplet_span(const uint32_t size) {
    static const uint32_t spans[MAX_TUPLET + 1] = {0, 0, 2, 6, 8, 12, 16};
    return spans[size];
}

// Every pattern takes each number coprime to 6 in turn; only (3, 5) starts outside them.
void tuplet_members(const uint32_t size, const uint64_t last, uint64_t *members) {
    uint64_t member = last;
    uint64_t gap = last % 6 == 1 || last == 5 ? 2 : 4;
    for (uint32_t i = size; i-- > 0; gap = 6 - gap) {
        members[i] = member;
        member -= gap;
    }
}

// A gap is a record if no longer one starts before it.
void keep_record_gaps(uint64_t starts[GAP_SLOTS]) {
    uint64_t earliest = UINT64_MAX;
    for (size_t slot = GAP_SLOTS; slot-- > 0;) {
        if (starts[slot] < earliest) {
            earliest = starts[slot];
        } else {
            starts[slot] = UINT64_MAX;
        }
    }
}
