// The input is a method, a target and an Accept header, one a line. A refusal must make a clean
// problem document, and an accepted request must mean the same as its plainest spelling.
#include "daemon/http/request.h"
#include "tests/fuzz/fuzz_target.h"

#include <inttypes.h>
#include <jansson.h>

static void check_problem(const struct http_problem *problem) {
    REQUIRE(problem->status >= 400 && problem->status < 500);
    REQUIRE(problem->detail[0] != '\0' && is_one_printable_line(problem->detail));
    char text[PROBLEM_JSON_SIZE];
    json_t *body = json_loadb(text, problem_json(problem, text), 0, NULL);
    const char *detail = json_string_value(json_object_get(body, "detail"));
    REQUIRE(detail != NULL && strcmp(detail, problem->detail) == 0);
    json_decref(body);
}

static void spell_plainly(const struct request *request, FILE *out) {
    const struct query *query = &request->query;
    fprintf(out, "/%s", request->route->name);
    if (request->route->arguments == 2) {
        fprintf(out, "/%" PRIu64 "/%" PRIu64, query->lo, query->hi);
    } else if (!request->is_batch) {
        fprintf(out, "/%" PRIu64, query->n);
    }
    const char *const methods[] = {"", "method=sieve", "method=formula"};
    fprintf(out, "?%s%s", methods[query->method], query->verify ? "&verify=1" : "");
    const struct {
        const char *name;
        uint64_t value;
    } options[OPTION_KINDS] = {
        [OPTION_AFTER] = {"after", query->from},     [OPTION_BEFORE] = {"before", query->from},
        [OPTION_TUPLET] = {"tuplet", query->tuplet}, [OPTION_MOD] = {"mod", query->modulus},
        [OPTION_REM] = {"rem", query->residue},      [OPTION_LIMIT] = {"limit", query->limit},
        [OPTION_COUNT] = {"count", query->draws},    [OPTION_SEED] = {"seed", query->seed},
    };
    for (uint32_t i = 0; i < OPTION_KINDS; i++) {
        if (options[i].name != NULL && request->given >> i & 1) {
            fprintf(out, "&%s=%" PRIu64, options[i].name, options[i].value);
        }
    }
}

static void check_query(const char *method, const struct request *request) {
    char target[512];
    FILE *out = fmemopen(target, sizeof target, "w");
    REQUIRE(out != NULL);
    spell_plainly(request, out);
    fclose(out);
    struct request again;
    struct http_problem problem;
    REQUIRE(request_parse(method, target, NULL, &again, &problem));
    REQUIRE(again.route == request->route && query_equal(&again.query, &request->query));
    REQUIRE(request->format != FORMAT_BINARY || request->route->shape == SHAPE_LIST);
    REQUIRE(!request->wants_events || request->format == FORMAT_JSON);

    struct answer answer = {0};
    if (query_validate(&request->query, &answer)) {
        REQUIRE(request->query.lo <= request->query.hi);
        REQUIRE(query_item_width(&request->query) <= LARGEST_TUPLET);
    } else {
        problem_set_from_answer(&problem, &answer);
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
    struct http_problem problem = {0};
    if (!request_parse(method, target, accept, &request, &problem)) {
        check_problem(&problem);
    } else {
        REQUIRE((request.given & ~request.route->options) == 0);
        REQUIRE(request.is_batch == (strcmp(method, "POST") == 0));
        if (route_is_query(request.route)) {
            check_query(method, &request);
        }
    }
    free(target);
    free(text);
    return 0;
}
