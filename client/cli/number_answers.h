// Answers to the verbs that take single numbers: one alone, or rows of them a batch at a time.
#pragma once

#include "client/cli/command_line.h"
#include "daemon/api/rows.h"

enum exit_code answer_alone(primed_client *client, const struct command *command, uint64_t n);

struct row_printer;

// NULL, after a complaint, if there is no memory.
struct row_printer *row_printer_open(primed_client *client, const struct command *command);
// Holds a row, good or bad, and returns whether there is room for another.
bool row_printer_hold(struct row_printer *printer, const struct batch_row *row);
// Answers the held rows in order. False, after a complaint, if there is no going on.
bool row_printer_flush(struct row_printer *printer);
// The output looks complete only if it is.
enum exit_code row_printer_close(struct row_printer *printer, bool complete);
