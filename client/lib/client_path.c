// Spells a question as a path. Options go as they are given: the daemon knows which apply.
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "client/lib/client_call.h"

struct path_writer {
    char *at;
    char separator;
};

static void add_number(struct path_writer *writer, const uint64_t value) {
    writer->at += sprintf(writer->at, "%" PRIu64, value);
}

static void add_option(struct path_writer *writer, const char *text) {
    *writer->at++ = writer->separator;
    writer->at = stpcpy(writer->at, text);
    writer->separator = '&';
}

static void add_number_option(struct path_writer *writer, const char *name, const uint64_t value) {
    add_option(writer, name);
    add_number(writer, value);
}

static void add_options(struct path_writer *writer, const struct asked *asked) {
    const primed_options *options = &asked->options;
    if (options->origin != PRIMED_FROM_START || options->from != 0) {
        add_number_option(writer,
                          options->origin == PRIMED_BEFORE ? "before=" : "after=", options->from);
    }
    if (options->mod || options->rem) {
        add_number_option(writer, "mod=", options->mod);
        add_number_option(writer, "rem=", options->rem);
    }
    if (options->tuplet) {
        add_number_option(writer, "tuplet=", options->tuplet);
    }
    if (options->limit || asked->kind == ASK_RANDOM) {
        add_number_option(writer, asked->kind == ASK_RANDOM ? "count=" : "limit=", options->limit);
    }
    if (asked->seed) {
        add_number_option(writer, "seed=", *asked->seed);
    }
    if (options->method != PRIMED_ANY_METHOD) {
        add_option(writer, options->method == PRIMED_SIEVE ? "method=sieve" : "method=formula");
    }
    if (options->verify) {
        add_option(writer, "verify=1");
    }
    if (asked->kind == ASK_PRIMES || asked->kind == ASK_RANDOM) {
        add_option(writer, "format=binary");
    }
}

void primed_write_path(char path[PATH_SIZE], const struct asked *asked) {
    static const char *const routes[] = {
        [ASK_IS_PRIME] = "/isprime", [ASK_NTH] = "/nth",       [ASK_PI] = "/pi",
        [ASK_NEXT] = "/next",        [ASK_PREV] = "/prev",     [ASK_FACTOR] = "/factor",
        [ASK_COUNT] = "/count",      [ASK_SUM] = "/sum",       [ASK_GAPS] = "/gaps",
        [ASK_PRIMES] = "/primes",    [ASK_RANDOM] = "/random", [ASK_STATUS] = "/status",
    };
    struct path_writer writer = {.at = stpcpy(path, routes[asked->kind]), .separator = '?'};
    if (asked->kind != ASK_STATUS && !asked->is_batch) {
        *writer.at++ = '/';
        add_number(&writer, asked->lo);
        if (asked->kind >= ASK_COUNT) {
            *writer.at++ = '/';
            add_number(&writer, asked->hi);
        }
    }
    add_options(&writer, asked);
}
