// The path: a route's name, then its numbers.
#include "daemon/http/request.h"

#include "daemon/http/request_options.h"
#include "daemon/http/url_part.h"

#include <string.h>

// A proxy may send http://host/path, which libmicrohttpd leaves whole.
static const char *skip_authority(const char *target) {
    if (*target == '/') {
        return target;
    }
    const size_t scheme = strncasecmp(target, "http://", 7) == 0    ? 7
                          : strncasecmp(target, "https://", 8) == 0 ? 8
                                                                    : 0;
    return scheme == 0 ? NULL : target + scheme + strcspn(target + scheme, "/?");
}

// The segments from `at` to the end of the path, where one trailing slash adds none.
static uint32_t count_segments(const char *at) {
    uint32_t count = 0;
    for (; *at != '\0' && *at != '?'; at++) {
        count += *at == '/' && at[1] != '\0' && at[1] != '?';
    }
    return count;
}

static bool reject_path(const char *target, const struct route *route,
                        struct http_problem *problem) {
    char echo[ECHO_SIZE];
    echo_text(echo, target, strcspn(target, "?"));
    if (route != NULL && route_is_query(route)) {
        return http_problem_set(problem, PROBLEM_NOT_FOUND, "there is no route '%s': use /%s/%s",
                                echo, route->name, route->arguments == 1 ? "N" : "LO/HI");
    }
    return http_problem_set(problem, PROBLEM_NOT_FOUND,
                            "there is no route '%s': try /isprime/97, or see / and /openapi.json",
                            echo);
}

static bool check_method(const char *method, struct request *request,
                         struct http_problem *problem) {
    const struct route *route = request->route;
    if (request->is_batch ? strcmp(method, "POST") == 0
                          : request->is_head || strcmp(method, "GET") == 0) {
        return true;
    }
    if (route->arguments == 1) {
        http_problem_set(problem, PROBLEM_METHOD_NOT_ALLOWED,
                         "GET /%s/N asks about one number, and POST /%s about those in its body",
                         route->name, route->name);
        problem->header_value = request->is_batch ? "POST" : problem->header_value;
        return false;
    }
    return http_problem_set(problem, PROBLEM_METHOD_NOT_ALLOWED, "/%s takes only GET and HEAD",
                            route->name);
}

static bool read_arguments(const char *at, struct request *request, struct http_problem *problem) {
    struct query *query = &request->query;
    struct url_part part;
    at = url_part_read(&part, at + 1, "/?");
    if (request->route->arguments == 1) {
        return url_part_number(&part, "n", &query->n, problem);
    }
    if (!url_part_number(&part, "lo", &query->lo, problem)) {
        return false;
    }
    url_part_read(&part, at + 1, "/?");
    return url_part_number(&part, "hi", &query->hi, problem);
}

bool request_parse(const char *method, const char *target, const char *accept,
                   struct request *request, struct http_problem *problem) {
    *request = (struct request){.is_head = strcmp(method, "HEAD") == 0};
    const char *at = skip_authority(target);
    if (at == NULL) {
        return reject_path(target, NULL, problem);
    }
    struct url_part name;
    at = url_part_read(&name, at + (*at == '/'), "/?");
    const struct route *route = route_named(name.text, name.length);
    const uint32_t segments = count_segments(at);
    request->is_batch = route != NULL && route->arguments == 1 && segments == 0;
    if (route == NULL || (segments != route->arguments && !request->is_batch)) {
        return reject_path(target, route, problem);
    }
    request->route = route;
    request->query.kind = route->kind;
    request->query.draws = route->kind == QUERY_RANDOM;
    if (!check_method(method, request, problem) ||
        (segments > 0 && !read_arguments(at, request, problem))) {
        return false;
    }
    if (accept != NULL && route_is_query(route)) {
        request_read_accept(request, accept);
    }
    // Links to the page gather parameters that nobody meant for it.
    const char *options = route->shape == SHAPE_PAGE ? NULL : strchr(at, '?');
    return options == NULL || request_read_options(request, options + 1, problem);
}

bool request_is_immutable(const struct request *request) {
    const struct query *query = &request->query;
    return !request->is_batch && !request->wants_events && !query->verify &&
           query->method == METHOD_CHEAPEST &&
           (query->kind != QUERY_RANDOM || request->given & OPTION_BIT(SEED));
}
