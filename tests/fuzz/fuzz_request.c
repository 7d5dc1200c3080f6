// The input is a method, a target and an Accept header, one a line. A refusal must make a clean
// problem document, and an accepted request must mean the same as its canonical text.
#include "daemon/http/refusal.h"
#include "daemon/query/validation.h"
#include "tests/fuzz/fuzz_target.h"

#include <jansson.h>

static void check_problem(const struct problem *problem) {
    REQUIRE(problem->status >= 400 && problem->status < 500);
    REQUIRE(problem->detail[0] != '\0' && is_one_printable_line(problem->detail));
    char text[PROBLEM_JSON_SIZE];
    json_t *body = json_loadb(text, problem_json(problem, text), 0, NULL);
    const char *detail = json_string_value(json_object_get(body, "detail"));
    REQUIRE(detail != NULL && strcmp(detail, problem->detail) == 0);
    json_decref(body);
}

static void check_query(const struct request *request) {
    const struct query *query = &request->query;
    char text[QUERY_TEXT_SIZE];
    struct request again;
    struct problem problem;
    query_text(query, text);
    REQUIRE(request_parse("GET", text, NULL, &again, &problem));
    REQUIRE(again.route == request->route && again.query.n == query->n);
    REQUIRE(again.query.lo == query->lo && again.query.hi == query->hi);
    for (enum option_kind option = 0; option < OPTION_KINDS; option++) {
        REQUIRE(option == OPTION_FORMAT || again.query.options[option] == query->options[option]);
        REQUIRE(!query_has(query, option) || option_fits(option, query->kind));
    }
    REQUIRE(again.query.big_n.count == query->big_n.count &&
            memcmp(again.query.big_n.limbs, query->big_n.limbs, query->big_n.count * 8) == 0);
    REQUIRE(again.query.lo_is_top == query->lo_is_top && again.query.hi_is_top == query->hi_is_top);
    REQUIRE(!format_is_binary(request->format) || PRIMED_QUERIES[query->kind].shape == SHAPE_LIST);
    REQUIRE(!request->wants_events || request->format == FORMAT_JSON);
    if (query_check_numbers(query, &problem)) {
        REQUIRE(query->lo <= query->hi && query_item_width(query) <= MAX_TUPLET);
    } else {
        check_problem(&problem);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, const size_t size) {
    char *text = terminated_copy(data, size);
    char *accept = text;
    const char *method = strsep(&accept, "\n");
    // A copy of its own, so that a read past the target's end is seen.
    char *target = strdup(accept == NULL ? "" : strsep(&accept, "\n"));
    REQUIRE(target != NULL);

    struct request request;
    struct problem problem = {0};
    if (!request_parse(method, target, accept, &request, &problem)) {
        check_problem(&problem);
    } else {

        REQUIRE(request.is_batch == (strcmp(method, "POST") == 0));
        if (request_is_query(&request)) {
            check_query(&request);
        }
    }
    free(target);
    free(text);
    return 0;
}
