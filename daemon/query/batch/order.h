// Puts a batch's rows in the order of their answers and cuts them into runs. The first row of a run
// is answered as a query of its own; the rest are read off one list of the primes that follow it.
#pragma once

#include "daemon/query/batch/batch.h"

// The estimate for a row that the resident ranks answer.
#define LOOKUP_SECONDS 5e-6

struct ordered_row {
    uint64_t key;   // rises with the answer: n, or its complement where nth counts downwards
    uint32_t index; // in the batch
    bool joins;     // continues the run of the row before
};

enum order_stage { ORDER_GATHER, ORDER_SORT, ORDER_CUT };

struct row_order {
    struct ordered_row *rows; // those that are valid; the others have their problem
    size_t count;
    double seconds; // the estimate for all

    enum order_stage stage;
    struct ordered_row *spare;
    size_t position, run_start;
};

// `order` starts as zeros.
enum step row_order_step(struct row_order *order, struct solver *solver, const struct batch *batch);
void row_order_release(struct row_order *order);

struct query row_query(const struct batch *batch, uint64_t key);

// The list that answers a run, whose first row ended on `start` and whose last has `last_key`.
struct query run_query(const struct batch *batch, uint64_t first_key, uint64_t start,
                       uint64_t last_key);
