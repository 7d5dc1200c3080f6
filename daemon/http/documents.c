// In /status, as in answers, a number that can pass 2^53 is a string.
#include "daemon/http/documents.h"

#include "daemon/api/decimal.h"
#include "daemon/http/metrics.h"
#include "daemon/http/reply.h"
#include "daemon/web/web_assets.h"
#include "kernels/math/monotonic.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

static json_t *exact(const uint64_t value) {
    char digits[DECIMAL_MAX_DIGITS];
    return json_stringn(digits, (size_t)(decimal_write(digits, value) - digits));
}

// NULL if out of memory.
static char *status_json(const struct server *server) {
    struct engine_stats engine;
    struct scheduler_stats queue;
    engine_describe(server->config.engine, &engine);
    scheduler_describe(server->config.scheduler, &queue);
    const struct backend_info *backend = &engine.backend;
    // clang-format off
    json_t *status = json_pack(
        "{s:s, s:s, s:s, s:o, s:b, s:f, s:I, s:f, s:{s:I, s:I, s:I, s:I, s:I, s:I},"
        " s:{s:I, s:I, s:o, s:I, s:I, s:I, s:I}, s:{s:I, s:I, s:I, s:I, s:I, s:I, s:I, s:I},"
        " s:{s:I, s:I, s:I, s:I, s:I}, s:{s:I, s:I}}",
        "version", PRIMED_VERSION,
        "backend", backend->name,
        "device", backend->device,
        "limit", exact(engine.limit),
        "ready", engine.ready,
        "uptime_seconds", monotonic_seconds() - server->opened_at,
        "launches", (json_int_t)backend->launches,
        "longest_launch_ms", backend->longest_launch_seconds * 1e3,
        "memory",
            "device_total_bytes", (json_int_t)backend->memory_total,
            "device_used_bytes", (json_int_t)backend->memory_used,
            "resident_bytes", (json_int_t)engine.resident_bytes,
            "rank_bytes", (json_int_t)engine.rank_bytes,
            "batch_capacity_bytes", (json_int_t)server->batch_memory.capacity,
            "batch_used_bytes", (json_int_t)server->batch_memory.used,
        "cache",
            "capacity_bytes", (json_int_t)engine.cache_capacity_bytes,
            "used_bytes", (json_int_t)engine.cache_used_bytes,
            "pinned_limit", exact(engine.cache_pinned_limit),
            "pages", (json_int_t)engine.cache_pages,
            "misses", (json_int_t)engine.cache_misses,
            "anchors", (json_int_t)engine.anchors,
            "anchor_hits", (json_int_t)engine.anchor_hits,
        "queue",
            "capacity", (json_int_t)queue.capacity,
            "jobs", (json_int_t)queue.jobs,
            "running", (json_int_t)queue.running,
            "finished", (json_int_t)queue.finished,
            "cancelled", (json_int_t)queue.cancelled,
            "timed_out", (json_int_t)queue.timed_out,
            "refused", (json_int_t)queue.refused,
            "shared", (json_int_t)queue.shared,
        "http",
            "threads", (json_int_t)server->config.threads,
            "connections", (json_int_t)server_connections(server),
            "max_connections", (json_int_t)server->config.max_connections,
            "streams", (json_int_t)server->streams.used,
            "max_streams", (json_int_t)server->streams.capacity,
        "faults",
            "failed_checks", (json_int_t)engine.failed_checks,
            "backend", (json_int_t)engine.backend_faults);
    // clang-format on
    enum { STATUS_BYTES = 4096 };
    char *text = status == NULL ? NULL : calloc(1, STATUS_BYTES + 2);
    const size_t length = text == NULL ? 0
                                       : json_dumpb(status, text, STATUS_BYTES,
                                                    JSON_COMPACT | JSON_REAL_PRECISION(9));
    json_decref(status);
    if (length == 0 || length > STATUS_BYTES) {
        free(text);
        return NULL;
    }
    text[length] = '\n';
    return text;
}

static enum MHD_Result reply_text(struct connection *connection, const char *type,
                                  const char *text) {
    return reply_document(connection, type, text, text == NULL ? 0 : strlen(text));
}

static enum MHD_Result reply_and_free(struct connection *connection, const char *type, char *text) {
    const enum MHD_Result result = reply_text(connection, type, text);
    free(text);
    return result;
}

static enum MHD_Result reply_readiness(struct connection *connection) {
    const struct server *server = connection->loop->server;
    if (server->state != SERVER_SERVING) {
        problem_set_stopping(&connection->problem, server);
    } else if (engine_lost(server->config.engine)) {
        http_problem_set(&connection->problem, PROBLEM_BACKEND_FAILED,
                         "the back end has failed: the daemon needs a restart");
    } else if (!engine_ready(server->config.engine)) {
        http_problem_set(&connection->problem, PROBLEM_BUSY,
                         "the resident sieve is still being built and checked: try again shortly");
    } else {
        return reply_text(connection, JSON_CONTENT_TYPE, "{\"status\":\"ready\"}\n");
    }
    return reply_problem(connection);
}

enum MHD_Result documents_reply(struct connection *connection) {
    const struct server *server = connection->loop->server;
    switch (connection->request.route->shape) {
    case SHAPE_PAGE:
        return reply_document(connection, "text/html; charset=utf-8", web_page.bytes,
                              web_page.size);
    case SHAPE_OPENAPI:
        return reply_document(connection, JSON_CONTENT_TYPE, web_openapi.bytes, web_openapi.size);
    case SHAPE_READINESS:
        return reply_readiness(connection);
    case SHAPE_STATUS:
        return reply_and_free(connection, JSON_CONTENT_TYPE, status_json(server));
    case SHAPE_METRICS:
        return reply_and_free(connection, METRICS_CONTENT_TYPE, metrics_text(server));
    default:
        return reply_text(connection, JSON_CONTENT_TYPE, "{\"status\":\"ok\"}\n");
    }
}
