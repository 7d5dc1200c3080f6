// Busy, restarting, stalling and failing daemons. After each, the client must still work.
#include <stdio.h>
#include <string.h>

#include "tests/client/scripted_server.h"

#define ANSWER "{'n':'100000','prime':'1299709'}"
#define BUSY reply_with("503 Busy", "{'code':'busy','detail':'the queue is full'}")
#define HALFWAY "event: progress\ndata: {'done':0.5}\n\n"

static primed_status ask(void) {
    uint64_t prime = 0;
    const primed_status status = primed_nth(client, 100000, NULL, &prime);
    cr_assert(status != PRIMED_OK || prime == 1299709);
    return status;
}

static void expect_usable(void) {
    primed_set_timeout(client, 60);
    primed_set_progress(client, NULL, NULL);
    SCRIPT(reply_json(ANSWER));
    EXPECT_STATUS(ask(), PRIMED_OK);
}

TestSuite(faults, .init = serving_start, .fini = serving_stop);

Test(faults, each_error_code_has_its_status_and_is_not_retried) {
    const char *const codes[] = {"no_such_prime",      "invalid_number", "out_of_range",
                                 "invalid_request",    "unauthorized",   "not_found",
                                 "method_not_allowed", "too_large",      "too_expensive",
                                 "backend_failed",     "timeout"};
    primed_set_retry(client, 60);
    for (size_t i = 0; i < sizeof codes / sizeof *codes; i++) {
        char body[100];
        snprintf(body, sizeof body, "{'code':'%s','detail':'the cause'}", codes[i]);
        SCRIPT(reply_with("503", body));
        cr_assert_str_eq(primed_status_name(ask()), codes[i]);
        cr_assert_str_eq(primed_message(client), "the cause");
        cr_assert(server.requests == 1);
    }
}

static bool go_on(void *context, const double done) {
    (void)context;
    return done >= 0;
}

Test(faults, a_reply_cut_at_any_byte_is_an_error) {
    primed_set_progress(client, go_on, NULL);
    const struct scripted_reply replies[] = {
        reply_json(ANSWER), reply_events(HALFWAY "event: result\ndata: " ANSWER "\n\n")};
    for (size_t i = 0; i < 2; i++) {
        for (size_t size = 0; size < replies[i].size; size++) {
            SCRIPT(cut_at(replies[i], size));
            const primed_status status = ask();
            // A few letters of a status line are not yet HTTP.
            cr_assert(status == PRIMED_CUT_SHORT || (size < 16 && status == PRIMED_BAD_REPLY),
                      "at %zu: %s", size, primed_message(client));
        }
        SCRIPT(replies[i]);
        EXPECT_STATUS(ask(), PRIMED_OK);
    }
}

Test(faults, passing_failures_are_retried) {
    primed_set_retry(client, 60);
    SCRIPT(BUSY, cut_at(reply_json(ANSWER), 80), reply_with("502 Bad Gateway", "<html>"),
           reply_events(HALFWAY), reply_json(ANSWER));
    EXPECT_STATUS(ask(), PRIMED_OK);
    cr_assert(server.requests == 5);
}

Test(faults, retries_slow_down_and_end) {
    primed_set_retry(client, 0.5);
    SCRIPT(BUSY);
    EXPECT_STATUS(ask(), PRIMED_BUSY);
    cr_assert_str_eq(primed_message(client), "the queue is full");
    cr_assert(server.requests >= 2 && server.requests <= 5);
    expect_usable();
}

Test(faults, no_retry_comes_before_retry_after) {
    primed_set_retry(client, 60);
    SCRIPT(reply_with("503 Busy\r\nRetry-After: 3600", "{'code':'busy'}"), reply_json(ANSWER));
    EXPECT_STATUS(ask(), PRIMED_BUSY);
    cr_assert(server.requests == 1);
}

static bool restart_on_third_report(void *reports, const double done) {
    if (++*(int *)reports == 3) {
        serving_begin();
    }
    return done == 0;
}

Test(faults, a_restart_is_waited_for) {
    expect_usable();
    serving_refuse();
    EXPECT_STATUS(ask(), PRIMED_UNREACHABLE);
    cr_assert(strstr(primed_message(client), server.url));

    int reports = 0;
    primed_set_retry(client, 60);
    primed_set_progress(client, restart_on_third_report, &reports);
    EXPECT_STATUS(ask(), PRIMED_OK);
    cr_assert(reports >= 3);
}

Test(faults, a_stall_times_out_and_hangs_up) {
    primed_set_timeout(client, 0.3);
    SCRIPT(stalled_at(reply_json(ANSWER), 80));
    EXPECT_STATUS(ask(), PRIMED_TIMEOUT);
    cr_assert(eventually(&server.disconnects, 1));
    expect_usable();
}

static bool cancel_halfway(void *context, const double done) {
    (void)context;
    return done != 0.5;
}

Test(faults, cancelling_hangs_up) {
    const struct scripted_reply reply = reply_events(HALFWAY "\n");
    SCRIPT(stalled_at(reply, reply.size - 1));
    primed_set_progress(client, cancel_halfway, NULL);
    EXPECT_STATUS(ask(), PRIMED_CANCELLED);
    cr_assert(strstr(server.seen[0], "Accept: text/event-stream"));
    cr_assert(eventually(&server.disconnects, 1));
    expect_usable();
}

Test(faults, an_error_event_is_the_calls_error) {
    primed_set_progress(client, go_on, NULL);
    SCRIPT(reply_events(HALFWAY "event: error\ndata: {'code':'timeout','detail':'too slow'}\n\n"));
    EXPECT_STATUS(ask(), PRIMED_TIMEOUT);
    cr_assert_str_eq(primed_message(client), "too slow");
    expect_usable();
}

Test(faults, another_protocol_is_a_bad_reply) {
    SCRIPT(reply_raw("220 this server speaks something else\r\n"));
    EXPECT_STATUS(ask(), PRIMED_BAD_REPLY);
    expect_usable();
}
