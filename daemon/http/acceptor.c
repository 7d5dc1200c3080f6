// When descriptors run out, idle connections make room. If none can, a spare descriptor lets each
// waiting client be told so, where it would otherwise hang in the backlog.
#include "daemon/http/acceptor.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { MAX_ACCEPTS_A_TURN = 256, SHED_MICROSECONDS = 20000, FULL_MICROSECONDS = 200 };

struct acceptor {
    struct server *server;
    pthread_t thread;
    int spare;
    bool starved;   // the last accept found no descriptor
    uint32_t turn;  // among equally loaded loops
    uint32_t count; // of listeners; the event that stops the thread follows them
    struct pollfd polled[SERVER_MAX_LISTENERS + 1];
};

// NULL if every loop is behind with its arrivals.
static struct loop *choose_loop(struct acceptor *acceptor) {
    const uint32_t threads = acceptor->server->config.threads;
    struct loop *best = NULL;
    uint32_t least = UINT32_MAX;
    for (uint32_t i = 0; i < threads; i++) {
        struct loop *loop = &acceptor->server->loops[(acceptor->turn + i) % threads];
        const uint32_t arrivals = loop->arrival_count;
        const uint32_t load = arrivals + loop->connections;
        if (arrivals < LOOP_MAX_ARRIVALS && load < least) {
            best = loop;
            least = load;
        }
    }
    return best;
}

static void turn_away_backlog(struct acceptor *acceptor, const int listener) {
    struct problem problem;
    problem_set(&problem, PROBLEM_BUSY,
                "the daemon has run out of file descriptors: try again, or raise its ulimit -n");
    if (acceptor->spare >= 0) {
        close(acceptor->spare);
    }
    int socket;
    for (uint32_t i = 0;
         i < MAX_ACCEPTS_A_TURN && (socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;
         i++) {
        refusal_send(socket, &problem, NULL);
        refusal_discard_input(socket);
        close(socket);
    }
    acceptor->spare = eventfd(0, EFD_CLOEXEC);
}

static void make_room(struct acceptor *acceptor, const int listener) {
    if (acceptor->starved) {
        turn_away_backlog(acceptor, listener);
    }
    acceptor->starved = true;
    for (uint32_t i = 0; i < acceptor->server->config.threads; i++) {
        acceptor->server->loops[i].must_shed = true;
        loop_ring(&acceptor->server->loops[i]);
    }
    usleep(SHED_MICROSECONDS);
}

static void accept_from(struct acceptor *acceptor, const int listener) {
    for (uint32_t i = 0; i < MAX_ACCEPTS_A_TURN; i++) {
        struct loop *loop = choose_loop(acceptor);
        if (loop == NULL) {
            usleep(FULL_MICROSECONDS);
            return;
        }
        const int socket = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (socket < 0) {
            // Linux looks for a descriptor before it looks for a client, so only the first try,
            // which poll vouches for, shows that somebody is kept waiting.
            if (i == 0 && errno != EAGAIN && errno != ECONNABORTED && errno != EINTR) {
                make_room(acceptor, listener);
            }
            return;
        }
        acceptor->starved = false;
        acceptor->turn++;
        loop_deliver(loop, socket);
    }
}

static void *run(void *argument) {
    struct acceptor *acceptor = argument;
    while (acceptor->polled[acceptor->count].revents == 0) {
        if (poll(acceptor->polled, acceptor->count + 1, -1) < 0) {
            usleep(SHED_MICROSECONDS);
            continue;
        }
        for (uint32_t i = 0; i < acceptor->count; i++) {
            if (acceptor->polled[i].revents != 0) {
                accept_from(acceptor, acceptor->polled[i].fd);
            }
        }
    }
    return NULL;
}

static void release(struct acceptor *acceptor) {
    for (uint32_t i = 0; i <= acceptor->count; i++) {
        if (acceptor->polled[i].fd >= 0) {
            close(acceptor->polled[i].fd);
        }
    }
    if (acceptor->spare >= 0) {
        close(acceptor->spare);
    }
    free(acceptor);
}

struct acceptor *acceptor_open(struct server *server) {
    struct acceptor *acceptor = calloc(1, sizeof *acceptor);
    if (acceptor == NULL) {
        return NULL;
    }
    acceptor->server = server;
    acceptor->count = server->config.listener_count;
    acceptor->spare = eventfd(0, EFD_CLOEXEC);
    const int stop = eventfd(0, EFD_CLOEXEC);
    int error = stop < 0 ? errno : 0;
    for (uint32_t i = 0; i <= acceptor->count; i++) {
        const int descriptor = i < acceptor->count ? server->config.listeners[i] : stop;
        acceptor->polled[i] = (struct pollfd){.fd = descriptor, .events = POLLIN};
        if (error == 0 && fcntl(descriptor, F_SETFL, O_NONBLOCK) != 0) {
            error = errno;
        }
    }
    if (error != 0 || (error = pthread_create(&acceptor->thread, NULL, run, acceptor)) != 0) {
        release(acceptor);
        errno = error;
        return NULL;
    }
    pthread_setname_np(acceptor->thread, "primed-accept");
    return acceptor;
}

void acceptor_close(struct acceptor *acceptor) {
    if (acceptor != NULL) {
        eventfd_write(acceptor->polled[acceptor->count].fd, 1);
        pthread_join(acceptor->thread, NULL);
        release(acceptor);
    }
}
