// libmicrohttpd has no limit on bodies, so both are here: on each, and on all together.
#include "daemon/http/upload.h"

#include "kernels/math/portable.h"

#include <stdlib.h>
#include <string.h>

static bool refuse_size(struct http_problem *problem) {
    return http_problem_set(problem, PROBLEM_TOO_LARGE,
                            "a batch holds at most %d MiB: split it, or use primectl, which does",
                            UPLOAD_MAX_BYTES >> 20);
}

static bool refuse_claim(const struct upload *upload, const uint64_t bytes,
                         struct http_problem *problem) {
    if (upload->claimed + bytes > upload->allowance->capacity) {
        return http_problem_set(
            problem, PROBLEM_TOO_LARGE,
            "this batch needs more memory than --batch-memory allows: split it");
    }
    return http_problem_set(problem, PROBLEM_BUSY,
                            "other batches fill the memory that --batch-memory allows: try again");
}

bool upload_announce(struct upload *upload, const uint64_t length, struct http_problem *problem) {
    if (length > UPLOAD_MAX_BYTES) {
        return refuse_size(problem);
    }
    upload->announced = length;
    return length <= upload->allowance->capacity - upload->allowance->used ||
           refuse_claim(upload, length, problem);
}

bool upload_claim(struct upload *upload, const uint64_t bytes, struct http_problem *problem) {
    if (!allowance_take(upload->allowance, bytes)) {
        return refuse_claim(upload, bytes, problem);
    }
    upload->claimed += bytes;
    return true;
}

bool upload_append(struct upload *upload, const char *bytes, const size_t length,
                   struct http_problem *problem) {
    const size_t needed = upload->length + length;
    if (needed > UPLOAD_MAX_BYTES) {
        return refuse_size(problem);
    }
    if (needed > upload->capacity) {
        const size_t most = upload->announced >= needed ? upload->announced : UPLOAD_MAX_BYTES;
        const size_t capacity = min_u64(4 * needed, most);
        if (!upload_claim(upload, capacity - upload->capacity, problem)) {
            return false;
        }
        char *grown = realloc(upload->bytes, capacity);
        if (grown == NULL) {
            return http_problem_set_no_memory(problem);
        }
        upload->bytes = grown;
        upload->capacity = capacity;
    }
    memcpy(upload->bytes + upload->length, bytes, length);
    upload->length = needed;
    return true;
}

void upload_release(struct upload *upload) {
    if (upload->claimed > 0) {
        allowance_return(upload->allowance, upload->claimed);
        free(upload->bytes);
    }
    *upload = (struct upload){.allowance = upload->allowance};
}
