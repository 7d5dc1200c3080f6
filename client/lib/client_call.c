// Every question may be asked twice without harm, so a failure that looks passing is retried.
#include "client/lib/client_call.h"

#include <math.h>
#include <poll.h>
#include <time.h>

static const double REPORT_SECONDS = 0.1;
static const double FIRST_PAUSE_SECONDS = 0.05;
static const double LONGEST_PAUSE_SECONDS = 1;
static const double DEFAULT_RETRY_SECONDS = 15;
// An address that has never answered is more often wrong than restarting.
static const double FIRST_CONTACT_RETRY_SECONDS = 2;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static double least(const double a, const double b) {
    return a < b ? a : b;
}

// How long one wait may block before `until`, or progress, is due.
static int slice_milliseconds(const double until) {
    const double seconds = least(until - now(), REPORT_SECONDS);
    return seconds > 0 ? (int)(seconds * 1000) + 1 : 0;
}

void primed_call_open(struct call *call, primed_client *client, const struct asked *asked) {
    const bool is_binary = asked->kind == ASK_PRIMES || asked->kind == ASK_RANDOM;
    *call = (struct call){
        .request = {.most_bytes = is_binary || asked->is_batch ? MAX_BULK_BYTES : MAX_ANSWER_BYTES,
                    .is_binary = is_binary,
                    .wants_events = client->progress && asked->kind < ASK_PRIMES},
        .transfer = {.client = client},
        .share = 1,
        .next_report = now() + REPORT_SECONDS,
    };
    primed_write_path(call->request.path, asked);
}

void primed_call_close(struct call *call) {
    primed_transfer_free(&call->transfer);
    primed_queue_free(&call->events.data);
}

static primed_status report_progress(struct call *call) {
    primed_client *client = call->transfer.client;
    if (!client->progress || now() < call->next_report) {
        return PRIMED_OK;
    }
    // A retry starts the daemon's job again, but what the caller sees never falls.
    const double done = call->done + call->share * call->events.done;
    call->reported = done > call->reported ? least(done, 1) : call->reported;
    const bool go_on = client->progress(client->progress_context, call->reported);
    call->next_report = now() + REPORT_SECONDS;
    return go_on ? PRIMED_OK : primed_explain(client->message, PRIMED_CANCELLED, "cancelled");
}

// Checks a successful reply as far as it has come.
static primed_status check_arrivals(struct call *call) {
    struct transfer *transfer = &call->transfer;
    char *message = transfer->client->message;
    if (call->request.is_binary && !transfer->is_binary) {
        return malformed(message, "it is not a binary list");
    }
    if (call->request.is_binary && !transfer->is_framed) {
        return malformed(message, "it has neither a length nor chunks, so a cut would not show");
    }
    if (!transfer->is_events) {
        return PRIMED_OK;
    }
    if (call->events.data.size > call->request.most_bytes) {
        return malformed(message, "an event is longer than any answer");
    }
    return primed_parse_events(&call->events, &transfer->reply, message);
}

static primed_status conclude(struct call *call) {
    const struct transfer *transfer = &call->transfer;
    char *message = transfer->client->message;
    // A server that refuses a body may hang up before all of it is sent; its refusal still stands.
    if (transfer->has_head && transfer->http_status != 200 &&
        transfer->failure != PRIMED_NO_MEMORY) {
        return primed_parse_problem(transfer->reply.data, transfer->reply.size,
                                    transfer->http_status, message);
    }
    if (transfer->failure != PRIMED_OK) {
        return primed_explain(message, transfer->failure, "%s", transfer->message);
    }
    if (transfer->is_events && !call->events.finished) {
        return primed_explain(message, PRIMED_CUT_SHORT, "the events ended without a result");
    }
    return PRIMED_OK;
}

static primed_status try_once(struct call *call, const size_t enough, const double deadline) {
    struct transfer *transfer = &call->transfer;
    primed_client *client = transfer->client;
    if (!call->sent) {
        primed_queue_free(&call->events.data);
        call->events = (struct event_reader){0};
        primed_transfer_start(transfer, &call->request);
        call->sent = true;
    }
    for (;;) {
        client->has_answered |= transfer->has_head;
        const bool is_good = transfer->has_head && transfer->http_status == 200;
        primed_status status = is_good ? check_arrivals(call) : PRIMED_OK;
        if (status == PRIMED_OK) {
            status = report_progress(call);
        }
        if (status != PRIMED_OK || (is_good && transfer->reply.size >= enough)) {
            return status;
        }
        if (!transfer->running) {
            return conclude(call);
        }
        if (now() >= deadline) {
            return primed_explain(client->message, PRIMED_TIMEOUT,
                                  "no answer within the client's timeout of %g s",
                                  client->timeout_seconds);
        }
        primed_transfer_advance(transfer, slice_milliseconds(deadline));
    }
}

static double retry_seconds(const primed_client *client) {
    return client->retry_seconds >= 0 ? client->retry_seconds
           : client->has_answered     ? DEFAULT_RETRY_SECONDS
                                      : FIRST_CONTACT_RETRY_SECONDS;
}

// Half to all of `seconds`, by the clock's last digits, so that clients do not return in step.
static double jitter(const double seconds) {
    return seconds * (0.5 + (double)((uint64_t)(now() * 1e6) % 1000) / 2000);
}

static primed_status rest_until(struct call *call, const double until) {
    primed_status status = PRIMED_OK;
    while (status == PRIMED_OK && now() < until) {
        poll(NULL, 0, slice_milliseconds(until));
        status = report_progress(call);
    }
    return status;
}

primed_status primed_call_stream(struct call *call, const size_t enough) {
    const primed_client *client = call->transfer.client;
    const double deadline =
        client->timeout_seconds > 0 ? now() + client->timeout_seconds : INFINITY;
    double first_failure = INFINITY;
    double pause = FIRST_PAUSE_SECONDS;
    for (;;) {
        const primed_status status = try_once(call, enough, deadline);
        if (status == PRIMED_OK) {
            return status;
        }
        primed_transfer_stop(&call->transfer);
        const bool may_pass =
            status == PRIMED_BUSY || status == PRIMED_UNREACHABLE || status == PRIMED_CUT_SHORT;
        const double asked_for = call->transfer.retry_after > 0 ? call->transfer.retry_after : 0;
        const double next_try = now() + asked_for + jitter(pause);
        first_failure = least(first_failure, now());
        if (!may_pass || call->committed ||
            next_try > least(first_failure + retry_seconds(client), deadline)) {
            return status;
        }
        if (rest_until(call, next_try) != PRIMED_OK) {
            return PRIMED_CANCELLED;
        }
        pause = least(pause * 2, LONGEST_PAUSE_SECONDS);
        call->sent = false;
    }
}

primed_status primed_call_fetch(struct call *call, struct byte_queue **reply) {
    call->sent = false;
    const primed_status status = primed_call_stream(call, SIZE_MAX);
    *reply = call->transfer.is_events ? &call->events.data : &call->transfer.reply;
    return status;
}
