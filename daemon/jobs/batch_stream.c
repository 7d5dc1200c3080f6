// A batch is read, answered and written, each in steps. A bad row costs one byte: its line and
// text are found again by a second pass over the body, which a clean batch never makes.
#include "daemon/jobs/batch_stream.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

#include "daemon/api/decimal.h"
#include "daemon/api/rows.h"
#include "daemon/jobs/stream.h"
#include "daemon/query/batch/batch.h"
#include "daemon/query/solvers/dispatch.h"
#include "kernels/math/monotonic.h"

enum { MAX_QUICK_BYTES = 1024, PLAIN_RUN_ROWS = 256 };
enum { SLICE_BYTES = 1 << 13, PIECE_BYTES = 1 << 19, MAX_RESULT_BYTES = RENDER_ANSWER_BYTES + 2 };

struct batch_stream {
    struct stream stream;
    enum { STAGE_READING, STAGE_SOLVING, STAGE_WRITING } stage;
    struct budget memory;
    char *body;
    size_t length, capacity, announced;
    bool is_form, is_glued;

    struct row_scanner scanner;
    size_t scanned_bytes, scanned_rows;
    struct batch_row row;

    size_t rows;
    uint8_t *sizes; // each row's batch_size, or BATCH_SIZES for a bad one
    struct query query;
    struct batch batches[BATCH_SIZES];
    size_t next_size, written_rows;
    size_t filled_bytes; // of the piece in hand
};

static bool refuse_size(struct problem *problem) {
    return problem_set(problem, PROBLEM_TOO_LARGE,
                       "a batch holds at most %d numbers and %d MiB: split it, or use primectl, "
                       "which does",
                       MAX_BATCH_ROWS, MAX_BATCH_BYTES >> 20);
}

bool batch_stream_append(struct query_job *job, const char *bytes, const size_t length,
                         struct problem *problem) {
    struct batch_stream *self = container_of(job, struct batch_stream, stream.base);
    const size_t needed = self->length + length;
    if (needed > MAX_BATCH_BYTES) {
        return refuse_size(problem);
    }
    if (needed > self->capacity) {
        const size_t capacity =
            min_u64(4 * needed, self->announced >= needed ? self->announced : MAX_BATCH_BYTES);
        const size_t added = capacity - self->capacity;
        if (!budget_take(&self->memory, added)) {
            return batch_refuse_memory(&self->memory, added, problem);
        }
        self->capacity = capacity;
        char *grown = realloc(self->body, capacity);
        if (grown == NULL) {
            return problem_set_no_memory(problem);
        }
        self->body = grown;
        // Only at its last size: advice splits the mapping, which realloc could then not move.
        advise_huge_pages(grown, capacity == self->announced ? capacity : 0);
    }
    memcpy(self->body + self->length, bytes, length);
    self->length = needed;
    job->is_quick = needed <= MAX_QUICK_BYTES;
    return true;
}

// Looks no further than `limit`.
static enum row_event read_row(struct batch_stream *self, const size_t limit) {
    const char *const body = self->body == NULL ? "" : self->body;
    const char *at = body + self->scanned_bytes;
    const enum row_event event =
        row_scanner_next(&self->scanner, &at, body + limit, limit == self->length, &self->row);
    self->scanned_bytes = (size_t)(at - body);
    self->scanned_rows += event == ROW_READ;
    return event;
}

static void *allocate(struct batch_stream *self, const size_t count, const size_t size) {
    return batch_allocate(&self->memory, count, size, &self->stream.base.solver.problem);
}

// Opens the solver of the next size that has rows. After the last, they can be written.
static enum job_turn solve_next_size(struct batch_stream *self) {
    struct query_job *job = &self->stream.base;
    while (self->next_size < BATCH_SIZES && self->batches[self->next_size].count == 0) {
        self->next_size++;
    }
    solver_close(&job->solver);
    self->stage = self->next_size < BATCH_SIZES ? STAGE_SOLVING : STAGE_WRITING;
    if (self->stage == STAGE_WRITING) {
        job->source = job->source == SOURCES ? SOURCE_TEST : job->source;
        job->progress = job->job.done = 1;
        return JOB_CONTINUES;
    }
    job->earlier_share = job->progress;
    job->share = (double)self->batches[self->next_size].count / (double)self->rows;
    job->job.earlier_seconds = job->job.seconds;
    job->job.done = 0;
    const bool unproven = job->solver.answer.unproven;
    if (!batch_open_solver(&job->solver, job->resources->engine,
                           &self->batches[self->next_size++])) {
        return query_job_fail(job);
    }
    job->solver.answer.unproven = unproven;
    return JOB_CONTINUES;
}

// `curl -d @file` removes the line ends, which leaves one run of digits.
static bool looks_glued(const struct batch_stream *self) {
    bool is_glued = self->is_form && self->length >= DECIMAL_MAX_DIGITS;
    for (size_t i = 0; is_glued && i < self->length; i++) {
        is_glued = is_digit(self->body[i]);
    }
    return is_glued;
}

static bool keep_row(struct batch_stream *self, const size_t max_rows) {
    struct problem *problem = &self->stream.base.solver.problem;
    const struct batch_row *row = &self->row;
    const size_t index = self->scanned_rows - 1;
    if (index == max_rows) {
        return refuse_size(problem);
    }
    self->sizes[index] = BATCH_SIZES;
    return row->number.problem != PROBLEM_NONE ||
           batches_add(self->batches, &row->number.value, &row->big, 1, max_rows,
                       self->sizes + index, problem);
}

// Those that follow the row just read.
static bool keep_plain_rows(struct batch_stream *self, const size_t limit, const size_t max_rows) {
    static const struct big none;
    uint128_t values[PLAIN_RUN_ROWS];
    const size_t first = self->scanned_rows;
    const char *at = self->body + self->scanned_bytes;
    const size_t count = row_scanner_next_plain(&self->scanner, &at, self->body + limit, values,
                                                min_u64(PLAIN_RUN_ROWS, max_rows - first));
    self->scanned_bytes = (size_t)(at - self->body);
    self->scanned_rows += count;
    return batches_add(self->batches, values, &none, count, max_rows, self->sizes + first,
                       &self->stream.base.solver.problem);
}

static enum job_turn read_rows(struct batch_stream *self) {
    struct query_job *job = &self->stream.base;
    const size_t max_rows = min_u64(MAX_BATCH_ROWS, (self->length + 1) / 2);
    if (self->sizes == NULL) {
        self->is_glued = looks_glued(self);
        self->scanner.reach =
            self->is_glued ? REACH_64_BITS : PRIMED_QUERIES[self->query.kind].reach;
        if ((self->sizes = allocate(self, max_rows, 1)) == NULL) {
            return query_job_fail(job);
        }
    }
    const double deadline = monotonic_seconds() + STEP_SECONDS;
    enum row_event event = ROW_NEED_INPUT;
    do {
        const size_t limit = min_u64(self->scanned_bytes + SLICE_BYTES, self->length);
        while ((event = read_row(self, limit)) == ROW_READ) {
            if (!keep_row(self, max_rows) || !keep_plain_rows(self, limit, max_rows)) {
                return query_job_fail(job);
            }
        }
    } while (event == ROW_NEED_INPUT && monotonic_seconds() < deadline);
    if (event == ROW_MALFORMED) {
        problem_set(&job->solver.problem, PROBLEM_INVALID_REQUEST,
                    "the body cannot be read at item %" PRIu64 ": %s", self->row.line,
                    self->row.number.cause);
        return query_job_fail(job);
    }
    if (event == ROW_NEED_INPUT) {
        return JOB_CONTINUES;
    }
    self->rows = self->scanned_rows;
    self->scanned_bytes = self->scanned_rows = 0;
    row_scanner_close(&self->scanner);
    return solve_next_size(self);
}

// NULL if out of memory.
static char *write_error(char *out, const enum format format, const struct batch_row *row,
                         const enum problem_code problem, const char *detail) {
    const char *code = problem_code_name(problem);
    if (format == FORMAT_TEXT) {
        return out + snprintf(out, MAX_RESULT_BYTES, "error: %s: line %" PRIu64 ": '%s': %s", code,
                              row->line, row->input, detail);
    }
    json_t *entry = json_pack("{s:I, s:s, s:{s:s, s:s}}", "line", (json_int_t)row->line, "input",
                              row->input, "error", "code", code, "detail", detail);
    const size_t length =
        entry == NULL ? 0 : json_dumpb(entry, out, MAX_RESULT_BYTES, JSON_COMPACT);
    json_decref(entry);
    return length == 0 || length > MAX_RESULT_BYTES ? NULL : out + length;
}

static char *write_row(struct batch_stream *self, char *out, struct query *query) {
    const enum format format = self->stream.format;
    const size_t index = self->written_rows++;
    const bool is_unreadable = self->sizes[index] == BATCH_SIZES;
    struct answer answer;
    struct problem problem;
    if (!is_unreadable &&
        batch_read_row(&self->batches[self->sizes[index]], query, &answer, &problem)) {
        return render_answer(out, query, format, &answer);
    }
    if (is_unreadable) {
        return write_error(
            out, format, &self->row, self->row.number.problem,
            !self->is_glued
                ? self->row.number.cause
                : "a lone run of digits past 2^64: if these were lines of a file, send it with "
                  "curl --data-binary @FILE, since curl -d joins them; else end it with a newline");
    }
    echo_text(self->row.input, out, (size_t)(query_write_argument(out, query, 0) - out));
    return write_error(out, format, &self->row, problem.code, problem.detail);
}

static bool next_row_fails(const struct batch_stream *self) {
    const uint8_t size = self->sizes[self->written_rows];
    return size == BATCH_SIZES ||
           self->batches[size].problems[self->batches[size].read_rows] != PROBLEM_NONE;
}

// Reads on toward the next row to be written, whose line and text its error needs.
static enum step find_row_again(struct batch_stream *self, const double deadline) {
    while (self->scanned_rows <= self->written_rows) {
        if (monotonic_seconds() > deadline) {
            return STEP_MORE;
        }
        // The body has been read once, so only the converter from UTF-16 can fail now.
        const enum row_event event =
            read_row(self, min_u64(self->scanned_bytes + SLICE_BYTES, self->length));
        if (event == ROW_END || event == ROW_MALFORMED) {
            return STEP_FAILED;
        }
    }
    return STEP_DONE;
}

static enum job_turn write_rows(struct batch_stream *self, struct piece *piece,
                                enum piece_state *state) {
    struct query query = self->query;
    const bool is_json = self->stream.format == FORMAT_JSON;
    const size_t room = min_u64(PIECE_BYTES, (self->rows + 1) * MAX_RESULT_BYTES);
    if (piece->text == NULL &&
        (piece->text = allocate(self, room + 2 * MAX_RESULT_BYTES, 1)) == NULL) {
        return query_job_fail(&self->stream.base);
    }
    const double deadline = monotonic_seconds() + STEP_SECONDS;
    char *out = piece->text + self->filled_bytes;
    if (is_json && self->written_rows == 0 && self->filled_bytes == 0) {
        out = render_word(out, "{\"results\":[");
    }
    while (self->written_rows < self->rows && out < piece->text + room) {
        const enum step found = next_row_fails(self) ? find_row_again(self, deadline) : STEP_DONE;
        if (found == STEP_MORE) {
            self->filled_bytes = (size_t)(out - piece->text);
            return JOB_CONTINUES;
        }
        *out = ',';
        if (found == STEP_FAILED ||
            (out = write_row(self, out + (is_json && self->written_rows > 0), &query)) == NULL) {
            solver_fail_memory(&self->stream.base.solver);
            return query_job_fail(&self->stream.base);
        }
        out = is_json ? out : render_word(out, "\n");
    }
    const bool finished = self->written_rows == self->rows;
    out = render_word(out, finished && is_json ? "]}\n" : "");
    piece->bytes = piece->text;
    piece->length = (size_t)(out - piece->text);
    self->filled_bytes = 0;
    *state = PIECE_FULL;
    return finished ? JOB_FINISHES : JOB_CONTINUES;
}

static enum job_turn produce(struct stream *stream, struct piece *piece, enum piece_state *state) {
    struct batch_stream *self = container_of(stream, struct batch_stream, stream);
    if (self->stage == STAGE_READING) {
        return read_rows(self);
    }
    if (self->stage == STAGE_SOLVING) {
        const enum job_turn turn = query_job_solve(&stream->base, NULL);
        return turn != JOB_FINISHES || stream->base.failed ? turn : solve_next_size(self);
    }
    return write_rows(self, piece, state);
}

static void release(struct stream *stream) {
    struct batch_stream *self = container_of(stream, struct batch_stream, stream);
    row_scanner_close(&self->scanner);
    budget_free(self->sizes);
    for (size_t size = 0; size < BATCH_SIZES; size++) {
        batch_release(&self->batches[size]);
    }
    free(self->body);
    budget_return(&self->memory, self->capacity);
}

struct query_job *batch_stream_open(struct job_resources *resources, const struct query *query,
                                    const enum format format, const uint64_t announced,
                                    const bool is_form, struct problem *problem) {
    static const struct stream_type type = {.produce = produce, .release = release};
    const struct budget memory = {.capacity = resources->batch_memory.capacity,
                                  .parent = &resources->batch_memory};
    struct batch_stream *self = NULL;
    if (announced > MAX_BATCH_BYTES) {
        refuse_size(problem);
    } else if (announced > budget_room(&memory)) {
        batch_refuse_memory(&memory, announced, problem);
    } else if ((self = budget_allocate(resources->engine->config.memory, 1, sizeof *self)) ==
               NULL) {
        problem_set_no_memory(problem);
    } else {
        struct solver solver;
        self->memory = memory;
        self->announced = announced;
        self->is_form = is_form;
        query_copy(&self->query, query);
        for (enum batch_size size = 0; size < BATCH_SIZES; size++) {
            self->batches[size] =
                (struct batch){.query = &self->query, .size = size, .memory = &self->memory};
        }
        solver_open(&solver, resources->engine,
                    query); // it only holds a problem, until there are rows
        stream_init(&self->stream, &type, resources, &solver, format);
    }
    return self == NULL ? NULL : &self->stream.base;
}
