// One HTTP thread: a libuv loop that drives its own libmicrohttpd daemon. Also the state that the
// loops share.
#pragma once

#include "daemon/http/allowance.h"
#include "daemon/http/counters.h"
#include "daemon/http/reply_slots.h"
#include "daemon/http/server.h"

#include <microhttpd.h>
#include <pthread.h>
#include <uv.h>

enum { LOOP_MAX_ARRIVALS = 32 };

enum server_state { SERVER_SERVING, SERVER_DRAINING, SERVER_ABORTING, SERVER_FAILING };

struct server {
    struct server_config config;
    double opened_at;
    _Atomic enum server_state state;
    struct allowance batch_memory, streams;
    struct acceptor *acceptor;
    struct loop *loops;
    uint32_t running_loops;
};

struct loop {
    _Alignas(64) struct server *server;
    pthread_t thread;
    uv_loop_t events;
    uv_poll_t sockets_ready;
    uv_idle_t more_to_do;
    uv_timer_t tick;
    uv_async_t doorbell;
    struct MHD_Daemon *daemon;

    struct list quiet;     // connections that wait for their client, the longest first
    struct list exchanges; // requests that wait for a job
    struct list lingerers;
    uint32_t lingerer_count, ticks;

    // What other threads leave, under the lock, before they ring the doorbell.
    pthread_mutex_t lock;
    int arrivals[LOOP_MAX_ARRIVALS];
    _Atomic uint32_t arrival_count;
    struct list news; // exchanges whose job has something to say
    bool closing;     // the doorbell no longer works

    _Atomic uint32_t connections;
    _Atomic bool must_shed; // descriptors have run out
    _Atomic bool ended;
    _Atomic double ticked_at;
    struct counters counters;
    struct reply_slots replies;
};

// The loop is zeroed. False, with errno set, on failure.
bool loop_start(struct loop *loop, struct server *server);

// Waits for a draining loop to end, and frees what it holds.
void loop_join(struct loop *loop);

// From any thread: has the loop look at the server's state and at what was left for it.
void loop_ring(struct loop *loop);

// From the acceptor, when there is room: the socket becomes the loop's.
void loop_deliver(struct loop *loop, int socket);

// Has libmicrohttpd run soon, as it must after a connection is resumed.
void loop_schedule(struct loop *loop);

uint32_t server_connections(const struct server *server);
