// Decodes a batch's bytes for the grammars, and takes a short cut for rows of plain digits.
#include "daemon/api/digits.h"
#include "daemon/api/row_grammar.h"
#include "daemon/api/utf8.h"

enum { ENCODING_UNKNOWN, ENCODING_UTF8, ENCODING_UTF16_LITTLE, ENCODING_UTF16_BIG };

static bool in_array(const struct row_scanner *scanner) {
    return scanner->place >= PLACE_BEFORE_ITEM;
}

static bool take(struct row_scanner *scanner, const char byte, struct batch_row *row) {
    return in_array(scanner) ? array_take(scanner, byte, row) : lines_take(scanner, byte, row);
}

// Only ASCII completes a row, so none is lost between a character's bytes.
static bool take_character(struct row_scanner *scanner, const uint32_t character,
                           struct batch_row *row) {
    char bytes[UTF8_MAX_BYTES];
    const size_t size = utf8_encode(character, bytes);
    bool complete = false;
    for (size_t i = 0; i < size; i++) {
        complete = take(scanner, bytes[i], row);
    }
    return complete;
}

static bool decode(struct row_scanner *scanner, const uint8_t byte, struct batch_row *row) {
    if (scanner->encoding == ENCODING_UNKNOWN && !scanner->holds_byte && byte < 0xFE) {
        scanner->encoding = ENCODING_UTF8;
    }
    if (scanner->encoding == ENCODING_UTF8) {
        return take(scanner, (char)byte, row);
    }
    scanner->holds_byte = !scanner->holds_byte;
    if (scanner->holds_byte) {
        scanner->held_byte = byte;
        return false;
    }
    const uint32_t held = scanner->held_byte;
    const uint32_t big = held << 8 | byte;
    const uint32_t little = (uint32_t)byte << 8 | held;
    if (scanner->encoding != ENCODING_UNKNOWN) {
        return take_character(scanner, scanner->encoding == ENCODING_UTF16_BIG ? big : little, row);
    }
    if (big == 0xFEFF || little == 0xFEFF) {
        scanner->encoding = big == 0xFEFF ? ENCODING_UTF16_BIG : ENCODING_UTF16_LITTLE;
        return false;
    }
    scanner->encoding = ENCODING_UTF8;
    take(scanner, (char)held, row);
    return take(scanner, (char)byte, row);
}

// Reads digits, perhaps in quotes, and returns their end if some byte follows; else NULL.
static inline const char *plain_cell(const char *at, const char *end, uint64_t *value) {
    const size_t quotes = at < end && *at == '"';
    at = read_plain_digits(at + quotes, end, value);
    if (at == NULL || (size_t)(end - at) <= quotes || (quotes && *at != '"')) {
        return NULL;
    }
    return at + quotes;
}

// Each short cut returns the end of a whole row, or NULL to leave it to the grammar.
static const char *plain_line(struct row_scanner *scanner, const char *at, const char *end,
                              uint64_t *value) {
    at = plain_cell(at + (scanner->after_return && *at == '\n'), end, value);
    if (at == NULL || (*at != '\n' && *at != '\r')) {
        return NULL;
    }
    scanner->after_return = *at == '\r';
    return at + 1;
}

static const char *plain_item(const char *at, const char *end, uint64_t *value) {
    at += *at == ' ';
    at = at == end || *at == '0' ? NULL : plain_cell(at, end, value);
    return at != NULL && *at == ',' ? at + 1 : NULL;
}

static bool take_plain_row(struct row_scanner *scanner, const char **at, const char *end,
                           struct batch_row *row) {
    uint64_t value = 0;
    const char *after = scanner->place == PLACE_LINES ? plain_line(scanner, *at, end, &value)
                        : scanner->place == PLACE_BEFORE_ITEM ? plain_item(*at, end, &value)
                                                              : NULL;
    if (after != NULL) {
        *at = after;
        row->number = (struct parsed_number){.value = value};
        row->line = ++scanner->lines_done;
    }
    return after != NULL;
}

// Returns whether an unended last line made a row.
static bool take_end(struct row_scanner *scanner, struct batch_row *row) {
    if (scanner->holds_byte) { // half a character: the row that it ends was cut short
        scanner->holds_byte = false;
        take_character(scanner, UTF8_REPLACEMENT, row);
    }
    if (in_array(scanner)) {
        scanner->fault = "the JSON array is cut short: a closing quote or bracket is missing";
        return false;
    }
    return scanner->length > 0 && lines_take(scanner, '\r', row);
}

enum row_event row_scanner_next(struct row_scanner *scanner, const char **at, const char *end,
                                const bool is_last, struct batch_row *row) {
    while (*at != end && scanner->fault == NULL) {
        const bool at_row_start = scanner->length == 0 && scanner->encoding == ENCODING_UTF8;
        if ((at_row_start && take_plain_row(scanner, at, end, row)) ||
            decode(scanner, (uint8_t) * (*at)++, row)) {
            return ROW_READ;
        }
    }
    if (scanner->fault == NULL && is_last && take_end(scanner, row)) {
        return ROW_READ;
    }
    if (scanner->fault != NULL) {
        row->number = (struct parsed_number){.status = NUMBER_INVALID, .cause = scanner->fault};
        row->line = scanner->lines_done + 1;
        row->input[0] = '\0';
        return ROW_MALFORMED;
    }
    return is_last ? ROW_END : ROW_NEED_INPUT;
}
