// An answer, and its JSON and text. The bodies hold only digits and fixed words, so they are
// written directly. Each render_ function returns the end of what it wrote, with no terminator.
#pragma once

#include <string.h>

#include "daemon/api/query.h"

enum {
    MAX_ANSWER_FACTORS = 63,
    RENDER_ANSWER_BYTES = 512,  // the longest is the 63 factors of 2^63
    RENDER_FRAME_BYTES = 256,   // what a list needs besides its items
    RENDER_BYTES_A_NUMBER = 26, // of a list, punctuation included
};

// In rising order of cost. An answer names the dearest tier that it used.
enum source { SOURCE_CACHE, SOURCE_RESIDENT, SOURCE_TEST, SOURCE_SIEVE, SOURCE_FORMULA, SOURCES };

struct answer {
    enum source source;
    bool verified;
    unsigned __int128 value;              // of SHAPE_TRUTH and SHAPE_NUMBER
    uint64_t count;                       // of factors, or of a list's items
    bool has_next;                        // the list stopped at its limit, and more remain
    uint64_t next;                        // the `lo` to go on from
    uint64_t factors[MAX_ANSWER_FACTORS]; // ascending, with repeats
};

const char *source_name(enum source source);

static inline char *render_word(char *out, const char *word) {
    return mempcpy(out, word, strlen(word));
}

// Any answer without items, and without a newline.
char *render_answer(char *out, const struct query *query, enum format format,
                    const struct answer *answer);

// One with items is its opening, any number of runs of whole items, and its closing, newline
// included.
char *render_opening(char *out, const struct query *query, enum format format);
char *render_items(char *out, const struct query *query, enum format format,
                   const uint64_t *numbers, size_t count, bool is_first);
char *render_closing(char *out, const struct query *query, enum format format,
                     const struct answer *answer);
