// What the parts of one computation of pi(x) share, and the shape that every part has.
//
// A part is a table or a term, cut into numbered units. Workers claim units in order and advance
// them a fraction of a millisecond at a time, so a step can end soon after any moment.
#pragma once

#include "kernels/cpu/formula/cpu_formula.h"
#include "kernels/cpu/formula/multiples.h"
#include "kernels/cpu/formula/word_tables.h"
#include "kernels/formula/formula_plan.h"
#include "kernels/formula/rank_table.h"

enum { CACHE_LINE = 64, MAX_ALLOCATIONS = 32 };

struct formula_run {
    struct formula_plan plan;
    struct cpu_formula_host host;
    uint32_t workers;
    struct word_tables word;

    struct rank_entry *ranks;    // to sqrt(x)
    uint32_t *primes;            // to y
    struct multiples *multiples; // [i] belongs to primes[i], from 7 to root4(x)
    int16_t *members;            // M, as member_table.h describes

    void *allocations[MAX_ALLOCATIONS];
    uint32_t allocation_count;
    uint64_t allocated_bytes;
};

// A worker's view of the unit it holds.
struct formula_unit {
    uint64_t index;
    bool fresh;                 // this is the unit's first advance
    void *scratch;              // the worker's own, for this part; zeroed before its first unit
    struct formula_result sums; // the worker's share of each term
    double spent;               // the cost of the worker's advances in this stage
};

// What a part's `prepare` decides. Costs are rough nanoseconds, for the progress figure.
struct formula_work {
    void *state;
    uint64_t units;
    size_t scratch_bytes;
    double cost;
};

struct formula_part {
    // False if memory ran out.
    bool (*prepare)(struct formula_run *run, struct formula_work *work);
    // Returns whether the unit is finished.
    bool (*advance)(const struct formula_run *run, void *state, struct formula_unit *unit);
    // Optional: runs on one thread, after the stage's last unit.
    void (*finish)(const struct formula_run *run, void *state, struct formula_result *sums);
};

extern const struct formula_part rank_flags_part, rank_counts_part, member_table_part;
extern const struct formula_part term_ac_part, term_b_part, term_d_part;
extern const struct formula_part term_c_composite_part, term_phi0_part, term_sigma_part;

// Zeroed memory, aligned to a cache line, that lasts until the run is freed. NULL on failure.
void *formula_allocate(struct formula_run *run, size_t count, size_t size);
void formula_free_all(struct formula_run *run);
