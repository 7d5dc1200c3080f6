// A server on loopback that answers each request with the next bytes of a script, right or wrong,
// and a client that points at it. Criterion gives each test a process, so there is one of each.
#pragma once

#include <criterion/criterion.h>
#include <stdatomic.h>

#include "primed.h"

enum { MAX_REPLIES = 16, KEPT_REQUEST_BYTES = 8192 };

struct scripted_reply {
    char bytes[1024];
    size_t size;
    bool hang_up; // after sending; otherwise an unfinished reply stalls
};

struct scripted_server {
    char url[64];
    atomic_size_t connections, requests, disconnects;
    char seen[MAX_REPLIES][KEPT_REQUEST_BYTES]; // the start of each request
};

extern struct scripted_server server;
extern primed_client *client;

// The client does not retry unless a test says so.
void serving_start(void);
void serving_stop(void);
// Drops every connection and refuses new ones, until serving_begin.
void serving_refuse(void);
void serving_begin(void);
// Replaces the script, whose last reply repeats, and starts counting requests again.
void serving_script(const struct scripted_reply *replies, size_t count);
// False if the count has not got there within many seconds.
bool eventually(const atomic_size_t *counter, size_t wanted);

#define SCRIPT(...)                                                                                \
    serving_script((struct scripted_reply[]){__VA_ARGS__},                                         \
                   sizeof((struct scripted_reply[]){__VA_ARGS__}) / sizeof(struct scripted_reply))

struct scripted_reply reply_raw(const char *text);
// `status` may be followed by header lines. In `body`, ' stands for ".
struct scripted_reply reply_with(const char *status, const char *body);
struct scripted_reply reply_json(const char *body);
struct scripted_reply reply_events(const char *body);
// In chunks of `chunk_bytes`, which need not be whole primes.
struct scripted_reply reply_binary(const uint64_t *primes, size_t size, size_t chunk_bytes);
struct scripted_reply cut_at(struct scripted_reply reply, size_t size);
struct scripted_reply stalled_at(struct scripted_reply reply, size_t size);

#define EXPECT_STATUS(call, expected)                                                              \
    do {                                                                                           \
        const primed_status got = (call);                                                          \
        cr_assert(got == (expected), "%s gave %s: %s", #call, primed_status_name(got),             \
                  primed_message(client));                                                         \
    } while (0)
