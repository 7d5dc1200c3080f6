// What one loop has served. Only its own thread writes, so counting takes no lock and shares no
// cache line; /metrics adds the loops up.
#pragma once

#include "daemon/http/problem.h"
#include "daemon/http/routes.h"

#include <stdatomic.h>

enum {
    LATENCY_BUCKETS = 9,               // up to 10 us, 100 us, ... 100 s, and longer
    OUTCOME_CANCELLED = PROBLEM_CODES, // the client left first
    OUTCOME_KINDS,
};

typedef _Atomic uint64_t counter_t;

struct latencies {
    counter_t buckets[LATENCY_BUCKETS];
    counter_t nanoseconds;
};

// The extra route is for requests that name none, and the extra source for replies without one.
struct counters {
    counter_t outcomes[ROUTE_COUNT + 1][OUTCOME_KINDS];
    struct latencies latencies[ROUTE_COUNT + 1][SOURCE_KINDS + 1];
    counter_t connections_refused, connections_evicted;
};

static inline void counter_add(counter_t *counter, const uint64_t amount) {
    const uint64_t before = atomic_load_explicit(counter, memory_order_relaxed);
    atomic_store_explicit(counter, before + amount, memory_order_relaxed);
}

static inline void counters_record(struct counters *counters, const struct route *route,
                                   const uint32_t outcome, const enum answer_source source,
                                   const double seconds) {
    const size_t index = route == NULL ? ROUTE_COUNT : (size_t)(route - ROUTES);
    const uint64_t nanoseconds = (uint64_t)(seconds * 1e9);
    size_t bucket = 0;
    for (uint64_t bound = 10000; bucket < LATENCY_BUCKETS - 1 && nanoseconds > bound; bound *= 10) {
        bucket++;
    }
    counter_add(&counters->outcomes[index][outcome], 1);
    counter_add(&counters->latencies[index][source].buckets[bucket], 1);
    counter_add(&counters->latencies[index][source].nanoseconds, nanoseconds);
}
