// An error as the API reports it: a stable code, and a detail that names the cause and the way out.
#pragma once

#include "daemon/api/problem.h"
#include "daemon/query/query.h"

enum { PROBLEM_JSON_SIZE = 1280 };

#define PROBLEM_CONTENT_TYPE "application/problem+json"

struct http_problem {
    enum problem_code code;
    uint32_t status;
    const char *header_name, *header_value; // what the status calls for, such as Allow; or NULL
    char detail[PROBLEM_DETAIL_SIZE];
};

// Each setter returns false, so that a check can end in `return http_problem_set(...)`.
// A user's bytes go through echo_text first.
__attribute__((format(printf, 3, 4))) bool
http_problem_set(struct http_problem *problem, enum problem_code code, const char *format, ...);
bool http_problem_set_no_memory(struct http_problem *problem);
bool problem_set_from_answer(struct http_problem *problem, const struct answer *answer);

// Writes the RFC 9457 body and a newline, and returns their length. It cannot fail: without
// memory the detail is left vague.
size_t problem_json(const struct http_problem *problem, char out[PROBLEM_JSON_SIZE]);
