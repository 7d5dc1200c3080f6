// A batch is read, answered and written, each in steps. A bad row costs one bit: its line and
// text are found again by a second pass over the body, which a clean batch never makes.
#include "daemon/http/batch_stream.h"

#include "daemon/api/decimal.h"
#include "daemon/api/rows.h"
#include "daemon/http/render.h"
#include "daemon/http/stream.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

enum { READ_STEP_BYTES = 1 << 19, PIECE_BYTES = 1 << 19, MAX_ROW_BYTES = 2048 };

struct body_reader {
    struct row_scanner scanner;
    size_t offset, rows;
    struct batch_row row;
};

struct batch_stream {
    struct stream stream;
    struct upload upload;
    enum { STAGE_READING, STAGE_COMPUTING, STAGE_WRITING } stage;
    struct body_reader reader;
    size_t rows, max_rows;
    uint64_t *inputs, *bad_rows; // the good rows' numbers; a bit for each row
    struct batch batch;
    size_t written_rows, written_inputs;
};

// Looks no further than `limit`.
static enum row_event read_row(struct batch_stream *self, const size_t limit) {
    struct body_reader *reader = &self->reader;
    const char *const body = self->upload.bytes == NULL ? "" : self->upload.bytes;
    const char *at = body + reader->offset;
    const enum row_event event = row_scanner_next(&reader->scanner, &at, body + limit,
                                                  limit == self->upload.length, &reader->row);
    reader->offset = (size_t)(at - body);
    reader->rows += event == ROW_READ;
    return event;
}

// Zeroed, and counted against the memory of all batches. NULL with the work's problem set.
static void *allocate(struct batch_stream *self, const size_t count, const size_t size) {
    struct http_problem *problem = &self->stream.work.problem;
    if (!upload_claim(&self->upload, (count + 1) * size, problem)) {
        return NULL;
    }
    void *array = calloc(count + 1, size);
    if (array == NULL) {
        http_problem_set_no_memory(problem);
    }
    return array;
}

static enum job_turn start_computing(struct batch_stream *self) {
    struct work *work = &self->stream.work;
    struct batch *batch = &self->batch;
    batch->query = work->request.query;
    batch->inputs = self->inputs;
    if (batch->query.kind == QUERY_FACTOR) {
        batch->factors = allocate(self, batch->count, sizeof *batch->factors);
    } else {
        batch->values = allocate(self, batch->count, sizeof *batch->values);
    }
    if ((batch->factors == NULL && batch->values == NULL) ||
        (batch->statuses = allocate(self, batch->count, 1)) == NULL) {
        return work_fail(work);
    }
    work->computation = computation_open_batch(work->engine, batch);
    self->rows = self->reader.rows;
    self->reader = (struct body_reader){0};
    self->stage = STAGE_COMPUTING;
    return JOB_CONTINUES;
}

static enum job_turn read_rows(struct batch_stream *self) {
    struct work *work = &self->stream.work;
    const struct batch_row *row = &self->reader.row;
    if (self->inputs == NULL &&
        ((self->inputs = allocate(self, self->max_rows, sizeof(uint64_t))) == NULL ||
         (self->bad_rows = allocate(self, self->max_rows / 64, sizeof(uint64_t))) == NULL)) {
        return work_fail(work);
    }
    const size_t limit = min_u64(self->reader.offset + READ_STEP_BYTES, self->upload.length);
    enum row_event event;
    while ((event = read_row(self, limit)) == ROW_READ) {
        const size_t index = self->reader.rows - 1;
        if (index == self->max_rows) {
            http_problem_set(
                &work->problem, PROBLEM_TOO_LARGE,
                "a batch holds at most %d numbers: split it, or use primectl, which does",
                BATCH_MAX_ROWS);
            return work_fail(work);
        }
        if (row->number.problem == PROBLEM_NONE) {
            self->inputs[self->batch.count++] = row->number.value;
        } else {
            self->bad_rows[index / 64] |= UINT64_C(1) << index % 64;
        }
    }
    if (event == ROW_MALFORMED) {
        http_problem_set(&work->problem, PROBLEM_INVALID_REQUEST,
                         "the body cannot be read at item %" PRIu64 ": %s", row->line,
                         row->number.cause);
        return work_fail(work);
    }
    return event == ROW_END ? start_computing(self) : JOB_CONTINUES;
}

// NULL if out of memory.
static char *write_error(char *out, const enum reply_format format, const struct batch_row *row,
                         const char *code, const char *detail) {
    if (format == FORMAT_TEXT) {
        return out + snprintf(out, MAX_ROW_BYTES, "error: %s: line %" PRIu64 ": '%s': %s", code,
                              row->line, row->input, detail);
    }
    json_t *entry = json_pack("{s:I, s:s, s:{s:s, s:s}}", "line", (json_int_t)row->line, "input",
                              row->input, "error", "code", code, "detail", detail);
    const size_t length = entry == NULL ? 0 : json_dumpb(entry, out, MAX_ROW_BYTES, JSON_COMPACT);
    json_decref(entry);
    return length == 0 || length > MAX_ROW_BYTES ? NULL : out + length;
}

// `curl -d @file` removes the line ends, which leaves one run of digits.
static const char *cause_of_bad_row(const struct batch_stream *self) {
    const struct upload *body = &self->upload;
    bool is_joined = self->rows == 1 && body->length > DECIMAL_MAX_DIGITS;
    for (size_t i = 0; is_joined && i < body->length; i++) {
        is_joined = body->bytes[i] >= '0' && body->bytes[i] <= '9';
    }
    return is_joined ? "too many digits for a number below 2^64: if these were lines of a file, "
                       "send it with curl --data-binary @FILE, since curl -d joins them"
                     : self->reader.row.number.cause;
}

static char *write_row(struct batch_stream *self, char *out, struct request *request) {
    const struct batch *batch = &self->batch;
    const size_t index = self->written_rows++;
    const bool unreadable = self->bad_rows[index / 64] >> index % 64 & 1;
    const size_t input = self->written_inputs;
    self->written_inputs += !unreadable;
    struct answer answer;
    if (!unreadable && batch->statuses[input] == ANSWER_OK) {
        request->query.n = batch->inputs[input];
        answer.verified = request->query.verify;
        answer.value =
            batch->factors == NULL
                ? batch->values[input]
                : factorization_expand(request->query.n, &batch->factors[input], answer.factors);
        return render_answer(out, request, &answer);
    }
    while (self->reader.rows <= index && read_row(self, self->upload.length) == ROW_READ) {
    }
    struct batch_row *row = &self->reader.row;
    if (unreadable) {
        return write_error(out, request->format, row, problem_code_name(row->number.problem),
                           cause_of_bad_row(self));
    }
    batch_row_error(batch, input, &answer);
    *decimal_write(row->input, batch->inputs[input]) = '\0';
    return write_error(out, request->format, row, answer_status_code(answer.status), answer.detail);
}

static enum job_turn write_rows(struct batch_stream *self, struct piece *piece) {
    struct work *work = &self->stream.work;
    struct request request = work->request;
    const bool is_json = request.format == FORMAT_JSON;
    const size_t room = min_u64(PIECE_BYTES, (self->rows + 1) * MAX_ROW_BYTES);
    char *out = piece_reserve(piece, room + 2 * MAX_ROW_BYTES) ? piece->text : NULL;
    if (out != NULL && is_json && self->written_rows == 0) {
        out = render_word(out, "{\"results\":[");
    }
    while (out != NULL && self->written_rows < self->rows && out < piece->text + room) {
        *out = ',';
        out = write_row(self, out + (is_json && self->written_rows > 0), &request);
        out = out == NULL || is_json ? out : render_word(out, "\n");
    }
    if (out == NULL) {
        http_problem_set_no_memory(&work->problem);
        return work_fail(work);
    }
    const bool finished = self->written_rows == self->rows;
    out = render_word(out, finished && is_json ? "]}\n" : "");
    piece->bytes = piece->text;
    piece->length = (size_t)(out - piece->text);
    return finished ? JOB_FINISHES : JOB_CONTINUES;
}

static enum job_turn produce(struct stream *stream, struct piece *piece, bool *full) {
    struct batch_stream *self = container_of(stream, struct batch_stream, stream);
    if (self->stage == STAGE_READING) {
        return read_rows(self);
    }
    if (self->stage == STAGE_COMPUTING) {
        const enum job_turn turn = work_compute(&stream->work, NULL);
        if (turn != JOB_FINISHES || stream->work.failed) {
            return turn;
        }
        self->stage = STAGE_WRITING;
    }
    *full = true;
    return write_rows(self, piece);
}

static void release(struct stream *stream) {
    struct batch_stream *self = container_of(stream, struct batch_stream, stream);
    free(self->inputs);
    free(self->bad_rows);
    free(self->batch.statuses);
    free(self->batch.values);
    free(self->batch.factors);
    upload_release(&self->upload);
}

struct work *batch_stream_open(const struct work_order *order, struct upload *upload) {
    static const struct stream_source source = {.produce = produce, .release = release};
    struct batch_stream *self = calloc(1, sizeof *self);
    if (self == NULL) {
        return NULL;
    }
    stream_init(&self->stream, &source, order);
    self->upload = *upload;
    *upload = (struct upload){.allowance = upload->allowance};
    self->max_rows = min_u64(BATCH_MAX_ROWS, self->upload.length);
    return &self->stream.work;
}
