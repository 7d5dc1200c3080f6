// The queries that have one reply.
#include <string.h>

#include "client/lib/client_call.h"

static primed_status ask(primed_client *client, const struct asked asked, void *answer) {
    struct call call;
    struct byte_queue *reply;
    primed_call_open(&call, client, &asked);
    primed_status status = primed_call_fetch(&call, &reply);
    if (status == PRIMED_OK) {
        status = primed_parse_answer(reply->data, reply->size, &asked, answer, client->message);
    }
    primed_call_close(&call);
    return status;
}

primed_status primed_is_prime(primed_client *client, const uint64_t n, bool *is_prime) {
    return ask(client, question(ASK_IS_PRIME, n, 0, NULL), is_prime);
}

primed_status primed_nth(primed_client *client, const uint64_t n, const primed_options *options,
                         uint64_t *prime) {
    return ask(client, question(ASK_NTH, n, 0, options), prime);
}

primed_status primed_pi(primed_client *client, const uint64_t n, const primed_options *options,
                        uint64_t *count) {
    return ask(client, question(ASK_PI, n, 0, options), count);
}

primed_status primed_next(primed_client *client, const uint64_t n, const primed_options *options,
                          uint64_t *prime) {
    return ask(client, question(ASK_NEXT, n, 0, options), prime);
}

primed_status primed_prev(primed_client *client, const uint64_t n, const primed_options *options,
                          uint64_t *prime) {
    return ask(client, question(ASK_PREV, n, 0, options), prime);
}

primed_status primed_factor(primed_client *client, const uint64_t n, primed_factors *factors) {
    return ask(client, question(ASK_FACTOR, n, 0, NULL), factors);
}

primed_status primed_count(primed_client *client, const uint64_t lo, const uint64_t hi,
                           const primed_options *options, uint64_t *count) {
    return ask(client, question(ASK_COUNT, lo, hi, options), count);
}

primed_status primed_sum(primed_client *client, const uint64_t lo, const uint64_t hi,
                         const primed_options *options, primed_total *sum) {
    return ask(client, question(ASK_SUM, lo, hi, options), sum);
}

primed_status primed_gaps(primed_client *client, const uint64_t lo, const uint64_t hi,
                          primed_gap_list *gaps) {
    return ask(client, question(ASK_GAPS, lo, hi, NULL), gaps);
}

primed_status primed_random(primed_client *client, const uint64_t lo, const uint64_t hi,
                            const uint64_t *seed, const size_t count, uint64_t *primes) {
    struct list_reader reader = {
        .asked = {.kind = ASK_RANDOM, .lo = lo, .hi = hi, .options.limit = count, .seed = seed}};
    struct call call;
    struct byte_queue *reply;
    primed_call_open(&call, client, &reader.asked);
    primed_status status = primed_call_fetch(&call, &reply);
    if (status == PRIMED_OK && reply->size != (uint64_t)count * sizeof *primes) {
        status = malformed(client->message, "it does not hold as many primes as were asked for");
    }
    if (status == PRIMED_OK && count > 0) {
        size_t parsed;
        memcpy(primes, reply->data, reply->size);
        status = primed_parse_list(&reader, primes, reply->size, &parsed, client->message);
    }
    primed_call_close(&call);
    return status;
}

primed_status primed_describe(primed_client *client, const char **json) {
    struct byte_queue *text = &client->description;
    struct call call;
    struct byte_queue *reply;
    primed_call_open(&call, client, &(struct asked){.kind = ASK_STATUS});
    primed_status status = primed_call_fetch(&call, &reply);
    if (status == PRIMED_OK) {
        status = primed_parse_description(reply->data, reply->size, client->message);
    }
    text->size = 0;
    if (status == PRIMED_OK && !(primed_queue_append(text, reply->data, reply->size) &&
                                 primed_queue_append(text, "", 1))) {
        status = out_of_memory(client->message);
    }
    *json = status == PRIMED_OK ? text->data : NULL;
    primed_call_close(&call);
    return status;
}
