// The engine holds what queries share: a back end, the resident ranks, the cache and the anchors.
// Any thread may call any function here, unless its comment says otherwise.
#pragma once

#include "daemon/query/query.h"
#include "kernels/backend.h"

struct engine;

// Receives one line of text, on whichever thread has something to say.
typedef void line_reporter(void *context, const char *line);

struct engine_config {
    uint64_t limit; // 0 for the back end's default
    uint64_t cache_bytes;
    double timeout_seconds;        // for too_expensive; the caller keeps the deadline
    line_reporter *report_failure; // hears of each failed check and back-end fault; may be NULL
    void *report_context;
};

struct engine_stats {
    struct backend_info backend;
    bool ready, lost;
    uint64_t limit;          // the resident sieve covers at least [0, limit]
    uint64_t resident_bytes; // in the back end's memory
    uint64_t rank_bytes;     // on the host
    uint64_t cache_capacity_bytes, cache_used_bytes;
    uint64_t cache_pinned_limit; // numbers below it are always in the cache
    uint64_t cache_pages;        // recently used resident pages held now
    uint64_t cache_misses;       // pages copied on demand; hits are the answers of SOURCE_CACHE
    uint64_t anchors, anchor_hits;
    uint64_t failed_checks, backend_faults;
};

// Quick. NULL on failure, with the cause and the way out in `error`. The back end stays the
// caller's, to close after the engine.
struct engine *engine_open(struct backend *backend, const struct engine_config *config,
                           char error[ANSWER_DETAIL_SIZE]);

// After every computation is closed.
void engine_close(struct engine *engine);

// Advances the start-up by a few milliseconds, on one thread at a time. Returns false once it is
// over: with ANSWER_OK the engine is ready, and anything else is fatal. Until it is ready, queries
// that need no sieve are answered and the rest get ANSWER_BUSY.
bool engine_start_step(struct engine *engine, struct answer *outcome);

bool engine_ready(const struct engine *engine);

// Whether the back end has had an error that only a new process recovers from.
bool engine_lost(const struct engine *engine);

// How long the back-end call now running has taken, or 0: a stuck launch shows here.
double engine_call_seconds(const struct engine *engine);

void engine_describe(struct engine *engine, struct engine_stats *stats);

// For event loops: never waits for a job, and takes microseconds (a hard factorisation, up to
// about a millisecond). True if `answer` is final, be it a result or an error; false if the query
// needs a computation, as every valid list does.
bool engine_answer_now(struct engine *engine, const struct query *query, struct answer *answer);
