// Labels come only from the daemon's own tables, so their number is bounded and none needs
// escaping. A labelled series appears once it has counted something.
#include "daemon/http/metrics.h"

#include "kernels/math/monotonic.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_METRICS_BYTES = 256 << 10 };

struct page {
    char *text;
    size_t length; // MAX_METRICS_BYTES or more once it has overflowed
};

__attribute__((format(printf, 2, 3))) static void print(struct page *page, const char *format,
                                                        ...) {
    va_list arguments;
    va_start(arguments, format);
    if (page->length < MAX_METRICS_BYTES) {
        page->length += (size_t)vsnprintf(page->text + page->length,
                                          MAX_METRICS_BYTES - page->length, format, arguments);
    }
    va_end(arguments);
}

static void describe(struct page *page, const char *name, const char *type, const char *help) {
    print(page, "# HELP primed_%s %s.\n# TYPE primed_%s %s\n", name, help, name, type);
}

// Adds up the same counter of every loop, given the first loop's.
static uint64_t total(const struct server *server, const counter_t *first) {
    uint64_t sum = 0;
    for (uint32_t i = 0; i < server->config.threads; i++) {
        sum += *(const counter_t *)((const char *)first + i * sizeof(struct loop));
    }
    return sum;
}

static const char *route_label(const size_t route) {
    return route == ROUTE_COUNT                ? "none"
           : ROUTES[route].shape == SHAPE_PAGE ? "page"
                                               : ROUTES[route].name;
}

static void print_requests(struct page *page, const struct server *server) {
    describe(page, "requests_total", "counter", "Requests by route, and ok or the error's code");
    for (size_t route = 0; route <= ROUTE_COUNT; route++) {
        for (uint32_t outcome = 0; outcome < OUTCOME_KINDS; outcome++) {
            const uint64_t count = total(server, &server->loops->counters.outcomes[route][outcome]);
            if (count > 0) {
                print(page, "primed_requests_total{route=\"%s\",code=\"%s\"} %" PRIu64 "\n",
                      route_label(route),
                      outcome == OUTCOME_CANCELLED ? "cancelled" : problem_code_name(outcome),
                      count);
            }
        }
    }
}

static void print_histogram(struct page *page, const struct server *server, const size_t route,
                            const enum answer_source source) {
    static const char *const bounds[LATENCY_BUCKETS] = {"1e-05", "0.0001", "0.001", "0.01", "0.1",
                                                        "1",     "10",     "100",   "+Inf"};
    const struct latencies *first = &server->loops->counters.latencies[route][source];
    const uint64_t nanoseconds = total(server, &first->nanoseconds);
    if (nanoseconds == 0) {
        return;
    }
    char labels[64];
    snprintf(labels, sizeof labels, "route=\"%s\",source=\"%s\"", route_label(route),
             source == SOURCE_KINDS ? "none" : answer_source_name(source));
    uint64_t count = 0;
    for (size_t bucket = 0; bucket < LATENCY_BUCKETS; bucket++) {
        count += total(server, &first->buckets[bucket]);
        print(page, "primed_request_duration_seconds_bucket{%s,le=\"%s\"} %" PRIu64 "\n", labels,
              bounds[bucket], count);
    }
    print(page, "primed_request_duration_seconds_sum{%s} %.9f\n", labels,
          (double)nanoseconds * 1e-9);
    print(page, "primed_request_duration_seconds_count{%s} %" PRIu64 "\n", labels, count);
}

static void print_seconds(struct page *page, const char *name, const char *help,
                          const double seconds) {
    describe(page, name, "gauge", help);
    print(page, "primed_%s %.6f\n", name, seconds);
}

static void print_state(struct page *page, const struct server *server) {
    struct engine_stats engine;
    struct scheduler_stats queue;
    engine_describe(server->config.engine, &engine);
    scheduler_describe(server->config.scheduler, &queue);
    const struct counters *first = &server->loops->counters;
    const struct {
        const char *name, *help;
        uint64_t value;
    } rows[] = {
        {"ready", "Whether the resident sieve is built and checked", engine.ready},
        {"resident_limit", "The resident sieve covers the numbers up to this", engine.limit},
        {"resident_bytes", "Size of the resident sieve", engine.resident_bytes},
        {"device_memory_bytes", "Memory of the GPU, or of the host", engine.backend.memory_total},
        {"device_memory_used_bytes", "Memory that the back end holds", engine.backend.memory_used},
        {"launches_total", "Kernel launches, or steps on the CPU", engine.backend.launches},
        {"cache_capacity_bytes", "Host memory allowed for bitmaps", engine.cache_capacity_bytes},
        {"cache_used_bytes", "Host memory that holds bitmaps", engine.cache_used_bytes},
        {"cache_misses_total", "Pages copied from the resident sieve", engine.cache_misses},
        {"anchors", "Remembered values of pi", engine.anchors},
        {"anchor_hits_total", "Queries that used a remembered value", engine.anchor_hits},
        {"failed_checks_total", "Results that failed a check", engine.failed_checks},
        {"backend_faults_total", "Back-end calls that failed", engine.backend_faults},
        {"queue_capacity", "Jobs that the queue can hold", queue.capacity},
        {"queue_jobs", "Jobs in the queue", queue.jobs},
        {"jobs_finished_total", "Jobs that ran to their end", queue.finished},
        {"jobs_cancelled_total", "Jobs whose clients all left", queue.cancelled},
        {"jobs_timed_out_total", "Jobs that passed the timeout", queue.timed_out},
        {"jobs_refused_total", "Jobs that found the queue full", queue.refused},
        {"jobs_shared_total", "Requests that joined an equal job", queue.shared},
        {"connections", "Open connections", server_connections(server)},
        {"connections_refused_total", "Connections over the limit",
         total(server, &first->connections_refused)},
        {"connections_evicted_total", "Idle connections closed to make room",
         total(server, &first->connections_evicted)},
        {"streams", "Long replies being sent", server->streams.used},
        {"batch_memory_used_bytes", "Memory that batches hold", server->batch_memory.used},
    };
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        describe(page, rows[i].name, strstr(rows[i].name, "_total") ? "counter" : "gauge",
                 rows[i].help);
        print(page, "primed_%s %" PRIu64 "\n", rows[i].name, rows[i].value);
    }
    print_seconds(page, "longest_launch_seconds", "The longest kernel launch, or step on the CPU",
                  engine.backend.longest_launch_seconds);
    print_seconds(page, "uptime_seconds", "Time since the daemon began to serve",
                  monotonic_seconds() - server->opened_at);
    describe(page, "build_info", "gauge", "The version and the back end");
    print(page, "primed_build_info{version=\"%s\",backend=\"%s\"} 1\n", PRIMED_VERSION,
          engine.backend.name);
}

char *metrics_text(const struct server *server) {
    struct page page = {.text = malloc(MAX_METRICS_BYTES)};
    if (page.text == NULL) {
        return NULL;
    }
    print_requests(&page, server);
    describe(&page, "request_duration_seconds", "histogram",
             "Time from a request's first line to the end of its reply, by route and source");
    for (size_t route = 0; route <= ROUTE_COUNT; route++) {
        for (enum answer_source source = 0; source <= SOURCE_KINDS; source++) {
            print_histogram(&page, server, route, source);
        }
    }
    print_state(&page, server);
    if (page.length >= MAX_METRICS_BYTES) {
        free(page.text);
        return NULL;
    }
    return page.text;
}
