// The table of routes: what each takes, and how its answer is written.
#pragma once

#include "daemon/query/query.h"

enum request_option {
    OPTION_FORMAT,
    OPTION_AFTER,
    OPTION_BEFORE,
    OPTION_METHOD,
    OPTION_VERIFY,
    OPTION_TUPLET,
    OPTION_MOD,
    OPTION_REM,
    OPTION_LIMIT,
    OPTION_COUNT,
    OPTION_SEED,
    OPTION_KINDS,
};

#define OPTION_BIT(name) (UINT32_C(1) << OPTION_##name)

// What the body holds. The first group are queries; the rest describe the daemon.
enum route_shape {
    SHAPE_TRUTH,
    SHAPE_NUMBER,
    SHAPE_WIDE_NUMBER,
    SHAPE_FACTORS,
    SHAPE_GAPS,
    SHAPE_LIST, // of any length, so it is streamed

    SHAPE_PAGE,
    SHAPE_OPENAPI,
    SHAPE_HEALTH,
    SHAPE_READINESS,
    SHAPE_STATUS,
    SHAPE_METRICS,
};

struct route {
    const char *name; // the first segment of the path
    enum route_shape shape;
    enum query_kind kind;
    const char *field;  // the JSON key of the answer
    uint32_t arguments; // 1 is /n, and such a route takes batches too; 2 is /lo/hi
    uint32_t options;   // OPTION_BITs
    bool needs_no_token;
};

enum { ROUTE_COUNT = 17 };

extern const struct route ROUTES[];

static inline bool route_is_query(const struct route *route) {
    return route->shape <= SHAPE_LIST;
}

// NULL if there is none.
const struct route *route_named(const char *name, size_t length);
