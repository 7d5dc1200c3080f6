#include "daemon/query/query.h"

bool query_equal(const struct query *a, const struct query *b) {
    return a->kind == b->kind && a->n == b->n && a->lo == b->lo && a->hi == b->hi &&
           a->origin == b->origin && a->from == b->from && a->method == b->method &&
           a->verify == b->verify && a->has_tuplet == b->has_tuplet &&
           a->has_class == b->has_class && a->has_limit == b->has_limit && a->tuplet == b->tuplet &&
           a->modulus == b->modulus && a->residue == b->residue && a->limit == b->limit &&
           a->draws == b->draws && a->seed == b->seed;
}

uint32_t query_item_width(const struct query *query) {
    switch (query->kind) {
    case QUERY_PRIMES:
        return query->has_tuplet ? (uint32_t)query->tuplet : 1;
    case QUERY_GAPS:
        return 2;
    case QUERY_RANDOM:
        return 1;
    default:
        return 0;
    }
}

const char *answer_status_code(const enum answer_status status) {
    static const char *const codes[] = {
        [ANSWER_OK] = "ok",
        [ANSWER_OUT_OF_RANGE] = "out_of_range",
        [ANSWER_INVALID_REQUEST] = "invalid_request",
        [ANSWER_NO_SUCH_PRIME] = "no_such_prime",
        [ANSWER_TOO_EXPENSIVE] = "too_expensive",
        [ANSWER_BUSY] = "busy",
        [ANSWER_BACKEND_FAILED] = "backend_failed",
    };
    return codes[status];
}

const char *answer_source_name(const enum answer_source source) {
    static const char *const names[SOURCE_KINDS] = {
        [SOURCE_CACHE] = "cache", [SOURCE_RESIDENT] = "resident", [SOURCE_TEST] = "test",
        [SOURCE_SIEVE] = "sieve", [SOURCE_FORMULA] = "formula",
    };
    return names[source];
}
