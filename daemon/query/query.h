// A question and its answer, as plain data.
#pragma once

#include "kernels/math/factorization.h"

enum query_kind {
    QUERY_IS_PRIME,
    QUERY_NTH,
    QUERY_PI,
    QUERY_NEXT,
    QUERY_PREVIOUS,
    QUERY_FACTOR,
    QUERY_COUNT,
    QUERY_SUM,
    QUERY_PRIMES,
    QUERY_GAPS,
    QUERY_RANDOM,
    QUERY_KINDS,
};

enum query_method { METHOD_CHEAPEST, METHOD_SIEVE, METHOD_FORMULA };

enum nth_origin { NTH_FROM_START, NTH_AFTER, NTH_BEFORE };

enum { MAX_DRAWS = 1000000, LARGEST_TUPLET = 6, ANSWER_DETAIL_SIZE = 320 };

// Start from all zeros and set what the request gives. Values are validated here, not by callers.
struct query {
    enum query_kind kind;
    uint64_t n;      // the one argument of QUERY_IS_PRIME to QUERY_FACTOR
    uint64_t lo, hi; // the two of QUERY_COUNT to QUERY_RANDOM

    enum nth_origin origin;
    uint64_t from; // with NTH_AFTER or NTH_BEFORE
    enum query_method method;
    bool verify;
    bool has_tuplet, has_class, has_limit;
    uint64_t tuplet;
    uint64_t modulus, residue;
    uint64_t limit;       // the most items that QUERY_PRIMES lists
    uint64_t draws, seed; // QUERY_RANDOM
};

enum answer_status {
    ANSWER_OK,
    ANSWER_OUT_OF_RANGE,
    ANSWER_INVALID_REQUEST,
    ANSWER_NO_SUCH_PRIME,
    ANSWER_TOO_EXPENSIVE,
    ANSWER_BUSY, // not ready yet, or out of memory: worth a retry
    ANSWER_BACKEND_FAILED,
};

// In rising order of cost. An answer names the dearest tier that it used.
enum answer_source {
    SOURCE_CACHE,
    SOURCE_RESIDENT,
    SOURCE_TEST,
    SOURCE_SIEVE,
    SOURCE_FORMULA,
    SOURCE_KINDS,
};

struct answer {
    enum answer_status status;
    enum answer_source source;
    bool verified;
    bool has_next;  // QUERY_PRIMES stopped at its limit, and more remain
    uint64_t next;  // the `lo` to go on from
    uint64_t value; // 1 or 0, the prime, or the count of primes, list items or factors
    uint128_t sum;
    union {
        uint64_t factors[MAX_FACTORS];   // ascending, with repeats
        char detail[ANSWER_DETAIL_SIZE]; // unless ANSWER_OK: the cause and the way out
    };
};

// Whether two queries must get the same answer.
bool query_equal(const struct query *a, const struct query *b);

// False, with the error in `answer`, if the query is malformed or plainly has no answer.
bool query_validate(const struct query *query, struct answer *answer);

// The numbers in one item of a list: a prime; a tuplet's members; or a prime and the gap after it.
// 0 for a query that lists nothing. The query must be valid.
uint32_t query_item_width(const struct query *query);

// The names that the API uses.
const char *answer_status_code(enum answer_status status);
const char *answer_source_name(enum answer_source source);
