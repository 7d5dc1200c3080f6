#include "daemon/query/batch/batch.h"

#include "daemon/query/solvers/dispatch.h"
#include "daemon/query/validation.h"

extern const struct solver_type independent_rows_solver, ordered_rows_solver;

void batch_open_solver(struct solver *solver, struct engine *engine, const struct batch *batch) {
    const struct query *query = &batch->query;
    const bool is_ordered =
        query->kind == QUERY_NTH || query->kind == QUERY_PI || query_has(query, OPTION_MOD);
    solver_open(solver, engine, query);
    solver->type = is_ordered ? &ordered_rows_solver : &independent_rows_solver;
    solver->batch = batch;
}

bool batch_read_row(const struct batch *batch, const size_t row, struct answer *answer,
                    struct problem *problem) {
    if (batch->problems[row] != PROBLEM_NONE) {
        struct query query = batch->query;
        query.n = batch->inputs[row];
        return query_check_numbers(&query, problem) && problem_set_no_prime(problem, &query);
    }
    answer->verified = batch->query.options[OPTION_VERIFY];
    if (batch->query.kind == QUERY_FACTOR) {
        answer->count =
            factorization_expand(batch->inputs[row], &batch->factors[row], answer->factors);
    } else {
        answer->value = batch->values[row];
    }
    return true;
}

bool batch_refuse_memory(const struct budget *share, const uint64_t bytes,
                         struct problem *problem) {
    if (share != NULL && bytes > share->capacity - share->used) {
        return problem_set(problem, PROBLEM_TOO_LARGE,
                           "this batch needs more memory than --batch-memory allows: split it");
    }
    return problem_set(problem, PROBLEM_BUSY,
                       "other work fills the memory that --batch-memory and the host allow: try "
                       "again, or split the batch");
}

void *batch_allocate(struct budget *share, const size_t count, const size_t size,
                     struct problem *problem) {
    void *memory = budget_allocate(share, count, size);
    if (memory == NULL) {
        batch_refuse_memory(share, count * size, problem);
    }
    return memory;
}
