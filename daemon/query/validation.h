// The parts of query_validate that batches and solvers need singly.
#pragma once

#include "daemon/query/query_work.h"

// Everything but the query's numbers.
enum step validate_options(const struct query *query, struct answer *answer);

// The error for a search that reached the end of 64 bits, or for a range without primes.
enum step fail_no_such_prime(const struct query *query, struct answer *answer);
