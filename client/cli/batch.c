// An input of any length is answered in constant memory, a part at a time, and the output is what
// the daemon would have made of it as one batch. Rows are read here, since how one reads depends on
// those before it. The good ones go to the daemon, and its results are printed as they are, but
// that an error gets the line that it had in the whole input. The bad ones are put back among them.
#include "client/cli/batch.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <jansson.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/cli/relay.h"
#include "daemon/api/decimal.h"
#include "daemon/api/rows.h"

enum {
    MAX_GOOD_ROWS = 250000,
    MAX_TEXT_BYTES = MAX_GOOD_ROWS * (DECIMAL_MAX_DIGITS + 1),
    MAX_BAD_ROWS = 4096,
    MAX_WORK = 1 << 23, // four rows of 8,192 bits, or 256 of 2,048
    WIDE_FACTORING_WORK = 1 << 10,
    PIECE_BYTES = 1 << 16,
    LULL_MILLISECONDS = 5,
};
static const double LONGEST_HOLD_SECONDS = 0.5;
static const char OPENING[] = "{\"results\":[", CLOSING[] = "]}\n";

struct batch {
    struct relay relay; // first, so that a pointer to it is one to the batch
    bool is_json;
    enum reach reach;
    uint64_t printed, errors, first_error_line;

    // The rows that are held, and how many of them have been asked about and printed.
    size_t good_count, good_asked, good_printed, bad_count, bad_printed;
    uint64_t work;
    uint64_t lines[MAX_GOOD_ROWS];
    uint32_t starts[MAX_GOOD_ROWS + 1]; // in `text`
    char text[MAX_TEXT_BYTES + BIG_MAX_DIGITS + 1];
    struct batch_row bad[MAX_BAD_ROWS];
};

// A part is one job, under the daemon's timeout, so it holds fewer of the rows that take long.
static uint64_t work_of(const struct batch *batch, const struct batch_row *row) {
    if (batch->relay.command->query.kind == QUERY_FACTOR) {
        return row->number.value > UINT64_MAX ? WIDE_FACTORING_WORK : 0;
    }
    return row->big.count * row->big.count * row->big.count;
}

// Returns whether there is room for another row.
static bool hold(struct batch *batch, const struct batch_row *row) {
    if (row->number.problem == PROBLEM_NONE) {
        char *end = number_write(batch->text + batch->starts[batch->good_count], row->number.value,
                                 &row->big);
        *end++ = '\n';
        batch->work += work_of(batch, row);
        batch->lines[batch->good_count++] = row->line;
        batch->starts[batch->good_count] = (uint32_t)(end - batch->text);
    } else {
        batch->bad[batch->bad_count++] = *row;
    }
    return batch->good_count < MAX_GOOD_ROWS && batch->bad_count < MAX_BAD_ROWS &&
           batch->starts[batch->good_count] < MAX_TEXT_BYTES && batch->work < MAX_WORK;
}

static void begin_row(struct batch *batch) {
    if (batch->is_json) {
        output_text(batch->printed == 0 ? OPENING : ",");
    }
    batch->printed++;
}

static void count_error(struct batch *batch, const uint64_t line, const bool is_no_such_prime) {
    if (is_no_such_prime) {
        batch->relay.code = EXIT_NO;
    } else if (batch->errors++ == 0) {
        batch->first_error_line = line;
    }
}

static bool print_error(struct batch *batch, const uint64_t line, const char *input,
                        const char *code, const char *detail) {
    count_error(batch, line, strcmp(code, problem_code_name(PROBLEM_NO_SUCH_PRIME)) == 0);
    char *text = NULL;
    if (batch->is_json) {
        json_t *entry = json_pack("{s:I, s:s, s:{s:s, s:s}}", "line", (json_int_t)line, "input",
                                  input, "error", "code", code, "detail", detail);
        text = json_dumps(entry, JSON_COMPACT);
        json_decref(entry);
    } else if (asprintf(&text, "error: %s: line %" PRIu64 ": '%s': %s\n", code, line, input,
                        detail) < 0) {
        text = NULL;
    }
    if (!text) {
        return complain("out of memory");
    }
    output_text(text);
    free(text);
    return true;
}

static bool print_bad_rows(struct batch *batch, const uint64_t before_line) {
    bool printed = true;
    while (printed && batch->bad_printed < batch->bad_count &&
           batch->bad[batch->bad_printed].line < before_line) {
        const struct batch_row *row = &batch->bad[batch->bad_printed++];
        begin_row(batch);
        printed = print_error(batch, row->line, row->input, problem_code_name(row->number.problem),
                              row->number.cause);
    }
    return printed;
}

static bool take(struct span *span, const char *literal) {
    const size_t length = strlen(literal);
    const bool found =
        (size_t)(span->end - span->at) >= length && memcmp(span->at, literal, length) == 0;
    span->at += found ? length : 0;
    return found;
}

static bool is_malformed(void) {
    return complain("malformed reply: it does not hold one result for each number");
}

// An error in JSON, where text is wanted.
static bool unwrap_error(struct batch *batch, const uint64_t line, const struct span result) {
    json_t *entry = json_loadb(result.at, (size_t)(result.end - result.at), 0, NULL);
    const char *input, *code, *detail;
    const bool printed = json_unpack(entry, "{s:s, s:{s:s, s:s}}", "input", &input, "error", "code",
                                     &code, "detail", &detail) == 0
                             ? print_error(batch, line, input, code, detail)
                             : is_malformed();
    json_decref(entry);
    return printed;
}

// In either format, an error's first digits are its line.
static bool print_result(struct batch *batch, const uint64_t line, const struct span result) {
    struct span rest = result;
    begin_row(batch);
    if (!take(&rest, "{\"line\":") && !take(&rest, "error: ")) {
        return relay_print(&batch->relay, result);
    }
    if (batch->relay.unwraps) {
        return unwrap_error(batch, line, result);
    }
    const char *mark = batch->is_json ? "\"code\":\"no_such_prime\"" : "error: no_such_prime:";
    count_error(batch, line,
                memmem(result.at, (size_t)(result.end - result.at), mark, strlen(mark)));
    while (rest.at < rest.end && !is_digit(*rest.at)) {
        rest.at++;
    }
    output_bytes(result.at, (size_t)(rest.at - result.at));
    while (rest.at < rest.end && is_digit(*rest.at)) {
        rest.at++;
    }
    char digits[DECIMAL_MAX_DIGITS];
    output_bytes(digits, (size_t)(decimal_write(digits, line) - digits));
    output_bytes(rest.at, (size_t)(rest.end - rest.at));
    return true;
}

static bool take_results(struct relay *relay, struct span body) {
    struct batch *batch = (struct batch *)relay;
    const bool is_json = batch->is_json || relay->unwraps;
    for (const char *before = OPENING; batch->good_printed < batch->good_asked; before = ",") {
        if (is_json && !take(&body, before)) {
            return is_malformed();
        }
        const char *end = is_json ? json_value_end(body.at, body.end)
                                  : memchr(body.at, '\n', (size_t)(body.end - body.at));
        if (!end || (is_json && end == body.at)) {
            return is_malformed();
        }
        const struct span result = {body.at, end + !is_json};
        const uint64_t line = batch->lines[batch->good_printed++];
        if (!print_bad_rows(batch, line) || !print_result(batch, line, result)) {
            return false;
        }
        body.at = result.end;
    }
    return ((!is_json || take(&body, CLOSING)) && body.at == body.end) || is_malformed();
}

// False, after a complaint, if there is no going on. A proxy may take less than the daemon does.
static bool answer_held(struct batch *batch) {
    for (size_t max_rows = MAX_GOOD_ROWS; batch->good_printed < batch->good_count;) {
        const size_t first = batch->good_printed, left = batch->good_count - first;
        const size_t count = left < max_rows ? left : max_rows;
        batch->good_asked = first + count;
        const primed_status status = relay_ask(&batch->relay, batch->text + batch->starts[first],
                                               batch->starts[first + count] - batch->starts[first]);
        if (status == PRIMED_TOO_LARGE && count > 1) {
            max_rows = count / 2;
        } else if (status != PRIMED_OK) {
            report_failure(batch->relay.client, status);
            return false;
        }
    }
    const bool printed = print_bad_rows(batch, UINT64_MAX);
    batch->good_count = batch->good_printed = batch->bad_count = batch->bad_printed = 0;
    batch->work = 0;
    if (!batch->is_json) { // whose line is not yet ended
        relay_remark_on_proof(&batch->relay);
    }
    return printed && output_flush();
}

struct input {
    const char *name;
    int descriptor;
    off_t size; // 0 if unknown
    off_t consumed, answered;
    double last_flush;
    struct row_scanner scanner;
    struct batch *batch;
};

static bool flush(struct input *input) {
    const bool sized = input->size > 0 && input->consumed <= input->size;
    progress_bar_span(sized ? (double)input->answered / (double)input->size : 0,
                      sized ? (double)input->consumed / (double)input->size : 1);
    input->answered = input->consumed;
    const bool flushed = answer_held(input->batch);
    input->last_flush = seconds_now();
    return flushed;
}

static bool becomes_readable(const struct input *input, const int milliseconds) {
    struct pollfd wanted = {.fd = input->descriptor, .events = POLLIN};
    return poll(&wanted, 1, milliseconds) > 0;
}

static bool scan_piece(struct input *input, const char *at, const char *end, const bool is_last) {
    struct batch_row row;
    enum row_event event;
    while ((event = row_scanner_next(&input->scanner, &at, end, is_last, &row)) == ROW_READ) {
        if (!hold(input->batch, &row) && !flush(input)) {
            return false;
        }
    }
    // Someone who types, or a program that waits for each answer, must not wait for a full batch.
    if (event == ROW_NEED_INPUT && seconds_now() - input->last_flush <= LONGEST_HOLD_SECONDS &&
        becomes_readable(input, LULL_MILLISECONDS)) {
        return true;
    }
    const bool flushed = flush(input);
    if (flushed && event == ROW_MALFORMED) {
        complain("%s, item %" PRIu64 ": %s", quoted(input->name).text, row.line, row.number.cause);
    }
    return flushed && event != ROW_MALFORMED;
}

static bool cannot_read(const struct input *input) {
    const char *cause = strerror(errno);
    return complain("cannot read %s: %s", quoted(input->name).text, cause);
}

static bool read_all(struct input *input) {
    struct stat file;
    if (fstat(input->descriptor, &file) == 0 && S_ISREG(file.st_mode)) {
        input->size = file.st_size;
    }
    input->last_flush = seconds_now();
    char piece[PIECE_BYTES];
    for (ssize_t size = -1; size != 0;) {
        size = read(input->descriptor, piece, sizeof piece);
        if (size >= 0) {
            input->consumed += size;
            if (!scan_piece(input, piece, piece + size, size == 0)) {
                return false;
            }
        } else if (errno == EAGAIN || errno == EINTR) {
            becomes_readable(input, -1);
        } else {
            return cannot_read(input);
        }
    }
    return true;
}

static bool read_file(struct batch *batch, const char *path) {
    const bool is_named = path && strcmp(path, "-") != 0;
    struct input input = {.name = is_named ? path : "standard input",
                          .descriptor = is_named ? open(path, O_RDONLY | O_CLOEXEC) : STDIN_FILENO,
                          .scanner.reach = batch->reach,
                          .batch = batch};
    if (input.descriptor < 0) {
        return cannot_read(&input);
    }
    const bool complete = read_all(&input);
    row_scanner_close(&input.scanner);
    if (is_named) {
        close(input.descriptor);
    }
    return complete;
}

static bool read_operands(struct batch *batch, const struct command *command) {
    for (size_t i = 0; i < command->operand_count; i++) {
        const char *text = command->operands[i];
        struct batch_row row = {.line = i + 1};
        row.number = number_parse_within(text, strlen(text), batch->reach, &row.big);
        echo_text(row.input, text, strlen(text));
        if (!hold(batch, &row) && !answer_held(batch)) {
            return false;
        }
    }
    return answer_held(batch);
}

enum exit_code run_batch(primed_client *client, const struct command *command) {
    static struct batch batch; // only the pages that rows reach are ever touched
    batch.relay = (struct relay){.client = client, .command = command, .take = take_results};
    batch.reach = PRIMED_QUERIES[command->query.kind].reach;
    batch.is_json = command_format(command) == FORMAT_JSON;
    // The output looks complete only if it is.
    if (!(command->operand_count > 1 ? read_operands(&batch, command)
                                     : read_file(&batch, command->file))) {
        return EXIT_TROUBLE;
    }
    if (batch.is_json) {
        output_text(batch.printed == 0 ? OPENING : "");
        output_text(CLOSING);
    }
    relay_remark_on_proof(&batch.relay);
    if (batch.errors > 0 && output_flush()) {
        complain("%" PRIu64 " of %" PRIu64 " rows failed, the first on line %" PRIu64
                 "; each has its error in its place",
                 batch.errors, batch.printed, batch.first_error_line);
    }
    return batch.errors > 0 ? EXIT_TROUBLE : batch.relay.code;
}
