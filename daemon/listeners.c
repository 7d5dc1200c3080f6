// They open before the back end does, so a port in use fails at once and early clients wait in
// the backlog.
#include "daemon/listeners.h"

#include "daemon/log.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

enum { BACKLOG = 65535 }; // the kernel lowers it to its own limit

static bool fail(const char *address, const int error) {
    const char *way_out = error == EADDRINUSE ? "stop what uses it, or give --listen another"
                                              : "give --listen another address";
    log_line(LOG_ERR, "cannot listen on %s: %s: %s", address, strerror(error), way_out);
    return false;
}

// 0, or an errno.
static int add(struct listeners *listeners, const struct sockaddr *address, const socklen_t size) {
    const int on = 1;
    const int listener = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listener < 0) {
        return errno;
    }
    if (setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
        bind(listener, address, size) != 0 || listen(listener, BACKLOG) != 0) {
        const int error = errno;
        close(listener);
        return error;
    }
    listeners->sockets[listeners->count++] = listener;
    return 0;
}

// Whether it is a socket that a dead process left. Any other file is never removed.
static bool is_stale(const struct sockaddr_un *address) {
    struct stat file;
    if (lstat(address->sun_path, &file) != 0 || !S_ISSOCK(file.st_mode)) {
        return false;
    }
    const int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (probe < 0) {
        return false;
    }
    const bool refused = connect(probe, (const struct sockaddr *)address, sizeof *address) != 0 &&
                         errno == ECONNREFUSED;
    close(probe);
    return refused;
}

static bool open_unix(struct listeners *listeners, const char *text, const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (*path == '\0' || strlen(path) >= sizeof address.sun_path) {
        return fail(text, *path == '\0' ? ENOENT : ENAMETOOLONG);
    }
    memcpy(address.sun_path, path, strlen(path) + 1);
    if (is_stale(&address)) {
        unlink(path);
    }
    const int error = add(listeners, (const struct sockaddr *)&address, sizeof address);
    if (error == 0 && lstat(path, &listeners->created) == 0) {
        listeners->created_path = path;
    }
    return error == 0 || fail(text, error);
}

// False unless it is HOST:PORT or [HOST]:PORT.
static bool split(const char *text, char host[NI_MAXHOST], const char **port) {
    const char *colon = strrchr(text, ':');
    if (colon == NULL || colon == text || colon - text >= NI_MAXHOST) {
        return false;
    }
    const bool bracketed = text[0] == '[' && colon[-1] == ']';
    snprintf(host, NI_MAXHOST, "%.*s", (int)(colon - text) - 2 * bracketed, text + bracketed);
    *port = colon + 1;
    return (bracketed || strchr(host, ':') == NULL) && **port != '\0' &&
           strspn(*port, "0123456789") == strlen(*port) && strtoul(*port, NULL, 10) <= UINT16_MAX;
}

static bool is_repeat(const struct addrinfo *first, const struct addrinfo *entry) {
    while (first->ai_addrlen != entry->ai_addrlen ||
           memcmp(first->ai_addr, entry->ai_addr, entry->ai_addrlen) != 0) {
        first = first->ai_next;
    }
    return first != entry;
}

static bool open_tcp(struct listeners *listeners, const char *text) {
    char host[NI_MAXHOST];
    const char *port;
    if (!split(text, host, &port)) {
        log_line(LOG_ERR,
                 "--listen is '%s': give HOST:PORT, [::1]:PORT or unix:PATH, as in 127.0.0.1:7919",
                 text);
        return false;
    }
    const struct addrinfo hints = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found;
    int error = getaddrinfo(host, port, &hints, &found);
    if (error != 0) {
        log_line(LOG_ERR, "cannot listen on %s: %s: give --listen an IP address", text,
                 gai_strerror(error));
        return false;
    }
    // A name such as localhost may have several addresses, of families that are switched off too.
    for (const struct addrinfo *entry = found;
         entry != NULL && listeners->count < SERVER_MAX_LISTENERS && error != EADDRINUSE;
         entry = entry->ai_next) {
        error = is_repeat(found, entry) ? error : add(listeners, entry->ai_addr, entry->ai_addrlen);
    }
    freeaddrinfo(found);
    return (listeners->count > 0 && error != EADDRINUSE) || fail(text, error);
}

static bool adopt(struct listeners *listeners, const int count) {
    for (int socket = SD_LISTEN_FDS_START; socket < SD_LISTEN_FDS_START + count; socket++) {
        if (count > SERVER_MAX_LISTENERS || sd_is_socket(socket, AF_UNSPEC, SOCK_STREAM, 1) <= 0) {
            log_line(LOG_ERR,
                     "cannot use the sockets that systemd passed: the unit needs Accept=no and at "
                     "most %d ListenStream= lines",
                     SERVER_MAX_LISTENERS);
            return false;
        }
        listeners->sockets[listeners->count++] = socket;
    }
    return true;
}

bool listeners_open(struct listeners *listeners, const char *address) {
    static const char unix_prefix[] = "unix:";
    *listeners = (struct listeners){0};
    const int passed = sd_listen_fds(true);
    if (passed < 0) {
        log_line(LOG_ERR, "cannot use the sockets that LISTEN_FDS names: %s", strerror(-passed));
        return false;
    }
    if (passed > 0) {
        return adopt(listeners, passed);
    }
    if (strncmp(address, unix_prefix, strlen(unix_prefix)) == 0) {
        return open_unix(listeners, address, address + strlen(unix_prefix));
    }
    return open_tcp(listeners, address);
}

static void report(const int listener, const bool has_token) {
    union {
        struct sockaddr any;
        struct sockaddr_un local;
        struct sockaddr_storage room;
    } address = {.room = {0}};
    socklen_t size = sizeof address;
    char host[NI_MAXHOST] = "?", port[NI_MAXSERV] = "?";
    if (getsockname(listener, &address.any, &size) == 0 && address.any.sa_family == AF_UNIX) {
        const char *path = address.local.sun_path;
        log_line(LOG_INFO, "listening on unix:%s%s", *path ? "" : "@", path + (*path == '\0'));
        return;
    }
    getnameinfo(&address.any, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    const bool is_ipv6 = address.any.sa_family == AF_INET6;
    log_line(LOG_INFO, "listening on http://%s%s%s:%s", is_ipv6 ? "[" : "", host,
             is_ipv6 ? "]" : "", port);
    const bool is_loopback = strncmp(host, "127.", 4) == 0 || strcmp(host, "::1") == 0 ||
                             strncmp(host, "::ffff:127.", 11) == 0;
    if (!is_loopback && !has_token) {
        log_line(LOG_WARNING,
                 "anyone who can reach %s may use this daemon, since there is no token: "
                 "set --token-file, or listen on 127.0.0.1",
                 host);
    }
}

void listeners_report(const struct listeners *listeners, const bool has_token) {
    for (uint32_t i = 0; i < listeners->count; i++) {
        report(listeners->sockets[i], has_token);
    }
}

void listeners_remove_file(struct listeners *listeners) {
    struct stat now;
    if (listeners->created_path != NULL && lstat(listeners->created_path, &now) == 0 &&
        now.st_dev == listeners->created.st_dev && now.st_ino == listeners->created.st_ino) {
        unlink(listeners->created_path);
    }
    listeners->created_path = NULL;
}
