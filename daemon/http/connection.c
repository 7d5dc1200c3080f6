// Admission of connections, and the bookkeeping of their phases.
#include "daemon/http/connection.h"

#include "daemon/http/deadlines.h"
#include "daemon/http/refusal.h"
#include "kernels/math/monotonic.h"

#include <netinet/tcp.h>
#include <stdlib.h>
#include <unistd.h>

void connection_enter(struct connection *connection, const enum phase phase, const double now) {
    if (connection->phase == PHASE_CLOSE) {
        return;
    }
    connection->phase = phase;
    connection->phase_began = connection->probed_at = now;
    if (phase == PHASE_CLOSE) {
        connection->loop->connections--;
    }
    if (phase == PHASE_JOB || phase == PHASE_CLOSE) {
        list_remove(&connection->link);
    } else if (connection->loop->quiet.previous != &connection->link) {
        list_append(&connection->loop->quiet, &connection->link);
    }
}

void connection_notify(void *loop, struct MHD_Connection *http, void **context,
                       const enum MHD_ConnectionNotificationCode code) {
    struct connection *connection = *context;
    if (code == MHD_CONNECTION_NOTIFY_CLOSED) {
        if (connection != NULL) {
            connection_enter(connection, PHASE_CLOSE, 0);
            free(connection);
        }
        return;
    }
    const int socket = MHD_get_connection_info(http, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    *context = connection = calloc(1, sizeof *connection);
    if (connection == NULL) {
        struct http_problem problem;
        http_problem_set_no_memory(&problem);
        refusal_send(socket, &problem);
        shutdown(socket, SHUT_RDWR);
        return;
    }
    connection->loop = loop;
    connection->http = http;
    connection->socket = socket;
    connection->upload.allowance = &connection->loop->server->batch_memory;
    connection->loop->connections++;
    list_init(&connection->link);
    connection_enter(connection, PHASE_IDLE, monotonic_seconds());
}

void connection_admit(struct loop *loop, const int socket) {
    const uint32_t most = loop->server->config.max_connections;
    if (server_connections(loop->server) >= most && connections_evict(loop, 1) == 0) {
        struct http_problem problem;
        http_problem_set(&problem, PROBLEM_BUSY,
                         "all %u connections are in use: try again, or raise --max-connections",
                         most);
        refusal_send_and_linger(loop, socket, &problem);
        counter_add(&loop->counters.connections_refused, 1);
        close(socket);
        return;
    }
    const int on = 1;
    const bool is_tcp = setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0;
    // Nothing asks for the client's address, but its family tells which socket options to try.
    const struct sockaddr address = {.sa_family = is_tcp ? AF_INET : AF_UNIX};
    // It closes the socket if it fails.
    MHD_add_connection(loop->daemon, socket, &address, sizeof address);
}

bool problem_set_stopping(struct http_problem *problem, const struct server *server) {
    if (server->state == SERVER_FAILING) {
        return http_problem_set(
            problem, PROBLEM_BACKEND_FAILED,
            "the back end has failed, and the daemon is exiting to be restarted: "
            "try again shortly");
    }
    return http_problem_set(problem, PROBLEM_BUSY, "the daemon is stopping: try again shortly");
}
