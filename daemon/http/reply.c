// Every header costs libmicrohttpd three allocations, so an answer carries only those it needs.
#include "daemon/http/reply.h"

#include "daemon/http/refusal.h"

#include <string.h>

#define FOR_EVER "max-age=31536000, immutable"

// The page is one file that talks only to its own origin.
#define PAGE_POLICY                                                                                \
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; "   \
    "connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"

struct header {
    const char *name, *value; // left out if the value is NULL
};

enum { MAX_HEADERS = 5 };

enum MHD_Result reply_refusal(struct connection *connection) {
    refusal_send_and_linger(connection->loop, connection->socket, &connection->problem);
    connection_enter(connection, PHASE_CLOSE, 0);
    return MHD_NO;
}

static bool add_headers(struct MHD_Response *response, const struct header headers[MAX_HEADERS]) {
    bool good = response != NULL;
    for (size_t i = 0; good && i < MAX_HEADERS; i++) {
        good = headers[i].value == NULL ||
               MHD_add_response_header(response, headers[i].name, headers[i].value) == MHD_YES;
    }
    return good;
}

// `response` is NULL if memory ran out.
static enum MHD_Result queue(struct connection *connection, const uint32_t status,
                             struct MHD_Response *response,
                             const struct header headers[MAX_HEADERS]) {
    bool good = add_headers(response, headers);
    if (good && connection->loop->server->state != SERVER_SERVING) {
        good = MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close") == MHD_YES;
    }
    good = good && MHD_queue_response(connection->http, status, response) == MHD_YES;
    if (response != NULL) {
        MHD_destroy_response(response);
    }
    if (!good) {
        http_problem_set_no_memory(&connection->problem);
        return reply_refusal(connection);
    }
    return MHD_YES;
}

static struct MHD_Response *copy_of(const char *body, const size_t length) {
    return MHD_create_response_from_buffer(length, (void *)body, MHD_RESPMEM_MUST_COPY);
}

enum MHD_Result reply_problem(struct connection *connection) {
    const struct http_problem *problem = &connection->problem;
    const struct header headers[MAX_HEADERS] = {
        {MHD_HTTP_HEADER_CONTENT_TYPE, PROBLEM_CONTENT_TYPE},
        {MHD_HTTP_HEADER_CACHE_CONTROL, "no-store"},
        {"X-Content-Type-Options", "nosniff"},
        {problem->header_name, problem->header_value},
    };
    char body[PROBLEM_JSON_SIZE];
    return queue(connection, problem->status, copy_of(body, problem_json(problem, body)), headers);
}

static void answer_headers(const struct connection *connection, struct header out[MAX_HEADERS]) {
    static const char *const types[] = {[FORMAT_JSON] = JSON_CONTENT_TYPE,
                                        [FORMAT_TEXT] = "text/plain; charset=utf-8",
                                        [FORMAT_BINARY] = "application/octet-stream"};
    const struct request *request = &connection->request;
    const bool is_immutable = request_is_immutable(request);
    const bool is_private = connection->loop->server->config.token != NULL;
    const struct header headers[MAX_HEADERS] = {
        {MHD_HTTP_HEADER_CONTENT_TYPE,
         request->wants_events ? "text/event-stream" : types[request->format]},
        {MHD_HTTP_HEADER_CACHE_CONTROL, !is_immutable ? "no-store"
                                        : is_private  ? "private, " FOR_EVER
                                                      : "public, " FOR_EVER},
        {MHD_HTTP_HEADER_VARY, is_immutable ? MHD_HTTP_HEADER_ACCEPT : NULL},
        {"Primed-Source",
         connection->source == SOURCE_KINDS ? NULL : answer_source_name(connection->source)},
        {"X-Accel-Buffering", request->wants_events ? "no" : NULL}, // or nginx holds events back
    };
    memcpy(out, headers, sizeof headers);
}

static enum MHD_Result queue_answer(struct connection *connection, struct MHD_Response *response) {
    struct header headers[MAX_HEADERS];
    answer_headers(connection, headers);
    return queue(connection, MHD_HTTP_OK, response, headers);
}

static void empty_slot(struct reply_slot *slot) {
    if (slot->response != NULL) {
        MHD_destroy_response(slot->response);
        slot->response = NULL;
    }
}

// Leaves the slot empty if memory runs out.
static void fill_slot(const struct connection *connection, struct reply_slot *slot,
                      const size_t length) {
    const struct MHD_IoVec body = {slot->body, length};
    struct header headers[MAX_HEADERS];
    struct tm fields;
    char date[32];
    empty_slot(slot);
    answer_headers(connection, headers);
    slot->date = connection->loop->replies.now;
    slot->response = MHD_create_response_from_iovec(&body, 1, NULL, NULL);
    if (!add_headers(slot->response, headers) || gmtime_r(&slot->date, &fields) == NULL ||
        strftime(date, sizeof date, "%a, %d %b %Y %H:%M:%S GMT", &fields) == 0 ||
        MHD_add_response_header(slot->response, MHD_HTTP_HEADER_DATE, date) != MHD_YES) {
        empty_slot(slot);
    }
}

// NULL unless the reply has the usual headers, and its slot is free.
static struct reply_slot *find_slot(const struct connection *connection, const size_t length) {
    const struct request *request = &connection->request;
    struct loop *loop = connection->loop;
    if (length == 0 || length >= SLOT_BODY_BYTES || request->format > FORMAT_TEXT ||
        connection->source == SOURCE_KINDS || !request_is_immutable(request) ||
        loop->server->state != SERVER_SERVING) {
        return NULL;
    }
    struct reply_slot *slot = &loop->replies.slots[connection->source][request->format][length];
    if (!slot->in_use && (slot->response == NULL || slot->date != loop->replies.now)) {
        fill_slot(connection, slot, length);
    }
    return slot->in_use || slot->response == NULL ? NULL : slot;
}

enum MHD_Result reply_answer(struct connection *connection, const char *body, const size_t length) {
    struct reply_slot *slot = find_slot(connection, length);
    if (slot == NULL) {
        return queue_answer(connection, copy_of(body, length));
    }
    memcpy(slot->body, body, length);
    slot->in_use = true;
    connection->slot = slot;
    return MHD_queue_response(connection->http, MHD_HTTP_OK, slot->response);
}

void reply_slots_release(struct reply_slots *replies) {
    for (size_t source = 0; source < SOURCE_KINDS; source++) {
        for (size_t length = 0; length < SLOT_BODY_BYTES; length++) {
            empty_slot(&replies->slots[source][FORMAT_JSON][length]);
            empty_slot(&replies->slots[source][FORMAT_TEXT][length]);
        }
    }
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
        {"Content-Security-Policy",
         connection->request.route->shape == SHAPE_PAGE ? PAGE_POLICY : NULL},
    };
    return queue(connection, MHD_HTTP_OK, body == NULL ? NULL : copy_of(body, length), headers);
}
