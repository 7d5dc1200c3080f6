// What each kind of query supplies when a lookup cannot answer it. One file defines each solver.
#pragma once

#include "daemon/query/computation.h"
#include "daemon/query/query_work.h"

struct solver {
    size_t state_size;   // the state starts as zeros
    const char *way_out; // advice for a query that is too expensive
    // Chooses among work->means and returns the estimate in seconds. It changes only the state.
    double (*plan)(void *state, const struct work *work, const struct query *query);
    enum step (*step)(void *state, struct work *work, const struct query *query,
                      struct list_block *block);
    void (*close)(void *state); // NULL if the state owns nothing
};

extern const struct solver count_solver; // also pi
extern const struct solver nth_solver;
extern const struct solver class_solver; // next and previous in a residue class
extern const struct solver sum_solver;
extern const struct solver primes_solver;
extern const struct solver gaps_solver;
extern const struct solver random_solver;

// The state of these two starts with a copy of the struct batch.
extern const struct solver number_batch_solver; // is-prime, next, previous and factor
extern const struct solver row_batch_solver;    // any other, and any with options

// What the query would cost, in seconds. False if out of memory.
bool estimate_query(struct engine *engine, const struct query *query, double *seconds);
