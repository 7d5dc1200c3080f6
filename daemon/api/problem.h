// An error as the API reports it: a stable code, and a detail that names the cause and the way out.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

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
    PROBLEM_BUSY, // worth a retry
    PROBLEM_BACKEND_FAILED,
    PROBLEM_TIMEOUT,
    PROBLEM_CODES,
};

enum { PROBLEM_DETAIL_SIZE = 448 };

struct problem {
    enum problem_code code;
    uint32_t status; // the code's usual one, unless a closer one is put in its place
    char detail[PROBLEM_DETAIL_SIZE];
};

// Both return false, so that a check can end in `return problem_set(...)`.
// A user's bytes go through echo_text first.
PRINTF_LIKE(3)
bool problem_set(struct problem *problem, enum problem_code code, const char *format, ...);
bool problem_set_no_memory(struct problem *problem);

// Such as "no_such_prime", and "ok" for PROBLEM_NONE.
const char *problem_code_name(enum problem_code code);
