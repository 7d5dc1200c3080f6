// Lingering is bounded in time and in number; beyond that a refusal is only best effort.
#include "daemon/http/refusal.h"

#include "kernels/math/monotonic.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_LINGERERS = 32, DISCARD_BYTES = 1 << 16 };
static const double LINGER_SECONDS = 5;

struct lingerer {
    uv_poll_t readable;
    struct list link;
    int socket;
    double since;
};

void refusal_send(const int socket, const struct http_problem *problem) {
    char body[PROBLEM_JSON_SIZE], extra[128] = "", reply[PROBLEM_JSON_SIZE + 512];
    const size_t body_length = problem_json(problem, body);
    if (problem->header_name != NULL) {
        snprintf(extra, sizeof extra, "%s: %s\r\n", problem->header_name, problem->header_value);
    }
    const int length =
        snprintf(reply, sizeof reply,
                 "HTTP/1.1 %u %s\r\nConnection: close\r\nCache-Control: no-store\r\n"
                 "Content-Type: " PROBLEM_CONTENT_TYPE "\r\nContent-Length: %zu\r\n%s\r\n%.*s",
                 problem->status, MHD_get_reason_phrase_for(problem->status), body_length, extra,
                 (int)body_length, body);
    send(socket, reply, (size_t)length, MSG_DONTWAIT | MSG_NOSIGNAL);
    shutdown(socket, SHUT_WR);
}

bool refusal_discard_input(const int socket) {
    char unread[DISCARD_BYTES];
    const ssize_t length = recv(socket, unread, sizeof unread, MSG_DONTWAIT);
    return length > 0 || (length < 0 && (errno == EAGAIN || errno == EINTR));
}

static void free_lingerer(uv_handle_t *handle) {
    free(handle);
}

static void close_lingerer(struct loop *loop, struct lingerer *lingerer) {
    list_remove(&lingerer->link);
    loop->lingerer_count--;
    uv_close((uv_handle_t *)&lingerer->readable, free_lingerer);
    close(lingerer->socket);
}

static void on_readable(uv_poll_t *handle, const int status, const int events) {
    (void)events;
    struct lingerer *lingerer = container_of(handle, struct lingerer, readable);
    if (status < 0 || !refusal_discard_input(lingerer->socket)) {
        close_lingerer(handle->loop->data, lingerer);
    }
}

void refusal_send_and_linger(struct loop *loop, const int socket,
                             const struct http_problem *problem) {
    refusal_send(socket, problem);
    if (!refusal_discard_input(socket)) {
        return;
    }
    if (loop->lingerer_count == MAX_LINGERERS) {
        close_lingerer(loop, container_of(loop->lingerers.next, struct lingerer, link));
    }
    const int copy = fcntl(socket, F_DUPFD_CLOEXEC, 0);
    if (copy < 0) {
        return;
    }
    struct lingerer *lingerer = malloc(sizeof *lingerer);
    if (lingerer == NULL || uv_poll_init(&loop->events, &lingerer->readable, copy) != 0) {
        free(lingerer);
        close(copy);
        return;
    }
    lingerer->socket = copy;
    lingerer->since = monotonic_seconds();
    list_init(&lingerer->link);
    list_append(&loop->lingerers, &lingerer->link);
    loop->lingerer_count++;
    if (uv_poll_start(&lingerer->readable, UV_READABLE, on_readable) != 0) {
        close_lingerer(loop, lingerer);
    }
}

void lingerers_expire(struct loop *loop, const bool all) {
    const double now = monotonic_seconds();
    while (!list_empty(&loop->lingerers)) {
        struct lingerer *oldest = container_of(loop->lingerers.next, struct lingerer, link);
        if (!all && now - oldest->since < LINGER_SECONDS) {
            return;
        }
        close_lingerer(loop, oldest);
    }
}
