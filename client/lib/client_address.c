// Checks the daemon's address once, when the client opens.
#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/un.h>

#include "client/lib/client_handle.h"

static primed_status parse_socket_path(const char *path, struct address *address) {
    path += strncmp(path, "///", 3) == 0 ? 2 : 0;
    if (*path == '\0' || strlen(path) >= sizeof((struct sockaddr_un){0}).sun_path) {
        return PRIMED_INVALID_REQUEST;
    }
    address->is_local = true;
    address->socket_path = strdup(path);
    address->base = strdup("http://localhost");
    return address->socket_path && address->base ? PRIMED_OK : PRIMED_NO_MEMORY;
}

static bool is_loopback(const char *host) {
    struct in_addr ipv4;
    return strcasecmp(host, "localhost") == 0 || strcmp(host, "[::1]") == 0 ||
           (inet_pton(AF_INET, host, &ipv4) == 1 && ntohl(ipv4.s_addr) >> 24 == 127);
}

static primed_status parse_base(struct address *address) {
    CURLU *url = curl_url();
    char *host = NULL;
    CURLUcode code =
        url ? curl_url_set(url, CURLUPART_URL, address->base, 0) : CURLUE_OUT_OF_MEMORY;
    if (code == CURLUE_OK) {
        code = curl_url_get(url, CURLUPART_HOST, &host, 0);
    }
    address->is_local = host && is_loopback(host);
    curl_free(host);
    curl_url_cleanup(url);
    return code == CURLUE_OK              ? PRIMED_OK
           : code == CURLUE_OUT_OF_MEMORY ? PRIMED_NO_MEMORY
                                          : PRIMED_INVALID_REQUEST;
}

primed_status primed_address_parse(const char *url, struct address *address) {
    if (strncmp(url, "unix:", 5) == 0) {
        return parse_socket_path(url + 5, address);
    }
    const char *scheme_end = strstr(url, "://");
    const char first_of_host = *(scheme_end ? scheme_end + 3 : url);
    const bool is_http =
        !scheme_end || strncasecmp(url, "http://", 7) == 0 || strncasecmp(url, "https://", 8) == 0;
    // A query or a fragment would swallow the path, and a password would show in messages.
    if (!is_http || first_of_host == '\0' || first_of_host == '/' || strpbrk(url, "?#@ ")) {
        return PRIMED_INVALID_REQUEST;
    }
    address->base = malloc(sizeof "http://" + strlen(url));
    if (!address->base) {
        return PRIMED_NO_MEMORY;
    }
    char *end = stpcpy(stpcpy(address->base, scheme_end ? "" : "http://"), url);
    while (end[-1] == '/') {
        *--end = '\0';
    }
    return parse_base(address);
}

void primed_address_free(struct address *address) {
    free(address->base);
    free(address->socket_path);
}
