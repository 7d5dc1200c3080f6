// A count in parts. A part is a range of one term's work, and its record merges exactly with its
// neighbours', whichever back end made them.
//
// A part that sieves counts as though the numbers began at its `lo`. Its tallies say how much it
// found and how many leaves asked, so the merge can add what those leaves missed below `lo`.
#pragma once

#include "kernels/backend.h"
#include "kernels/formula/formula_plan.h"

BEGIN_C_LINKAGE

// What a part's range is a range of, and what it sums.
enum formula_term {
    TERM_LEVELS,    // p: Sigma's summands and C's constants; with 0, sigma_closed_forms too
    TERM_COFACTORS, // m: Phi0, and C over composite m
    TERM_EASY,      // arguments: the two runs of each level of A and C
    TERM_B,         // arguments
    TERM_HARD,      // arguments: D
    FORMULA_TERMS,
};

enum { PART_GRAIN = PAGE_NUMBERS };

struct formula_part {
    enum formula_term term;
    uint64_t lo, hi; // [lo, hi): multiples of PART_GRAIN, up to formula_term_end. It may be empty
};

// In B and in A and C, `found` counts the primes in the range, 2, 3 and 5 among them, and `leaves`
// the look-ups. In D, tally i belongs to primes[i], from FORMULA_K on: the survivors before that
// prime is struck, and the sum of -mu(m) over its leaves. The part of TERM_LEVELS that holds 0
// gives pi(y) as `found`.
struct formula_tally {
    uint64_t found, leaves;
};

enum { TALLY_OF_A, TALLY_OF_C, EASY_TALLIES };

struct formula_record {
    struct formula_plan plan;
    struct formula_part part;
    struct formula_result sums; // its pi is unused
    uint32_t tally_count;       // in D, pi(hard_last_prime(lo))
    uint32_t carried;           // `found` is 0 in later tallies; in D, pi(hard_last_prime(hi))
    struct formula_tally *tallies;
};

// The plan that all who share a count's parts follow: it depends on x alone.
bool formula_plan_for_parts(struct formula_plan *plan, uint128_t x);

// Where the term's range ends. It starts at 0.
uint64_t formula_term_end(const struct formula_plan *plan, enum formula_term term);

// Modelled work, in nanoseconds of one processor core.
double formula_part_cost(const struct formula_plan *plan, struct formula_part part);

// The `index`th of `count` ranges of about equal cost that make up `whole`.
struct formula_part formula_part_of(const struct formula_plan *plan, struct formula_part whole,
                                    uint32_t index, uint32_t count);

// An empty record. False if the part is not a valid one, or memory ran out.
bool formula_record_open(struct formula_record *record, const struct formula_plan *plan,
                         struct formula_part part);
void formula_record_close(struct formula_record *record);

// Extends `lower` over its upper neighbour. False, with nothing changed, for any other record.
bool formula_record_merge(struct formula_record *lower, const struct formula_record *upper);

// The count, from a record of the whole of each term, in their order. False for any others.
bool formula_records_total(const struct formula_record records[FORMULA_TERMS],
                           struct formula_result *result);

static inline void formula_sums_add(struct formula_result *sums,
                                    const struct formula_result *more) {
    sums->a += more->a;
    sums->b += more->b;
    sums->c += more->c;
    sums->d += more->d;
    sums->phi0 += more->phi0;
    sums->sigma += more->sigma;
}

END_C_LINKAGE
