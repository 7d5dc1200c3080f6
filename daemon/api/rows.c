// A batch is lines or a flat JSON array, read a byte at a time, with a short cut for plain digits.
// The array is read without a tree: jansson refuses integers from 2^63 up, and would take seconds
// and gigabytes for a full batch. Single quotes and a last comma are accepted.
//
//     START --a row--> LINES
//       | [
//       v            a digit
//     BEFORE_ITEM ------------> BARE_ITEM ------.
//       |  ^  |      " ' [ {                    v
//       |  |   `--------------> ENCLOSED_ITEM -> AFTER_ITEM
//     ] |  `------------------- , ---------------' | ]
//       `-------------------> AFTER_ARRAY <--------'
#include "daemon/api/rows.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

#include "daemon/api/cell.h"
#include "daemon/api/decimal.h"
#include "daemon/api/utf8.h"

enum row_place {
    PLACE_START, // lines so far, and no row among them: a JSON array may still open
    PLACE_LINES,
    PLACE_AFTER_ARRAY, // lines again, which must hold nothing
    PLACE_BEFORE_ITEM,
    PLACE_BARE_ITEM,
    PLACE_ENCLOSED_ITEM, // a string, or an array or object that will be a bad row
    PLACE_AFTER_ITEM,
};

static bool is_json_space(const char c) {
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

static void append(struct row_scanner *scanner, const char byte) {
    if (scanner->length < ROW_MAX_BYTES) {
        scanner->text[scanner->length++] = byte;
    } else if (!is_json_space(byte) && byte != ',' && byte != ';') {
        scanner->overflowed = true;
    }
}

enum { MAX_MARK_BYTES = 8 }; // of byte-order marks and odd spaces before the opening bracket

// Makes `row` from the appended text, and empties that.
static void finish_row(struct row_scanner *scanner, struct batch_row *row) {
    row->line = ++scanner->lines_done;
    if (scanner->overflowed) {
        cell_reject(scanner->text, scanner->length,
                    "too long: give one number a row, of at most 2,600 characters", row);
    } else {
        cell_read(scanner->text, scanner->length, scanner->has_columns, scanner->reach, row);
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
    finish_row(scanner, row);
    if (scanner->place == PLACE_START) {
        // After "p,q" or "3,5", the row "101,103" is a pair too.
        scanner->has_columns = has_comma && row->number.problem == PROBLEM_INVALID_NUMBER;
        scanner->place = PLACE_LINES;
    }
    return true;
}

static bool opens_body(const struct row_scanner *scanner) {
    return scanner->place == PLACE_START && scanner->length <= MAX_MARK_BYTES &&
           memchr(scanner->text, '#', scanner->length) == NULL &&
           memchr(scanner->text, '/', scanner->length) == NULL && line_is_filler(scanner);
}

// Like each take_ function, it returns whether the byte completed `row`, and may set the fault.
static bool take_in_lines(struct row_scanner *scanner, const char byte, struct batch_row *row) {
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
        append(scanner, byte);
    }
    return false;
}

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
        append(scanner, byte);
        return false;
    }
    if (scanner->length > 1 && scanner->text[0] == '0' && is_digit(scanner->text[1])) {
        // Otherwise [1,000,003] would pass as three numbers.
        scanner->fault = "a bare JSON number has no leading zeros or thousands commas: quote it";
        return false;
    }
    finish_row(scanner, row);
    scanner->place = PLACE_AFTER_ITEM;
    take_after_item(scanner, byte);
    return true;
}

static bool take_enclosed(struct row_scanner *scanner, const char byte, struct batch_row *row) {
    append(scanner, byte);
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
    finish_row(scanner, row);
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
        append(scanner, byte);
    }
}

static bool take_in_array(struct row_scanner *scanner, const char byte, struct batch_row *row) {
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

static bool in_array(const struct row_scanner *scanner) {
    return scanner->place >= PLACE_BEFORE_ITEM;
}

// Reads digits, perhaps in quotes, and returns their end if some byte follows; else NULL.
static inline const char *plain_cell(const struct row_scanner *scanner, const char *at,
                                     const char *end, unsigned __int128 *value) {
    const size_t quotes = at < end && *at == '"';
    at = read_plain_digits(at + quotes, end, reach_plain_max(scanner->reach), value);
    if (at == NULL || (size_t)(end - at) <= quotes || (quotes && *at != '"')) {
        return NULL;
    }
    return at + quotes;
}

// Each short cut returns the end of a whole row, or NULL to leave it to the grammar.
static const char *plain_line(struct row_scanner *scanner, const char *at, const char *end,
                              unsigned __int128 *value) {
    at = plain_cell(scanner, at + (scanner->after_return && *at == '\n'), end, value);
    if (at == NULL || (*at != '\n' && *at != '\r')) {
        return NULL;
    }
    scanner->after_return = *at == '\r';
    return at + 1;
}

static const char *plain_item(const struct row_scanner *scanner, const char *at, const char *end,
                              unsigned __int128 *value) {
    at += *at == ' ';
    at = at == end || *at == '0' ? NULL : plain_cell(scanner, at, end, value);
    return at != NULL && *at == ',' ? at + 1 : NULL;
}

static inline const char *plain_row(struct row_scanner *scanner, const char *at, const char *end,
                                    unsigned __int128 *value) {
    return scanner->place == PLACE_LINES         ? plain_line(scanner, at, end, value)
           : scanner->place == PLACE_BEFORE_ITEM ? plain_item(scanner, at, end, value)
                                                 : NULL;
}

static bool take_plain_row(struct row_scanner *scanner, const char **at, const char *end,
                           struct batch_row *row) {
    unsigned __int128 value = 0;
    const char *after = plain_row(scanner, *at, end, &value);
    if (after != NULL) {
        *at = after;
        row->number = (struct parsed_number){.value = value};
        row->big.count = 0;
        row->line = ++scanner->lines_done;
    }
    return after != NULL;
}

// Reads UTF-8 until a row is complete, and returns whether one is.
static bool take_text(struct row_scanner *scanner, const char **at, const char *end,
                      struct batch_row *row) {
    while (*at != end && scanner->fault == NULL) {
        if ((scanner->length == 0 && take_plain_row(scanner, at, end, row)) ||
            (in_array(scanner) ? take_in_array : take_in_lines)(scanner, *(*at)++, row)) {
            return true;
        }
    }
    return false;
}

// Turns the bytes held in `raw` into UTF-8. What is no character becomes a question mark.
static void decode(struct row_scanner *scanner, const bool is_last) {
    char *in = scanner->raw, *out = scanner->decoded;
    size_t room = sizeof scanner->decoded;
    if (iconv(scanner->utf16, &in, &scanner->raw_length, &out, &room) == (size_t)-1 &&
        (errno == EILSEQ || is_last)) {
        const size_t skipped = scanner->raw_length < 2 ? 1 : 2;
        in += skipped;
        scanner->raw_length -= skipped;
        *out++ = '?';
    }
    memmove(scanner->raw, in, scanner->raw_length);
    scanner->decoded_end = (size_t)(out - scanner->decoded);
}

// Takes the two bytes that may be a byte-order mark, and after one, some more each time.
static void refill(struct row_scanner *scanner, const char **at, const char *end,
                   const bool is_last) {
    const size_t wanted = scanner->utf16 != NULL ? sizeof scanner->raw : 2;
    while (scanner->raw_length < wanted && *at != end) {
        scanner->raw[scanner->raw_length++] = *(*at)++;
    }
    scanner->decoded_at = scanner->decoded_end = 0;
    if (scanner->utf16 != NULL) {
        decode(scanner, is_last && *at == end);
    } else if (memcmp(scanner->raw, "\xFF\xFE", 2) == 0 ||
               memcmp(scanner->raw, "\xFE\xFF", 2) == 0) {
        scanner->utf16 = iconv_open("UTF-8", "UTF-16");
        if ((intptr_t)scanner->utf16 == -1) {
            scanner->utf16 = NULL;
            scanner->fault = "UTF-16 cannot be converted here: save the file as UTF-8";
        }
    } else if (scanner->raw_length == 2 || is_last || (uint8_t)scanner->raw[0] < 0xFE) {
        memcpy(scanner->decoded, scanner->raw, scanner->decoded_end = scanner->raw_length);
        scanner->raw_length = 0;
        scanner->is_utf8 = true;
    }
}

// False once the input is used up, or faulty.
static bool take_input(struct row_scanner *scanner, const char **at, const char *end,
                       const bool is_last, struct batch_row *row) {
    while (scanner->fault == NULL) {
        if (scanner->decoded_at < scanner->decoded_end) {
            const char *text = scanner->decoded + scanner->decoded_at;
            const bool found =
                take_text(scanner, &text, scanner->decoded + scanner->decoded_end, row);
            scanner->decoded_at = (size_t)(text - scanner->decoded);
            if (found) {
                return true;
            }
        } else if (scanner->is_utf8) {
            return take_text(scanner, at, end, row);
        } else if (*at != end || (is_last && scanner->raw_length > 0)) {
            refill(scanner, at, end, is_last);
        } else {
            break;
        }
    }
    return false;
}

__attribute__((flatten)) size_t row_scanner_next_plain(struct row_scanner *scanner, const char **at,
                                                       const char *end, unsigned __int128 *values,
                                                       const size_t capacity) {
    const bool is_ready = scanner->is_utf8 && scanner->decoded_at == scanner->decoded_end &&
                          scanner->fault == NULL && scanner->length == 0;
    const char *row = *at, *after;
    size_t count = 0;
    while (is_ready && count < capacity && row != end &&
           (after = plain_row(scanner, row, end, &values[count])) != NULL) {
        row = after;
        count++;
    }
    scanner->lines_done += count;
    *at = row;
    return count;
}

enum row_event row_scanner_next(struct row_scanner *scanner, const char **at, const char *end,
                                const bool is_last, struct batch_row *row) {
    if (take_input(scanner, at, end, is_last, row)) {
        return ROW_READ;
    }
    if (scanner->fault == NULL && is_last) {
        if (in_array(scanner)) {
            scanner->fault = "the JSON array is cut short: a closing quote or bracket is missing";
        } else if (scanner->length > 0 && take_in_lines(scanner, '\r', row)) {
            return ROW_READ;
        }
    }
    if (scanner->fault != NULL) {
        row->number =
            (struct parsed_number){.problem = PROBLEM_INVALID_NUMBER, .cause = scanner->fault};
        row->line = scanner->lines_done + 1;
        row->input[0] = '\0';
        return ROW_MALFORMED;
    }
    return is_last ? ROW_END : ROW_NEED_INPUT;
}

void row_scanner_close(struct row_scanner *scanner) {
    if (scanner->utf16 != NULL) {
        iconv_close(scanner->utf16);
    }
    *scanner = (struct row_scanner){.reach = scanner->reach};
}
