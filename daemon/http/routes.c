// A new query is a row here, and a shape in render.c if none fits.
#include "daemon/http/routes.h"

#include <assert.h>
#include <string.h>

#define PLAIN OPTION_BIT(FORMAT)
#define COUNTED (PLAIN | OPTION_BIT(METHOD) | OPTION_BIT(VERIFY))
#define CLASS (OPTION_BIT(MOD) | OPTION_BIT(REM))

const struct route ROUTES[] = {
    {"isprime", SHAPE_TRUTH, QUERY_IS_PRIME, "is_prime", 1, PLAIN, false},
    {"nth", SHAPE_NUMBER, QUERY_NTH, "prime", 1, COUNTED | OPTION_BIT(AFTER) | OPTION_BIT(BEFORE),
     false},
    {"pi", SHAPE_NUMBER, QUERY_PI, "count", 1, COUNTED, false},
    {"next", SHAPE_NUMBER, QUERY_NEXT, "prime", 1, PLAIN | CLASS, false},
    {"prev", SHAPE_NUMBER, QUERY_PREVIOUS, "prime", 1, PLAIN | CLASS, false},
    {"factor", SHAPE_FACTORS, QUERY_FACTOR, "factors", 1, PLAIN, false},
    {"count", SHAPE_NUMBER, QUERY_COUNT, "count", 2, COUNTED | CLASS | OPTION_BIT(TUPLET), false},
    {"sum", SHAPE_WIDE_NUMBER, QUERY_SUM, "sum", 2, PLAIN | CLASS, false},
    {"gaps", SHAPE_GAPS, QUERY_GAPS, "gaps", 2, PLAIN, false},
    {"primes", SHAPE_LIST, QUERY_PRIMES, "primes", 2,
     PLAIN | CLASS | OPTION_BIT(TUPLET) | OPTION_BIT(LIMIT), false},
    {"random", SHAPE_LIST, QUERY_RANDOM, "primes", 2, PLAIN | OPTION_BIT(COUNT) | OPTION_BIT(SEED),
     false},

    {.name = "", .shape = SHAPE_PAGE, .needs_no_token = true},
    {.name = "healthz", .shape = SHAPE_HEALTH, .needs_no_token = true},
    {.name = "readyz", .shape = SHAPE_READINESS, .needs_no_token = true},
    {.name = "status", .shape = SHAPE_STATUS},
    {.name = "metrics", .shape = SHAPE_METRICS},
    {.name = "openapi.json", .shape = SHAPE_OPENAPI},
};

static_assert(sizeof ROUTES / sizeof *ROUTES == ROUTE_COUNT, "ROUTE_COUNT sizes the counters");

const struct route *route_named(const char *name, const size_t length) {
    for (const struct route *route = ROUTES; route < ROUTES + ROUTE_COUNT; route++) {
        if (strlen(route->name) == length && memcmp(route->name, name, length) == 0) {
            return route;
        }
    }
    return NULL;
}
