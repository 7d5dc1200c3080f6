// Reads a batch of numbers, as a JSON array or as text with one a line, from pieces of any size.
// It keeps no pointer into a piece, so a body can be read in slices and a
// pipe of any length in constant memory. Limits on rows and bytes are the caller's.
//
//     struct row_scanner scanner = {.reach = ...};
//     for each piece:
//         while ((event = row_scanner_next(&scanner, &at, end, is_last, &row)) == ROW_READ) ...
//     row_scanner_close(&scanner);
#pragma once

#include "daemon/api/cell.h"

#include <iconv.h>

enum row_event {
    ROW_READ,       // `row` is the next row, good or bad
    ROW_NEED_INPUT, // the piece is used up; never with `is_last`
    ROW_END,        // the batch is complete
    ROW_MALFORMED,  // broken JSON: row->number.cause says how, and row->line at which item. Final.
};

// Starts as all zeros but for the reach. The other fields are private.
struct row_scanner {
    enum reach reach;
    iconv_t utf16; // once a byte-order mark has been seen
    bool is_utf8;
    char raw[64], decoded[128];
    size_t raw_length, decoded_at, decoded_end;
    uint8_t place;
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

// The same for a run of up to `capacity` rows of plain digits, at half the cost a row. Returns how
// many, perhaps none, and leaves any other row to row_scanner_next.
size_t row_scanner_next_plain(struct row_scanner *scanner, const char **at, const char *end,
                              unsigned __int128 *values, size_t capacity);

// Leaves it ready for another batch of the same reach.
void row_scanner_close(struct row_scanner *scanner);
