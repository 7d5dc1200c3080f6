// Only spelling and combinations are checked here. The query layer judges the values.
#include "daemon/http/request_options.h"

#include "daemon/http/url_part.h"

#include <stdio.h>
#include <string.h>

static const char *const NAMES[OPTION_KINDS] = {
    [OPTION_FORMAT] = "format", [OPTION_AFTER] = "after",   [OPTION_BEFORE] = "before",
    [OPTION_METHOD] = "method", [OPTION_VERIFY] = "verify", [OPTION_TUPLET] = "tuplet",
    [OPTION_MOD] = "mod",       [OPTION_REM] = "rem",       [OPTION_LIMIT] = "limit",
    [OPTION_COUNT] = "count",   [OPTION_SEED] = "seed",
};

static bool reject_name(const struct route *route, struct url_part *name,
                        struct http_problem *problem) {
    char known[128] = "";
    size_t length = 0;
    for (uint32_t option = 0; option < OPTION_KINDS; option++) {
        if (route->options >> option & 1) {
            length += (size_t)snprintf(known + length, sizeof known - length, "%s%s",
                                       length == 0 ? "" : ", ", NAMES[option]);
        }
    }
    return http_problem_set(problem, PROBLEM_INVALID_REQUEST, "/%s has no option '%s': it takes %s",
                            route->name, url_part_echo(name), length == 0 ? "none" : known);
}

static bool reject_word(const enum request_option option, struct url_part *value,
                        const char *choices, struct http_problem *problem) {
    return http_problem_set(problem, PROBLEM_INVALID_REQUEST, "%s is '%s': use %s", NAMES[option],
                            url_part_echo(value), choices);
}

static bool read_format(struct request *request, struct url_part *value,
                        struct http_problem *problem) {
    const bool is_list = request->route->shape == SHAPE_LIST;
    if (url_part_is(value, "json")) {
        request->format = FORMAT_JSON;
        return true;
    }
    request->wants_events = false; // events carry JSON only
    request->format = url_part_is(value, "text") ? FORMAT_TEXT : FORMAT_BINARY;
    return request->format == FORMAT_TEXT || (is_list && url_part_is(value, "binary")) ||
           reject_word(OPTION_FORMAT, value,
                       is_list ? "json, text or binary"
                               : "json or text (binary is for /primes and /random)",
                       problem);
}

static bool read_value(struct request *request, const enum request_option option,
                       struct url_part *value, struct http_problem *problem) {
    struct query *query = &request->query;
    uint64_t *const numbers[OPTION_KINDS] = {
        [OPTION_AFTER] = &query->from,    [OPTION_BEFORE] = &query->from,
        [OPTION_TUPLET] = &query->tuplet, [OPTION_MOD] = &query->modulus,
        [OPTION_REM] = &query->residue,   [OPTION_LIMIT] = &query->limit,
        [OPTION_COUNT] = &query->draws,   [OPTION_SEED] = &query->seed,
    };
    switch (option) {
    case OPTION_FORMAT:
        return read_format(request, value, problem);
    case OPTION_METHOD:
        query->method = url_part_is(value, "sieve") ? METHOD_SIEVE : METHOD_FORMULA;
        return query->method == METHOD_SIEVE || url_part_is(value, "formula") ||
               reject_word(option, value, "sieve or formula", problem);
    case OPTION_VERIFY:
        query->verify = url_part_is(value, "1") || url_part_is(value, "true");
        return query->verify || url_part_is(value, "0") || url_part_is(value, "false") ||
               reject_word(option, value, "1 or 0", problem);
    default:
        return url_part_number(value, NAMES[option], numbers[option], problem);
    }
}

static bool combine(struct request *request, struct http_problem *problem) {
    const bool after = request->given & OPTION_BIT(AFTER);
    const bool before = request->given & OPTION_BIT(BEFORE);
    struct query *query = &request->query;
    query->origin = after ? NTH_AFTER : before ? NTH_BEFORE : NTH_FROM_START;
    query->has_tuplet = request->given & OPTION_BIT(TUPLET);
    query->has_limit = request->given & OPTION_BIT(LIMIT);
    query->has_class = request->given & OPTION_BIT(MOD);
    if (after && before) {
        return http_problem_set(problem, PROBLEM_INVALID_REQUEST, "give after or before, not both");
    }
    return query->has_class == (bool)(request->given & OPTION_BIT(REM)) ||
           http_problem_set(
               problem, PROBLEM_INVALID_REQUEST,
               "mod and rem go together, as in mod=4&rem=1 (quote the URL in a shell)");
}

bool request_read_options(struct request *request, const char *text, struct http_problem *problem) {
    struct url_part name, value;
    for (text += strspn(text, "&"); *text != '\0'; text += strspn(text, "&")) {
        text = url_part_read(&name, text, "=&");
        text = url_part_read(&value, text + (*text == '='), "&");
        uint32_t option = 0;
        while (option < OPTION_KINDS && !url_part_is(&name, NAMES[option])) {
            option++;
        }
        if (!(request->route->options >> option & 1)) {
            return reject_name(request->route, &name, problem);
        }
        if (request->given >> option & 1) {
            return http_problem_set(problem, PROBLEM_INVALID_REQUEST,
                                    "the option %s is given twice: give it once", NAMES[option]);
        }
        request->given |= UINT32_C(1) << option;
        if (!read_value(request, option, &value, problem)) {
            return false;
        }
    }
    return combine(request, problem);
}

// In thousandths. `at` follows the name of a media range, which ends at `end`.
static uint32_t weight_of(const char *at, const char *end) {
    while ((at = memchr(at, ';', (size_t)(end - at))) != NULL) {
        at += 1 + strspn(at + 1, " \t");
        if (strncasecmp(at, "q=0", 3) == 0) {
            uint32_t weight = 0;
            at += 3 + (at[3] == '.');
            for (uint32_t place = 100; *at >= '0' && *at <= '9'; place /= 10) {
                weight += place * (uint32_t)(*at++ - '0');
            }
            return weight;
        }
    }
    return 1000;
}

void request_read_accept(struct request *request, const char *accept) {
    static const struct {
        const char *name;
        enum reply_format format;
        bool events;
    } types[] = {
        {"*/*", FORMAT_JSON, false},
        {"application/json", FORMAT_JSON, false},
        {"text/plain", FORMAT_TEXT, false},
        {"text/event-stream", FORMAT_JSON, true},
        {"application/octet-stream", FORMAT_BINARY, false},
    };
    uint32_t best = 1;
    for (const char *end; *(accept += strspn(accept, ", \t")) != '\0'; accept = end) {
        const size_t length = strcspn(accept, ",; \t");
        end = strchrnul(accept, ',');
        for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
            if (strlen(types[i].name) != length ||
                strncasecmp(accept, types[i].name, length) != 0 ||
                (types[i].format == FORMAT_BINARY && request->route->shape != SHAPE_LIST)) {
                continue;
            }
            // At equal weight a named type beats the wildcard.
            const uint32_t rank = 2 * weight_of(accept + length, end) + (i > 0);
            if (rank > best) {
                best = rank;
                request->format = types[i].format;
                request->wants_events = types[i].events && !request->is_head;
            }
        }
    }
}
