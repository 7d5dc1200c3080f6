// The listening sockets: those that systemd passes, or else the one address of --listen.
#pragma once

#include "daemon/http/server.h"

#include <sys/stat.h>

struct listeners {
    int sockets[SERVER_MAX_LISTENERS];
    uint32_t count;
    const char *created_path; // of a Unix socket that this process made, or NULL
    struct stat created;
};

// Logs the cause of a failure.
bool listeners_open(struct listeners *listeners, const char *address);

// Logs each address, with a warning for one that other machines can reach without a token.
void listeners_report(const struct listeners *listeners, bool has_token);

// Removes the socket file that this process made, unless another has replaced it.
void listeners_remove_file(struct listeners *listeners);
