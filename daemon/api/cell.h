// Turns the text of one row into a number: drops what editors and spreadsheets add, and refuses
// what could be read in two ways.
#pragma once

#include "daemon/api/echo.h"
#include "daemon/api/number.h"

struct batch_row {
    struct parsed_number number;
    uint64_t line;         // from 1, blank lines included; in JSON, the item's place in the array
    char input[ECHO_SIZE]; // set for bad rows only
    struct big big;
};

enum { ROW_MAX_BYTES = 4096 };

// Whether a line holds no input: blank, separators alone, a comment, a code fence or "sep=,".
bool cell_is_filler(const char *text, size_t length);

// Fills all of `row` but its line. `length` is at most ROW_MAX_BYTES.
void cell_read(const char *text, size_t length, bool has_columns, enum reach reach,
               struct batch_row *row);

void cell_reject(const char *text, size_t length, const char *cause, struct batch_row *row);
