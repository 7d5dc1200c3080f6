// Reads a batch of numbers, as a JSON array or as text with one a line, from pieces of any size.
// It allocates nothing and keeps no pointer into a piece, so a body can be read in slices and a
// pipe of any length in constant memory. Limits on rows and bytes are the caller's.
//
//     struct row_scanner scanner = {0};
//     for each piece:
//         while ((event = row_scanner_next(&scanner, &at, end, is_last, &row)) == ROW_READ) ...
#pragma once

#include "daemon/api/echo.h"
#include "daemon/api/number.h"

#include <stdbool.h>

enum row_event {
    ROW_READ,       // `row` is the next row, good or bad
    ROW_NEED_INPUT, // the piece is used up; never with `is_last`
    ROW_END,        // the batch is complete
    ROW_MALFORMED,  // broken JSON: row->number.cause says how, and row->line at which item. Final.
};

struct batch_row {
    struct parsed_number number;
    uint64_t line;         // from 1, blank lines included; in JSON, the item's place in the array
    char input[ECHO_SIZE]; // set for bad rows only
};

enum { ROW_MAX_BYTES = 512 };

// Starts as all zeros. The fields are private.
struct row_scanner {
    uint8_t encoding, place;
    uint8_t held_byte; // half of a UTF-16 unit
    bool holds_byte;
    bool after_return; // so a line feed now belongs to the same line end
    bool has_columns;  // the first row was a table's, so commas are not thousands
    bool escaped, overflowed;
    char quote;     // that opened the JSON string being read, or 0
    uint64_t depth; // of brackets inside a JSON item
    uint64_t lines_done;
    const char *fault;
    size_t length;
    char text[ROW_MAX_BYTES];
};

// Reads from *at towards `end` until one row is complete, and advances *at. `is_last` says that
// no piece follows this one, which may be empty.
enum row_event row_scanner_next(struct row_scanner *scanner, const char **at, const char *end,
                                bool is_last, struct batch_row *row);
