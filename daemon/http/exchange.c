// libmicrohttpd allows a suspend only inside its callbacks, so news of a job resumes the
// connection, and the callback that follows decides what to do.
//
//     WAITING --a problem or a whole body--> (an ordinary reply; the exchange ends)
//        | events or a stream
//        v
//     OPENING --headers out--> SENDING --last byte--> SENT
//
// The client, a stop or a failure in mid-body leads from any of them to BROKEN.
//
// While SENDING, the body goes straight to the suspended socket, as a run of chunks: progress
// events, if asked for, and then a whole body, an error event, or the pieces of a stream.
// libmicrohttpd sends the headers before and the last chunk after, but would copy the body through
// its 16 KiB pool, at several system calls for each poolful.
#include "daemon/http/exchange.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/uio.h>

#include "daemon/http/reply.h"
#include "daemon/jobs/stream.h"
#include "kernels/math/monotonic.h"

enum { MAX_BYTES_A_TURN = 256 << 10 }; // then the loop's other connections get one

enum exchange_stage {
    EXCHANGE_WAITING, // for something to put in the status line
    EXCHANGE_OPENING, // libmicrohttpd is sending the headers of an open-ended reply
    EXCHANGE_SENDING, // the socket is ours
    EXCHANGE_SENT,
    EXCHANGE_BROKEN,
};

struct sender {
    bool chunked;   // else HTTP/1.0, where closing the connection ends the body
    bool announced; // a progress event has been sent
    bool progress_due, in_result;
    bool holds_piece, is_last; // of the chunk being sent
    struct iovec parts[3];     // what remains of it: framing, data, framing
    uint64_t bytes_sent;
    double moved_at;
    char opening[64], closing[4];
    char event[PROBLEM_JSON_SIZE];
};

struct exchange {
    uv_poll_t socket_events;
    int awaited_events;
    struct connection *connection;
    struct list link, news_link;
    enum exchange_stage stage;
    bool suspended;

    struct job_watcher watcher;
    struct query_job *job; // NULL once it is left
    struct stream *stream; // the same, if the job is one
    _Atomic bool finished, timed_out;

    char *rendered; // an answer job's body
    const char *body;
    size_t body_length;

    struct sender sender;
};

enum outcome {
    OUTCOME_PENDING,
    OUTCOME_PROBLEM, // it is the connection's
    OUTCOME_BODY,    // whole, in `body`
    OUTCOME_STREAM,  // to be read with next_piece
};

static struct server *server_of(const struct exchange *exchange) {
    return exchange->connection->loop->server;
}

// On a worker.
static void post_news(struct exchange *exchange) {
    struct loop *loop = exchange->connection->loop;
    pthread_mutex_lock(&loop->lock);
    list_append(&loop->news, &exchange->news_link);
    pthread_mutex_unlock(&loop->lock);
    loop_ring(loop);
}

static void hear_job(struct job_watcher *watcher, const enum job_news news) {
    struct exchange *exchange = container_of(watcher, struct exchange, watcher);
    if (news != JOB_HAS_OUTPUT) {
        *(news == JOB_HAS_FINISHED ? &exchange->finished : &exchange->timed_out) = true;
    }
    post_news(exchange);
}

static void leave_job(struct exchange *exchange) {
    if (exchange->stream != NULL) {
        stream_give_up_slot(exchange->stream);
    }
    scheduler_leave(server_of(exchange)->config.resources->scheduler, &exchange->watcher);
    exchange->job = NULL;
    exchange->stream = NULL;
}

static void suspend(struct exchange *exchange) {
    exchange->suspended = true;
    MHD_suspend_connection(exchange->connection->http);
}

static void resume(struct exchange *exchange) {
    if (exchange->suspended) {
        exchange->suspended = false;
        MHD_resume_connection(exchange->connection->http);
        loop_schedule(exchange->connection->loop);
    }
}

static void conclude(struct exchange *exchange, const enum exchange_stage stage) {
    exchange->stage = stage;
    exchange->sender.moved_at = monotonic_seconds();
    uv_poll_stop(&exchange->socket_events);
    leave_job(exchange);
    resume(exchange);
}

static bool is_sound(const struct exchange *exchange, struct problem *problem) {
    const struct server *server = server_of(exchange);
    if (exchange->job->failed) {
        *problem = exchange->job->solver.problem;
        return false;
    }
    if (exchange->timed_out) {
        return problem_set(problem, PROBLEM_TIMEOUT,
                           "the query computed for %g s without finishing: ask for less, or raise "
                           "--timeout",
                           server->config.resources->engine->config.timeout_seconds);
    }
    if (exchange->stream != NULL && exchange->stream->renderer_failed) {
        return problem_set_no_memory(problem);
    }
    return server->state < SERVER_ABORTING || problem_set_stopping(problem, server);
}

// NULL if none is ready. The last waits for its job's end, or leaving would count as cancelling.
static const struct piece *next_piece(const struct exchange *exchange) {
    const struct piece *piece = stream_peek(exchange->stream);
    return piece != NULL && piece->is_last && !exchange->finished ? NULL : piece;
}

static enum outcome stream_outcome(struct exchange *exchange) {
    const struct piece *piece = next_piece(exchange);
    if (piece != NULL && stream_is_short(exchange->stream)) {
        exchange->body = piece->bytes;
        exchange->body_length = piece->length;
        return OUTCOME_BODY;
    }
    return piece != NULL || exchange->stream->sent > 0 ? OUTCOME_STREAM : OUTCOME_PENDING;
}

static enum outcome find_outcome(struct exchange *exchange) {
    struct connection *connection = exchange->connection;
    const bool finished = exchange->finished; // first, since a job fails before it finishes
    if (connection->problem.code != PROBLEM_NONE || !is_sound(exchange, &connection->problem)) {
        return OUTCOME_PROBLEM;
    }
    if (exchange->stream != NULL) {
        return stream_outcome(exchange);
    }
    if (!finished) {
        return OUTCOME_PENDING;
    }
    if (exchange->rendered == NULL) {
        exchange->body = exchange->rendered =
            answer_job_render(exchange->job, connection->request.format, &exchange->body_length);
    }
    if (exchange->rendered == NULL) {
        problem_set_no_memory(&connection->problem);
        return OUTCOME_PROBLEM;
    }
    return OUTCOME_BODY;
}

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
    const bool is_binary = format_is_binary(connection->request.format);
    if (is_binary && exchange->sender.bytes_sent % sizeof(uint64_t) != 0) {
        return;
    }
    const char *mark = is_binary ? "!" : "!\nerror: the reply was cut short";
    const int room = INT32_MAX / 2; // the socket may be full
    setsockopt(connection->socket, SOL_SOCKET, SO_SNDBUF, &room, sizeof room);
    send(connection->socket, mark, strlen(mark), MSG_DONTWAIT | MSG_NOSIGNAL);
}

// Ends the body so that no client can take it for complete.
static void break_off(struct exchange *exchange) {
    const int socket = exchange->connection->socket;
    // libmicrohttpd would shut the socket down in good order first. This resets it now.
    const struct sockaddr nowhere = {.sa_family = AF_UNSPEC};
    if (!exchange->sender.chunked && connect(socket, &nowhere, sizeof nowhere) != 0) {
        spoil_body(exchange);
    }
    if (exchange->stage != EXCHANGE_SENDING) {
        shutdown(socket, SHUT_RDWR); // the headers or the last chunk may be waiting for room
    }
    conclude(exchange, EXCHANGE_BROKEN);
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
    const int length =
        snprintf(sender->event, sizeof sender->event, "{\"done\":%.4f}\n", exchange->job->progress);
    frame(sender, EVENT_PROGRESS, sender->event, (size_t)length, true);
    sender->announced = true;
    sender->progress_due = false;
}

static bool frame_piece(struct exchange *exchange, const bool events) {
    struct sender *sender = &exchange->sender;
    const struct piece *piece = next_piece(exchange);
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
    const enum outcome outcome = find_outcome(exchange);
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
        break_off(exchange);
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

static void await_writable(struct exchange *exchange, bool writable);

// Sends what is ready, a little at a time, and concludes the exchange after the last byte.
static void pump(struct exchange *exchange) {
    struct sender *sender = &exchange->sender;
    const uint64_t turn_ends = sender->bytes_sent + MAX_BYTES_A_TURN;
    while (bytes_left(sender) > 0 || frame_next(exchange)) {
        if (sender->bytes_sent < turn_ends && !send_some(sender, exchange->connection->socket)) {
            break_off(exchange);
            return;
        }
        if (bytes_left(sender) > 0) {
            break;
        }
        if (sender->is_last) {
            reset_on_close(exchange, false);
            conclude(exchange, EXCHANGE_SENT);

            return;
        }
        if (sender->holds_piece) {
            sender->holds_piece = false;
            stream_advance(exchange->stream);
        }
    }
    if (exchange->stage == EXCHANGE_SENDING) {
        await_writable(exchange, bytes_left(sender) > 0);
    }
}

static void on_socket_event(uv_poll_t *handle, const int status, const int events) {
    struct exchange *exchange = container_of(handle, struct exchange, socket_events);
    if (status >= 0 && !(events & UV_DISCONNECT)) {
        pump(exchange);
    } else if (exchange->stage == EXCHANGE_WAITING) {
        conclude(exchange, EXCHANGE_BROKEN);
    } else {
        break_off(exchange);
    }
}

static void await_writable(struct exchange *exchange, const bool writable) {
    const int events = UV_DISCONNECT | (writable ? UV_WRITABLE : 0);
    if (events != exchange->awaited_events) {
        exchange->awaited_events = events;
        // It fails only for a descriptor that another handle of this loop watches.
        uv_poll_start(&exchange->socket_events, events, on_socket_event);
    }
}

// libmicrohttpd calls this once the headers are out. It is given no bytes, only the ending.
// NOLINTNEXTLINE(readability-non-const-parameter): the library fixes the signature
static ssize_t read_body(void *context, const uint64_t position, char *buffer, const size_t size) {
    (void)position, (void)buffer, (void)size;
    struct exchange *exchange = ((struct connection *)context)->exchange;
    if (exchange == NULL || exchange->stage == EXCHANGE_BROKEN) {
        return MHD_CONTENT_READER_END_WITH_ERROR;
    }
    if (exchange->stage == EXCHANGE_SENT) {
        return MHD_CONTENT_READER_END_OF_STREAM;
    }
    exchange->stage = EXCHANGE_SENDING;
    suspend(exchange);
    post_news(exchange);
    return 0;
}

enum MHD_Result exchange_continue(struct connection *connection) {
    struct exchange *exchange = connection->exchange;
    if (exchange->stage != EXCHANGE_WAITING) {
        return MHD_NO;
    }
    const enum outcome outcome = find_outcome(exchange);
    connection->source = exchange->job->source;
    connection->unproven = exchange->job->unproven;
    const bool events = connection->request.wants_events;
    // Events begin with the first step, which shows the source.
    if (outcome == OUTCOME_PENDING && (!events || connection->source == SOURCES)) {
        suspend(exchange);
        return MHD_YES;
    }
    if (events || (outcome == OUTCOME_STREAM && !connection->request.is_head)) {
        exchange->stage = EXCHANGE_OPENING;
        exchange->sender.moved_at = monotonic_seconds();
        reset_on_close(exchange, true);
        return reply_open_ended(connection, read_body);
    }
    const enum MHD_Result result =
        outcome == OUTCOME_PROBLEM ? reply_problem(connection)
        : outcome == OUTCOME_BODY  ? reply_answer(connection, exchange->body, exchange->body_length)
                                   : reply_open_ended(connection, read_body);
    exchange_end(connection);

    return result;
}

enum MHD_Result exchange_begin(struct connection *connection, struct query_job *job,
                               const bool can_chunk) {
    struct loop *loop = connection->loop;
    struct exchange *exchange = calloc(1, sizeof *exchange);
    if (exchange == NULL ||
        uv_poll_init(&loop->events, &exchange->socket_events, connection->socket) != 0) {
        free(exchange);
        job->job.type->close(&job->job);
        problem_set_no_memory(&connection->problem);
        return reply_problem(connection);
    }
    connection->exchange = exchange;
    exchange->connection = connection;
    exchange->watcher.hear = hear_job;
    exchange->sender.chunked = can_chunk;
    list_init(&exchange->news_link);
    list_init(&exchange->link);
    list_append(&loop->exchanges, &exchange->link);
    if ((exchange->job = query_job_submit(job, &exchange->watcher, &connection->problem)) == NULL) {
        exchange_end(connection);
        return reply_problem(connection);
    }
    exchange->stream = stream_of(exchange->job);
    await_writable(exchange, false);
    return exchange_continue(connection);
}

static void free_exchange(uv_handle_t *handle) {
    free(container_of(handle, struct exchange, socket_events));
}

void exchange_end(struct connection *connection) {
    struct exchange *exchange = connection->exchange;
    if (exchange == NULL) {
        return;
    }
    connection->exchange = NULL;
    leave_job(exchange);
    pthread_mutex_lock(&connection->loop->lock);
    list_remove(&exchange->news_link);
    pthread_mutex_unlock(&connection->loop->lock);
    list_remove(&exchange->link);
    free(exchange->rendered);
    uv_close((uv_handle_t *)&exchange->socket_events, free_exchange);
}

static void attend(struct exchange *exchange) {
    if (exchange->stage == EXCHANGE_WAITING) {
        resume(exchange);
    } else if (exchange->stage == EXCHANGE_SENDING) {
        pump(exchange);
    }
}

void exchanges_hear_news(struct loop *loop) {
    // Those there now: news that comes meanwhile rings the doorbell again.
    struct list end;
    list_init(&end);
    pthread_mutex_lock(&loop->lock);
    list_append(&loop->news, &end);
    for (struct list *link; (link = loop->news.next) != &end;) {
        list_remove(link);
        pthread_mutex_unlock(&loop->lock);
        attend(container_of(link, struct exchange, news_link));
        pthread_mutex_lock(&loop->lock);
    }
    list_remove(&end);
    pthread_mutex_unlock(&loop->lock);
}

// Reports progress, and gives up on a reader that has stopped.
static void tick_body(struct exchange *exchange, const bool aborting) {
    struct sender *sender = &exchange->sender;
    sender->progress_due = true;
    if (exchange->stage == EXCHANGE_SENDING) {
        pump(exchange);
    }
    const bool is_sent = exchange->stage == EXCHANGE_SENT;
    const bool is_blocked = is_sent || exchange->stage == EXCHANGE_OPENING ||
                            (exchange->stage == EXCHANGE_SENDING && bytes_left(sender) > 0);
    const double patience = !aborting ? server_of(exchange)->config.idle_seconds
                            : is_sent ? LAST_REPLY_SECONDS
                                      : 0;
    if (is_blocked && monotonic_seconds() - sender->moved_at >= patience) {
        break_off(exchange);
    }
}

void exchanges_tick(struct loop *loop) {
    const bool aborting = loop->server->state >= SERVER_ABORTING;
    for (struct list *link = loop->exchanges.next; link != &loop->exchanges; link = link->next) {
        struct exchange *exchange = container_of(link, struct exchange, link);
        if (exchange->stage != EXCHANGE_WAITING) {
            tick_body(exchange, aborting);
        } else if (aborting || exchange->connection->request.wants_events) {
            resume(exchange);
        }
    }
}
