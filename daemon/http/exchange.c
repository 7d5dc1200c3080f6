// libmicrohttpd allows a suspend only inside its callbacks, so news of a job resumes the
// connection, and the callback that follows decides what to do.
#include "daemon/http/exchange.h"

#include "daemon/http/batch_stream.h"
#include "daemon/http/calculation.h"
#include "daemon/http/list_stream.h"
#include "daemon/http/reply.h"
#include "kernels/math/monotonic.h"

#include <stdlib.h>

// A list or batch up to this size is an ordinary reply, and does not count as a stream.
enum { LONGEST_WHOLE_BODY = 64 << 10 };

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

static void hear_work(struct job_watcher *watcher, const enum job_news news) {
    struct exchange *exchange = container_of(watcher, struct exchange, watcher);
    exchange->finished = news == JOB_HAS_FINISHED;
    exchange->timed_out = news == JOB_HAS_TIMED_OUT;
    post_news(exchange);
}

static void hear_renderer(struct job_watcher *watcher, const enum job_news news) {
    (void)news;
    post_news(container_of(watcher, struct exchange, renderer_watcher));
}

static void leave_jobs(struct exchange *exchange) {
    struct server *server = server_of(exchange);
    scheduler_leave(server->config.scheduler, &exchange->renderer_watcher);
    scheduler_leave(server->config.scheduler, &exchange->watcher);
    exchange->work = NULL;
    exchange->stream = NULL;
    allowance_return(&server->streams, exchange->holds_stream);
    exchange->holds_stream = false;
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

void exchange_conclude(struct exchange *exchange, const enum exchange_stage stage) {
    exchange->stage = stage;
    uv_poll_stop(&exchange->socket_events);
    leave_jobs(exchange);
    resume(exchange);
}

static void on_socket_event(uv_poll_t *handle, const int status, const int events) {
    struct exchange *exchange = container_of(handle, struct exchange, socket_events);
    if (status >= 0 && !(events & UV_DISCONNECT)) {
        sender_pump(exchange);
    } else if (exchange->stage == EXCHANGE_WAITING) {
        exchange_conclude(exchange, EXCHANGE_BROKEN);
    } else {
        sender_break(exchange);
    }
}

void exchange_await_writable(struct exchange *exchange, const bool writable) {
    const int events = UV_DISCONNECT | (writable ? UV_WRITABLE : 0);
    if (events != exchange->awaited_events) {
        exchange->awaited_events = events;
        // It fails only for a descriptor that another handle of this loop watches.
        uv_poll_start(&exchange->socket_events, events, on_socket_event);
    }
}

static bool is_sound(const struct exchange *exchange, struct http_problem *problem) {
    const struct server *server = server_of(exchange);
    if (exchange->work->failed) {
        *problem = exchange->work->problem;
        return false;
    }
    if (exchange->timed_out) {
        return http_problem_set(
            problem, PROBLEM_TIMEOUT,
            "the query computed for %g s without finishing: ask for less, or raise "
            "--timeout",
            server->config.compute_seconds);
    }
    if (exchange->stream != NULL && exchange->stream->renderer_failed) {
        return http_problem_set_no_memory(problem);
    }
    return server->state < SERVER_ABORTING || problem_set_stopping(problem, server);
}

const struct piece *exchange_next_piece(const struct exchange *exchange) {
    const struct piece *piece = stream_peek(exchange->stream);
    return piece != NULL && piece->is_last && !exchange->finished ? NULL : piece;
}

static enum outcome stream_outcome(struct exchange *exchange) {
    struct server *server = server_of(exchange);
    if (exchange->holds_stream) {
        return OUTCOME_STREAM;
    }
    const struct piece *first = exchange_next_piece(exchange);
    if (first == NULL) {
        return OUTCOME_PENDING;
    }
    if (first->is_last && first->length <= LONGEST_WHOLE_BODY) {
        exchange->body = first->bytes;
        exchange->body_length = first->length;
        return OUTCOME_BODY;
    }
    if (!allowance_take(&server->streams, 1)) {
        http_problem_set(
            &exchange->connection->problem, PROBLEM_BUSY,
            "all %u streams are in use: try again, ask for less, or raise --max-streams",
            server->config.max_streams);
        return OUTCOME_PROBLEM;
    }
    exchange->holds_stream = true;
    stream_start_renderer(exchange->stream, &exchange->renderer_watcher);
    return OUTCOME_STREAM;
}

enum outcome exchange_outcome(struct exchange *exchange) {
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
            calculation_render(exchange->work, &connection->request, &exchange->body_length);
    }
    if (exchange->rendered == NULL) {
        http_problem_set_no_memory(&connection->problem);
        return OUTCOME_PROBLEM;
    }
    return OUTCOME_BODY;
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
    const enum outcome outcome = exchange_outcome(exchange);
    connection->source = exchange->work->source;
    const bool events = connection->request.wants_events;
    // Events begin with the first step, which shows the source.
    if (outcome == OUTCOME_PENDING && (!events || connection->source == SOURCE_KINDS)) {
        suspend(exchange);
        return MHD_YES;
    }
    if (events || (outcome == OUTCOME_STREAM && !connection->request.is_head)) {
        exchange->stage = EXCHANGE_OPENING;
        sender_open(exchange);
        return reply_open_ended(connection, read_body);
    }
    const enum MHD_Result result =
        outcome == OUTCOME_PROBLEM ? reply_problem(connection)
        : outcome == OUTCOME_BODY  ? reply_answer(connection, exchange->body, exchange->body_length)
                                   : reply_open_ended(connection, read_body);
    exchange_end(connection);
    connection_enter(connection, PHASE_READER, monotonic_seconds());
    return result;
}

static bool submit(struct exchange *exchange) {
    struct connection *connection = exchange->connection;
    const struct server_config *config = &server_of(exchange)->config;
    const struct request *request = &connection->request;
    const struct work_order order = {config->engine, config->scheduler, request};
    const bool is_list = request->route->shape == SHAPE_LIST;
    struct work *work = request->is_batch ? batch_stream_open(&order, &connection->upload)
                        : is_list         ? list_stream_open(&order)
                                          : calculation_open(&order);
    if (work == NULL) {
        return http_problem_set_no_memory(&connection->problem);
    }
    const enum admission admission =
        scheduler_submit(config->scheduler, &work->job, &exchange->watcher);
    if (admission != ADMISSION_QUEUED) {
        work->job.type->close(&work->job);
    }
    if (admission == ADMISSION_REFUSED) {
        return http_problem_set(
            &connection->problem, PROBLEM_BUSY,
            "the queue of slow queries is full: try again, or raise --max-jobs");
    }
    exchange->work = container_of(exchange->watcher.job, struct work, job);
    if (request->is_batch || is_list) {
        exchange->stream = container_of(exchange->work, struct stream, work);
    }
    return true;
}

enum MHD_Result exchange_begin(struct connection *connection, const bool can_chunk) {
    struct loop *loop = connection->loop;
    struct exchange *exchange = calloc(1, sizeof *exchange);
    if (exchange == NULL ||
        uv_poll_init(&loop->events, &exchange->socket_events, connection->socket) != 0) {
        free(exchange);
        http_problem_set_no_memory(&connection->problem);
        return reply_problem(connection);
    }
    connection->exchange = exchange;
    exchange->connection = connection;
    exchange->watcher.hear = hear_work;
    exchange->renderer_watcher.hear = hear_renderer;
    exchange->sender.chunked = can_chunk;
    list_init(&exchange->news_link);
    list_init(&exchange->link);
    list_append(&loop->exchanges, &exchange->link);
    if (!submit(exchange)) {
        exchange_end(connection);
        return reply_problem(connection);
    }
    exchange_await_writable(exchange, false);
    connection_enter(connection, PHASE_JOB, 0);
    suspend(exchange);
    return MHD_YES;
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
    leave_jobs(exchange);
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
        sender_pump(exchange);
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

void exchanges_tick(struct loop *loop) {
    const bool aborting = loop->server->state >= SERVER_ABORTING;
    for (struct list *link = loop->exchanges.next; link != &loop->exchanges; link = link->next) {
        struct exchange *exchange = container_of(link, struct exchange, link);
        if (exchange->work == NULL) {
            continue;
        }
        if (exchange->work->source == SOURCE_KINDS) {
            scheduler_wake(loop->server->config.scheduler,
                           &exchange->work->job); // see work_compute
        }
        if (exchange->stage != EXCHANGE_WAITING) {
            sender_tick(exchange);
        } else if (aborting || exchange->connection->request.wants_events) {
            resume(exchange);
        }
    }
}
