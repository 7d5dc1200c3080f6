// Which primes a query is about: a range, and perhaps a residue class or a tuplet size. Unlike a
// scan_spec it has no base, may be of any length, and may start below 7, where a bitmap has no
// bits.
#pragma once

#include "daemon/api/query.h"
#include "kernels/math/scan.h"

struct selection {
    uint128_t lo, hi;
    enum scan_goal goal;
    uint32_t tuplet;            // or 0
    uint128_t modulus, residue; // modulus 0 selects all
};

// The query's class or tuplets within [lo, hi]. A class that holds one prime or none becomes a
// range of one number, and a class that holds all odd primes becomes no class.
struct selection selection_of(const struct query *query, uint128_t lo, uint128_t hi,
                              enum scan_goal goal);

// Whether it is every prime of its range.
static inline bool selection_is_plain(const struct selection *selection) {
    return selection->tuplet == 0 && selection->modulus == 0;
}

// Adds the primes, tuplets or gaps that hold 2, 3 or 5. A list needs room for three items.
void selection_add_wheel_primes(const struct selection *selection, struct scan_result *result);

// The least number of the range that is in the class. False if there is none.
bool selection_first_member(const struct selection *selection, uint128_t *member);

// The part that a bitmap has bits for, as offsets from a base. False if they would not fit.
bool selection_spec(const struct selection *selection, struct scan_spec *spec);

uint128_t common_divisor(uint128_t a, uint128_t b);

// From a tuplet's first member to its last.
uint32_t tuplet_span(uint32_t size);

// Writes the tuplet that ends on `last`, ascending.
void tuplet_members(uint32_t size, uint128_t last, uint128_t *members);

// Empties the slots of a scan's gap table that hold no record.
void keep_record_gaps(uint64_t starts[GAP_SLOTS]);
