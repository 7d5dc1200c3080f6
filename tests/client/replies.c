// The reply parsers on their own: what they accept, and all that they must refuse.
#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "client/lib/results.h"

static char message[MESSAGE_SIZE];
static union {
    bool flag;
    uint64_t value;
    primed_factors factors;
    primed_total total;
    primed_gap_list gaps;
} answer;

// An unterminated copy on the heap, so that a sanitizer sees any read past it. ' stands for ".
static char *exact_copy(const char *text, const size_t size) {
    char *copy = malloc(size + (size == 0));
    for (size_t i = 0; copy && i < size; i++) {
        copy[i] = (char)(text[i] == '\'' ? '"' : text[i]);
    }
    return copy;
}

static primed_status parse(const enum query_kind kind, const uint64_t lo, const uint64_t hi,
                           const char *text) {
    char *copy = exact_copy(text, strlen(text));
    const primed_status status = primed_parse_answer(
        copy, strlen(text), &(struct asked){.kind = kind, .lo = lo, .hi = hi}, &answer, message);
    free(copy);
    return status;
}

Test(replies, the_largest_values_are_exact) {
    cr_assert(parse(QUERY_PREVIOUS, UINT64_MAX, 0,
                    "{'n':'18446744073709551615','prime':'18446744073709551557','new':1}\n") ==
              PRIMED_OK);
    cr_assert(answer.value == UINT64_MAX - 58);

    cr_assert(parse(QUERY_SUM, 0, 9, "{'lo':'0','hi':'9','sum':'55340232221128654853'}") ==
              PRIMED_OK);
    cr_assert(answer.total.high == 3 && answer.total.low == 5);
    cr_assert_str_eq(answer.total.decimal, "55340232221128654853");
    cr_assert(parse(QUERY_SUM, 0, 9,
                    "{'lo':'0','hi':'9','sum':'340282366920938463463374607431768211455'}") ==
              PRIMED_OK);
    cr_assert(answer.total.high == UINT64_MAX && answer.total.low == UINT64_MAX);

    cr_assert(parse(QUERY_FACTOR, 614889782588491410, 0,
                    "{'n':'614889782588491410','factors':['2','3','5','7','11','13','17','19','23',"
                    "'29','31','37','41','43','47']}") == PRIMED_OK);
    cr_assert(answer.factors.count == PRIMED_MOST_FACTORS && answer.factors.primes[14] == 47);
}

Test(replies, wrong_answers_are_refused) {
    static const struct {
        enum query_kind kind;
        const char *text;
    } cases[] = {
        {QUERY_IS_PRIME, ""},
        {QUERY_IS_PRIME, "<html>"},
        {QUERY_IS_PRIME, "[]"},
        {QUERY_IS_PRIME, "{'n':'12'}"},
        {QUERY_IS_PRIME, "{'n':'13','is_prime':true}"},
        {QUERY_IS_PRIME, "{'n':'12','is_prime':'false'}"},
        {QUERY_IS_PRIME, "{'n':'12','is_prime':false}{}"},
        {QUERY_IS_PRIME, "{'n':'12','is_prime':false,'is_prime':true}"},
        {QUERY_NTH, "{'n':'12','prime':37}"},
        {QUERY_NTH, "{'n':'12','prime':''}"},
        {QUERY_NTH, "{'n':'12','prime':'-37'}"},
        {QUERY_NTH, "{'n':'12','prime':'37x'}"},
        {QUERY_NTH, "{'n':'12','prime':'18446744073709551653'}"},
        {QUERY_NEXT, "{'n':'12','prime':'11'}"},
        {QUERY_PREVIOUS, "{'n':'12','prime':'13'}"},
        {QUERY_PI, "{'n':'12','count':'13'}"},
        {QUERY_FACTOR, "{'n':'12','factors':['2','3']}"},
        {QUERY_FACTOR, "{'n':'12','factors':['3','2','2']}"},
        {QUERY_FACTOR, "{'n':'12','factors':['0','12']}"},
        {QUERY_FACTOR, "{'n':'12','factors':['2','2','3','5']}"},
        {QUERY_COUNT, "{'lo':'12','hi':'31','count':'6'}"},
        {QUERY_COUNT, "{'lo':'12','hi':'30','count':'20'}"},
        {QUERY_SUM, "{'lo':'12','hi':'30','sum':'340282366920938463463374607431768211456'}"},
        {QUERY_SUM, "{'lo':'12','hi':'30','sum':101}"},
        {QUERY_GAPS, "{'lo':'12','hi':'30'}"},
        {QUERY_GAPS, "{'lo':'12','hi':'30','gaps':[{'prime':'7','gap':4}]}"},
        {QUERY_GAPS, "{'lo':'12','hi':'30','gaps':[{'prime':'29','gap':2}]}"},
        {QUERY_GAPS,
         "{'lo':'12','hi':'30','gaps':[{'prime':'13','gap':4},{'prime':'17','gap':2}]}"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        cr_expect(parse(cases[i].kind, 12, 30, cases[i].text) == PRIMED_BAD_REPLY, "%s",
                  cases[i].text);
    }
}

static primed_status parse_batch(const char *text, const size_t size, uint64_t primes[3],
                                 size_t *failures) {
    struct batch_part part = {
        .asked.kind = QUERY_PREVIOUS, .inputs = (uint64_t[]){10, 2, 100}, .count = 3};
    part.answers = primes;
    struct failed_rows failed = {0};
    char *copy = exact_copy(text, size);
    const primed_status status = primed_parse_batch(copy, size, &part, &failed, message);
    *failures = failed.rows.size / sizeof(struct failed_row);
    free(copy);
    primed_queue_free(&failed.rows);
    primed_queue_free(&failed.messages);
    return status;
}

#define FAILED_ROW "{'line':2,'input':'2','error':{'code':'no_such_prime','detail':'none \u2260'}}"

Test(replies, a_batch_reads_alike_however_it_is_spaced_and_never_when_cut) {
    const char *const spellings[] = {
        "{'results':[{'n':'10','prime':'7'}," FAILED_ROW ",{'n':'100','prime':'97'}]}",
        " { 'results' : [\n {'prime': '7', 'n': '10'} ,\r\n" FAILED_ROW
        ",{'n':'100','prime':'97','new':[]} ] }",
    };
    for (size_t i = 0; i < 2; i++) {
        uint64_t primes[3] = {1, 1, 1};
        size_t failures;
        cr_assert(parse_batch(spellings[i], strlen(spellings[i]), primes, &failures) == PRIMED_OK);
        cr_assert(primes[0] == 7 && primes[1] == 0 && primes[2] == 97 && failures == 1);
        for (size_t size = 0; size < strlen(spellings[i]); size++) {
            cr_assert(parse_batch(spellings[i], size, primes, &failures) == PRIMED_BAD_REPLY);
        }
    }
}

Test(replies, a_batch_has_one_result_for_each_input_in_order) {
    const char *const cases[] = {
        "{'results':[{'n':'10','prime':'7'}," FAILED_ROW "]}",
        "{'results':[{'n':'100','prime':'97'}," FAILED_ROW ",{'n':'10','prime':'7'}]}",
        "{'results':[{'n':'10','prime':'7'}," FAILED_ROW ",{'n':'100','prime':'97'}," FAILED_ROW
        "]}",
        "{'results':[{'n':'10','prime':'7'},{'error':{}},{'n':'100','prime':'97'}]}",
        "{'results':[{'n':'10','prime':'7'}," FAILED_ROW ",{'n':'100','prime':'97'}]}x",
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        uint64_t primes[3];
        size_t failures;
        cr_expect(parse_batch(cases[i], strlen(cases[i]), primes, &failures) == PRIMED_BAD_REPLY,
                  "%s", cases[i]);
    }
}

Test(replies, events_read_alike_in_pieces_of_any_size) {
    const char text[] = ": comment\n\nevent: progress\ndata: {\"done\":0.5}\n\n"
                        "event: progress\r\ndata:{\"done\":0.25}\r\n\r\nevent: new\ndata: x\n\n"
                        "event: result\ndata: {\"a\":\ndata: 1}\n\n";
    for (size_t piece = 1; piece < sizeof text; piece++) {
        struct event_reader reader = {0};
        struct byte_queue input = {0};
        for (size_t at = 0; at < strlen(text); at += piece) {
            cr_assert(!reader.finished);
            cr_assert(primed_queue_append(&input, text + at, strnlen(text + at, piece)));
            cr_assert(primed_parse_events(&reader, &input, message) == PRIMED_OK);
        }
        cr_assert(reader.finished && reader.done == 0.5 && reader.data.size == 9);
        cr_assert_arr_eq(reader.data.data, "{\"a\":\n1}\n", 9);
        primed_queue_free(&input);
        primed_queue_free(&reader.data);
    }
}

Test(replies, a_message_is_one_printable_line_of_whole_characters) {
    const char problem[] = "{\"code\":\"busy\",\"detail\":\"a\\nb\\u001b[2Jc\\u009bd%s\"}";
    cr_assert(primed_parse_problem(problem, strlen(problem), 503, message) == PRIMED_BUSY);
    cr_assert_str_eq(message, "a b [2Jc  d%s");

    char accents[2 * MESSAGE_SIZE + 2] = "x";
    for (size_t i = 0; i < MESSAGE_SIZE; i++) {
        stpcpy(accents + 1 + 2 * i, "\u00e9");
    }
    primed_explain(message, PRIMED_BUSY, "%s", accents);
    cr_assert_str_eq(message + strlen(message) - 5, "\u00e9...");
}

Test(replies, only_the_daemon_can_say_that_there_is_no_such_prime) {
    cr_assert(primed_parse_problem("<html>", 6, 404, message) == PRIMED_NOT_FOUND);
    cr_assert(primed_parse_problem(NULL, 0, 503, message) == PRIMED_BUSY);
    cr_assert(primed_parse_problem("{\"code\":\"ok\"}", 13, 400, message) == PRIMED_BAD_REPLY);
    cr_assert(primed_parse_problem("{}", 2, 301, message) == PRIMED_BAD_REPLY);
}
