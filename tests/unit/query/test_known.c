// The rows of known-answers.tsv, through the planner.
#include <string.h>

#include "tests/oracle/known_rows.h"
#include "tests/unit/query/rig.h"

static struct query query_for(const enum query_kind kind, const bool tuplets,
                              const uint64_t *arguments) {
    if (tuplets) {
        return QUERY(kind, .lo = arguments[1], .hi = arguments[2], TUPLET(arguments[0]));
    }
    return !PRIMED_QUERIES[kind].takes_range ? QUERY(kind, arguments[0])
                                             : QUERY(kind, .lo = arguments[0], .hi = arguments[1]);
}

static void check_rows(const char *operation, const enum query_kind kind) {
    struct known_row rows[MAX_KNOWN_ROWS];
    struct rig *rig = rig_open();
    const size_t count = known_rows_read(operation, rows);
    for (const struct known_row *row = rows; row < rows + count; row++) {
        const struct query query =
            query_for(kind, strcmp(operation, "tuplets") == 0, row->arguments);
        const struct outcome answer = ask(rig, query);
        const char *text = describe_query(&query);
        cr_assert_eq(answer.status, row->answer_count ? PROBLEM_NONE : PROBLEM_NO_SUCH_PRIME, "%s",
                     text);
        cr_assert(kind != QUERY_FACTOR || answer.value == row->answer_count, "%s", text);
        for (uint32_t i = 0; i < row->answer_count; i++) {
            const uint128_t found = kind == QUERY_FACTOR ? answer.factors[i]

                                                         : answer.value;
            cr_assert(found == row->answers[i], "%s", text);
        }
    }
    rig_close(rig);
}

Test(known, one_number) {
    check_rows("isprime", QUERY_IS_PRIME);
    check_rows("next", QUERY_NEXT);
    check_rows("prev", QUERY_PREVIOUS);
    check_rows("factor", QUERY_FACTOR);
}

Test(known, pi_and_nth) {
    check_rows("nth", QUERY_NTH);
    check_rows("pi", QUERY_PI);
}

Test(known, ranges) {
    check_rows("count", QUERY_COUNT);
    check_rows("tuplets", QUERY_COUNT);
    check_rows("sum", QUERY_SUM);
}
