// Refuses, before any work, a query whose numbers plainly have no answer.
#pragma once

#include "daemon/api/query.h"
#include "kernels/backend.h"

// The query's options have been checked.
bool query_check_numbers(const struct query *query, struct problem *problem);

// The error for a search that reached the end of its reach, or for a range without primes.
bool problem_set_no_prime(struct problem *problem, const struct query *query);

static inline bool counts_from_start(const struct query *query) {
    return !query_has(query, OPTION_AFTER) && !query_has(query, OPTION_BEFORE);
}

// The X of after=X or before=X, and else 0.
static inline uint128_t counting_origin(const struct query *query) {
    return query->options[query_has(query, OPTION_BEFORE) ? OPTION_BEFORE : OPTION_AFTER];
}

// How far /nth may look.
static inline uint128_t nth_top(const struct query *query) {
    return query_is_wide(query) ? MAX_FORMULA_X : UINT64_MAX;
}
