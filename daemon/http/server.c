// Starts and stops the loops and the acceptor, in the order that libmicrohttpd needs: it may be
// stopped only when no connection is suspended, which a drain ensures.
#include "daemon/http/acceptor.h"
#include "daemon/http/loop.h"
#include "kernels/math/monotonic.h"

#include <errno.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

static void announce(struct server *server, const enum server_state state) {
    // First, so that no connection is delivered to a loop that has ended.
    acceptor_close(server->acceptor);
    server->acceptor = NULL;
    server->state = state;
    for (uint32_t i = 0; i < server->running_loops; i++) {
        loop_ring(&server->loops[i]);
    }
}

struct server *server_open(const struct server_config *config) {
    json_object_seed(0); // not thread-safe if left to first use
    struct server *server = calloc(1, sizeof *server);
    const size_t loop_bytes = config->threads * sizeof(struct loop);
    if (server == NULL ||
        (server->loops = aligned_alloc(_Alignof(struct loop), loop_bytes)) == NULL) {
        free(server);
        return NULL;
    }
    memset(server->loops, 0, loop_bytes);
    server->config = *config;
    server->opened_at = monotonic_seconds();
    server->batch_memory.capacity = config->batch_memory_bytes;
    server->streams.capacity = config->max_streams;
    while (server->running_loops < config->threads &&
           loop_start(&server->loops[server->running_loops], server)) {
        server->running_loops++;
    }
    if (server->running_loops < config->threads ||
        (server->acceptor = acceptor_open(server)) == NULL) {
        const int error = errno;
        server_drain(server);
        server_close(server);
        errno = error;
        return NULL;
    }
    return server;
}

void server_drain(struct server *server) {
    announce(server, SERVER_DRAINING);
}

void server_abort(struct server *server, const bool failed) {
    announce(server, failed ? SERVER_FAILING : SERVER_ABORTING);
}

bool server_drained(const struct server *server) {
    bool drained = true;
    for (uint32_t i = 0; i < server->running_loops; i++) {
        drained &= server->loops[i].ended;
    }
    return drained;
}

void server_close(struct server *server) {
    for (uint32_t i = 0; i < server->running_loops; i++) {
        loop_join(&server->loops[i]);
    }
    free(server->loops);
    free(server);
}

double server_silent_seconds(const struct server *server) {
    const double now = monotonic_seconds();
    double earliest = now;
    for (uint32_t i = 0; i < server->running_loops; i++) {
        const double ticked_at = server->loops[i].ticked_at;
        earliest = ticked_at < earliest ? ticked_at : earliest;
    }
    return now - earliest;
}

uint32_t server_connections(const struct server *server) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < server->config.threads; i++) {
        count += server->loops[i].connections;
    }
    return count;
}
