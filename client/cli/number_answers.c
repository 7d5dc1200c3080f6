// Prints what the daemon would: the bare value or its JSON, and a bad row's error in its place.
#include "client/cli/number_answers.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "client/cli/terminal_output.h"

enum { MAX_GOOD_ROWS = 250000, MAX_BAD_ROWS = 4096 };

struct row_printer {
    primed_client *client;
    const struct command *command;
    enum exit_code code;
    uint64_t printed, errors, first_error_line;
    size_t good_count, bad_count;
    uint64_t inputs[MAX_GOOD_ROWS], lines[MAX_GOOD_ROWS];
    struct batch_row bad[MAX_BAD_ROWS];
    union {
        bool flags[MAX_GOOD_ROWS];
        uint64_t values[MAX_GOOD_ROWS];
        primed_factors factors[MAX_GOOD_ROWS];
    };
};

static void print_factors(const primed_factors *factors, const bool json) {
    const char *separator = json ? "\"" : "";
    for (size_t i = 0; i < factors->count; i++) {
        for (size_t power = 0; power < factors->exponents[i]; power++) {
            output_text(separator);
            output_number(factors->primes[i]);
            separator = json ? "\",\"" : " ";
        }
    }
    output_text(json && factors->count > 0 ? "\"" : "");
}

// Prints answers[index], without a line end.
static enum exit_code print_answer(const struct command *command, const uint64_t n,
                                   const void *answers, const size_t index) {
    const bool json = command->format == FORMAT_JSON;
    enum exit_code code = EXIT_YES;
    if (json) {
        output_field('{', "n", n);
    }
    if (command->verb == VERB_ISPRIME) {
        code = ((const bool *)answers)[index] ? EXIT_YES : EXIT_NO;
        output_text(json ? ",\"is_prime\":" : "");
        output_text(code == EXIT_YES ? "true" : "false");
    } else if (command->verb == VERB_FACTOR) {
        output_text(json ? ",\"factors\":[" : "");
        print_factors((const primed_factors *)answers + index, json);
        output_text(json ? "]" : "");
    } else if (json) {
        output_field(',', command->verb == VERB_PI ? "count" : "prime",
                     ((const uint64_t *)answers)[index]);
    } else {
        output_number(((const uint64_t *)answers)[index]);
    }
    if (json) {
        output_text(command->options.verify ? ",\"verified\":true}" : "}");
    }
    return code;
}

enum exit_code answer_alone(primed_client *client, const struct command *command,
                            const uint64_t n) {
    const primed_options *options = &command->options;
    const enum verb verb = command->verb;
    union {
        bool flag;
        uint64_t value;
        primed_factors factors;
    } answer;
    const primed_status status =
        verb == VERB_ISPRIME ? primed_is_prime(client, n, &answer.flag)
        : verb == VERB_NTH   ? primed_nth(client, n, options, &answer.value)
        : verb == VERB_PI    ? primed_pi(client, n, options, &answer.value)
        : verb == VERB_NEXT  ? primed_next(client, n, options, &answer.value)
        : verb == VERB_PREV  ? primed_prev(client, n, options, &answer.value)
                             : primed_factor(client, n, &answer.factors);
    if (status != PRIMED_OK) {
        return report_failure(client, status);
    }
    const enum exit_code code = print_answer(command, n, &answer, 0);
    output_text("\n");
    return code;
}

static primed_status ask_held(struct row_printer *printer) {
    primed_client *client = printer->client;
    const primed_options *options = &printer->command->options;
    const uint64_t *inputs = printer->inputs;
    const size_t count = printer->good_count;
    switch (printer->command->verb) {
    case VERB_ISPRIME:
        return primed_is_prime_batch(client, inputs, count, printer->flags);
    case VERB_NTH:
        return primed_nth_batch(client, inputs, count, options, printer->values);
    case VERB_PI:
        return primed_pi_batch(client, inputs, count, options, printer->values);
    case VERB_NEXT:
        return primed_next_batch(client, inputs, count, options, printer->values);
    case VERB_PREV:
        return primed_prev_batch(client, inputs, count, options, printer->values);
    default:
        return primed_factor_batch(client, inputs, count, printer->factors);
    }
}

static void begin_row(struct row_printer *printer) {
    if (printer->command->format == FORMAT_JSON) {
        output_text(printer->printed == 0 ? "{\"results\":[" : ",");
    }
    printer->printed++;
}

static void end_row(struct row_printer *printer, const enum exit_code code, const uint64_t line) {
    if (printer->command->format != FORMAT_JSON) {
        output_text("\n");
    }
    if (code == EXIT_TROUBLE && printer->errors++ == 0) {
        printer->first_error_line = line;
    }
    printer->code = code > printer->code ? code : printer->code;
}

static void print_error(const struct command *command, const uint64_t line, const char *input,
                        const char *code, const char *detail) {
    if (command->format != FORMAT_JSON) {
        output_text("error: ");
        output_text(code);
        output_text(": line ");
        output_number(line);
        output_text(": '");
        output_text(input);
        output_text("': ");
        output_text(detail);
        return;
    }
    output_text("{\"line\":");
    output_number(line);
    output_text(",\"input\":");
    output_json_string(input);
    output_text(",\"error\":{\"code\":");
    output_json_string(code);
    output_text(",\"detail\":");
    output_json_string(detail);
    output_text("}}");
}

static void print_bad_row(struct row_printer *printer, const struct batch_row *row) {
    begin_row(printer);
    print_error(printer->command, row->line, row->input, problem_code_name(row->number.problem),
                row->number.cause);
    end_row(printer, EXIT_TROUBLE, row->line);
}

static void print_good_row(struct row_printer *printer, const size_t index) {
    const uint64_t n = printer->inputs[index];
    const uint64_t line = printer->lines[index];
    const char *detail;
    const primed_status status = primed_row_status(printer->client, index, &detail);
    begin_row(printer);
    if (status == PRIMED_OK) {
        end_row(printer, print_answer(printer->command, n, printer->values, index), line);
        return;
    }
    char input[ECHO_SIZE];
    snprintf(input, sizeof input, "%" PRIu64, n);
    print_error(printer->command, line, input, primed_status_name(status), detail);
    end_row(printer, status == PRIMED_NO_SUCH_PRIME ? EXIT_NO : EXIT_TROUBLE, line);
}

struct row_printer *row_printer_open(primed_client *client, const struct command *command) {
    // Only the pages that rows reach are ever touched.
    struct row_printer *printer = calloc(1, sizeof *printer);
    if (!printer) {
        complain("out of memory");
        return NULL;
    }
    printer->client = client;
    printer->command = command;
    return printer;
}

bool row_printer_hold(struct row_printer *printer, const struct batch_row *row) {
    if (row->number.problem == PROBLEM_NONE) {
        printer->inputs[printer->good_count] = row->number.value;
        printer->lines[printer->good_count++] = row->line;
    } else {
        printer->bad[printer->bad_count++] = *row;
    }
    return printer->good_count < MAX_GOOD_ROWS && printer->bad_count < MAX_BAD_ROWS;
}

bool row_printer_flush(struct row_printer *printer) {
    const primed_status status = ask_held(printer);
    if (status != PRIMED_OK && status != PRIMED_PARTIAL) {
        report_failure(printer->client, status);
        return false;
    }
    for (size_t good = 0, bad = 0; good < printer->good_count || bad < printer->bad_count;) {
        if (bad < printer->bad_count &&
            (good == printer->good_count || printer->bad[bad].line < printer->lines[good])) {
            print_bad_row(printer, &printer->bad[bad++]);
        } else {
            print_good_row(printer, good++);
        }
    }
    printer->good_count = printer->bad_count = 0;
    return output_flush();
}

enum exit_code row_printer_close(struct row_printer *printer, const bool complete) {
    if (complete && printer->command->format == FORMAT_JSON) {
        output_text(printer->printed == 0 ? "{\"results\":[]}\n" : "]}\n");
    }
    if (complete && printer->errors > 0 && output_flush()) {
        complain("%" PRIu64 " of %" PRIu64 " rows failed, the first on line %" PRIu64
                 "; each has its error in its place",
                 printer->errors, printer->printed, printer->first_error_line);
    }
    const enum exit_code code = complete ? printer->code : EXIT_TROUBLE;
    free(printer);
    return code;
}
