// Feeds numbers from arguments, a file or a pipe to the printer, in constant memory.
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/cli/number_answers.h"
#include "client/cli/progress_bar.h"
#include "client/cli/terminal_output.h"
#include "kernels/math/monotonic.h"

enum { PIECE_BYTES = 1 << 16, LULL_MILLISECONDS = 5 };
static const double LONGEST_HOLD_SECONDS = 0.5;

struct input {
    const char *name;
    int descriptor;
    off_t size; // 0 if unknown
    off_t consumed, answered;
    double last_flush;
    struct row_scanner scanner;
    struct row_printer *printer;
};

static bool flush(struct input *input) {
    const bool sized = input->size > 0 && input->consumed <= input->size;
    progress_bar_span(sized ? (double)input->answered / (double)input->size : 0,
                      sized ? (double)input->consumed / (double)input->size : 1);
    input->answered = input->consumed;
    const bool flushed = row_printer_flush(input->printer);
    input->last_flush = monotonic_seconds();
    return flushed;
}

static bool becomes_readable(const struct input *input, const int milliseconds) {
    struct pollfd wanted = {.fd = input->descriptor, .events = POLLIN};
    return poll(&wanted, 1, milliseconds) > 0;
}

// Someone who types, or a program that waits for each answer, must not wait for a full batch.
static bool should_answer_now(const struct input *input) {
    return monotonic_seconds() - input->last_flush > LONGEST_HOLD_SECONDS ||
           !becomes_readable(input, LULL_MILLISECONDS);
}

static bool scan_piece(struct input *input, const char *at, const char *end, const bool is_last) {
    struct batch_row row;
    enum row_event event;
    while ((event = row_scanner_next(&input->scanner, &at, end, is_last, &row)) == ROW_READ) {
        if (!row_printer_hold(input->printer, &row) && !flush(input)) {
            return false;
        }
    }
    if (event == ROW_NEED_INPUT && !should_answer_now(input)) {
        return true;
    }
    const bool flushed = flush(input);
    if (flushed && event == ROW_MALFORMED) {
        complain("%s, item %" PRIu64 ": %s", quoted(input->name).text, row.line, row.number.cause);
    }
    return flushed && event != ROW_MALFORMED;
}

static bool cannot_read(const struct input *input) {
    const int error = errno;
    complain("cannot read %s: %s", quoted(input->name).text, strerror(error));
    return false;
}

static bool read_all(struct input *input) {
    struct stat file;
    if (fstat(input->descriptor, &file) == 0 && S_ISREG(file.st_mode)) {
        input->size = file.st_size;
    }
    input->last_flush = monotonic_seconds();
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

static bool read_file(struct row_printer *printer, const char *path) {
    struct input input = {.name = "standard input", .descriptor = STDIN_FILENO, .printer = printer};
    if (!path || strcmp(path, "-") == 0) {
        return read_all(&input);
    }
    input.name = path;
    input.descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (input.descriptor < 0) {
        return cannot_read(&input);
    }
    const bool complete = read_all(&input);
    close(input.descriptor);
    return complete;
}

static bool read_operands(struct row_printer *printer, const struct command *command) {
    for (size_t i = 0; i < command->operand_count; i++) {
        const char *text = command->operands[i];
        struct batch_row row = {.number = number_parse(text, strlen(text)), .line = i + 1};
        echo_text(row.input, text, strlen(text));
        if (!row_printer_hold(printer, &row) && !row_printer_flush(printer)) {
            return false;
        }
    }
    return row_printer_flush(printer);
}

enum exit_code run_numbers(primed_client *client, const struct command *command) {
    if (command->operand_count == 1 && strcmp(command->operands[0], "-") != 0) {
        uint64_t n;
        return command_number("N", command->operands[0], &n) ? answer_alone(client, command, n)
                                                             : EXIT_TROUBLE;
    }
    struct row_printer *printer = row_printer_open(client, command);
    if (!printer) {
        return EXIT_TROUBLE;
    }
    return row_printer_close(printer, command->operand_count > 1
                                          ? read_operands(printer, command)
                                          : read_file(printer, command->file));
}
