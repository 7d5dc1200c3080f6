// Opens, configures and closes a client.
#include "client/lib/client_handle.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_TIMEOUT_SECONDS = 330 }; // so that the daemon's own limit of 300 speaks first

// curl_global_init is not thread-safe before libcurl 7.84. It is never undone, because the
// program may be using libcurl too.
static bool start_curl(void) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static bool started;
    pthread_mutex_lock(&lock);
    started = started || curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
    const bool usable = started;
    pthread_mutex_unlock(&lock);
    return usable;
}

const char *primed_version(void) {
    return PRIMED_VERSION;
}

primed_status primed_open(const char *url, primed_client **client) {
    *client = NULL;
    if (!url) {
        url = secure_getenv("PRIMED_URL");
        url = url && *url ? url : PRIMED_DEFAULT_URL;
    }
    primed_client *opened = start_curl() ? calloc(1, sizeof *opened) : NULL;
    if (!opened) {
        return PRIMED_NO_MEMORY;
    }
    const primed_status status = primed_address_parse(url, &opened->address);
    if (status != PRIMED_OK) {
        primed_close(opened);
        return status;
    }
    opened->timeout_seconds = DEFAULT_TIMEOUT_SECONDS;
    opened->retry_seconds = -1;
    *client = opened;
    return PRIMED_OK;
}

void primed_close(primed_client *client) {
    if (!client) {
        return;
    }
    primed_link_free(&client->idle);
    primed_address_free(&client->address);
    primed_queue_free(&client->failed.rows);
    primed_queue_free(&client->failed.messages);
    primed_queue_free(&client->description);
    free(client->authorization);
    free(client->ca_file);
    free(client);
}

const char *primed_message(const primed_client *client) {
    return client ? client->message : "the client did not open: a bad URL, or no memory";
}

static primed_status replace_text(primed_client *client, char **field, const char *prefix,
                                  const char *text) {
    char *copy = NULL;
    if (text) {
        copy = malloc(strlen(prefix) + strlen(text) + 1);
        if (!copy) {
            return out_of_memory(client->message);
        }
        stpcpy(stpcpy(copy, prefix), text);
    }
    free(*field);
    *field = copy;
    return PRIMED_OK;
}

static bool fits_a_header(const char *text) {
    const char *at = text;
    while (*at > ' ' && *at <= '~') {
        at++;
    }
    return at > text && *at == '\0';
}

primed_status primed_set_token(primed_client *client, const char *token) {
    if (token && !fits_a_header(token)) {
        return primed_explain(client->message, PRIMED_INVALID_REQUEST,
                              "a token is one word of printable ASCII, with no line end");
    }
    return replace_text(client, &client->authorization, "Authorization: Bearer ", token);
}

primed_status primed_set_ca_file(primed_client *client, const char *path) {
    client->trust_changes++;
    return replace_text(client, &client->ca_file, "", path);
}

void primed_set_timeout(primed_client *client, const double seconds) {
    client->timeout_seconds = seconds > 0 ? seconds : 0;
}

void primed_set_retry(primed_client *client, const double seconds) {
    client->retry_seconds = seconds > 0 ? seconds : 0;
}

void primed_set_progress(primed_client *client, primed_progress *progress, void *context) {
    client->progress = progress;
    client->progress_context = context;
}
