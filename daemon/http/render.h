// Answers as JSON and text. The bodies hold only digits and fixed words, so they are written
// directly. Each function returns the end of what it wrote, and writes no terminator.
#pragma once

#include "daemon/http/request.h"

#include <string.h>

enum {
    RENDER_ANSWER_BYTES = 512,  // the longest is the 63 factors of 2^63
    RENDER_FRAME_BYTES = 256,   // what a list needs besides its items
    RENDER_BYTES_A_NUMBER = 26, // of a list, punctuation included
};

static inline char *render_word(char *out, const char *word) {
    return mempcpy(out, word, strlen(word));
}

// Any answer but a list, without a newline.
char *render_answer(char *out, const struct request *request, const struct answer *answer);

// A list is its opening, any number of runs of whole items, and its closing, newline included.
char *render_list_opening(char *out, const struct request *request);
char *render_list_items(char *out, const struct request *request, const uint64_t *numbers,
                        size_t count, bool is_first);
char *render_list_closing(char *out, const struct request *request, const struct answer *answer);
