// An error as the API reports it: a stable code, and a detail that names the cause and the way out.
#pragma once

#include "daemon/query/query.h"

enum problem_code {
    PROBLEM_NONE,
    PROBLEM_INVALID_NUMBER,
    PROBLEM_OUT_OF_RANGE,
    PROBLEM_INVALID_REQUEST,
    PROBLEM_UNAUTHORIZED,
    PROBLEM_NO_SUCH_PRIME,
    PROBLEM_NOT_FOUND,
    PROBLEM_METHOD_NOT_ALLOWED,
    PROBLEM_TOO_LARGE,
    PROBLEM_TOO_EXPENSIVE,
    PROBLEM_BUSY,
    PROBLEM_BACKEND_FAILED,
    PROBLEM_TIMEOUT,
    PROBLEM_CODES,
};

enum { PROBLEM_DETAIL_SIZE = 448, PROBLEM_JSON_SIZE = 1280 };

#define PROBLEM_CONTENT_TYPE "application/problem+json"

struct problem {
    enum problem_code code;
    uint32_t status;
    const char *header_name, *header_value; // what the status calls for, such as Allow; or NULL
    char detail[PROBLEM_DETAIL_SIZE];
};

// Each setter returns false, so that a check can end in `return problem_set(...)`.
// A user's bytes go through echo_text first.
__attribute__((format(printf, 3, 4))) bool
problem_set(struct problem *problem, enum problem_code code, const char *format, ...);
bool problem_set_no_memory(struct problem *problem);
bool problem_set_from_answer(struct problem *problem, const struct answer *answer);

const char *problem_code_name(enum problem_code code);

// Writes the RFC 9457 body and a newline, and returns their length. It cannot fail: without
// memory the detail is left vague.
size_t problem_json(const struct problem *problem, char out[PROBLEM_JSON_SIZE]);
