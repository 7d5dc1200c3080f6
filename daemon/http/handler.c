// A request's way from its first line to an answer on the loop, or to an exchange with a job.
#include "daemon/http/handler.h"

#include "daemon/http/bearer.h"
#include "daemon/http/documents.h"
#include "daemon/http/exchange.h"
#include "daemon/http/refusal.h"
#include "daemon/http/render.h"
#include "daemon/http/reply.h"
#include "kernels/math/monotonic.h"

#include <stdlib.h>
#include <sys/random.h>

// libmicrohttpd's pool also holds an entry for each field, a copy of the cookies and our headers.
enum { MAX_HEADER_BYTES = 7 << 10, MAX_FIELDS = 100, MAX_OPTIONS = 32 };

static bool is_short_enough(const char *target, const size_t length) {
    size_t options = 1;
    for (; (target = strchr(target, '&')) != NULL; target++) {
        options++;
    }
    return length <= REQUEST_MAX_TARGET_BYTES && options <= MAX_OPTIONS;
}

void *handler_begin(void *loop, const char *target, struct MHD_Connection *http) {
    (void)loop;
    struct connection *connection =
        MHD_get_connection_info(http, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    if (connection == NULL) {
        return NULL;
    }
    connection->request.route = NULL;
    connection->problem.code = PROBLEM_NONE;
    connection->source = SOURCE_KINDS;
    connection->request_began = monotonic_seconds();
    connection_enter(connection, PHASE_HEADERS, connection->request_began);
    const size_t length = strlen(target);
    if (is_short_enough(target, length)) {
        memcpy(connection->target, target, length + 1);
        return connection;
    }
    // Now, because version 0.9.75 falls silent when the options fill its pool.
    http_problem_set(&connection->problem, PROBLEM_TOO_LARGE,
                     "a URL has at most %d bytes and %d options: POST many numbers as a batch",
                     REQUEST_MAX_TARGET_BYTES, MAX_OPTIONS);
    connection->problem.status = MHD_HTTP_URI_TOO_LONG;
    refusal_send(connection->socket, &connection->problem);
    return connection;
}

static const char *header(const struct connection *connection, const char *name) {
    return MHD_lookup_connection_value(connection->http, MHD_HEADER_KIND, name);
}

// With its pool nearly full, libmicrohttpd would close the connection without a word.
static void check_header_size(struct connection *connection) {
    struct MHD_Connection *http = connection->http;
    if (MHD_get_connection_info(http, MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE)->header_size >
            MAX_HEADER_BYTES ||
        MHD_get_connection_values(http, MHD_HEADER_KIND | MHD_COOKIE_KIND, NULL, NULL) >
            MAX_FIELDS) {
        http_problem_set(&connection->problem, PROBLEM_TOO_LARGE,
                         "the headers have at most %d bytes, and %d fields and cookies: send fewer",
                         MAX_HEADER_BYTES, MAX_FIELDS);
        connection->problem.status = MHD_HTTP_REQUEST_HEADER_FIELDS_TOO_LARGE;
    }
}

// It overrides any other problem, so that a stranger learns nothing.
static void check_token(struct connection *connection) {
    const char *token = connection->loop->server->config.token;
    const struct route *route = connection->request.route;
    if (token != NULL && (route == NULL || !route->needs_no_token) &&
        !bearer_matches(header(connection, MHD_HTTP_HEADER_AUTHORIZATION), token)) {
        http_problem_set(
            &connection->problem, PROBLEM_UNAUTHORIZED,
            "the token is missing or wrong: send the header 'Authorization: Bearer TOKEN'");
    }
}

// Compressed bytes would be read as rows, and some of them could pass for numbers.
static bool check_encoding(struct connection *connection) {
    const char *encoding = header(connection, MHD_HTTP_HEADER_CONTENT_ENCODING);
    return encoding == NULL ||
           (strcasestr(encoding, "zip") == NULL && strcasecmp(encoding, "deflate") != 0 &&
            strcasecmp(encoding, "br") != 0 && strcasecmp(encoding, "zstd") != 0) ||
           http_problem_set(&connection->problem, PROBLEM_INVALID_REQUEST,
                            "the body is compressed: send it as it is, without Content-Encoding");
}

// A reply queued now would end keep-alive, so a problem waits for the next call, unless a body
// that nobody wants would come first.
static enum MHD_Result read_headers(struct connection *connection, const char *method) {
    struct http_problem *problem = &connection->problem;
    connection_enter(connection, PHASE_BODY, connection->request_began);
    check_header_size(connection);
    if (problem->code != PROBLEM_NONE) {
        return reply_refusal(connection);
    }
    request_parse(method, connection->target, header(connection, MHD_HTTP_HEADER_ACCEPT),
                  &connection->request, problem);
    check_token(connection);
    if (problem->code == PROBLEM_NONE && !connection->request.is_batch) {
        return MHD_YES;
    }
    const char *announced = header(connection, MHD_HTTP_HEADER_CONTENT_LENGTH);
    const uint64_t length = announced == NULL ? 0 : strtoull(announced, NULL, 10);
    if (problem->code == PROBLEM_NONE && check_encoding(connection)) {
        upload_announce(&connection->upload, length, problem);
    }
    return problem->code != PROBLEM_NONE && length > 0 ? reply_refusal(connection) : MHD_YES;
}

static enum MHD_Result read_body(struct connection *connection, const char *bytes, size_t *length) {
    struct http_problem *problem = &connection->problem;
    if (problem->code == PROBLEM_NONE && !connection->request.is_batch) {
        http_problem_set(problem, PROBLEM_INVALID_REQUEST, "only a POST may have a body");
    }
    if (problem->code != PROBLEM_NONE ||
        !upload_append(&connection->upload, bytes, *length, problem)) {
        return reply_refusal(connection);
    }
    *length = 0;
    return MHD_YES;
}

static enum MHD_Result reply_at_once(struct connection *connection, const struct answer *answer) {
    const struct request *request = &connection->request;
    if (answer->status != ANSWER_OK) {
        problem_set_from_answer(&connection->problem, answer);
        return reply_problem(connection);
    }
    char body[sizeof EVENT_RESULT + RENDER_ANSWER_BYTES];
    char *end = request->wants_events ? render_word(body, EVENT_RESULT) : body;
    end = render_word(render_answer(end, request, answer), request->wants_events ? "\n\n" : "\n");
    connection->source = answer->source;
    return reply_answer(connection, body, (size_t)(end - body));
}

static enum MHD_Result respond(struct connection *connection, const char *version) {
    struct engine *engine = connection->loop->server->config.engine;
    struct request *request = &connection->request;
    struct query *query = &request->query;
    connection_enter(connection, PHASE_READER,
                     request->is_batch ? monotonic_seconds() : connection->request_began);
    if (connection->problem.code != PROBLEM_NONE) {
        return reply_problem(connection);
    }
    if (!route_is_query(request->route)) {
        return documents_reply(connection);
    }
    if (query->kind == QUERY_RANDOM && !(request->given & OPTION_BIT(SEED)) &&
        getrandom(&query->seed, sizeof query->seed, GRND_NONBLOCK) != sizeof query->seed) {
        http_problem_set(&connection->problem, PROBLEM_BUSY,
                         "the system gave no seed: pass seed=N");
        return reply_problem(connection);
    }
    struct answer answer;
    // `busy` here means that the engine is still starting, which a job can wait for.
    if (!request->is_batch && engine_answer_now(engine, query, &answer) &&
        answer.status != ANSWER_BUSY) {
        return reply_at_once(connection, &answer);
    }
    return exchange_begin(connection, strcmp(version, MHD_HTTP_VERSION_1_0) != 0);
}

enum MHD_Result handler_serve(void *loop, struct MHD_Connection *http, const char *url,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_length, void **context) {
    (void)loop, (void)http, (void)url;
    struct connection *connection = *context;
    switch (connection == NULL ? PHASE_CLOSE : connection->phase) {
    case PHASE_HEADERS:
        return read_headers(connection, method);
    case PHASE_BODY:
        return *upload_length > 0 ? read_body(connection, upload, upload_length)
                                  : respond(connection, version);
    case PHASE_JOB:
        return exchange_continue(connection);
    default:
        return MHD_NO;
    }
}

void handler_end(void *loop, struct MHD_Connection *http, void **context,
                 const enum MHD_RequestTerminationCode reason) {
    (void)loop, (void)http;
    struct connection *connection = *context;
    if (connection == NULL) {
        return;
    }
    *context = NULL;
    if (connection->slot != NULL) {
        connection->slot->in_use = false;
        connection->slot = NULL;
    }
    exchange_end(connection);
    upload_release(&connection->upload);
    const enum problem_code code = connection->problem.code;
    const bool cancelled = code == PROBLEM_NONE && reason != MHD_REQUEST_TERMINATED_COMPLETED_OK;
    const double now = monotonic_seconds();
    counters_record(&connection->loop->counters, connection->request.route,
                    cancelled ? (uint32_t)OUTCOME_CANCELLED : code, connection->source,
                    now - connection->request_began);
    connection_enter(connection, PHASE_IDLE, now);
}
