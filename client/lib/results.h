// Reads replies into the C types of <primed.h>, and refuses any that cannot belong to the query.
#pragma once

#include "client/lib/reply.h"
#include "daemon/api/tables.h"

// What was asked. A reply must echo it, and its answer must be possible.
struct asked {
    enum query_kind kind;
    uint64_t lo, hi; // a lone number is `lo`
    primed_options options;
    bool is_batch;        // the numbers are in the body
    const uint64_t *seed; // of QUERY_RANDOM, whose count is options.limit
};

// Reads the JSON answer to a query that is not a list: a bool, a uint64_t, a primed_factors,
// a primed_total or a primed_gap_list.
primed_status primed_parse_answer(const char *text, size_t size, const struct asked *asked,
                                  void *answer, char message[MESSAGE_SIZE]);
// Checks that a /status document is one.
primed_status primed_parse_description(const char *text, size_t size, char message[MESSAGE_SIZE]);

struct failed_row {
    size_t index;
    size_t message_offset;
    primed_status status;
};

struct failed_rows {
    struct byte_queue rows; // of struct failed_row, by rising index
    struct byte_queue messages;
};

// One request's share of a batch: rows `first` to `first + count - 1` of both arrays.
struct batch_part {
    struct asked asked;
    const uint64_t *inputs;
    void *answers;
    size_t first, count;
};

// Fills the part's answers, and adds the rows that the daemon refused to `failed`.
primed_status primed_parse_batch(const char *text, size_t size, const struct batch_part *part,
                                 struct failed_rows *failed, char message[MESSAGE_SIZE]);

// Starts zeroed but for the question, which is QUERY_PRIMES or QUERY_RANDOM.
struct list_reader {
    struct asked asked;
    uint64_t items; // primes or tuplets so far
    uint64_t last;  // the first member of the last one
};

// Converts the whole items among `size` bytes in place, and sets *count to their number of primes.
primed_status primed_parse_list(struct list_reader *reader, uint64_t *words, size_t size,
                                size_t *count, char message[MESSAGE_SIZE]);
