// A body is a run of chunks: progress events while the job works, if asked for, and then a whole
// body, an error event, or the pieces of a stream.
#include "daemon/http/sender.h"

#include "daemon/http/exchange.h"
#include "daemon/http/reply.h"
#include "kernels/math/monotonic.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

// Then the loop's other connections get a turn.
enum { MAX_BYTES_A_TURN = 256 << 10 };

// Without chunks, only a reset tells a client that the body was cut. While this is on, any close
// resets, even that of a daemon which is killed.
static void reset_on_close(const struct exchange *exchange, const bool on) {
    const struct linger linger = {.l_onoff = on};
    if (!exchange->sender.chunked) {
        setsockopt(exchange->connection->socket, SOL_SOCKET, SO_LINGER, &linger, sizeof linger);
    }
}

// A Unix socket has no reset, so the body itself is spoilt. JSON that is cut is spoilt already.
static void spoil_body(const struct exchange *exchange) {
    const struct connection *connection = exchange->connection;
    const bool is_binary = connection->request.format == FORMAT_BINARY;
    if (is_binary && exchange->sender.bytes_sent % sizeof(uint64_t) != 0) {
        return;
    }
    const char *mark = is_binary ? "!" : "!\nerror: the reply was cut short";
    const int room = INT32_MAX / 2; // the socket may be full
    setsockopt(connection->socket, SOL_SOCKET, SO_SNDBUF, &room, sizeof room);
    send(connection->socket, mark, strlen(mark), MSG_DONTWAIT | MSG_NOSIGNAL);
}

void sender_break(struct exchange *exchange) {
    const int socket = exchange->connection->socket;
    // libmicrohttpd would shut the socket down in good order first. This resets it now.
    const struct sockaddr nowhere = {.sa_family = AF_UNSPEC};
    if (!exchange->sender.chunked && connect(socket, &nowhere, sizeof nowhere) != 0) {
        spoil_body(exchange);
    }
    if (exchange->stage == EXCHANGE_OPENING) {
        shutdown(socket, SHUT_RDWR); // the headers may be waiting for room
    }
    exchange_conclude(exchange, EXCHANGE_BROKEN);
}

void sender_open(struct exchange *exchange) {
    exchange->sender.moved_at = monotonic_seconds();
    reset_on_close(exchange, true);
}

// Data that is an event ends in one newline, and `ends_event` adds the second.
static void frame(struct sender *sender, const char *lead, const char *data, const size_t length,
                  const bool ends_event) {
    const size_t total = strlen(lead) + length + ends_event;
    const bool framed = sender->chunked && total > 0; // an empty chunk would end the body
    const int opening =
        framed ? snprintf(sender->opening, sizeof sender->opening, "%zx\r\n%s", total, lead)
               : snprintf(sender->opening, sizeof sender->opening, "%s", lead);
    const int closing = snprintf(sender->closing, sizeof sender->closing, "%s%s",
                                 ends_event ? "\n" : "", framed ? "\r\n" : "");
    sender->parts[0] = (struct iovec){sender->opening, (size_t)opening};
    sender->parts[1] = (struct iovec){(void *)data, length};
    sender->parts[2] = (struct iovec){sender->closing, (size_t)closing};
    sender->moved_at = monotonic_seconds();
}

static void frame_progress(struct exchange *exchange) {
    struct sender *sender = &exchange->sender;
    const int length = snprintf(sender->event, sizeof sender->event, "{\"done\":%.4f}\n",
                                exchange->work->job.done);
    frame(sender, EVENT_PROGRESS, sender->event, (size_t)length, true);
    sender->announced = true;
    sender->progress_due = false;
}

static bool frame_piece(struct exchange *exchange, const bool events) {
    struct sender *sender = &exchange->sender;
    const struct piece *piece = exchange_next_piece(exchange);
    if (piece != NULL) {
        frame(sender, events && !sender->in_result ? EVENT_RESULT : "", piece->bytes, piece->length,
              events && piece->is_last);
        sender->in_result = sender->holds_piece = true;
        sender->is_last = piece->is_last;
    }
    return piece != NULL;
}

// False if there is nothing to send, for now or for good.
static bool frame_next(struct exchange *exchange) {
    struct sender *sender = &exchange->sender;
    const bool events = exchange->connection->request.wants_events;
    const enum outcome outcome = exchange_outcome(exchange);
    if (events && (!sender->announced || (outcome == OUTCOME_PENDING && sender->progress_due))) {
        frame_progress(exchange);
        return true;
    }
    if (outcome == OUTCOME_PENDING || outcome == OUTCOME_STREAM) {
        return outcome == OUTCOME_STREAM && frame_piece(exchange, events);
    }
    if (outcome == OUTCOME_BODY) {
        frame(sender, EVENT_RESULT, exchange->body, exchange->body_length, true);
    } else if (events && !sender->in_result) {
        const size_t length = problem_json(&exchange->connection->problem, sender->event);
        frame(sender, EVENT_ERROR, sender->event, length, true);
    } else {
        sender_break(exchange);
        return false;
    }
    sender->is_last = true;
    return true;
}

static size_t bytes_left(const struct sender *sender) {
    return sender->parts[0].iov_len + sender->parts[1].iov_len + sender->parts[2].iov_len;
}

// False if the connection is lost.
static bool send_some(struct sender *sender, const int socket) {
    struct iovec parts[3] = {sender->parts[0], sender->parts[1], sender->parts[2]};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = 3};
    if (parts[1].iov_len > MAX_BYTES_A_TURN) {
        parts[1].iov_len = MAX_BYTES_A_TURN;
        message.msg_iovlen = 2;
    }
    const ssize_t sent = sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0) {
        return errno == EAGAIN || errno == EINTR;
    }
    sender->bytes_sent += (size_t)sent;
    sender->moved_at = monotonic_seconds();
    for (size_t i = 0, left = (size_t)sent; i < 3 && left > 0; i++) {
        const size_t taken = min_u64(left, sender->parts[i].iov_len);
        sender->parts[i].iov_base = (char *)sender->parts[i].iov_base + taken;
        sender->parts[i].iov_len -= taken;
        left -= taken;
    }
    return true;
}

void sender_pump(struct exchange *exchange) {
    struct sender *sender = &exchange->sender;
    const uint64_t turn_ends = sender->bytes_sent + MAX_BYTES_A_TURN;
    while (bytes_left(sender) > 0 || frame_next(exchange)) {
        if (sender->bytes_sent < turn_ends && !send_some(sender, exchange->connection->socket)) {
            sender_break(exchange);
            return;
        }
        if (bytes_left(sender) > 0) {
            break;
        }
        if (sender->is_last) {
            reset_on_close(exchange, false);
            exchange_conclude(exchange, EXCHANGE_SENT);
            connection_enter(exchange->connection, PHASE_READER, sender->moved_at);
            return;
        }
        if (sender->holds_piece) {
            sender->holds_piece = false;
            stream_advance(exchange->stream);
        }
    }
    if (exchange->stage == EXCHANGE_SENDING) {
        exchange_await_writable(exchange, bytes_left(sender) > 0);
    }
}

void sender_tick(struct exchange *exchange) {
    struct sender *sender = &exchange->sender;
    struct connection *connection = exchange->connection;
    const struct server *server = connection->loop->server;
    sender->progress_due = true;
    if (exchange->stage == EXCHANGE_SENDING) {
        sender_pump(exchange);
    }
    const bool is_blocked = exchange->stage == EXCHANGE_OPENING ||
                            (exchange->stage == EXCHANGE_SENDING && bytes_left(sender) > 0);
    if (is_blocked && (server->state >= SERVER_ABORTING ||
                       monotonic_seconds() - sender->moved_at > server->config.idle_seconds)) {
        sender_break(exchange);
    }
}
