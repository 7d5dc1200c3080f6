// Turns the bytes of replies into answers, with no socket in sight. Nothing here trusts its input
// or needs it to end in a NUL, and every failure leaves its cause in `message`.
#pragma once

#include "client/lib/byte_queue.h"
#include "client/lib/failure_message.h"

enum question_kind {
    ASK_IS_PRIME, // the answer is a bool
    ASK_NTH,      // a uint64_t, as for the next three
    ASK_PI,
    ASK_NEXT,
    ASK_PREV,
    ASK_FACTOR, // a primed_factors; the last kind that can be batched
    ASK_COUNT,  // a uint64_t; the first kind that takes a range
    ASK_SUM,    // a primed_total
    ASK_GAPS,   // a primed_gap_list
    ASK_PRIMES, // this and the next are answered in binary
    ASK_RANDOM,
    ASK_STATUS,
};

// What was asked. A reply must echo it, and its answer must be possible.
struct asked {
    enum question_kind kind;
    uint64_t lo, hi; // a lone number is `lo`
    primed_options options;
    bool is_batch;        // the numbers are in the body
    const uint64_t *seed; // of ASK_RANDOM, whose count is options.limit
};

// Reads the JSON answer to a question of any kind up to ASK_GAPS.
primed_status primed_parse_answer(const char *text, size_t size, const struct asked *asked,
                                  void *answer, char message[MESSAGE_SIZE]);
// Reads a refusal, the daemon's or a proxy's. Never returns PRIMED_OK.
primed_status primed_parse_problem(const char *text, size_t size, long http_status,
                                   char message[MESSAGE_SIZE]);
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

enum event_kind { EVENT_OTHER, EVENT_PROGRESS, EVENT_RESULT, EVENT_ERROR };

// Starts zeroed.
struct event_reader {
    struct byte_queue data; // of the current event; the answer's JSON once `finished`
    enum event_kind kind;
    size_t searched; // bytes of the input known to hold no line end
    double done;
    bool finished;
};

// Takes the whole lines of server-sent events from `input`. An error event returns its status.
primed_status primed_parse_events(struct event_reader *reader, struct byte_queue *input,
                                  char message[MESSAGE_SIZE]);

// Starts zeroed but for the question, which is ASK_PRIMES or ASK_RANDOM.
struct list_reader {
    struct asked asked;
    uint64_t items; // primes or tuplets so far
    uint64_t last;  // the first member of the last one
};

// Converts the whole items among `size` bytes in place, and sets *count to their number of primes.
primed_status primed_parse_list(struct list_reader *reader, uint64_t *words, size_t size,
                                size_t *count, char message[MESSAGE_SIZE]);
