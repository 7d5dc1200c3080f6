// The two grammars of a batch, each fed one UTF-8 byte at a time by the row scanner.
#pragma once

#include "daemon/api/rows.h"

enum row_place {
    PLACE_START, // lines so far, and no row among them: a JSON array may still open
    PLACE_LINES,
    PLACE_AFTER_ARRAY, // lines again, which must hold nothing
    PLACE_BEFORE_ITEM,
    PLACE_BARE_ITEM,
    PLACE_ENCLOSED_ITEM, // a string, or an array or object that will be a bad row
    PLACE_AFTER_ITEM,
};

static inline bool is_json_space(const char c) {
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

static inline void row_append(struct row_scanner *scanner, const char byte) {
    if (scanner->length < ROW_MAX_BYTES) {
        scanner->text[scanner->length++] = byte;
    } else if (!is_json_space(byte) && byte != ',' && byte != ';') {
        scanner->overflowed = true;
    }
}

// Makes `row` from the appended text, and empties that.
void row_finish(struct row_scanner *scanner, struct batch_row *row);

// Each returns whether the byte completed `row`, and may set scanner->fault.
bool lines_take(struct row_scanner *scanner, char byte, struct batch_row *row);
bool array_take(struct row_scanner *scanner, char byte, struct batch_row *row);
