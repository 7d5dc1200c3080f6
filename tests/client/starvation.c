// Fails each allocation of each kind of call in turn: the library's own, jansson's and libcurl's.
// The call gives the right answer or an error, leaks nothing, and the next one works.
#include <curl/curl.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "tests/client/scripted_server.h"
#include "tests/fake/failing_allocation.h"

// The linker sends strdup here, and the malloc family to where it can be made to fail.
char *__wrap_strdup(const char *text) {
    char *copy = malloc(strlen(text) + 1);
    return copy ? memcpy(copy, text, strlen(text) + 1) : NULL;
}

static void start(void) {
    json_set_alloc_funcs(malloc, free);
    cr_assert(curl_global_init_mem(CURL_GLOBAL_DEFAULT, malloc, free, realloc, __wrap_strdup,
                                   calloc) == CURLE_OK);
    serving_start();
}

TestSuite(starvation, .init = start, .fini = serving_stop);

// `call` returns its status, and sets *right if its results are the expected ones.
static void starve(primed_status (*call)(bool *right), const primed_status success) {
    size_t refusals = 0;
    bool reached = true;
    for (int site = 0; reached; site++) {
        primed_close(client);
        fail_allocation(site);
        bool right = false;
        primed_status status = primed_open(server.url, &client);
        if (status == PRIMED_OK) {
            primed_set_retry(client, 0);
            primed_set_timeout(client, 20);
            status = primed_set_token(client, "secret");
        }
        if (status == PRIMED_OK) {
            status = call(&right);
        }
        reached = stop_failing_allocations();

        // libcurl reports some of its failed allocations as the failure that they lead to.
        cr_assert(status == success ? right : status >= PRIMED_UNREACHABLE && reached,
                  "allocation %d: %s: %s", site, primed_status_name(status),
                  primed_message(client));
        refusals += status == PRIMED_NO_MEMORY;
        if (client) {
            EXPECT_STATUS(call(&right), success);
            cr_assert(right);
        }
    }
    cr_assert(refusals > 20);
}

static bool go_on(void *context, const double done) {
    return !context && done >= 0;
}

static primed_status ask_nth(bool *right) {
    uint64_t prime = 0;
    primed_set_progress(client, go_on, NULL);
    const primed_status status = primed_nth(client, 7, NULL, &prime);
    *right = prime == UINT64_MAX - 58;
    return status;
}

// The prime is long enough that jansson must grow a buffer in the middle of it.
#define LONG_ANSWER "{'n':'7','prime':'18446744073709551557'}"

Test(starvation, one_answer) {
    SCRIPT(reply_json(LONG_ANSWER));
    starve(ask_nth, PRIMED_OK);
}

Test(starvation, events) {
    SCRIPT(reply_events("event: progress\ndata: {'done':0.5}\n\n"
                        "event: result\ndata: " LONG_ANSWER "\n\n"));
    starve(ask_nth, PRIMED_OK);
}

static primed_status ask_in_vain(bool *right) {
    const primed_status status = primed_prev(client, 2, NULL, &(uint64_t){0});
    *right = strcmp(primed_message(client), "no prime is below 2") == 0;
    return status;
}

Test(starvation, a_refusal) {
    SCRIPT(reply_with("404", "{'code':'no_such_prime','detail':'no prime is below 2'}"));
    starve(ask_in_vain, PRIMED_NO_SUCH_PRIME);
}

static primed_status ask_batch(bool *right) {
    primed_factors factors[2] = {0};
    const primed_status status = primed_factor_batch(client, (uint64_t[]){12, 0}, 2, factors);
    *right =
        factors[0].exponents[0] == 2 && primed_row_status(client, 1, NULL) == PRIMED_OUT_OF_RANGE;
    return status;
}

Test(starvation, a_batch) {
    SCRIPT(reply_json("{'results':[{'n':'12','factors':['2','2','3']},"
                      "{'line':2,'error':{'code':'out_of_range','detail':'0 has none'}}]}"));
    starve(ask_batch, PRIMED_PARTIAL);
}

static primed_status ask_list(bool *right) {
    primed_iterator *iterator;
    primed_status status = primed_iterator_open(client, 10, 20, NULL, &iterator);
    uint64_t sum = 0;
    for (uint64_t prime = 0; status == PRIMED_OK; status = primed_iterator_next(iterator, &prime)) {
        sum += prime;
    }
    primed_iterator_close(iterator);
    *right = sum == 60;
    return status;
}

Test(starvation, an_iterator) {
    SCRIPT(reply_binary((uint64_t[]){11, 13, 17, 19}, 32, 8));
    starve(ask_list, PRIMED_END);
}

static primed_status ask_status(bool *right) {
    const char *json = NULL;
    primed_status status = primed_set_ca_file(client, "unused.pem");
    status = status == PRIMED_OK ? primed_describe(client, &json) : status;
    *right = json && strcmp(json, "{\"backend\":\"cpu\"}") == 0;
    return status;
}

Test(starvation, the_status) {
    SCRIPT(reply_json("{'backend':'cpu'}"));
    starve(ask_status, PRIMED_OK);
}

static bool count_bytes(void *count, const char *name, const char *bytes, const size_t size) {
    *(size_t *)count += name || !bytes ? 0 : size;
    return true;
}

static primed_status ask_in_text(bool *right) {
    char number[2601] = {0};
    memset(number, '9', sizeof number - 1);
    size_t count = 0;
    const primed_status status =
        primed_ask(client, "next", (const char *[]){number, NULL},
                   (const char *[]){"wide=1", "Prefer: a", NULL}, NULL, 0, count_bytes, &count);
    *right = count == strlen(LONG_ANSWER);
    return status;
}

Test(starvation, the_generic_call) {
    SCRIPT(reply_json(LONG_ANSWER));
    starve(ask_in_text, PRIMED_OK);
}

Test(starvation, a_socket_address) {
    primed_close(client);
    for (int site = 0; site < 3; site++) {
        fail_allocation(site);
        EXPECT_STATUS(primed_open("unix:unused", &client), PRIMED_NO_MEMORY);
    }
}
