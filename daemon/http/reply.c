// Every header costs libmicrohttpd three allocations, so an answer carries only those it needs.
#include "daemon/http/reply.h"

#define FOR_EVER "max-age=31536000, immutable"

// The page is one file that talks only to its own origin.
#define PAGE_POLICY                                                                                \
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; "   \
    "connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"

enum { MAX_HEADERS = 5 };

enum MHD_Result reply_refusal(struct connection *connection) {
    refusal_send(connection->socket, &connection->problem, &connection->request);
    lingerers_add(&connection->loop->lingerers, connection->socket);
    return MHD_NO;
}

// `response` is NULL if memory ran out.
static enum MHD_Result queue(struct connection *connection, const uint32_t status,
                             struct MHD_Response *response,
                             const struct header headers[MAX_HEADERS]) {
    bool good = response != NULL;
    for (size_t i = 0; good && i < MAX_HEADERS; i++) {
        good = headers[i].value == NULL ||
               MHD_add_response_header(response, headers[i].name, headers[i].value) == MHD_YES;
    }
    if (good && connection->loop->server->state != SERVER_SERVING) {
        good = MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close") == MHD_YES;
    }
    good = good && MHD_queue_response(connection->http, status, response) == MHD_YES;
    if (response != NULL) {
        MHD_destroy_response(response);
    }
    if (!good) {
        problem_set_no_memory(&connection->problem);
        return reply_refusal(connection);
    }
    return MHD_YES;
}

static struct MHD_Response *copy_of(const char *body, const size_t length) {
    return MHD_create_response_from_buffer(length, (void *)body, MHD_RESPMEM_MUST_COPY);
}

enum MHD_Result reply_problem(struct connection *connection) {
    const struct problem *problem = &connection->problem;
    const struct header headers[MAX_HEADERS] = {
        {MHD_HTTP_HEADER_CONTENT_TYPE, PROBLEM_CONTENT_TYPE},
        {MHD_HTTP_HEADER_CACHE_CONTROL, "no-store"},
        {"X-Content-Type-Options", "nosniff"},
        problem_header(problem, &connection->request),
    };
    char body[PROBLEM_JSON_SIZE];
    return queue(connection, problem->status, copy_of(body, problem_json(problem, body)), headers);
}

static enum MHD_Result queue_answer(struct connection *connection, struct MHD_Response *response) {
    static const char *const types[] = {[FORMAT_JSON] = JSON_CONTENT_TYPE,
                                        [FORMAT_TEXT] = "text/plain; charset=utf-8",
                                        [FORMAT_BINARY] = "application/octet-stream"};
    const struct request *request = &connection->request;
    const bool is_immutable = request->is_immutable;
    const bool is_private = connection->loop->server->config.token != NULL;
    const struct header headers[MAX_HEADERS] = {
        {MHD_HTTP_HEADER_CONTENT_TYPE,
         request->wants_events ? "text/event-stream" : types[request->format]},
        {MHD_HTTP_HEADER_CACHE_CONTROL, !is_immutable ? "no-store"
                                        : is_private  ? "private, " FOR_EVER
                                                      : "public, " FOR_EVER},
        {MHD_HTTP_HEADER_VARY, is_immutable ? MHD_HTTP_HEADER_ACCEPT : NULL},
        {"Primed-Source", connection->source == SOURCES ? NULL : source_name(connection->source)},
        {"X-Accel-Buffering", request->wants_events ? "no" : NULL}, // or nginx holds events back
    };
    return queue(connection, MHD_HTTP_OK, response, headers);
}

enum MHD_Result reply_answer(struct connection *connection, const char *body, const size_t length) {
    return queue_answer(connection, copy_of(body, length));
}

enum MHD_Result reply_open_ended(struct connection *connection, MHD_ContentReaderCallback reader) {
    enum { UNUSED_BLOCK_BYTES = 256 };
    struct MHD_Response *response = MHD_create_response_from_callback(
        MHD_SIZE_UNKNOWN, UNUSED_BLOCK_BYTES, reader, connection, NULL);
    // Version 0.9.75 follows the headers of a chunked HEAD reply with a stray last chunk.
    if (response != NULL && connection->request.is_head) {
        MHD_set_response_options(response, MHD_RF_HTTP_1_0_COMPATIBLE_STRICT, MHD_RO_END);
    }
    return queue_answer(connection, response);
}

enum MHD_Result reply_document(struct connection *connection, const char *type, const char *body,
                               const size_t length) {
    const struct header headers[MAX_HEADERS] = {
        {MHD_HTTP_HEADER_CONTENT_TYPE, type},
        {MHD_HTTP_HEADER_CACHE_CONTROL, "no-store"},
        {"X-Content-Type-Options", "nosniff"},
        {"Content-Security-Policy", connection->request.route == ROUTE_PAGE ? PAGE_POLICY : NULL},
    };
    return queue(connection, MHD_HTTP_OK, body == NULL ? NULL : copy_of(body, length), headers);
}
