// The client's parsers read each input as every kind of reply. What they accept must be a
// possible answer to the question, and what they refuse must get a printable message.
#include "client/lib/results.h"
#include "tests/fuzz/fuzz_target.h"

enum { LO = 12, HI = 30, ROWS = 3 };

static char message[MESSAGE_SIZE];

static bool accepted(const primed_status status) {
    REQUIRE(status == PRIMED_OK || (message[0] != '\0' && is_one_printable_line(message)));
    message[0] = '\0';
    return status == PRIMED_OK;
}

static void check_answer(const enum query_kind kind, const void *answer) {
    const uint64_t *value = answer;
    REQUIRE(kind != QUERY_NEXT || *value > LO);
    REQUIRE(kind != QUERY_PREVIOUS || *value < LO);
    REQUIRE(kind != QUERY_PI || *value <= LO);
    REQUIRE(kind != QUERY_COUNT || *value <= HI - LO + 1);
    if (kind == QUERY_FACTOR) {
        const primed_factors *factors = answer;
        unsigned __int128 product = 1;
        for (size_t i = 0; i < factors->count; i++) {
            for (size_t power = 0; power < factors->exponents[i]; power++) {
                product *= factors->primes[i];
            }
        }
        REQUIRE(product == LO);
    }
    const primed_gap_list *gaps = answer;
    for (size_t i = 0; kind == QUERY_GAPS && i < gaps->count; i++) {
        REQUIRE(gaps->primes[i] >= LO && gaps->primes[i] <= HI);
        REQUIRE(gaps->gaps[i] <= HI - gaps->primes[i]);
    }
}

static void read_as_batch(const char *text, const size_t size, const enum query_kind kind,
                          const size_t answer_size) {
    char *answers = calloc(ROWS, answer_size);
    REQUIRE(answers != NULL);
    const struct batch_part part = {.asked = {.kind = kind, .is_batch = true},
                                    .inputs = (const uint64_t[ROWS]){LO, LO, LO},
                                    .answers = answers,
                                    .count = ROWS};
    struct failed_rows failed = {0};
    if (accepted(primed_parse_batch(text, size, &part, &failed, message))) {
        const struct failed_row *failure = (const struct failed_row *)failed.rows.data;
        size_t failures = failed.rows.size / sizeof *failure;
        for (size_t row = 0; row < ROWS; row++) {
            if (failures > 0 && failure->index == row) {
                REQUIRE(failure->status != PRIMED_OK);
                REQUIRE(is_one_printable_line(failed.messages.data + failure->message_offset));
                failure++;
                failures--;
            } else {
                check_answer(kind, answers + row * answer_size);
            }
        }
        REQUIRE(failures == 0);
    }
    primed_queue_free(&failed.rows);
    primed_queue_free(&failed.messages);
    free(answers);
}

// Returns what must not depend on the size of the pieces.
static uint64_t read_as_events(const char *text, const size_t size, const size_t piece) {
    struct event_reader reader = {0};
    struct byte_queue input = {0};
    primed_status status = PRIMED_OK;
    for (size_t at = 0; at < size && accepted(status) && !reader.finished; at += piece) {
        const double before = reader.done;
        REQUIRE(primed_queue_append(&input, text + at, size - at < piece ? size - at : piece));
        status = primed_parse_events(&reader, &input, message);
        REQUIRE(reader.done >= before && reader.done <= 1);
    }
    const uint64_t outcome = (reader.data.size * 2 + reader.finished) * 256 + status;
    primed_queue_free(&reader.data);
    primed_queue_free(&input);
    return outcome;
}

static void read_as_list(const uint8_t *data, const size_t size) {
    uint64_t *words = (uint64_t *)terminated_copy(data, size);
    struct list_reader reader = {.asked = {.kind = QUERY_PRIMES, .lo = LO, .hi = HI}};
    size_t count;
    if (accepted(primed_parse_list(&reader, words, size, &count, message))) {
        REQUIRE(count == size / sizeof *words);
        for (size_t i = 0; i < count; i++) {
            REQUIRE(words[i] > (i == 0 ? LO - 1 : words[i - 1]) && words[i] <= HI);
        }
    }
    free(words);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, const size_t size) {
    // Of the queries that have a call with C types, other than lists.
    static const size_t answer_sizes[QUERY_KINDS] = {
        [QUERY_IS_PRIME] = sizeof(bool),       [QUERY_NTH] = sizeof(uint64_t),
        [QUERY_PI] = sizeof(uint64_t),         [QUERY_NEXT] = sizeof(uint64_t),
        [QUERY_PREVIOUS] = sizeof(uint64_t),   [QUERY_FACTOR] = sizeof(primed_factors),
        [QUERY_COUNT] = sizeof(uint64_t),      [QUERY_SUM] = sizeof(primed_total),
        [QUERY_GAPS] = sizeof(primed_gap_list)};
    const char *text = (const char *)data;
    for (enum query_kind kind = 0; kind < QUERY_KINDS; kind++) {
        if (answer_sizes[kind] == 0) {
            continue;
        }
        const bool takes_range = PRIMED_QUERIES[kind].takes_range;
        void *answer = calloc(1, answer_sizes[kind]);
        REQUIRE(answer != NULL);
        const struct asked asked = {.kind = kind, .lo = LO, .hi = takes_range ? HI : 0};
        if (accepted(primed_parse_answer(text, size, &asked, answer, message))) {
            check_answer(kind, answer);
        }
        free(answer);
        if (!takes_range) {
            read_as_batch(text, size, kind, answer_sizes[kind]);
        }
    }
    REQUIRE(!accepted(primed_parse_problem(text, size, 400 + (long)size % 110, message)));
    accepted(primed_parse_description(text, size, message));
    REQUIRE(read_as_events(text, size, size) == read_as_events(text, size, 5));
    read_as_list(data, size);
    return 0;
}
