// The body of a batch, and its claim on the memory that all batches share. The claim grows as
// bytes arrive, so a client that announces much and sends little holds little.
#pragma once

#include "daemon/http/allowance.h"
#include "daemon/http/problem.h"

enum { UPLOAD_MAX_BYTES = 32 << 20 };

// Starts as zeros and an allowance.
struct upload {
    struct allowance *allowance;
    uint64_t claimed;
    char *bytes;
    size_t length, capacity;
    size_t announced; // or 0
};

// Refuses at once a body whose Content-Length could not be taken.
bool upload_announce(struct upload *upload, uint64_t length, struct http_problem *problem);

bool upload_append(struct upload *upload, const char *bytes, size_t length,
                   struct http_problem *problem);

// Adds to the claim, for the arrays that the body's rows need.
bool upload_claim(struct upload *upload, uint64_t bytes, struct http_problem *problem);

// Frees the body and the whole claim, and leaves it ready for another.
void upload_release(struct upload *upload);
