// Drives libcurl's multi interface, and turns its failures into statuses.
#include "client/lib/client_transfer.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { BULK_READ_BYTES = 256 * 1024 };

static bool starts_with(const char *text, const size_t size, const char *prefix) {
    return size >= strlen(prefix) && strncasecmp(text, prefix, strlen(prefix)) == 0;
}

static void end_head(struct transfer *transfer) {
    CURL *easy = transfer->link.easy;
    const char *type = NULL;
    curl_off_t retry_after = 0;
    if (curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &transfer->http_status) != CURLE_OK ||
        transfer->http_status < 200) {
        return;
    }
    transfer->has_head = true;
    if (curl_easy_getinfo(easy, CURLINFO_CONTENT_TYPE, &type) == CURLE_OK && type) {
        transfer->is_binary = starts_with(type, strlen(type), "application/octet-stream");
        transfer->is_events = starts_with(type, strlen(type), "text/event-stream");
    }
    if (curl_easy_getinfo(easy, CURLINFO_RETRY_AFTER, &retry_after) == CURLE_OK) {
        transfer->retry_after = (double)retry_after;
    }
}

// libcurl takes a connection that ends inside the head for a complete, empty reply.
// NOLINTNEXTLINE(readability-non-const-parameter): libcurl fixes the type
static size_t on_header(char *line, const size_t size, const size_t count, void *context) {
    struct transfer *transfer = context;
    const size_t length = size * count;
    if (starts_with(line, length, "HTTP/")) {
        transfer->is_framed = false;
    } else if (starts_with(line, length, "content-length:") ||
               (starts_with(line, length, "transfer-encoding:") &&
                memmem(line, length, "chunked", strlen("chunked")))) {
        transfer->is_framed = true;
    } else if (starts_with(line, length, "\r\n") || starts_with(line, length, "\n")) {
        end_head(transfer);
    }
    return length;
}

// NOLINTNEXTLINE(readability-non-const-parameter): libcurl fixes the type
static size_t on_body(char *bytes, const size_t size, const size_t count, void *context) {
    struct transfer *transfer = context;
    const size_t length = size * count;
    if (transfer->reply.size + length > transfer->most_bytes) {
        transfer->failure = malformed(transfer->message, "it is longer than any answer");
    } else if (!primed_queue_append(&transfer->reply, bytes, length)) {
        transfer->failure = out_of_memory(transfer->message);
    }
    return transfer->failure == PRIMED_OK ? length : 0;
}

static primed_status status_of_curl(const CURLcode code) {
    switch (code) {
    case CURLE_OUT_OF_MEMORY:
        return PRIMED_NO_MEMORY;
    case CURLE_COULDNT_CONNECT:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_OPERATION_TIMEDOUT: // connecting is all that libcurl times
        return PRIMED_UNREACHABLE;
    case CURLE_GOT_NOTHING:
    case CURLE_PARTIAL_FILE:
    case CURLE_RECV_ERROR:
    case CURLE_SEND_ERROR:
    case CURLE_SEND_FAIL_REWIND:
        return PRIMED_CUT_SHORT;
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
    case CURLE_SSL_CERTPROBLEM:
    case CURLE_SSL_CIPHER:
        return PRIMED_TLS_FAILED;
    default:
        return PRIMED_BAD_REPLY;
    }
}

static void fail(struct transfer *transfer, const primed_status status, const char *cause) {
    const struct address *address = &transfer->client->address;
    const char *what = status == PRIMED_UNREACHABLE  ? "no daemon answers at"
                       : status == PRIMED_CUT_SHORT  ? "the reply was cut short by"
                       : status == PRIMED_TLS_FAILED ? "no secure connection to"
                       : status == PRIMED_NO_MEMORY  ? "the client ran out of memory while asking"
                                                     : "no usable reply from";
    if (transfer->failure == PRIMED_OK) {
        transfer->failure = primed_explain(
            transfer->message, status, "%s %s%s: %s", what, address->socket_path ? "unix:" : "",
            address->socket_path ? address->socket_path : address->base, cause);
    }
    // After an error, and a failed allocation above all, libcurl's handles cannot be trusted.
    primed_transfer_stop(transfer);
    primed_link_free(&transfer->link);
}

static void fail_in_curl(struct transfer *transfer, const CURLcode code) {
    const char *cause = transfer->curl_error[0] ? transfer->curl_error : curl_easy_strerror(code);
    // libcurl's own words hide why, and blame "localhost port 80" for a Unix socket.
    long error = 0;
    if (code == CURLE_COULDNT_CONNECT && transfer->client->address.is_local &&
        curl_easy_getinfo(transfer->link.easy, CURLINFO_OS_ERRNO, &error) == CURLE_OK && error) {
        cause = strerror((int)error);
    }
    fail(transfer, status_of_curl(code), cause);
}

static void fail_in_multi(struct transfer *transfer, const CURLMcode code) {
    fail(transfer, code == CURLM_OUT_OF_MEMORY ? PRIMED_NO_MEMORY : PRIMED_UNREACHABLE,
         curl_multi_strerror(code));
}

static bool add_header(struct transfer *transfer, const char *header) {
    struct curl_slist *longer = curl_slist_append(transfer->headers, header);
    transfer->headers = longer ? longer : transfer->headers;
    return longer;
}

static bool add_headers(struct transfer *transfer, const struct client_request *request) {
    const char *authorization = transfer->client->authorization;
    // An empty Expect saves a round trip before each large body.
    return (!authorization || add_header(transfer, authorization)) &&
           (!request->wants_events || add_header(transfer, "Accept: text/event-stream")) &&
           (!request->body ||
            (add_header(transfer, "Content-Type: text/plain") && add_header(transfer, "Expect:")));
}

// Every one is set each time, since curl_easy_reset cannot report a failed allocation.
static CURLcode set_options(struct transfer *transfer, const struct client_request *request,
                            const char *url) {
    CURL *easy = transfer->link.easy;
    CURLcode code = CURLE_OK;
    SET_OPTION(CURLOPT_URL, url);
    SET_OPTION(CURLOPT_HTTPHEADER, transfer->headers);
    SET_OPTION(CURLOPT_ERRORBUFFER, transfer->curl_error);
    SET_OPTION(CURLOPT_HEADERFUNCTION, on_header);
    SET_OPTION(CURLOPT_HEADERDATA, transfer);
    SET_OPTION(CURLOPT_WRITEFUNCTION, on_body);
    SET_OPTION(CURLOPT_WRITEDATA, transfer);
    SET_OPTION(CURLOPT_BUFFERSIZE, request->is_binary || request->body ? (long)BULK_READ_BYTES
                                                                       : (long)CURL_MAX_WRITE_SIZE);
    if (request->body) {
        SET_OPTION(CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body->size);
        SET_OPTION(CURLOPT_POSTFIELDS, request->body->data);
    } else {
        SET_OPTION(CURLOPT_HTTPGET, 1L);
    }
    return code;
}

void primed_transfer_start(struct transfer *transfer, const struct client_request *request) {
    primed_transfer_stop(transfer);
    *transfer = (struct transfer){.client = transfer->client,
                                  .link = transfer->link,
                                  .reply = {transfer->reply.data, 0, transfer->reply.capacity},
                                  .most_bytes = request->most_bytes};
    const char *base = transfer->client->address.base;
    char *url = malloc(strlen(base) + strlen(request->path) + 1);
    CURLcode code = url && add_headers(transfer, request)
                        ? primed_link_borrow(transfer->client, &transfer->link)
                        : CURLE_OUT_OF_MEMORY;
    if (code == CURLE_OK) {
        stpcpy(stpcpy(url, base), request->path);
        code = set_options(transfer, request, url);
    }
    free(url);
    if (code != CURLE_OK) {
        fail_in_curl(transfer, code);
        return;
    }
    const CURLMcode added = curl_multi_add_handle(transfer->link.multi, transfer->link.easy);
    transfer->running = added == CURLM_OK;
    if (!transfer->running) {
        fail_in_multi(transfer, added);
    }
}

static void finish(struct transfer *transfer) {
    int queued;
    const CURLMsg *end = curl_multi_info_read(transfer->link.multi, &queued);
    if (end && end->data.result != CURLE_OK) {
        fail_in_curl(transfer, end->data.result);
    } else if (!end || !transfer->has_head) {
        fail(transfer, PRIMED_CUT_SHORT, "it ends among its headers");
    } else {
        primed_transfer_stop(transfer);
    }
}

void primed_transfer_advance(struct transfer *transfer, const int milliseconds) {
    int running;
    // This returns at once for a transfer that has just been added.
    CURLMcode code = curl_multi_poll(transfer->link.multi, NULL, 0, milliseconds, NULL);
    if (code == CURLM_OK) {
        code = curl_multi_perform(transfer->link.multi, &running);
    }
    if (code != CURLM_OK) {
        fail_in_multi(transfer, code);
    } else if (running == 0) {
        finish(transfer);
    }
}

void primed_transfer_stop(struct transfer *transfer) {
    if (transfer->running) {
        curl_multi_remove_handle(transfer->link.multi, transfer->link.easy);
        transfer->running = false;
    }
    if (transfer->link.easy) {
        // libcurl may use these two for as long as they are set.
        curl_easy_setopt(transfer->link.easy, CURLOPT_ERRORBUFFER, (char *)NULL);
        curl_easy_setopt(transfer->link.easy, CURLOPT_HTTPHEADER, (struct curl_slist *)NULL);
    }
    curl_slist_free_all(transfer->headers);
    transfer->headers = NULL;
}

void primed_transfer_free(struct transfer *transfer) {
    primed_transfer_stop(transfer);
    primed_queue_free(&transfer->reply);
    primed_link_return(transfer->client, &transfer->link);
}
