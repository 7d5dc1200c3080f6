#include "daemon/query/plan/selection.h"

#include "kernels/math/wide/montgomery.h"

uint128_t common_divisor(uint128_t a, uint128_t b) {
    while (b != 0) {
        const uint128_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

struct selection selection_of(const struct query *query, uint128_t lo, uint128_t hi,
                              const enum scan_goal goal) {
    // Neither 2^64 nor the number before it is prime, and every method applies to the second.
    hi -= hi == (uint128_t)1 << 64;
    lo -= lo > hi;
    struct selection selection = {lo, hi, goal, (uint32_t)query->options[OPTION_TUPLET], 0, 0};
    const uint128_t modulus = query->options[OPTION_MOD];
    if (modulus <= 1) {
        return selection;
    }
    selection.modulus = modulus;
    selection.residue = query->options[OPTION_REM] % modulus;
    // A common divisor divides every member, so no other member is prime. Nor is 1.
    uint128_t only = common_divisor(modulus, selection.residue);
    if (only > 1 || modulus > hi - lo) {
        const bool is_member = only > 1
                                   ? only % modulus == selection.residue && lo <= only && only <= hi
                                   : selection_first_member(&selection, &only);
        return (struct selection){.lo = is_member ? only : 1, .hi = is_member ? only : 1, goal};
    }
    return modulus == 2 && hi >= 3 ? (struct selection){.lo = lo < 3 ? 3 : lo, .hi = hi, goal}
                                   : selection;
}

// Adds the item that reaches from `first` to `last`, if it is selected.
static void add_item(const struct selection *selection, const uint64_t first, const uint64_t last,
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

void selection_add_wheel_primes(const struct selection *selection, struct scan_result *result) {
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

bool selection_first_member(const struct selection *selection, uint128_t *member) {
    const uint128_t modulus = selection->modulus;
    const uint128_t distance =
        wide_subtract_mod(selection->residue, selection->lo % modulus, modulus);
    *member = selection->lo + distance;
    return distance <= selection->hi - selection->lo;
}

bool selection_spec(const struct selection *selection, struct scan_spec *spec) {
    const uint128_t modulus = selection->modulus;
    const bool is_wide = selection->hi > UINT64_MAX;
    const uint128_t base = is_wide ? selection->lo - selection->lo % PAGE_NUMBERS : 0;
    const uint64_t least = is_wide ? 0 : WHEEL_FIRST_PRIME;
    *spec = (struct scan_spec){
        .base = base,
        .lo = max_u64((uint64_t)(selection->lo - base), least),
        .hi = max_u64((uint64_t)(selection->hi - base), least),
        .goal = selection->goal,
        .tuplet = selection->tuplet,
        .modulus = (uint64_t)modulus,
        .residue = modulus == 0
                       ? 0
                       : (uint64_t)wide_subtract_mod(selection->residue, base % modulus, modulus)};
    return modulus <= UINT64_MAX && (!is_wide || (selection->hi - selection->lo) >> 62 == 0);
}

uint32_t tuplet_span(const uint32_t size) {
    static const uint32_t spans[MAX_TUPLET + 1] = {0, 0, 2, 6, 8, 12, 16};
    return spans[size];
}

// Every pattern takes each number coprime to 6 in turn; only (3, 5) starts outside them.
void tuplet_members(const uint32_t size, const uint128_t last, uint128_t *members) {
    uint128_t member = last;
    // 2^64 is 1 mod 3, so the halves can be added.
    const uint64_t third = ((uint64_t)last % 3 + high_half(last) % 3) % 3;
    uint64_t gap = third == 1 || last == 5 ? 2 : 4;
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
