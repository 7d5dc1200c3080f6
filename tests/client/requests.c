// What the library sends: addresses, paths, tokens and the parts of a batch.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/client/scripted_server.h"

TestSuite(requests, .init = serving_start, .fini = serving_stop);

#define SEVEN reply_json("{'n':'7','is_prime':true}")

Test(requests, bad_addresses_are_refused_at_once) {
    char long_path[200] = "unix:";
    memset(long_path + 5, 'x', 150);
    const char *const urls[] = {
        "",        "http://",      "file:///dev/null", "/tmp/socket",
        "unix:",   "127.0.0.1:x",  "127.0.0.1:70000",  "http://u:p@127.0.0.1",
        long_path, "127.0.0.1/?a", "127.0.0.1/\r\nX:y"};
    for (size_t i = 0; i < sizeof urls / sizeof *urls; i++) {
        primed_client *other = client;
        cr_expect(primed_open(urls[i], &other) == PRIMED_INVALID_REQUEST && !other, "%s", urls[i]);
    }
}

Test(requests, the_environment_gives_an_address_but_no_proxy_for_loopback) {
    char url[100];
    snprintf(url, sizeof url, "%.50s/behind/", server.url + strlen("http://"));
    setenv("PRIMED_URL", url, 1);
    setenv("http_proxy", server.url, 1); // which would be sent the whole URL, not a path
    unsetenv("no_proxy");
    unsetenv("NO_PROXY");
    primed_close(client);
    EXPECT_STATUS(primed_open(NULL, &client), PRIMED_OK);
    SCRIPT(SEVEN);
    EXPECT_STATUS(primed_is_prime(client, 7, &(bool){0}), PRIMED_OK);
    cr_assert(strstr(server.seen[0], "GET /behind/isprime/7 HTTP/1.1") == server.seen[0]);
}

Test(requests, every_field_of_the_options_reaches_the_path) {
    const primed_options options = {PRIMED_BEFORE, UINT64_MAX, 4, 0, 5, 6, PRIMED_FORMULA, true};
    SCRIPT(reply_with("400", "{'code':'invalid_request'}"));
    EXPECT_STATUS(primed_count(client, 0, 9, &options, &(uint64_t){0}), PRIMED_INVALID_REQUEST);
    cr_assert(strstr(server.seen[0], "GET /count/0/9?before=18446744073709551615&mod=4&rem=0"
                                     "&tuplet=6&limit=5&method=formula&verify=1 "));
}

Test(requests, a_starting_point_without_an_origin_is_not_dropped) {
    SCRIPT(reply_json("{'n':'1','prime':'101'}"));
    EXPECT_STATUS(primed_nth(client, 1, &(primed_options){.from = 100}, &(uint64_t){0}), PRIMED_OK);
    cr_assert(strstr(server.seen[0], "GET /nth/1?after=100 ") == server.seen[0]);
}

Test(requests, one_connection_serves_every_kind_of_call) {
    SCRIPT(SEVEN, reply_json("{'results':[{'n':'7','is_prime':true}]}"),
           reply_binary((uint64_t[]){7}, 8, 8), reply_with("404", "{'code':'no_such_prime'}"),
           SEVEN);
    uint64_t value;
    bool flag;
    EXPECT_STATUS(primed_is_prime(client, 7, &flag), PRIMED_OK);
    EXPECT_STATUS(primed_is_prime_batch(client, (uint64_t[]){7}, 1, &flag), PRIMED_OK);
    EXPECT_STATUS(primed_random(client, 6, 8, NULL, 1, &value), PRIMED_OK);
    EXPECT_STATUS(primed_prev(client, 2, NULL, &value), PRIMED_NO_SUCH_PRIME);
    EXPECT_STATUS(primed_is_prime(client, 7, &flag), PRIMED_OK);
    cr_assert(server.connections == 1);
    cr_assert(strstr(server.seen[2], "GET /random/6/8?count=1&format=binary "));
}

Test(requests, a_token_is_sent_until_it_is_taken_away_and_cannot_add_a_header) {
    SCRIPT(SEVEN);
    EXPECT_STATUS(primed_set_token(client, "secret"), PRIMED_OK);
    EXPECT_STATUS(primed_set_token(client, "a\r\nX-Other:b"), PRIMED_INVALID_REQUEST);
    EXPECT_STATUS(primed_set_token(client, ""), PRIMED_INVALID_REQUEST);
    EXPECT_STATUS(primed_is_prime(client, 7, &(bool){0}), PRIMED_OK);
    EXPECT_STATUS(primed_set_token(client, NULL), PRIMED_OK);
    EXPECT_STATUS(primed_is_prime(client, 7, &(bool){0}), PRIMED_OK);
    cr_assert(strstr(server.seen[0], "\r\nAuthorization: Bearer secret\r\n"));
    cr_assert(!strstr(server.seen[1], "Authorization"));
}

Test(requests, a_redirect_is_not_followed) {
    SCRIPT(reply_with("302 Found\r\nLocation: /elsewhere", ""), SEVEN);
    EXPECT_STATUS(primed_is_prime(client, 7, &(bool){0}), PRIMED_BAD_REPLY);
    cr_assert(server.requests == 1);
}

Test(requests, an_answer_that_should_be_verified_must_say_so) {
    SCRIPT(reply_json("{'n':'10','count':'4'}"),
           reply_json("{'results':[{'n':'10','count':'4'}]}"));
    const primed_options options = {.verify = true};
    uint64_t count;
    EXPECT_STATUS(primed_pi(client, 10, &options, &count), PRIMED_BAD_REPLY);
    EXPECT_STATUS(primed_pi_batch(client, (uint64_t[]){10}, 1, &options, &count), PRIMED_BAD_REPLY);
}

Test(requests, a_batch_that_is_too_large_is_halved_and_its_rows_keep_their_places) {
    SCRIPT(reply_with("413 Too Large", "<html>"),
           reply_json("{'results':[{'n':'10','prime':'7'},{'n':'20','prime':'19'}]}"),
           reply_json("{'results':[{'n':'30','prime':'29'},"
                      "{'line':2,'error':{'code':'no_such_prime','detail':'none below 0'}}]}"));
    uint64_t primes[4];
    EXPECT_STATUS(primed_prev_batch(client, (uint64_t[]){10, 20, 30, 0}, 4, NULL, primes),
                  PRIMED_PARTIAL);
    cr_assert_arr_eq(primes, ((uint64_t[]){7, 19, 29, 0}), sizeof primes);
    cr_assert_str_eq(strstr(server.seen[2], "\r\n\r\n"), "\r\n\r\n30\n0\n");
    const char *message;
    EXPECT_STATUS(primed_row_status(client, 1, NULL), PRIMED_OK);
    EXPECT_STATUS(primed_row_status(client, 3, &message), PRIMED_NO_SUCH_PRIME);
    cr_assert_str_eq(message, "none below 0");

    EXPECT_STATUS(primed_prev_batch(client, NULL, 0, NULL, NULL), PRIMED_OK);
    EXPECT_STATUS(primed_row_status(client, 3, NULL), PRIMED_OK);
    cr_assert(server.requests == 3);

    SCRIPT(reply_with("413 Too Large", ""));
    EXPECT_STATUS(primed_prev_batch(client, (uint64_t[]){10, 20, 30, 0}, 4, NULL, primes),
                  PRIMED_TOO_LARGE);
}
