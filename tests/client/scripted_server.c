// One thread serves every connection, and allocates nothing: some tests make allocation fail.
#include "tests/client/scripted_server.h"

#include <arpa/inet.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_SOCKETS = 32 };

struct scripted_server server;
primed_client *client;

static struct pollfd sockets[MAX_SOCKETS]; // the first one listens
static struct sockaddr_in address;
static pthread_t thread;
static atomic_bool serving;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct scripted_reply script[MAX_REPLIES];
static size_t script_size;

static bool read_request(const int socket, char request[KEPT_REQUEST_BYTES]) {
    size_t size = 0;
    size_t total = SIZE_MAX;
    while (size < total) {
        char overflow[1 << 16];
        const bool keep = size < KEPT_REQUEST_BYTES - 1;
        const ssize_t got = keep ? read(socket, request + size, KEPT_REQUEST_BYTES - 1 - size)
                                 : read(socket, overflow, sizeof overflow);
        if (got <= 0) {
            return false;
        }
        size += (size_t)got;
        const char *head_end = strstr(request, "\r\n\r\n");
        const char *length = strstr(request, "Content-Length:");
        if (head_end) {
            total = (size_t)(head_end + 4 - request) +
                    (length ? strtoul(strchr(length, ':') + 1, NULL, 10) : 0);
        }
    }
    return true;
}

static bool answer(const int socket) {
    char request[KEPT_REQUEST_BYTES] = "";
    if (!read_request(socket, request)) {
        server.disconnects++;
        return false;
    }
    pthread_mutex_lock(&lock);
    memcpy(server.seen[server.requests % MAX_REPLIES], request, sizeof request);
    const size_t index = server.requests++;
    const struct scripted_reply reply = script[index < script_size ? index : script_size - 1];
    pthread_mutex_unlock(&lock);
    return send(socket, reply.bytes, reply.size, MSG_NOSIGNAL) >= 0 && !reply.hang_up;
}

static void *serve(void *unused) {
    while (serving) {
        if (poll(sockets, MAX_SOCKETS, 20) <= 0) {
            continue;
        }
        bool calling = sockets[0].revents;
        for (struct pollfd *socket = sockets + 1; socket < sockets + MAX_SOCKETS; socket++) {
            if (socket->revents && !answer(socket->fd)) {
                close(socket->fd);
                socket->fd = -1;
            } else if (socket->fd < 0 && calling) {
                socket->fd = accept(sockets[0].fd, NULL, NULL);
                server.connections++;
                calling = false;
            }
        }
    }
    return unused;
}

// A port that is bound but not listening refuses connections, and stays ours.
static void bind_port(void) {
    for (size_t i = 0; i < MAX_SOCKETS; i++) {
        sockets[i] = (struct pollfd){.fd = -1, .events = POLLIN};
    }
    socklen_t size = sizeof address;
    sockets[0].fd = socket(AF_INET, SOCK_STREAM, 0);
    cr_assert(setsockopt(sockets[0].fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0);
    cr_assert(bind(sockets[0].fd, (struct sockaddr *)&address, size) == 0);
    cr_assert(getsockname(sockets[0].fd, (struct sockaddr *)&address, &size) == 0);
}

void serving_begin(void) {
    serving = true;
    cr_assert(listen(sockets[0].fd, MAX_SOCKETS) == 0);
    cr_assert(pthread_create(&thread, NULL, serve, NULL) == 0);
}

void serving_refuse(void) {
    if (atomic_exchange(&serving, false)) {
        pthread_join(thread, NULL);
    }
    for (size_t i = 0; i < MAX_SOCKETS; i++) {
        close(sockets[i].fd);
    }
    bind_port();
}

void serving_start(void) {
    address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    bind_port();
    serving_begin();
    snprintf(server.url, sizeof server.url, "http://127.0.0.1:%d", ntohs(address.sin_port));
    EXPECT_STATUS(primed_open(server.url, &client), PRIMED_OK);
    primed_set_retry(client, 0);
}

void serving_stop(void) {
    primed_close(client);
    client = NULL;
    serving_refuse();
}

void serving_script(const struct scripted_reply *replies, const size_t count) {
    pthread_mutex_lock(&lock);
    memcpy(script, replies, count * sizeof *replies);
    script_size = count;
    server.requests = 0;
    pthread_mutex_unlock(&lock);
}

bool eventually(const atomic_size_t *counter, const size_t wanted) {
    for (int tries = 0; tries < 3000 && *counter < wanted; tries++) {
        poll(NULL, 0, 10);
    }
    return *counter >= wanted;
}

struct scripted_reply reply_raw(const char *text) {
    struct scripted_reply reply = {.size = strlen(text)};
    memcpy(reply.bytes, text, reply.size);
    return reply;
}

struct scripted_reply reply_with(const char *status, const char *body) {
    struct scripted_reply reply = {0};
    reply.size = (size_t)snprintf(reply.bytes, sizeof reply.bytes,
                                  "HTTP/1.1 %s\r\nContent-Length: %zu\r\n\r\n%s", status,
                                  strlen(body), body);
    for (char *at = reply.bytes; (at = strchr(at, '\'')) != NULL;) {
        *at = '"';
    }
    return reply;
}

struct scripted_reply reply_json(const char *body) {
    return reply_with("200 OK\r\nContent-Type: application/json", body);
}

struct scripted_reply reply_events(const char *body) {
    return reply_with("200 OK\r\nContent-Type: text/event-stream", body);
}

struct scripted_reply reply_binary(const uint64_t *primes, const size_t size,
                                   const size_t chunk_bytes) {
    struct scripted_reply reply = reply_raw("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n"
                                            "Content-Type: application/octet-stream\r\n\r\n");
    char *end = reply.bytes + reply.size;
    for (size_t at = 0; at < size; end = stpcpy(end, "\r\n")) {
        const size_t chunk_end = at + chunk_bytes < size ? at + chunk_bytes : size;
        end += sprintf(end, "%zx\r\n", chunk_end - at);
        for (; at < chunk_end; at++) {
            *end++ = (char)(primes[at / 8] >> at % 8 * 8);
        }
    }
    reply.size = (size_t)(stpcpy(end, "0\r\n\r\n") - reply.bytes);
    return reply;
}

struct scripted_reply stalled_at(struct scripted_reply reply, const size_t size) {
    reply.size = size;
    return reply;
}

struct scripted_reply cut_at(struct scripted_reply reply, const size_t size) {
    reply.hang_up = true;
    return stalled_at(reply, size);
}
