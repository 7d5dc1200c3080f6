// Each counter has one writer at a time, and a stage wakes the next after it moves its own.
#include "daemon/http/stream.h"

#include <stdlib.h>

static bool render_next(struct stream *stream, struct job *job) {
    const uint64_t index = stream->rendered;
    if (stream->source->render != NULL &&
        !stream->source->render(stream, &stream->pieces[index % STREAM_PIECES], index == 0)) {
        stream->renderer_failed = true;
        return false;
    }
    stream->rendered = index + 1;
    scheduler_announce(stream->work.scheduler, job);
    return true;
}

static enum job_turn step_producer(struct job *job) {
    struct stream *stream = container_of(job, struct stream, work.job);
    const uint64_t index = stream->produced;
    if (index - stream->sent == STREAM_PIECES) {
        return JOB_PAUSES;
    }
    struct piece *piece = &stream->pieces[index % STREAM_PIECES];
    bool full = false;
    const enum job_turn turn = stream->source->produce(stream, piece, &full);
    if (stream->work.failed || (!full && turn != JOB_FINISHES)) {
        return turn;
    }
    piece->is_last = turn == JOB_FINISHES;
    // Most lists are one piece, and need no second job.
    if (index == 0 || stream->source->render == NULL) {
        const bool rendered = render_next(stream, job);
        stream->produced = index + 1;
        return rendered ? turn : JOB_FINISHES;
    }
    stream->produced = index + 1;
    scheduler_wake(stream->work.scheduler, &stream->renderer);
    return turn;
}

static enum job_turn step_renderer(struct job *job) {
    struct stream *stream = container_of(job, struct stream, renderer);
    if (stream->rendered >= stream->produced) {
        return JOB_PAUSES;
    }
    return render_next(stream, job) ? JOB_CONTINUES : JOB_FINISHES;
}

static void close_stream(struct stream *stream) {
    if (--stream->open_jobs > 0) {
        return;
    }
    computation_close(stream->work.computation);
    if (stream->source->release != NULL) {
        stream->source->release(stream);
    }
    for (size_t i = 0; i < STREAM_PIECES; i++) {
        free(stream->pieces[i].numbers);
        free(stream->pieces[i].text);
    }
    free(stream);
}

static void close_producer(struct job *job) {
    close_stream(container_of(job, struct stream, work.job));
}

static void close_renderer(struct job *job) {
    close_stream(container_of(job, struct stream, renderer));
}

void stream_init(struct stream *stream, const struct stream_source *source,
                 const struct work_order *order) {
    static const struct job_type type = {.step = step_producer, .close = close_producer};
    work_init(&stream->work, &type, order);
    stream->source = source;
    stream->open_jobs = 1;
}

bool piece_reserve(struct piece *piece, const size_t bytes) {
    if (bytes > piece->text_capacity) {
        free(piece->text);
        piece->text = malloc(bytes);
        piece->text_capacity = piece->text == NULL ? 0 : bytes;
    }
    return piece->text != NULL;
}

void stream_start_renderer(struct stream *stream, struct job_watcher *watcher) {
    static const struct job_type type = {
        .step = step_renderer, .close = close_renderer, .auxiliary = true};
    if (stream->source->render != NULL) {
        stream->renderer.type = &type;
        stream->open_jobs++;
        scheduler_submit(stream->work.scheduler, &stream->renderer, watcher);
    }
}

const struct piece *stream_peek(struct stream *stream) {
    return stream->sent < stream->rendered ? &stream->pieces[stream->sent % STREAM_PIECES] : NULL;
}

void stream_advance(struct stream *stream) {
    stream->pieces[stream->sent % STREAM_PIECES].count = 0;
    stream->sent++;
    scheduler_wake(stream->work.scheduler, &stream->work.job);
}
