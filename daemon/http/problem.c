// The table of error codes, and their JSON.
#include "daemon/http/problem.h"

#include <jansson.h>
#include <microhttpd.h>
#include <stdarg.h>
#include <stdio.h>

static const struct {
    const char *name;
    uint32_t status;
    const char *header_name, *header_value;
} CODES[PROBLEM_CODES] = {
    [PROBLEM_NONE] = {"ok", 200, NULL, NULL},
    [PROBLEM_INVALID_NUMBER] = {"invalid_number", 400, NULL, NULL},
    [PROBLEM_OUT_OF_RANGE] = {"out_of_range", 400, NULL, NULL},
    [PROBLEM_INVALID_REQUEST] = {"invalid_request", 400, NULL, NULL},
    [PROBLEM_UNAUTHORIZED] = {"unauthorized", 401, "WWW-Authenticate", "Bearer realm=\"primed\""},
    [PROBLEM_NO_SUCH_PRIME] = {"no_such_prime", 404, NULL, NULL},
    [PROBLEM_NOT_FOUND] = {"not_found", 404, NULL, NULL},
    [PROBLEM_METHOD_NOT_ALLOWED] = {"method_not_allowed", 405, "Allow", "GET, HEAD"},
    [PROBLEM_TOO_LARGE] = {"too_large", 413, NULL, NULL},
    [PROBLEM_TOO_EXPENSIVE] = {"too_expensive", 422, NULL, NULL},
    [PROBLEM_BUSY] = {"busy", 503, "Retry-After", "1"},
    [PROBLEM_BACKEND_FAILED] = {"backend_failed", 503, NULL, NULL},
    [PROBLEM_TIMEOUT] = {"timeout", 504, NULL, NULL},
};

bool http_problem_set(struct http_problem *problem, const enum problem_code code,
                      const char *format, ...) {
    problem->code = code;
    problem->status = CODES[code].status;
    problem->header_name = CODES[code].header_name;
    problem->header_value = CODES[code].header_value;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem->detail, sizeof problem->detail, format, arguments);
    va_end(arguments);
    return false;
}

bool http_problem_set_no_memory(struct http_problem *problem) {
    return http_problem_set(problem, PROBLEM_BUSY,
                            "the daemon is out of memory: try again shortly");
}

bool problem_set_from_answer(struct http_problem *problem, const struct answer *answer) {
    static const enum problem_code codes[] = {
        [ANSWER_OUT_OF_RANGE] = PROBLEM_OUT_OF_RANGE,
        [ANSWER_INVALID_REQUEST] = PROBLEM_INVALID_REQUEST,
        [ANSWER_NO_SUCH_PRIME] = PROBLEM_NO_SUCH_PRIME,
        [ANSWER_TOO_EXPENSIVE] = PROBLEM_TOO_EXPENSIVE,
        [ANSWER_BUSY] = PROBLEM_BUSY,
        [ANSWER_BACKEND_FAILED] = PROBLEM_BACKEND_FAILED,
    };
    return http_problem_set(problem, codes[answer->status], "%s", answer->detail);
}

size_t problem_json(const struct http_problem *problem, char out[PROBLEM_JSON_SIZE]) {
    const char *title = MHD_get_reason_phrase_for(problem->status);
    const char *code = CODES[problem->code].name;
    json_t *body = json_pack("{s:i, s:s, s:s, s:s}", "status", (int)problem->status, "title", title,
                             "code", code, "detail", problem->detail);
    size_t length = body == NULL ? 0 : json_dumpb(body, out, PROBLEM_JSON_SIZE, JSON_COMPACT);
    json_decref(body);
    if (length == 0 || length >= PROBLEM_JSON_SIZE) {
        length = (size_t)snprintf(
            out, PROBLEM_JSON_SIZE,
            "{\"status\":%u,\"title\":\"%s\",\"code\":\"%s\",\"detail\":\"no memory to say more\"}",
            problem->status, title, code);
    }
    out[length] = '\n';
    return length + 1;
}
