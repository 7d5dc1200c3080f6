// Deadlines count from the start of a phase, not from the last byte, so trickling gains nothing.
#include "daemon/http/deadlines.h"

#include "daemon/http/connection.h"
#include "daemon/http/refusal.h"
#include "kernels/math/monotonic.h"

#include <math.h>
#include <netinet/tcp.h>

static const double EVICTABLE_AFTER_SECONDS = 1;
static const double DRAIN_GRACE_SECONDS = 0.2;       // for a request that is already on its way
static const double LAST_REPLY_SECONDS = 0.05;       // for the replies that an abort itself causes
static const double SLOWEST_UPLOAD_RATE = 64 * 1024; // each such count of bytes earns a second
static const double FIRST_PROBE_SECONDS = 0.25, RAREST_PROBE_SECONDS = 4;

static bool is_sending_request(const struct connection *connection) {
    return connection->phase >= PHASE_REQUEST_LINE && connection->phase <= PHASE_BODY;
}

// A client in mid-request hears the connection's problem. The shutdown makes libmicrohttpd close.
static void hang_up(struct connection *connection) {
    if (is_sending_request(connection)) {
        refusal_send(connection->socket, &connection->problem);
    }
    shutdown(connection->socket, SHUT_RDWR);
    connection_enter(connection, PHASE_CLOSE, 0);
}

// Time in this phase, less what an upload has earned.
static double seconds_waited(const struct connection *connection, const double now) {
    return now - connection->phase_began - (double)connection->upload.length / SLOWEST_UPLOAD_RATE;
}

// Whether bytes have come since the connection fell idle, which only TCP can tell. `now` was read
// earlier, so that a delay on the way here cannot make an idle client look like this.
static bool is_trickling(const struct connection *connection, const double now) {
    const double clock_error = 0.05;
    struct tcp_info info = {0};
    socklen_t size = sizeof info;
    return getsockopt(connection->socket, IPPROTO_TCP, TCP_INFO, &info, &size) == 0 &&
           info.tcpi_last_data_recv > 0 &&
           info.tcpi_last_data_recv * 1e-3 + clock_error < now - connection->phase_began;
}

// Asks the kernel, ever more rarely, what libmicrohttpd does not report: a request line that has
// begun, and an end of input that came together with the last bytes. True after such an end.
static bool probe(struct connection *connection, const double now) {
    const double pause =
        fmin(connection->probed_at - connection->phase_began, RAREST_PROBE_SECONDS);
    if (connection->phase == PHASE_READER ||
        now - connection->probed_at < fmax(pause, FIRST_PROBE_SECONDS)) {
        return false;
    }
    connection->probed_at = now;
    char next;
    if (recv(connection->socket, &next, 1, MSG_PEEK | MSG_DONTWAIT) == 0) {
        return true;
    }
    if (connection->phase == PHASE_IDLE && is_trickling(connection, now)) {
        connection_enter(connection, PHASE_REQUEST_LINE, now);
    }
    return false;
}

static bool is_overdue(struct connection *connection, const double now) {
    const struct server *server = connection->loop->server;
    if (probe(connection, now)) {
        return !http_problem_set(&connection->problem, PROBLEM_INVALID_REQUEST,
                                 "the connection was closed in the middle of the request");
    }
    const double waited = seconds_waited(connection, now);
    if (server->state >= SERVER_ABORTING) {
        const bool may_finish = connection->phase == PHASE_READER && waited < LAST_REPLY_SECONDS;
        return !may_finish && !problem_set_stopping(&connection->problem, server);
    }
    if (!is_sending_request(connection)) {
        const bool drains = server->state == SERVER_DRAINING && connection->phase == PHASE_IDLE;
        return waited > (drains ? DRAIN_GRACE_SECONDS : server->config.idle_seconds);
    }
    if (waited <= server->config.request_seconds) {
        return false;
    }
    http_problem_set(&connection->problem, PROBLEM_TIMEOUT,
                     "the request did not arrive within %g s: send it faster, or raise "
                     "--request-timeout",
                     server->config.request_seconds);
    connection->problem.status = MHD_HTTP_REQUEST_TIMEOUT;
    return true;
}

void connections_sweep(struct loop *loop) {
    const double now = monotonic_seconds();
    for (struct list *link = loop->quiet.next; link != &loop->quiet;) {
        struct connection *connection = container_of(link, struct connection, link);
        link = link->next;
        if (is_overdue(connection, now)) {
            hang_up(connection);
        }
    }
}

uint32_t connections_evict(struct loop *loop, const uint32_t most) {
    const double now = monotonic_seconds();
    uint32_t count = 0;
    for (struct list *link = loop->quiet.next; link != &loop->quiet && count < most;) {
        struct connection *connection = container_of(link, struct connection, link);
        link = link->next;
        if (now - connection->phase_began < EVICTABLE_AFTER_SECONDS) {
            break;
        }
        if (seconds_waited(connection, now) >= EVICTABLE_AFTER_SECONDS) {
            http_problem_set(&connection->problem, PROBLEM_BUSY,
                             "connections ran short, and this one was the slowest: try again");
            hang_up(connection);
            count++;
        }
    }
    counter_add(&loop->counters.connections_evicted, count);
    return count;
}
