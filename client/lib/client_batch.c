// Batches of any length, sent in parts that the daemon, and any proxy before it, will take.
#include <stdlib.h>
#include <string.h>

#include "client/lib/client_call.h"

enum {
    MAX_PART_ROWS = 250000, // a quarter of the daemon's limit, to keep a reply to tens of MB
    MAX_ROW_BYTES = 21,
};

static char *write_row(char *out, uint64_t value) {
    char row[MAX_ROW_BYTES];
    char *start = row + sizeof row;
    *--start = '\n';
    do {
        *--start = (char)('0' + value % 10);
        value /= 10;
    } while (value > 0);
    return mempcpy(out, start, (size_t)(row + sizeof row - start));
}

static primed_status send_part(struct call *call, struct byte_queue *body,
                               const struct batch_part *part) {
    primed_client *client = call->transfer.client;
    body->size = 0;
    if (!primed_queue_reserve(body, part->count * MAX_ROW_BYTES)) {
        return out_of_memory(client->message);
    }
    char *end = body->data;
    for (size_t i = 0; i < part->count; i++) {
        end = write_row(end, part->inputs[part->first + i]);
    }
    body->size = (size_t)(end - body->data);
    call->request.body = body;

    struct byte_queue *reply;
    const primed_status status = primed_call_fetch(call, &reply);
    return status != PRIMED_OK ? status
                               : primed_parse_batch(reply->data, reply->size, part, &client->failed,
                                                    client->message);
}

static primed_status summarize(primed_client *client, const size_t count) {
    const struct failed_row *rows = (const struct failed_row *)client->failed.rows.data;
    const size_t failures = client->failed.rows.size / sizeof *rows;
    return failures == 0
               ? PRIMED_OK
               : primed_explain(client->message, PRIMED_PARTIAL,
                                "%zu of %zu rows failed, first at index %zu: %s", failures, count,
                                rows[0].index, client->failed.messages.data);
}

static primed_status ask_batch(primed_client *client, const enum question_kind kind,
                               const uint64_t *inputs, const size_t count,
                               const primed_options *options, void *answers) {
    struct batch_part part = {
        .asked = question(kind, 0, 0, options), .inputs = inputs, .answers = answers};
    part.asked.is_batch = true;
    client->failed.rows.size = client->failed.messages.size = 0;

    struct byte_queue body = {0};
    struct call call;
    primed_call_open(&call, client, &part.asked);
    primed_status status = PRIMED_OK;
    size_t max_rows = MAX_PART_ROWS;
    while (status == PRIMED_OK && part.first < count) {
        part.count = count - part.first < max_rows ? count - part.first : max_rows;
        call.done = (double)part.first / (double)count;
        call.share = (double)part.count / (double)count;
        status = send_part(&call, &body, &part);
        if (status == PRIMED_TOO_LARGE && part.count > 1) {
            max_rows = part.count / 2;
            status = PRIMED_OK;
        } else {
            part.first += part.count;
        }
    }
    primed_call_close(&call);
    primed_queue_free(&body);
    return status == PRIMED_OK ? summarize(client, count) : status;
}

static int compare_index(const void *index, const void *row) {
    const size_t wanted = *(const size_t *)index;
    const size_t found = ((const struct failed_row *)row)->index;
    return (wanted > found) - (wanted < found);
}

primed_status primed_row_status(const primed_client *client, const size_t index,
                                const char **message) {
    const struct byte_queue *rows = &client->failed.rows;
    const struct failed_row *row =
        rows->size
            ? bsearch(&index, rows->data, rows->size / sizeof *row, sizeof *row, compare_index)
            : NULL;
    if (message) {
        *message = row ? client->failed.messages.data + row->message_offset : "";
    }
    return row ? row->status : PRIMED_OK;
}

primed_status primed_is_prime_batch(primed_client *client, const uint64_t *inputs,
                                    const size_t count, bool *is_prime) {
    return ask_batch(client, ASK_IS_PRIME, inputs, count, NULL, is_prime);
}

primed_status primed_nth_batch(primed_client *client, const uint64_t *inputs, const size_t count,
                               const primed_options *options, uint64_t *primes) {
    return ask_batch(client, ASK_NTH, inputs, count, options, primes);
}

primed_status primed_pi_batch(primed_client *client, const uint64_t *inputs, const size_t count,
                              const primed_options *options, uint64_t *counts) {
    return ask_batch(client, ASK_PI, inputs, count, options, counts);
}

primed_status primed_next_batch(primed_client *client, const uint64_t *inputs, const size_t count,
                                const primed_options *options, uint64_t *primes) {
    return ask_batch(client, ASK_NEXT, inputs, count, options, primes);
}

primed_status primed_prev_batch(primed_client *client, const uint64_t *inputs, const size_t count,
                                const primed_options *options, uint64_t *primes) {
    return ask_batch(client, ASK_PREV, inputs, count, options, primes);
}

primed_status primed_factor_batch(primed_client *client, const uint64_t *inputs, const size_t count,
                                  primed_factors *factors) {
    return ask_batch(client, ASK_FACTOR, inputs, count, NULL, factors);
}
