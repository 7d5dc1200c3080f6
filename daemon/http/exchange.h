// A request that waits for a job. Its connection is suspended meanwhile, and the loop watches the
// socket itself, because libmicrohttpd would miss a disconnect.
#pragma once

#include "daemon/http/loop.h"

// For the access handler: the first takes over the job and submits it, and the second follows each
// resume. The connection has an exchange until a whole reply is queued, or a streamed one ends.
enum MHD_Result exchange_begin(struct connection *connection, struct query_job *job,
                               bool can_chunk);
enum MHD_Result exchange_continue(struct connection *connection);

// Cancels the job if it is still needed by nobody else. Harmless if there is no exchange.
void exchange_end(struct connection *connection);

void exchanges_hear_news(struct loop *loop);
void exchanges_tick(struct loop *loop);
