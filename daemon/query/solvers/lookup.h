// Queries that need no plan: one bit, one page, or a few primality tests.
#pragma once

#include "daemon/query/solver.h"

#define LARGEST_WIDE_PRIME (~(uint128_t)158) // 2^128 - 159

bool lookup_suffices(const struct solver *solver, const struct query *query);

// Answers a valid query for which it does.
enum step look_up(struct solver *solver);

// The nearest prime strictly above or below n, or 0 where there is none.
uint64_t neighbouring_prime(struct solver *solver, uint64_t n, bool upward);

uint128_t neighbouring_wide_prime(struct solver *solver, uint128_t n, bool upward);

// Makes `prime` the answer, if it passes the primality test.
enum step answer_with_prime(struct solver *solver, uint128_t prime);

// Whether the listed primes ascend and divide n and leave at most a larger factor, so that the
// expansion multiplies back to n. It does not test them for primality.
bool factorization_fits(uint64_t n, const struct factorization *found);

// The greatest factor of a wide n, or 0 unless they multiply back and all pass the primality test.
uint128_t wide_factorization_top(uint128_t n, const struct wide_factorization *found);

void answer_with_factors(struct answer *answer, uint64_t n, const struct factorization *found);
