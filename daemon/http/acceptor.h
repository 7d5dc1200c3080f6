// One thread accepts every connection and hands it to the least loaded loop. Loops that share a
// listening socket split connections very unevenly, and SO_REUSEPORT suits neither Unix sockets
// nor a socket passed by systemd.
#pragma once

#include "daemon/http/loop.h"

// NULL on failure, with errno set.
struct acceptor *acceptor_open(struct server *server);

// Closes the listeners too. Accepts NULL.
void acceptor_close(struct acceptor *acceptor);
