// Refuses, before any work, a query whose numbers plainly have no answer.
#pragma once

#include "daemon/api/query.h"

// The query's options have been checked.
bool query_check_numbers(const struct query *query, struct problem *problem);

// The error for a search that reached the end of 64 bits, or for a range without primes.
bool problem_set_no_prime(struct problem *problem, const struct query *query);

static inline bool counts_from_start(const struct query *query) {
    return !query_has(query, OPTION_AFTER) && !query_has(query, OPTION_BEFORE);
}

// The X of after=X or before=X, and else 0.
static inline uint64_t counting_origin(const struct query *query) {
    return (uint64_t)query->options[query_has(query, OPTION_BEFORE) ? OPTION_BEFORE : OPTION_AFTER];
}
