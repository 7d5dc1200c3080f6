// One row's text as people save it. Every liberty taken here has one possible meaning.
#include "daemon/api/cell.h"

#include "daemon/api/decimal.h"
#include "daemon/api/utf8.h"

struct span {
    const char *text;
    size_t length;
};

// The ASCII character that a word processor or an East Asian keyboard meant.
static char fold_character(const uint32_t c) {
    if (c == 0xA0 || c == 0xFEFF || c == 0x3000 || c == 0x202F || (c >= 0x2000 && c <= 0x200F) ||
        c == '\f' || c == 0x1A) {
        return ' ';
    }
    if (c >= 0xFF01 && c <= 0xFF5E) {
        return (char)(c - 0xFF01 + '!');
    }
    if (c == 0x2018 || c == 0x2019 || c == 0x201C || c == 0x201D) {
        return '"';
    }
    return (char)(c == 0x2212 ? '-' : c < 0x80 ? c : '?');
}

static bool is_one_of(const char c, const char *set) {
    while (*set != '\0' && *set != c) {
        set++;
    }
    return *set != '\0';
}

static bool contains(const struct span cell, const char c) {
    return memchr(cell.text, c, cell.length) != NULL;
}

// '9' in `shape` stands for any digit.
static bool starts_like(const struct span cell, const char *shape) {
    size_t i = 0;
    while (shape[i] != '\0' && i < cell.length &&
           (shape[i] == '9' ? is_digit(cell.text[i]) : cell.text[i] == shape[i])) {
        i++;
    }
    return shape[i] == '\0';
}

static bool looks_like(const struct span cell, const char *shape) {
    return cell.length == strlen(shape) && starts_like(cell, shape);
}

static struct span trim(struct span cell, const char *trailing) {
    for (; cell.length > 0 && is_one_of(cell.text[0], " \t"); cell.length--) {
        cell.text++;
    }
    while (cell.length > 0 && is_one_of(cell.text[cell.length - 1], trailing)) {
        cell.length--;
    }
    return cell;
}

static struct span clean(const char *text, const size_t length, char folded[ROW_MAX_BYTES]) {
    size_t written = 0;
    for (size_t read = 0; read < length;) {
        uint32_t character;
        read += utf8_decode(text + read, length - read, &character);
        folded[written++] = fold_character(character);
    }
    return trim((struct span){folded, written}, " \t,;");
}

// Also takes ="123", the form that keeps a spreadsheet from rounding.
static struct span unquote(const struct span cell) {
    const size_t open = starts_like(cell, "=\"") ? 1 : 0;
    if (cell.length < open + 2 || !is_one_of(cell.text[open], "\"'") ||
        cell.text[cell.length - 1] != cell.text[open]) {
        return cell;
    }
    return trim((struct span){cell.text + open + 1, cell.length - open - 2}, " \t");
}

bool cell_is_filler(const char *text, const size_t length) {
    if (length > 0 && is_digit(text[0])) {
        return false;
    }
    char folded[ROW_MAX_BYTES];
    const struct span cell = clean(text, length, folded);
    // A comment needs its space: #N/A and #VALUE! are rows that a spreadsheet failed to fill.
    return cell.length == 0 || starts_like(cell, "# ") || looks_like(cell, "#") ||
           starts_like(cell, "//") || starts_like(cell, "```") || looks_like(cell, "sep=");
}

static bool has_rounded_exponent(const struct span cell) {
    bool in_decimals = false;
    for (size_t i = 0; i + 1 < cell.length; i++) {
        if (in_decimals && is_one_of(cell.text[i], "Ee") && cell.text[i + 1] == '+') {
            return true;
        }
        in_decimals = cell.text[i] == '.' || (in_decimals && is_digit(cell.text[i]));
    }
    return false;
}

// Such as 12/4/3, 2024/02/04 or 10/5, which would all divide.
static bool is_slashed_date(const struct span cell) {
    size_t slashes = 0, run = 0;
    for (size_t i = 0; i < cell.length; i++) {
        const bool is_slash = cell.text[i] == '/' && run != 0;
        run = is_slash ? 0 : run + 1;
        slashes += is_slash;
        if ((!is_slash && !is_digit(cell.text[i])) || run > 4) {
            return false;
        }
    }
    return slashes == 1 || slashes == 2;
}

// Why a cell that the parser might take must not be trusted, or NULL.
static const char *doubt(const struct span cell) {
    if (has_rounded_exponent(cell)) {
        return "a spreadsheet has probably rounded this number: format the column as text, or "
               "write it without the + if it is exact";
    }
    if (looks_like(cell, "9.000") || looks_like(cell, "99.000") || looks_like(cell, "999.000")) {
        return "the point could mark thousands or decimals: write the number without it";
    }
    if (looks_like(cell, "9999-99-99") || is_slashed_date(cell)) {
        return "this looks like a date: if it is arithmetic, put spaces round the signs";
    }
    if (contains(cell, '\0')) {
        return "a NUL byte: save the file as UTF-8, or as UTF-16 with a byte-order mark";
    }
    return NULL;
}

void cell_reject(const char *text, const size_t length, const char *cause, struct batch_row *row) {
    row->number = (struct parsed_number){.problem = PROBLEM_INVALID_NUMBER, .cause = cause};
    echo_text(row->input, text, length);
}

void cell_read(const char *text, const size_t length, const bool has_columns,
               const enum reach reach, struct batch_row *row) {
    char folded[ROW_MAX_BYTES];
    const struct span whole = clean(text, length, folded);
    const struct span cell = unquote(whole);
    const char *cause = doubt(cell);
    const bool bare_comma = cell.length == whole.length && contains(cell, ',');
    row->number = number_parse_within(cell.text, cell.length, reach, &row->big);
    // Or the list 101,103,107,109,113,127,131 would be one number.
    if (bare_comma && row->number.value > UINT64_MAX) {
        row->number =
            (struct parsed_number){.problem = PROBLEM_OUT_OF_RANGE,
                                   .cause = "commas are thousands only below 2^64: give one number "
                                            "a line, and put a larger one in quotes"};
    }
    const bool separated = contains(cell, ',') || contains(cell, ';') || contains(cell, '\t');
    if ((bare_comma && has_columns) ||
        (separated && row->number.problem == PROBLEM_INVALID_NUMBER)) {
        cause = "several columns, or a misplaced comma: give one number a line, as 1000003 or "
                "\"1,000,003\"";
    }
    if (cause != NULL) {
        cell_reject(text, length, cause, row);
    } else if (row->number.problem != PROBLEM_NONE) {
        echo_text(row->input, text, length);
    }
}
