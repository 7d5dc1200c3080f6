// A flat JSON array, read without a tree: jansson refuses integers from 2^63 up, and would take
// seconds and gigabytes for a full batch. Single quotes and a last comma are accepted.
#include "daemon/api/digits.h"
#include "daemon/api/row_grammar.h"
#include "daemon/api/utf8.h"

#include <ctype.h>
#include <stdlib.h>

// Reads the four digits of a \u escape.
static bool read_escaped_character(const char *text, const size_t length, uint32_t *character) {
    char hex[5] = {0};
    for (size_t i = 0; i < 4; i++) {
        if (i == length || !isxdigit((uint8_t)text[i])) {
            return false;
        }
        hex[i] = text[i];
    }
    *character = (uint32_t)strtoul(hex, NULL, 16);
    return true;
}

// Replaces a string by its content, in place. An unknown escape stays, and makes a bad row.
static void unescape(struct row_scanner *scanner) {
    char *text = scanner->text;
    const size_t end = scanner->length - !scanner->overflowed;
    size_t written = 0;
    for (size_t read = 1; read < end; read++) {
        uint32_t character;
        const char escape = (char)(text[read] == '\\' && read + 1 < end ? text[read + 1] : 0);
        if (escape == 'u' && read_escaped_character(text + read + 2, end - read - 2, &character)) {
            written += utf8_encode(character, text + written);
            read += 5;
        } else if (escape == 'n' || escape == 'r' || escape == 't') {
            text[written++] = ' ';
            read++;
        } else {
            read += escape == '"' || escape == '\\' || escape == '/';
            text[written++] = text[read];
        }
    }
    scanner->length = written;
}

static void take_after_item(struct row_scanner *scanner, const char byte) {
    if (byte == ',' || byte == ']') {
        scanner->place = byte == ',' ? PLACE_BEFORE_ITEM : PLACE_AFTER_ARRAY;
    } else if (!is_json_space(byte)) {
        scanner->fault = "a comma or the closing bracket is missing in the JSON array";
    }
}

static bool take_bare(struct row_scanner *scanner, const char byte, struct batch_row *row) {
    if (byte != ',' && byte != ']' && !is_json_space(byte)) {
        row_append(scanner, byte);
        return false;
    }
    if (scanner->length > 1 && scanner->text[0] == '0' && is_digit(scanner->text[1])) {
        // Otherwise [1,000,003] would pass as three numbers.
        scanner->fault = "a bare JSON number has no leading zeros or thousands commas: quote it";
        return false;
    }
    row_finish(scanner, row);
    scanner->place = PLACE_AFTER_ITEM;
    take_after_item(scanner, byte);
    return true;
}

static bool take_enclosed(struct row_scanner *scanner, const char byte, struct batch_row *row) {
    row_append(scanner, byte);
    if (scanner->quote != 0) {
        if (byte == scanner->quote && !scanner->escaped) {
            scanner->quote = 0;
        }
        scanner->escaped = byte == '\\' && !scanner->escaped;
    } else if (byte == '"' || byte == '\'') {
        scanner->quote = byte;
    } else {
        scanner->depth += byte == '[' || byte == '{';
        scanner->depth -= byte == ']' || byte == '}';
    }
    if (scanner->quote != 0 || scanner->depth != 0) {
        return false;
    }
    const bool is_string = byte == '"' || byte == '\'';
    if (is_string) {
        unescape(scanner);
    }
    row_finish(scanner, row);
    if (!is_string) {
        row->number.cause = "an item must be a string or a bare integer, not an array or object";
    }
    scanner->place = PLACE_AFTER_ITEM;
    return true;
}

static void take_before_item(struct row_scanner *scanner, const char byte, struct batch_row *row) {
    if (byte == ']') {
        scanner->place = PLACE_AFTER_ARRAY;
    } else if (byte == ',') {
        scanner->fault = "a comma has no item before it in the JSON array";
    } else if (byte == '"' || byte == '\'' || byte == '[' || byte == '{') {
        scanner->place = PLACE_ENCLOSED_ITEM;
        take_enclosed(scanner, byte, row);
    } else if (!is_json_space(byte)) {
        scanner->place = PLACE_BARE_ITEM;
        row_append(scanner, byte);
    }
}

bool array_take(struct row_scanner *scanner, const char byte, struct batch_row *row) {
    switch (scanner->place) {
    case PLACE_BARE_ITEM:
        return take_bare(scanner, byte, row);
    case PLACE_ENCLOSED_ITEM:
        return take_enclosed(scanner, byte, row);
    case PLACE_BEFORE_ITEM:
        take_before_item(scanner, byte, row);
        return false;
    default:
        take_after_item(scanner, byte);
        return false;
    }
}
