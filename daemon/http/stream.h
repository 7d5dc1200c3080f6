// Work whose body may be of any length: a ring of pieces that pass from producer to renderer to
// the loop that sends them. The three overlap, and a full ring pauses the producer, so a slow
// reader costs constant memory.
#pragma once

#include "daemon/http/work.h"

enum { STREAM_PIECES = 4 };

struct piece {
    uint64_t *numbers; // of a list
    size_t count;
    char *text;
    size_t text_capacity;
    const char *bytes; // what to send: the text, or the numbers themselves
    size_t length;
    bool is_last;
};

struct stream;

struct stream_source {
    // Works on the piece for one step, and sets *full once it may be rendered.
    enum job_turn (*produce)(struct stream *stream, struct piece *piece, bool *full);
    // Sets `bytes` and `length`; false if out of memory. NULL if `produce` does that itself.
    bool (*render)(struct stream *stream, struct piece *piece, bool is_first);
    // Frees what the source added to the struct; may be NULL.
    void (*release)(struct stream *stream);
};

// The first member of a source's own struct, which comes zeroed from the heap.
struct stream {
    struct work work;
    const struct stream_source *source;
    struct job renderer;
    _Atomic uint32_t open_jobs;
    _Atomic uint64_t produced, rendered, sent; // counts of pieces
    _Atomic bool renderer_failed;
    struct piece pieces[STREAM_PIECES];
};

void stream_init(struct stream *stream, const struct stream_source *source,
                 const struct work_order *order);

// Makes room for `bytes` of text, and keeps none of the old. False if out of memory.
bool piece_reserve(struct piece *piece, size_t bytes);

// The rest is for the loop, while it watches the producer.

// Pieces after the first are rendered only once this is called.
void stream_start_renderer(struct stream *stream, struct job_watcher *watcher);

// The next piece to send, or NULL if it is not ready. A watcher hears when one is.
const struct piece *stream_peek(struct stream *stream);

void stream_advance(struct stream *stream);
