// A query: a question about primes as plain data, whoever asks and however it will be answered.
#pragma once

#include <string.h>

#include "daemon/api/number.h"

enum { QUERY_TEXT_SIZE = 128 + BIG_MAX_DIGITS + 48 * OPTION_KINDS };

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the kind and n are written first
struct query {
    enum query_kind kind;
    unsigned __int128 n;      // the argument of a query that takes one
    unsigned __int128 lo, hi; // those of a query that takes a range
    unsigned __int128 options[OPTION_KINDS];
    uint32_t given; // a bit for each option_kind
    // An end of 2^128 is held as 2^128 - 1. Neither is prime, so only its spelling differs.
    bool lo_is_top, hi_is_top;
    struct big big_n; // last, so that a copy can leave out the limbs that are not in use
};

static inline void query_copy(struct query *to, const struct query *from) {
    memcpy(to, from, offsetof(struct query, big_n.limbs) + from->big_n.count * sizeof(uint64_t));
}

static inline bool query_has(const struct query *query, const enum option_kind option) {
    return query->given >> option & 1;
}

static inline void query_set(struct query *query, const enum option_kind option,
                             const unsigned __int128 value) {
    query->given |= UINT32_C(1) << option;
    query->options[option] = value;
}

// Text need not be terminated. A function that takes a problem sets it when it returns false.

// Starts the query of that name, with its options' defaults. False if there is none.
bool query_begin(struct query *query, const char *name, size_t length);

// `index` is 0 for N or LO, and 1 for HI.
bool query_read_argument(struct query *query, uint32_t index, const char *text, size_t length,
                         struct problem *problem);

bool query_read_option(struct query *query, const char *name, size_t name_length, const char *text,
                       size_t length, struct problem *problem);

// Once all are read: whether the options are in range and go together.
bool query_check_options(const struct query *query, struct problem *problem);

// Whether a list can be written in that format.
bool query_check_format(const struct query *query, enum format format, struct problem *problem);

// Writes N, or with `index` 0 or 1, LO or HI. Returns the end, with no terminator.
char *query_write_argument(char *out, const struct query *query, uint32_t index);

// The one spelling of a query, as a path: /count/0/100?mod=4&rem=1. Queries with the same text
// have the same answer, so it leaves out the format, and options that have their default.
void query_text(const struct query *query, char text[QUERY_TEXT_SIZE]);

// Whether asking again must give the same answer, and a stored one will do.
bool query_is_repeatable(const struct query *query);

// The numbers in one item of the answer: a prime; a tuplet's members; or a prime and the gap after
// it. 0 if the answer has no items.
uint32_t query_item_width(const struct query *query);

// Whether the answer may be a prime past 64 bits: the query has such a number, or says wide=1.
bool query_is_wide(const struct query *query);

// Whether its range holds numbers past 2^64.
static inline bool query_range_is_wide(const struct query *query) {
    return query->hi > (unsigned __int128)1 << 64;
}

// The 64-bit words of each number of an item, the low one first: 1 or 2.
static inline uint32_t query_number_words(const struct query *query) {
    return query_range_is_wide(query) || query->options[OPTION_FORMAT] == FORMAT_BINARY128 ? 2 : 1;
}

static inline uint32_t query_item_words(const struct query *query) {
    return query_item_width(query) * query_number_words(query);
}
