#include "kernels/formula/parts.h"
#include "tests/oracle/oracle.h"

Test(parts, tile_each_term_at_about_equal_cost) {
    const uint32_t counts[] = {1, 2, 7, 100};
    for (uint128_t x = BACKEND_MIN_FORMULA_X; x <= MAX_FORMULA_X; x *= 1000) {
        struct formula_plan plan;
        cr_assert(formula_plan_for_parts(&plan, x));
        for (uint32_t round = 0; round < FORMULA_TERMS * COUNT_OF(counts); round++) {
            const enum formula_term term = round % FORMULA_TERMS;
            const uint32_t count = counts[round / FORMULA_TERMS];
            const struct formula_part whole = {term, 0, formula_term_end(&plan, term)};
            const double share = formula_part_cost(&plan, whole) / count;
            uint64_t end = 0;
            for (uint32_t i = 0; i < count; i++) {
                const struct formula_part part = formula_part_of(&plan, whole, i, count);
                const double cost = formula_part_cost(&plan, part);
                require(part.lo == end && part.lo <= part.hi && part.hi % PART_GRAIN == 0 &&
                            (x < MAX_FORMULA_X || (cost > share / 2 && cost < share * 2)),
                        "x = %g, term %d, part %" PRIu32 " of %" PRIu32, (double)x, (int)term, i,
                        count);
                end = part.hi;
            }
            cr_assert_eq(end, whole.hi);
        }
    }
}

Test(parts, only_valid_ones_open_and_only_neighbours_merge) {
    enum { G = PART_GRAIN };
    struct formula_plan plan, other;
    cr_assert(formula_plan_make(&plan, 1000000000000, 20000, 40000));
    cr_assert(formula_plan_make(&other, 1000000000000, 20000, 40001));
    struct formula_record lower, upper;
    const struct formula_part invalid[] = {{TERM_B, 1, G},
                                           {TERM_B, 0, G + 1},
                                           {TERM_B, G, 0},
                                           {TERM_LEVELS, 0, 2 * G},
                                           {FORMULA_TERMS, 0, G}};
    for (size_t i = 0; i < COUNT_OF(invalid); i++) {
        cr_assert_not(formula_record_open(&lower, &plan, invalid[i]));
    }
    cr_assert(formula_record_open(&lower, &plan, (struct formula_part){TERM_B, 0, 2 * G}));
    const struct formula_part uppers[] = {{TERM_B, G, 4 * G},
                                          {TERM_B, 3 * G, 4 * G},
                                          {TERM_EASY, 2 * G, 4 * G},
                                          {TERM_B, 2 * G, 4 * G},
                                          {TERM_B, 2 * G, 4 * G}};
    for (size_t i = 0; i < COUNT_OF(uppers); i++) {
        cr_assert(formula_record_open(&upper, i == 3 ? &other : &plan, uppers[i]));
        cr_assert_eq(formula_record_merge(&lower, &upper), i == 4, "row %zu", i);
        formula_record_close(&upper);
    }
    formula_record_close(&lower);
}

Test(parts, a_total_needs_the_whole_of_every_term) {
    struct formula_plan plan;
    cr_assert(formula_plan_for_parts(&plan, 1000000000000));
    for (enum formula_term cut = 0; cut <= FORMULA_TERMS; cut++) {
        struct formula_record records[FORMULA_TERMS];
        struct formula_result total;
        for (enum formula_term term = 0; term < FORMULA_TERMS; term++) {
            const uint64_t hi = formula_term_end(&plan, term) - (term == cut ? PART_GRAIN : 0);
            cr_assert(
                formula_record_open(&records[term], &plan, (struct formula_part){term, 0, hi}));
        }
        cr_assert_eq(formula_records_total(records, &total), cut == FORMULA_TERMS);
        for (enum formula_term term = 0; term < FORMULA_TERMS; term++) {
            formula_record_close(&records[term]);
        }
    }
}
