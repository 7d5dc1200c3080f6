// A query: a question about primes as plain data, whoever asks and however it will be answered.
#pragma once

#include <stddef.h>

#include "daemon/api/problem.h"
#include "daemon/api/tables.h"

enum { QUERY_TEXT_SIZE = 64 + 32 * OPTION_KINDS };

struct query {
    enum query_kind kind;
    uint64_t n;      // the argument of a query that takes one
    uint64_t lo, hi; // those of a query that takes a range
    uint32_t given;  // a bit for each option_kind
    uint64_t options[OPTION_KINDS];
};

static inline bool query_has(const struct query *query, const enum option_kind option) {
    return query->given >> option & 1;
}

static inline void query_set(struct query *query, const enum option_kind option,
                             const uint64_t value) {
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

// The one spelling of a query, as a path: /count/0/100?mod=4&rem=1. Queries with the same text
// have the same answer, so it leaves out the format, and options that have their default.
void query_text(const struct query *query, char text[QUERY_TEXT_SIZE]);

// Whether asking again must give the same answer, and a stored one will do.
bool query_is_repeatable(const struct query *query);

// The numbers in one item of the answer: a prime; a tuplet's members; or a prime and the gap after
// it. 0 if the answer has no items.
uint32_t query_item_width(const struct query *query);
