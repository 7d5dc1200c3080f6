// Which primes a query is about: a range, and perhaps a residue class or a tuplet size. A selection
// is a scan_spec whose range may start below 7, where the bitmap has no bits.
#pragma once

#include "daemon/api/query.h"
#include "kernels/math/scan.h"

// The query's class or tuplets within [lo, hi]. A class that holds one prime or none becomes a
// range of one number, and a class that holds all odd primes becomes no class.
struct scan_spec selection_of(const struct query *query, uint64_t lo, uint64_t hi,
                              enum scan_goal goal);

// Whether it is every prime of its range.
static inline bool selection_is_plain(const struct scan_spec *selection) {
    return selection->tuplet == 0 && selection->modulus == 0;
}

// Adds the primes, tuplets or gaps that hold 2, 3 or 5. A list needs room for three items.
void selection_add_wheel_primes(const struct scan_spec *selection, struct scan_result *result);

// The least and the greatest number of the range that is in the class. False if there is none.
bool selection_first_member(const struct scan_spec *selection, uint64_t *member);
bool selection_last_member(const struct scan_spec *selection, uint64_t *member);

// From a tuplet's first member to its last.
uint32_t tuplet_span(uint32_t size);

// Writes the tuplet that ends on `last`, ascending.
void tuplet_members(uint32_t size, uint64_t last, uint64_t *members);

// Empties the slots of a scan's gap table that hold no record.
void keep_record_gaps(uint64_t starts[GAP_SLOTS]);
