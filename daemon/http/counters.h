// What one loop has served. Only its own thread writes, so counting takes no lock and shares no
// cache line; /metrics adds the loops up.
#pragma once

#include <stdatomic.h>

#include "daemon/api/answer.h"
#include "daemon/http/request.h"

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

// The extra source is for replies without one.
struct counters {
    counter_t outcomes[ROUTES][OUTCOME_KINDS];
    struct latencies latencies[ROUTES][SOURCES + 1];
    counter_t connections_refused, connections_evicted;
};

static inline void counter_add(counter_t *counter, const uint64_t amount) {
    const uint64_t before = atomic_load_explicit(counter, memory_order_relaxed);
    atomic_store_explicit(counter, before + amount, memory_order_relaxed);
}

static inline void counters_record(struct counters *counters, const enum route route,
                                   const uint32_t outcome, const enum source source,
                                   const double seconds) {
    const uint64_t nanoseconds = (uint64_t)(seconds * 1e9);
    size_t bucket = 0;
    for (uint64_t bound = 10000; bucket < LATENCY_BUCKETS - 1 && nanoseconds > bound; bound *= 10) {
        bucket++;
    }
    counter_add(&counters->outcomes[route][outcome], 1);
    counter_add(&counters->latencies[route][source].buckets[bucket], 1);
    counter_add(&counters->latencies[route][source].nanoseconds, nanoseconds);
}
