// primed_ask: what it sends, and what its sink is given and when.
#include <stdio.h>
#include <string.h>

#include "tests/client/scripted_server.h"

TestSuite(asking, .init = serving_start, .fini = serving_stop);

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})
#define RESULT "event: progress\ndata: {'done':0.5}\n\nevent: result\ndata: "

static struct heard {
    char fields[1024], body[1024];
    size_t pieces;
    bool cancels; // at the first piece
} heard;

static bool hear(void *context, const char *name, const char *bytes, const size_t size) {
    cr_assert(context == &heard && (name || size > 0));
    if (name) {
        cr_assert(heard.pieces == 0);
        sprintf(strchr(heard.fields, '\0'), "%s=%.*s;", name, (int)size, bytes);
        return true;
    }
    strncat(heard.body, bytes, size);
    heard.pieces++;
    return !heard.cancels;
}

static primed_status ask(const char *const *options) {
    heard = (struct heard){.cancels = heard.cancels};
    return primed_ask(client, "primes", LIST("10", "20"), options, NULL, 0, hear, &heard);
}

static bool go_on(void *context, const double done) {
    return !context && done >= 0;
}

Test(asking, text_is_encoded_and_not_judged) {
    SCRIPT(reply_json("{}"));
    EXPECT_STATUS(primed_ask(client, "new verb", LIST("(97#+1)/2", "2^9!?\r\n%"),
                             LIST("pattern=0,4", "a&b=c=d:\u00e9#", "empty="), NULL, 0, NULL, NULL),
                  PRIMED_OK);
    cr_assert(strstr(server.seen[0], "GET /new%20verb/(97%23+1)%2F2/2%5E9!%3F%0D%0A%25"
                                     "?pattern=0,4&a%26b=c%3Dd%3A%C3%A9%23&empty= HTTP/1.1\r\n"));
}

Test(asking, a_number_may_be_long) {
    char number[2601] = {0};
    memset(number, '9', sizeof number - 1);
    SCRIPT(reply_json("{}"));
    EXPECT_STATUS(primed_ask(client, "next", LIST(number), NULL, NULL, 0, NULL, NULL), PRIMED_OK);
    cr_assert(strspn(server.seen[0] + strlen("GET /next/"), "9") == 2600);
}

Test(asking, what_would_change_the_request_is_refused_unsent) {
    SCRIPT(reply_json("{}"));
    const char *const options[] = {"",
                                   "wide",
                                   "=1",
                                   ":new=1",
                                   "A b: c",
                                   "A: b\r\nC: d",
                                   ":method=",
                                   ":method=HEAD",
                                   ":method=GET /x",
                                   "Content-Length: 5",
                                   "transfer-encoding: chunked"};
    for (size_t i = 0; i < sizeof options / sizeof *options; i++) {
        cr_expect(ask(LIST(options[i])) == PRIMED_INVALID_REQUEST, "%s", options[i]);
    }
    const char *const segments[] = {"", ".", ".."};
    for (size_t i = 0; i < 3; i++) {
        EXPECT_STATUS(primed_ask(client, segments[i], NULL, NULL, NULL, 0, NULL, NULL),
                      PRIMED_INVALID_REQUEST);
        EXPECT_STATUS(primed_ask(client, "pi", LIST(segments[i]), NULL, NULL, 0, NULL, NULL),
                      PRIMED_INVALID_REQUEST);
    }
    EXPECT_STATUS(primed_ask(client, NULL, NULL, NULL, NULL, 0, NULL, NULL),
                  PRIMED_INVALID_REQUEST);
    EXPECT_STATUS(primed_ask(client, "pi", NULL, NULL, NULL, 1, NULL, NULL),
                  PRIMED_INVALID_REQUEST);
    cr_assert(server.requests == 0);
}

Test(asking, a_body_makes_a_post) {
    SCRIPT(reply_json("{}"));
    EXPECT_STATUS(primed_ask(client, "pi", NULL, LIST("content-type: a/b"), "7\n8x", 3, NULL, NULL),
                  PRIMED_OK);
    cr_assert(strstr(server.seen[0], "POST /pi HTTP") && !strstr(server.seen[0], "text/plain"));
    cr_assert_str_eq(strstr(server.seen[0], "\r\n\r\n"), "\r\n\r\n7\n8");
}

Test(asking, a_job_can_be_detached_and_deleted_and_later_calls_are_unchanged) {
    SCRIPT(reply_with("202 Accepted\r\nRetry-After: 3\r\nPrimed-Proven:  false ", "{}"),
           reply_raw("HTTP/1.1 204 No Content\r\n\r\n"), reply_json("{'n':'7','is_prime':true}"));
    EXPECT_STATUS(ask(LIST("Prefer: respond-async")), PRIMED_OK);
    cr_assert_str_eq(heard.fields,
                     ":status=202;retry-after=3;primed-proven=false;content-length=2;");
    cr_assert(strstr(server.seen[0], "\r\nPrefer: respond-async\r\n"));
    EXPECT_STATUS(ask(LIST(":method=DELETE")), PRIMED_OK);
    cr_assert_str_eq(heard.fields, ":status=204;");
    cr_assert(strstr(server.seen[1], "DELETE /primes/10/20 ") && !strstr(server.seen[1], "Prefer"));
    EXPECT_STATUS(primed_is_prime(client, 7, &(bool){0}), PRIMED_OK);
    cr_assert(strstr(server.seen[2], "GET /isprime/7 ") && server.connections == 1);
}

Test(asking, the_sink_sees_the_last_refusal_alone_and_never_as_an_answer) {
    primed_set_retry(client, 60);
    SCRIPT(reply_with("503", "{'code':'busy'}"), reply_with("409", "{'code':'new'}"));
    EXPECT_STATUS(ask(NULL), PRIMED_BAD_REPLY);
    cr_assert_str_eq(heard.fields, ":status=409;content-length=14;:error={\"code\":\"new\"};");

    SCRIPT(reply_events("event: error\ndata: {'code':'timeout','detail':'too slow'}\n\n"));
    EXPECT_STATUS(ask(NULL), PRIMED_TIMEOUT);
    cr_assert_str_eq(primed_message(client), "too slow");
    cr_assert(strstr(heard.fields, ":error={\"code\":\"timeout\"") && heard.pieces == 0);
}

Test(asking, a_cut_at_any_byte_is_an_error) {
    const struct scripted_reply replies[] = {reply_with("200 OK", "11\n13\n"),
                                             reply_events(RESULT "[11]\n\n")};
    for (size_t i = 0; i < 2; i++) {
        for (size_t size = 16; size < replies[i].size; size++) {
            SCRIPT(cut_at(replies[i], size));
            EXPECT_STATUS(ask(NULL), PRIMED_CUT_SHORT);
        }
    }
    const struct scripted_reply unframed = reply_raw("HTTP/1.0 200 OK\r\n\r\n11\n");
    SCRIPT(cut_at(unframed, unframed.size));
    EXPECT_STATUS(ask(NULL), PRIMED_BAD_REPLY);
}

Test(asking, a_cut_is_retried_only_if_the_sink_has_had_nothing) {
    const struct scripted_reply whole = reply_with("200 OK", "11\n13\n");
    primed_set_retry(client, 60);
    SCRIPT(cut_at(whole, whole.size - 6), cut_at(whole, whole.size - 3), whole);
    EXPECT_STATUS(ask(NULL), PRIMED_CUT_SHORT);
    cr_assert(strcmp(heard.body, "11\n") == 0 && server.requests == 2);

    SCRIPT(cut_at(whole, whole.size - 3), whole);
    EXPECT_STATUS(ask(LIST(":whole")), PRIMED_OK);
    cr_assert(strcmp(heard.body, "11\n13\n") == 0 && heard.pieces == 1);
}

Test(asking, events_give_the_body_alone) {
    primed_set_progress(client, go_on, NULL);
    SCRIPT(reply_events(RESULT "[11,13]\n\n"));
    EXPECT_STATUS(ask(NULL), PRIMED_OK);
    cr_assert_str_eq(heard.body, "[11,13]\n");
    cr_assert(strstr(server.seen[0], "Accept: text/event-stream"));
}

Test(asking, a_body_is_given_before_it_ends_and_the_sink_can_cancel) {
    const struct scripted_reply replies[] = {reply_with("200 OK", "[11,13,17]"),
                                             reply_events(RESULT "[11,13,17]\n\n")};
    primed_set_timeout(client, 20);
    heard.cancels = true;
    for (size_t i = 0; i < 2; i++) {
        SCRIPT(stalled_at(replies[i], replies[i].size - 4));
        EXPECT_STATUS(ask(NULL), PRIMED_CANCELLED);
        cr_assert(heard.body[0] == '[' && eventually(&server.disconnects, i + 1));
    }
}
