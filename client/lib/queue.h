// A growing run of bytes, filled at the back and drained at the front.
//
// Like every function that the library's files share, these carry its prefix, so that the static
// archive takes no name from a program. Only those in <primed.h> leave the shared library.
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct byte_queue {
    char *data;
    size_t size, capacity;
};

// Makes room for `extra` more bytes. On failure nothing changes.
bool primed_queue_reserve(struct byte_queue *queue, size_t extra);
bool primed_queue_append(struct byte_queue *queue, const void *bytes, size_t size);
void primed_queue_drop(struct byte_queue *queue, size_t size);
void primed_queue_free(struct byte_queue *queue);
