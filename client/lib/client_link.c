// The libcurl handles that hold a connection, with the options that last as long as it does.
#include <fcntl.h>

#include "client/lib/client_handle.h"

enum { CONNECT_SECONDS = 10 };

// A child program that inherited the socket would keep a cancelled job alive.
static int on_socket(void *context, const curl_socket_t descriptor, const curlsocktype purpose) {
    (void)context;
    (void)purpose;
    return fcntl(descriptor, F_SETFD, FD_CLOEXEC) == 0 ? CURL_SOCKOPT_OK : CURL_SOCKOPT_ERROR;
}

static CURLcode configure(CURL *easy, const primed_client *client) {
    CURLcode code = CURLE_OK;
    SET_OPTION(CURLOPT_NOSIGNAL, 1L);
    SET_OPTION(CURLOPT_SOCKOPTFUNCTION, on_socket);
    SET_OPTION(CURLOPT_TCP_KEEPALIVE, 1L);
    SET_OPTION(CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    SET_OPTION(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    SET_OPTION(CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    SET_OPTION(CURLOPT_UNIX_SOCKET_PATH, client->address.socket_path);
    if (client->address.is_local) {
        SET_OPTION(CURLOPT_PROXY, "");
    }
    if (client->ca_file) {
        SET_OPTION(CURLOPT_CAINFO, client->ca_file);
        // Or the system's folder is trusted too. This fails only where libcurl has no such folder.
        curl_easy_setopt(easy, CURLOPT_CAPATH, (char *)NULL);
    }
    return code;
}

CURLcode primed_link_borrow(primed_client *client, struct link *link) {
    if (!link->multi) {
        *link = client->idle;
        client->idle = (struct link){0};
    }
    if (link->multi && link->trust_changes == client->trust_changes) {
        return CURLE_OK;
    }
    primed_link_free(link);
    *link = (struct link){curl_multi_init(), curl_easy_init(), client->trust_changes};
    const CURLcode code =
        link->multi && link->easy ? configure(link->easy, client) : CURLE_OUT_OF_MEMORY;
    if (code != CURLE_OK) {
        primed_link_free(link);
    }
    return code;
}

void primed_link_return(primed_client *client, struct link *link) {
    if (client->idle.multi) {
        primed_link_free(link);
    } else {
        client->idle = *link;
    }
}

void primed_link_free(struct link *link) {
    curl_easy_cleanup(link->easy);
    if (link->multi) {
        curl_multi_cleanup(link->multi);
    }
    *link = (struct link){0};
}
