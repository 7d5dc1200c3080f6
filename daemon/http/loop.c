// libmicrohttpd runs in external epoll mode: its own thread stalls when exactly 128 or 256 events
// are ready, and could not watch a suspended connection.
#include "daemon/http/loop.h"

#include "daemon/http/connection.h"
#include "daemon/http/deadlines.h"
#include "daemon/http/exchange.h"
#include "daemon/http/handler.h"
#include "daemon/http/refusal.h"
#include "daemon/http/reply.h"
#include "kernels/math/monotonic.h"

#include <errno.h>
#include <string.h>

enum { TICK_MILLISECONDS = 100, TICKS_A_SWEEP = 5, MAX_RUNS_A_TURN = 8, POOL_BYTES = 16 << 10 };

static void close_handle(uv_handle_t *handle, void *unused) {
    (void)unused;
    if (!uv_is_closing(handle)) {
        uv_close(handle, NULL);
    }
}

static void close_handles(struct loop *loop) {
    pthread_mutex_lock(&loop->lock);
    loop->closing = true;
    pthread_mutex_unlock(&loop->lock);
    lingerers_expire(loop, true);
    uv_walk(&loop->events, close_handle, NULL);
}

// Whether it has more to do at once.
static bool run_once(struct MHD_Daemon *daemon) {
    MHD_UNSIGNED_LONG_LONG milliseconds;
    MHD_run(daemon);
    return MHD_get_timeout(daemon, &milliseconds) == MHD_YES && milliseconds == 0;
}

// An upload advances by half a pool in each run, so several runs share one turn of the loop.
static void run_daemon(struct loop *loop) {
    for (uint32_t runs = 1; run_once(loop->daemon); runs++) {
        if (runs == MAX_RUNS_A_TURN) {
            loop_schedule(loop);
            break;
        }
    }
    if (loop->server->state != SERVER_SERVING && loop->arrival_count == 0 &&
        MHD_get_daemon_info(loop->daemon, MHD_DAEMON_INFO_CURRENT_CONNECTIONS)->num_connections ==
            0) {
        close_handles(loop);
    }
}

static void on_idle(uv_idle_t *handle) {
    uv_idle_stop(handle);
    run_daemon(handle->loop->data);
}

// Not a timer of 0 ms, which would starve the rest of the loop.
void loop_schedule(struct loop *loop) {
    if (!loop->closing) {
        uv_idle_start(&loop->more_to_do, on_idle);
    }
}

static void on_sockets_ready(uv_poll_t *handle, const int status, const int events) {
    (void)status, (void)events;
    run_daemon(handle->loop->data);
}

static void on_tick(uv_timer_t *handle) {
    struct loop *loop = handle->loop->data;
    loop->ticked_at = monotonic_seconds();
    loop->replies.now = time(NULL);
    exchanges_tick(loop);
    if (++loop->ticks % TICKS_A_SWEEP == 0 || loop->server->state != SERVER_SERVING) {
        connections_sweep(loop);
        lingerers_expire(loop, false);
    }
}

static void on_doorbell(uv_async_t *handle) {
    struct loop *loop = handle->loop->data;
    int arrivals[LOOP_MAX_ARRIVALS];
    pthread_mutex_lock(&loop->lock);
    const uint32_t count = atomic_exchange(&loop->arrival_count, 0);
    memcpy(arrivals, loop->arrivals, sizeof arrivals);
    pthread_mutex_unlock(&loop->lock);
    if (atomic_exchange(&loop->must_shed, false)) {
        connections_evict(loop, LOOP_MAX_ARRIVALS);
    }
    for (uint32_t i = 0; i < count; i++) {
        connection_admit(loop, arrivals[i]);
        MHD_run(loop->daemon); // or version 1.0 would leave it uncounted when the next is judged
    }
    exchanges_hear_news(loop);
    if (loop->server->state != SERVER_SERVING) {
        on_tick(&loop->tick);
    }
    run_daemon(loop);
}

void loop_ring(struct loop *loop) {
    pthread_mutex_lock(&loop->lock);
    if (!loop->closing) {
        uv_async_send(&loop->doorbell);
    }
    pthread_mutex_unlock(&loop->lock);
}

void loop_deliver(struct loop *loop, const int socket) {
    pthread_mutex_lock(&loop->lock);
    loop->arrivals[loop->arrival_count++] = socket;
    pthread_mutex_unlock(&loop->lock);
    loop_ring(loop);
}

// The target is read before libmicrohttpd decodes it, so decoding would be wasted.
static size_t leave_escaped(void *unused, struct MHD_Connection *connection, char *text) {
    (void)unused, (void)connection;
    return strlen(text);
}

static struct MHD_Daemon *start_daemon(struct loop *loop) {
    const unsigned int flags = MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME;
    // Limits on time and connections are kept here, where the client can be told why.
    // clang-format off
    return MHD_start_daemon(flags, 0, NULL, NULL, handler_serve, loop,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)POOL_BYTES,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned int)INT32_MAX,
        MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1,
        MHD_OPTION_UNESCAPE_CALLBACK, leave_escaped, NULL,
        MHD_OPTION_NOTIFY_CONNECTION, connection_notify, loop,
        MHD_OPTION_URI_LOG_CALLBACK, handler_begin, loop,
        MHD_OPTION_NOTIFY_COMPLETED, handler_end, loop,
        MHD_OPTION_END);
    // clang-format on
}

static void *run(void *argument) {
    struct loop *loop = argument;
    uv_run(&loop->events, UV_RUN_DEFAULT);
    loop->ended = true;
    return NULL;
}

// 0, or a negative errno.
static int start_handles(struct loop *loop) {
    errno = ENOMEM;
    if ((loop->daemon = start_daemon(loop)) == NULL) {
        return -errno;
    }
    const int epoll = MHD_get_daemon_info(loop->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    int error = uv_poll_init(&loop->events, &loop->sockets_ready, epoll);
    error = error ? error : uv_poll_start(&loop->sockets_ready, UV_READABLE, on_sockets_ready);
    error = error ? error : uv_async_init(&loop->events, &loop->doorbell, on_doorbell);
    error = error ? error : uv_idle_init(&loop->events, &loop->more_to_do);
    error = error ? error : uv_timer_init(&loop->events, &loop->tick);
    error = error ? error : uv_timer_start(&loop->tick, on_tick, 0, TICK_MILLISECONDS);
    return error ? error : -pthread_create(&loop->thread, NULL, run, loop);
}

static void release(struct loop *loop) {
    if (loop->daemon != NULL) {
        MHD_stop_daemon(loop->daemon);
    }
    reply_slots_release(&loop->replies);
    uv_loop_close(&loop->events);
}

bool loop_start(struct loop *loop, struct server *server) {
    loop->server = server;
    loop->replies.now = time(NULL);
    loop->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    loop->ticked_at = monotonic_seconds();
    list_init(&loop->quiet);
    list_init(&loop->exchanges);
    list_init(&loop->lingerers);
    list_init(&loop->news);
    int error = uv_loop_init(&loop->events);
    loop->events.data = loop;
    if (error == 0 && (error = start_handles(loop)) != 0) {
        close_handles(loop);
        uv_run(&loop->events, UV_RUN_DEFAULT);
        release(loop);
    }
    if (error == 0) {
        pthread_setname_np(loop->thread, "primed-http");
    }
    errno = -error;
    return error == 0;
}

void loop_join(struct loop *loop) {
    pthread_join(loop->thread, NULL);
    release(loop);
}
