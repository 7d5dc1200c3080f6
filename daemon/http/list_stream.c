// A piece gathers the output of several steps, until it is half full or has waited long enough.
#include "daemon/http/list_stream.h"

#include "daemon/http/render.h"
#include "daemon/http/stream.h"
#include "kernels/math/monotonic.h"

#include <endian.h>
#include <stdlib.h>

enum { PIECE_NUMBERS = 1 << 17 };
static const double LONGEST_GATHERING_SECONDS = 0.05;

struct list_stream {
    struct stream stream;
    double gathering_since;
};

static enum job_turn produce(struct stream *stream, struct piece *piece, bool *full) {
    struct list_stream *list = container_of(stream, struct list_stream, stream);
    struct work *work = &stream->work;
    const size_t least = BACKEND_MIN_LIST_CAPACITY * query_item_width(&work->request.query);
    const size_t capacity = max_u64(PIECE_NUMBERS, 2 * least);
    if (piece->numbers == NULL && (piece->numbers = malloc(capacity * sizeof(uint64_t))) == NULL) {
        http_problem_set_no_memory(&work->problem);
        return work_fail(work);
    }
    struct list_block block = {piece->numbers + piece->count, capacity - piece->count, 0};
    const enum job_turn turn = work_compute(work, &block);
    const double now = monotonic_seconds();
    if (piece->count == 0) {
        list->gathering_since = now;
    }
    piece->count += block.count;
    *full = piece->count >= capacity / 2 || now - list->gathering_since > LONGEST_GATHERING_SECONDS;
    return turn;
}

static bool render(struct stream *stream, struct piece *piece, const bool is_first) {
    const struct request *request = &stream->work.request;
    if (request->format == FORMAT_BINARY) {
        for (size_t i = 0; BYTE_ORDER != LITTLE_ENDIAN && i < piece->count; i++) {
            piece->numbers[i] = htole64(piece->numbers[i]);
        }
        piece->bytes = (const char *)piece->numbers;
        piece->length = piece->count * sizeof(uint64_t);
        return true;
    }
    // A long list gets its full size at once, so that its buffers never move.
    const size_t room = piece->is_last ? piece->count : max_u64(piece->count, PIECE_NUMBERS);
    if (!piece_reserve(piece, RENDER_FRAME_BYTES + room * RENDER_BYTES_A_NUMBER)) {
        return false;
    }
    char *end = is_first ? render_list_opening(piece->text, request) : piece->text;
    end = render_list_items(end, request, piece->numbers, piece->count, is_first);
    if (piece->is_last) {
        end = render_list_closing(end, request, computation_answer(stream->work.computation));
    }
    piece->bytes = piece->text;
    piece->length = (size_t)(end - piece->text);
    return true;
}

struct work *list_stream_open(const struct work_order *order) {
    static const struct stream_source source = {.produce = produce, .render = render};
    struct list_stream *list = calloc(1, sizeof *list);
    if (list == NULL) {
        return NULL;
    }
    stream_init(&list->stream, &source, order);
    return &list->stream.work;
}
