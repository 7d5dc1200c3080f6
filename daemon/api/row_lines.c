// Text with one number a line, and the lines before and after a JSON array.
#include "daemon/api/row_cell.h"
#include "daemon/api/row_grammar.h"

#include <string.h>

enum { MAX_MARK_BYTES = 8 }; // of byte-order marks and odd spaces before the opening bracket

void row_finish(struct row_scanner *scanner, struct batch_row *row) {
    row->line = ++scanner->lines_done;
    if (scanner->overflowed) {
        cell_reject(scanner->text, scanner->length,
                    "too long: give one number a row, of at most 128 characters", row);
    } else {
        cell_read(scanner->text, scanner->length, scanner->has_columns, row);
    }
    scanner->length = 0;
    scanner->overflowed = false;
}

static bool line_is_filler(const struct row_scanner *scanner) {
    // Of a line that overflowed, only a comment's own mark shows that no number was cut off.
    const bool may_hide_number = scanner->overflowed && strchr("#/", scanner->text[0]) == NULL;
    return !may_hide_number && cell_is_filler(scanner->text, scanner->length);
}

static bool end_line(struct row_scanner *scanner, struct batch_row *row) {
    if (line_is_filler(scanner)) {
        scanner->lines_done += scanner->place != PLACE_AFTER_ARRAY;
        scanner->length = 0;
        scanner->overflowed = false;
        return false;
    }
    if (scanner->place == PLACE_AFTER_ARRAY) {
        scanner->fault = "text follows the closing bracket: send one JSON array";
        return false;
    }
    const bool has_comma = memchr(scanner->text, ',', scanner->length) != NULL;
    row_finish(scanner, row);
    if (scanner->place == PLACE_START) {
        // After "p,q" or "3,5", the row "101,103" is a pair too.
        scanner->has_columns = has_comma && row->number.status == NUMBER_INVALID;
        scanner->place = PLACE_LINES;
    }
    return true;
}

static bool opens_body(const struct row_scanner *scanner) {
    return scanner->place == PLACE_START && scanner->length <= MAX_MARK_BYTES &&
           memchr(scanner->text, '#', scanner->length) == NULL &&
           memchr(scanner->text, '/', scanner->length) == NULL && line_is_filler(scanner);
}

bool lines_take(struct row_scanner *scanner, const char byte, struct batch_row *row) {
    const bool same_line_end = scanner->after_return && byte == '\n';
    scanner->after_return = byte == '\r';
    if (byte == '\n' || byte == '\r') {
        return !same_line_end && end_line(scanner, row);
    }
    if (byte == '[' && opens_body(scanner)) {
        scanner->place = PLACE_BEFORE_ITEM;
        scanner->length = 0;
        scanner->lines_done = 0;
    } else if (byte == '{' && opens_body(scanner)) {
        scanner->fault = "the body is a JSON object: send an array such as [\"7\",\"11\"], or "
                         "text with one number a line";
    } else if (scanner->length > 0 || !is_json_space(byte)) {
        row_append(scanner, byte);
    }
    return false;
}
