// Refuses what is malformed or plainly has no answer, before any work.
#include "daemon/query/validation.h"

#include <inttypes.h>

#include "daemon/query/density.h"
#include "kernels/math/primality.h"

static bool has_misplaced_option(const struct query *query) {
    const enum query_kind kind = query->kind;
    const bool counts = kind == QUERY_PI || kind == QUERY_NTH || kind == QUERY_COUNT;
    const bool selects = kind == QUERY_COUNT || kind == QUERY_PRIMES;
    const bool steps = kind == QUERY_NEXT || kind == QUERY_PREVIOUS;
    return ((query->method != METHOD_CHEAPEST || query->verify) && !counts) ||
           (query->origin != NTH_FROM_START && kind != QUERY_NTH) ||
           (query->has_tuplet && !selects) || (query->has_limit && kind != QUERY_PRIMES) ||
           (query->has_class && !selects && !steps && kind != QUERY_SUM);
}

static const char *option_fault(const struct query *query) {
    if (has_misplaced_option(query)) {
        return "an option does not apply to this query; leave it out";
    }
    if (query->has_tuplet && (query->tuplet < 2 || query->tuplet > LARGEST_TUPLET)) {
        return "tuplet must be from 2 (twins) to 6 (sextuplets)";
    }
    if (query->has_class && query->modulus == 0) {
        return "mod must be at least 1";
    }
    if (query->has_tuplet && query->has_class) {
        return "tuplet and mod cannot be combined; leave one of them out";
    }
    if (query->method == METHOD_FORMULA && (query->has_tuplet || query->has_class)) {
        return "the formula counts all primes, not tuplets or a class; leave method out";
    }
    if (query->has_limit && query->limit == 0) {
        return "limit must be at least 1";
    }
    if (query->kind == QUERY_RANDOM && (query->draws == 0 || query->draws > MAX_DRAWS)) {
        return "count must be from 1 to 1000000; for more draws, ask again with another seed";
    }
    return NULL;
}

enum step validate_options(const struct query *query, struct answer *answer) {
    const char *fault = option_fault(query);
    return fault == NULL ? STEP_DONE : answer_fail(answer, ANSWER_INVALID_REQUEST, "%s", fault);
}

enum step fail_no_such_prime(const struct query *query, struct answer *answer) {
    const enum answer_status status = ANSWER_NO_SUCH_PRIME;
    const bool upward = query->kind == QUERY_NEXT || query->origin == NTH_AFTER;
    const char *where = upward ? "below 2^64 and above" : "below";
    if (query->kind == QUERY_RANDOM) {
        return answer_fail(answer, status, "[%" PRIu64 ", %" PRIu64 "] holds no prime; widen it",
                           query->lo, query->hi);
    }
    if (query->kind == QUERY_NTH && query->origin == NTH_FROM_START) {
        return answer_fail(answer, status,
                           "only %" PRIu64 " primes lie below 2^64, so n must be at most that",
                           PRIMES_BELOW_2_64);
    }
    if (query->kind == QUERY_NTH) {
        return answer_fail(answer, status,
                           "the number of primes %s %" PRIu64 " is less than %" PRIu64
                           "; /count says how many there are",
                           where, query->from, query->n);
    }
    if (query->has_class) {
        return answer_fail(answer, status,
                           "no prime %s %" PRIu64 " is %" PRIu64 " mod %" PRIu64
                           "; a class holds more than one only if rem and mod are coprime",
                           where, query->n, query->residue, query->modulus);
    }
    return answer_fail(answer, status, "there is no prime %s %" PRIu64 ": the %s is %" PRIu64,
                       where, query->n, upward ? "last" : "first", upward ? LARGEST_PRIME : 2);
}

static bool has_no_prime(const struct query *query) {
    if (query->kind == QUERY_NEXT || query->kind == QUERY_PREVIOUS) {
        return query->kind == QUERY_NEXT ? query->n >= LARGEST_PRIME : query->n <= 2;
    }
    if (query->kind != QUERY_NTH) {
        return false;
    }
    if (query->n > PRIMES_BELOW_2_64) {
        return true;
    }
    if (query->origin == NTH_AFTER) {
        return query->from >= LARGEST_PRIME ||
               query->n > bound_count(query->from + 1, UINT64_MAX).most ||
               query->n > PRIMES_BELOW_2_64 - bound_count(0, query->from).least;
    }
    return query->origin == NTH_BEFORE &&
           (query->from <= 2 || query->n > bound_count(0, query->from - 1).most);
}

static enum step validate_numbers(const struct query *query, struct answer *answer) {
    if (query->lo > query->hi) {
        return answer_fail(answer, ANSWER_OUT_OF_RANGE,
                           "lo (%" PRIu64 ") is above hi (%" PRIu64 "); give the lower end first",
                           query->lo, query->hi);
    }
    if (query->kind == QUERY_NTH && query->n == 0) {
        return answer_fail(answer, ANSWER_OUT_OF_RANGE,
                           "n must be at least 1: primes are counted from 1, and the first is 2");
    }
    if (query->kind == QUERY_FACTOR && query->n == 0) {
        return answer_fail(
            answer, ANSWER_OUT_OF_RANGE,
            "every prime divides 0, so it has no factorisation; n must be at least 1");
    }
    return has_no_prime(query) ? fail_no_such_prime(query, answer) : STEP_DONE;
}

bool query_validate(const struct query *query, struct answer *answer) {
    return validate_options(query, answer) == STEP_DONE &&
           validate_numbers(query, answer) == STEP_DONE;
}
