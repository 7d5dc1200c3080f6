#include "daemon/query/validation.h"

#include <inttypes.h>

#include "daemon/query/density.h"
#include "kernels/math/primality.h"

bool problem_set_no_prime(struct problem *problem, const struct query *query) {
    const enum problem_code code = PROBLEM_NO_SUCH_PRIME;
    const bool upward = query->kind == QUERY_NEXT || query_has(query, OPTION_AFTER);
    const char *where = upward ? "below 2^64 and above" : "below";
    if (query->kind == QUERY_RANDOM) {
        return problem_set(problem, code, "[%" PRIu64 ", %" PRIu64 "] holds no prime; widen it",
                           query->lo, query->hi);
    }
    if (query->kind == QUERY_NTH && counts_from_start(query)) {
        return problem_set(problem, code,
                           "only %" PRIu64 " primes lie below 2^64, so n must be at most that",
                           PRIMES_BELOW_2_64);
    }
    if (query->kind == QUERY_NTH) {
        return problem_set(problem, code,
                           "the number of primes %s %" PRIu64 " is less than %" PRIu64
                           "; /count says how many there are",
                           where, counting_origin(query), query->n);
    }
    if (query_has(query, OPTION_MOD)) {
        return problem_set(problem, code,
                           "no prime %s %" PRIu64 " is %" PRIu64 " mod %" PRIu64
                           "; a class holds more than one only if rem and mod are coprime",
                           where, query->n, query->options[OPTION_REM], query->options[OPTION_MOD]);
    }
    return problem_set(problem, code, "there is no prime %s %" PRIu64 ": the %s is %" PRIu64, where,
                       query->n, upward ? "last" : "first", upward ? LARGEST_PRIME : 2);
}

static bool has_no_prime(const struct query *query) {
    if (query->kind == QUERY_NEXT || query->kind == QUERY_PREVIOUS) {
        return query->kind == QUERY_NEXT ? query->n >= LARGEST_PRIME : query->n <= 2;
    }
    if (query->kind != QUERY_NTH) {
        return false;
    }
    const uint64_t from = counting_origin(query);
    if (query->n > PRIMES_BELOW_2_64) {
        return true;
    }
    if (query_has(query, OPTION_AFTER)) {
        return from >= LARGEST_PRIME || query->n > bound_count(from + 1, UINT64_MAX).max ||
               query->n > PRIMES_BELOW_2_64 - bound_count(0, from).min;
    }
    return query_has(query, OPTION_BEFORE) &&
           (from <= 2 || query->n > bound_count(0, from - 1).max);
}

bool query_check_numbers(const struct query *query, struct problem *problem) {
    if (query->lo > query->hi) {
        return problem_set(problem, PROBLEM_OUT_OF_RANGE,
                           "lo (%" PRIu64 ") is above hi (%" PRIu64 "); give the lower end first",
                           query->lo, query->hi);
    }
    if (query->kind == QUERY_NTH && query->n == 0) {
        return problem_set(problem, PROBLEM_OUT_OF_RANGE,
                           "n must be at least 1: primes are counted from 1, and the first is 2");
    }
    if (query->kind == QUERY_FACTOR && query->n == 0) {
        return problem_set(
            problem, PROBLEM_OUT_OF_RANGE,
            "every prime divides 0, so it has no factorisation; n must be at least 1");
    }
    return !has_no_prime(query) || problem_set_no_prime(problem, query);
}
