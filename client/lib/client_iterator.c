// Hands out the primes of a binary stream from the buffer that they arrived in.
#include <stdlib.h>
#include <string.h>

#include "client/lib/client_call.h"

struct primed_iterator {
    const uint64_t *primes; // the checked ones, at the front of the reply
    size_t count, taken;
    primed_status ended; // PRIMED_OK until then
    struct list_reader reader;
    struct call call;
    char message[MESSAGE_SIZE]; // of the end, since the client's may be overwritten
};

static size_t item_bytes(const primed_iterator *iterator) {
    const uint32_t tuplet = iterator->reader.asked.options.tuplet;
    return (tuplet ? tuplet : 1) * sizeof(uint64_t);
}

static double fraction_done(const struct list_reader *reader) {
    const struct asked *asked = &reader->asked;
    const double of_range =
        (double)(reader->last - asked->lo) / ((double)(asked->hi - asked->lo) + 1);
    const double of_limit =
        asked->options.limit ? (double)reader->items / (double)asked->options.limit : 0;
    return of_range > of_limit ? of_range : of_limit;
}

static primed_status receive(primed_iterator *iterator) {
    struct call *call = &iterator->call;
    struct byte_queue *reply = &call->transfer.reply;
    char *message = call->transfer.client->message;
    primed_queue_drop(reply, iterator->count * sizeof(uint64_t));
    iterator->count = iterator->taken = 0;

    primed_status status = primed_call_stream(call, item_bytes(iterator));
    if (status != PRIMED_OK) {
        return status;
    }
    if (reply->size < item_bytes(iterator)) {
        return reply->size > 0 ? malformed(message, "it ends inside a prime or a tuplet")
                               : primed_explain(message, PRIMED_END, "the range is complete");
    }
    uint64_t *words = (uint64_t *)reply->data;
    status = primed_parse_list(&iterator->reader, words, reply->size, &iterator->count, message);
    iterator->primes = words;
    call->committed = true;
    call->done = fraction_done(&iterator->reader);
    return status;
}

static primed_status refill(primed_iterator *iterator) {
    struct transfer *transfer = &iterator->call.transfer;
    if (iterator->ended == PRIMED_OK) {
        iterator->ended = receive(iterator);
        if (iterator->ended == PRIMED_OK) {
            return PRIMED_OK;
        }
        primed_transfer_stop(transfer);
        memcpy(iterator->message, transfer->client->message, MESSAGE_SIZE);
    }
    memcpy(transfer->client->message, iterator->message, MESSAGE_SIZE);
    return iterator->ended;
}

primed_status primed_iterator_open(primed_client *client, const uint64_t lo, const uint64_t hi,
                                   const primed_options *options, primed_iterator **iterator) {
    *iterator = NULL;
    primed_iterator *opened = calloc(1, sizeof *opened);
    if (!opened) {
        return out_of_memory(client->message);
    }
    opened->reader.asked = question(ASK_PRIMES, lo, hi, options);
    primed_call_open(&opened->call, client, &opened->reader.asked);
    const primed_status status = refill(opened);
    if (status != PRIMED_OK && status != PRIMED_END) {
        primed_iterator_close(opened);
        return status;
    }
    *iterator = opened;
    return PRIMED_OK;
}

primed_status primed_iterator_next(primed_iterator *iterator, uint64_t *prime) {
    const primed_status status = iterator->taken < iterator->count ? PRIMED_OK : refill(iterator);
    if (status == PRIMED_OK) {
        *prime = iterator->primes[iterator->taken++];
    }
    return status;
}

primed_status primed_iterator_read(primed_iterator *iterator, const uint64_t **primes,
                                   size_t *count) {
    const primed_status status = iterator->taken < iterator->count ? PRIMED_OK : refill(iterator);
    *primes = status == PRIMED_OK ? iterator->primes + iterator->taken : NULL;
    *count = iterator->count - iterator->taken;
    iterator->taken = iterator->count;
    return status;
}

void primed_iterator_close(primed_iterator *iterator) {
    if (iterator) {
        primed_call_close(&iterator->call);
        free(iterator);
    }
}
