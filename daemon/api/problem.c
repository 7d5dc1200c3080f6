#include "daemon/api/problem.h"

#include <stdarg.h>
#include <stdio.h>

static const struct {
    const char *name;
    uint32_t status;
} CODES[PROBLEM_CODES] = {
    [PROBLEM_NONE] = {"ok", 200},
    [PROBLEM_INVALID_NUMBER] = {"invalid_number", 400},
    [PROBLEM_OUT_OF_RANGE] = {"out_of_range", 400},
    [PROBLEM_INVALID_REQUEST] = {"invalid_request", 400},
    [PROBLEM_UNAUTHORIZED] = {"unauthorized", 401},
    [PROBLEM_NO_SUCH_PRIME] = {"no_such_prime", 404},
    [PROBLEM_NOT_FOUND] = {"not_found", 404},
    [PROBLEM_METHOD_NOT_ALLOWED] = {"method_not_allowed", 405},
    [PROBLEM_TOO_LARGE] = {"too_large", 413},
    [PROBLEM_TOO_EXPENSIVE] = {"too_expensive", 422},
    [PROBLEM_BUSY] = {"busy", 503},
    [PROBLEM_BACKEND_FAILED] = {"backend_failed", 503},
    [PROBLEM_TIMEOUT] = {"timeout", 504},
};

bool problem_set(struct problem *problem, const enum problem_code code, const char *format, ...) {
    problem->code = code;
    problem->status = CODES[code].status;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem->detail, sizeof problem->detail, format, arguments);
    va_end(arguments);
    return false;
}

bool problem_set_no_memory(struct problem *problem) {
    return problem_set(problem, PROBLEM_BUSY, "the daemon is short of memory: try again shortly");
}

const char *problem_code_name(const enum problem_code code) {
    return CODES[code].name;
}
