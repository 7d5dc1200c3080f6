// From request lines to queries, without a socket.
#include "daemon/http/bearer.h"
#include "daemon/http/request.h"

#include <criterion/criterion.h>

static struct request request;
static struct http_problem problem;

static bool get(const char *target) {
    return request_parse("GET", target, NULL, &request, &problem);
}

Test(request, spellings_of_one_path) {
    const char *targets[] = {"/isprime/1e9+7", "/isprime/1e9%2B7/", "/isprime/10%5e9%20+7?",
                             "/is%70rime/1e9+7/?&&", "HTTP://host:1/isprime/1,000,000,007"};
    for (size_t i = 0; i < sizeof targets / sizeof *targets; i++) {
        cr_assert(get(targets[i]), "%s: %s", targets[i], problem.detail);
        cr_assert(request.query.kind == QUERY_IS_PRIME && request.query.n == 1000000007);
    }
    cr_assert(get("http://host") && request.route->shape == SHAPE_PAGE);
    cr_assert(get("/?from=a-link") && request.route->shape == SHAPE_PAGE);
}

Test(request, options_reach_the_query) {
    const struct query *query = &request.query;
    cr_assert(get("/nth/5?before=1e9+7&method=formula&verify=1"));
    cr_assert(query->origin == NTH_BEFORE && query->from == 1000000007);
    cr_assert(query->method == METHOD_FORMULA && query->verify && !request_is_immutable(&request));
    cr_assert(get("/primes/3/2^64-1?rem=0&mod=7&limit=9&format=binary"));
    cr_assert(query->lo == 3 && query->hi == UINT64_MAX && request.format == FORMAT_BINARY);
    cr_assert(query->has_class && query->modulus == 7 && query->has_limit && query->limit == 9);
    cr_assert(get("/random/1/9") && query->draws == 1 && !request_is_immutable(&request));
    cr_assert(get("/random/1/9?seed=0&count=4") && query->draws == 4);
    cr_assert(request_is_immutable(&request));
    cr_assert(request_parse("POST", "/next/?mod=4&rem=1", NULL, &request, &problem));
    cr_assert(request.is_batch && query->has_class);
}

Test(request, errors_name_their_cause) {
    const struct {
        const char *method, *target;
        enum problem_code code;
        const char *expected;
    } rows[] = {
        {"GET", "/isprime/12%0034", PROBLEM_INVALID_NUMBER, "'12?34'"},
        {"GET", "/isprime/7%", PROBLEM_INVALID_NUMBER, "'7%'"},
        {"GET", "/count/1%2F2/3", PROBLEM_INVALID_NUMBER, "lo is '1/2'"},
        {"GET", "/count//3", PROBLEM_INVALID_NUMBER, "lo is ''"},
        {"GET", "/count/1/2^64", PROBLEM_OUT_OF_RANGE, "hi is '2^64'"},
        {"GET", "/count/1", PROBLEM_NOT_FOUND, "/count/LO/HI"},
        {"GET", "/pi/1/2", PROBLEM_NOT_FOUND, "/pi/N"},
        {"GET", "/pi%00x/1", PROBLEM_NOT_FOUND, "no route"},
        {"OPTIONS", "*", PROBLEM_NOT_FOUND, "'*'"},
        {"GET", "", PROBLEM_NOT_FOUND, "''"},
        {"GET", "/pi", PROBLEM_METHOD_NOT_ALLOWED, "GET /pi/N"},
        {"POST", "/pi/7", PROBLEM_METHOD_NOT_ALLOWED, "POST /pi"},
        {"DELETE", "/status", PROBLEM_METHOD_NOT_ALLOWED, "GET and HEAD"},
        {"GET", "/pi/7?tuplet=2", PROBLEM_INVALID_REQUEST, "'tuplet': it takes format, method,"},
        {"GET", "/status?%ff=1", PROBLEM_INVALID_REQUEST, "no option '?'"},
        {"GET", "/pi/7?format=binary", PROBLEM_INVALID_REQUEST, "json or text"},
        {"GET", "/pi/7?method", PROBLEM_INVALID_REQUEST, "sieve or formula"},
        {"GET", "/pi/7?verify=2", PROBLEM_INVALID_REQUEST, "1 or 0"},
        {"GET", "/pi/7?verify=1&verify=1", PROBLEM_INVALID_REQUEST, "twice"},
        {"GET", "/nth/7?after=1&before=9", PROBLEM_INVALID_REQUEST, "not both"},
        {"GET", "/next/7?mod=4", PROBLEM_INVALID_REQUEST, "go together"},
        {"GET", "/next/7?rem=1", PROBLEM_INVALID_REQUEST, "go together"},
        {"GET", "/primes/1/7?limit=-1", PROBLEM_OUT_OF_RANGE, "limit is '-1'"},
    };
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        cr_assert_not(request_parse(rows[i].method, rows[i].target, NULL, &request, &problem));
        cr_assert_eq(problem.code, rows[i].code, "%s: %s", rows[i].target, problem.detail);
        cr_assert_not_null(strstr(problem.detail, rows[i].expected), "%s", problem.detail);
    }
}

Test(request, a_long_number_is_refused_and_never_cut) {
    char target[1024] = "/pi/7";
    for (size_t length = 5; length < sizeof target - 2; length++) {
        target[length] = ' ';
        target[length + 1] = '1';
        cr_assert_not(get(target), "%zu", length);
    }
}

Test(request, accept_takes_the_heaviest_type) {
    const struct {
        const char *accept;
        enum reply_format format;
        bool events;
    } rows[] = {
        {"Text/Plain; charset=utf-8", FORMAT_TEXT, false},
        {"application/json, text/plain, */*", FORMAT_JSON, false},
        {"*/*, text/plain", FORMAT_TEXT, false},
        {"text/plain;q=0.5, */*", FORMAT_JSON, false},
        {"application/json;q=0.09,text/plain; q=0.1", FORMAT_TEXT, false},
        {"text/plain;q=0", FORMAT_JSON, false},
        {"text/html,application/xml;q=0.9,*/*;q=0.8", FORMAT_JSON, false},
        {"text/event-stream, application/json", FORMAT_JSON, true},
        {"application/octet-stream", FORMAT_JSON, false},
        {",;,; q=0.", FORMAT_JSON, false},
    };
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        cr_assert(request_parse("GET", "/pi/7", rows[i].accept, &request, &problem));
        cr_assert(request.format == rows[i].format && request.wants_events == rows[i].events, "%s",
                  rows[i].accept);
    }
    cr_assert(request_parse("GET", "/pi/7?format=json", "text/plain", &request, &problem));
    cr_assert_eq(request.format, FORMAT_JSON);
}

Test(request, only_the_whole_token_matches) {
    cr_assert(bearer_matches("Bearer abc", "abc") && bearer_matches("bearer   abc \t", "abc"));
    const char *wrong[] = {NULL,         "",          "Bearer",
                           "Bearer ",    "Bearer ab", "Bearer abcabc",
                           "Bearer abC", "Basic abc", "abc"};
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++) {
        cr_assert_not(bearer_matches(wrong[i], "abc"), "%zu", i);
    }
}
