// The one buffer that replies, request bodies and a batch's failed rows are kept in.
#include "client/lib/queue.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { MIN_CAPACITY = 512 };

bool primed_queue_reserve(struct byte_queue *queue, const size_t extra) {
    if (queue->data && extra <= queue->capacity - queue->size) {
        return true;
    }
    if (extra > SIZE_MAX / 4 - queue->size) {
        return false;
    }
    size_t capacity = MIN_CAPACITY;
    while (capacity < queue->size + extra) {
        capacity *= 2;
    }
    char *data = realloc(queue->data, capacity);
    if (!data) {
        return false;
    }
    queue->data = data;
    queue->capacity = capacity;
    return true;
}

bool primed_queue_append(struct byte_queue *queue, const void *bytes, const size_t size) {
    if (!primed_queue_reserve(queue, size)) {
        return false;
    }
    memcpy(queue->data + queue->size, bytes, size);
    queue->size += size;
    return true;
}

void primed_queue_drop(struct byte_queue *queue, const size_t size) {
    if (size > 0) {
        queue->size -= size;
        memmove(queue->data, queue->data + size, queue->size);
    }
}

void primed_queue_free(struct byte_queue *queue) {
    free(queue->data);
    *queue = (struct byte_queue){0};
}
