// The wheel's layout, and the reductions over it however the words are cut.
#include <stdlib.h>

#include "kernels/host/reducer.h"
#include "tests/oracle/oracle.h"

Test(wheel, numbers_and_bits_correspond) {
    uint32_t bits = 0;
    for (uint32_t n = 0; n < 2 * PAGE_NUMBERS; n++) {
        const bool coprime = n % 2 != 0 && n % 3 != 0 && n % 5 != 0;
        require(wheel_has(n) == coprime, "wheel_has(%" PRIu32 ")", n);
        require(!coprime || (wheel_bit(n) == bits && wheel_number(bits) == n), "bit of %" PRIu32,
                n);
        bits += coprime;
        require(wheel_bits_through(n) == bits, "wheel_bits_through(%" PRIu32 ")", n);
    }
    for (uint32_t bit = 0; bit < 64; bit++) {
        cr_assert_eq(word_offset_sum(UINT64_C(1) << bit), wheel_number(bit));
        cr_assert_eq(WHEEL_GAPS >> bit % 8 * 4 & 15, wheel_number(bit + 1) - wheel_number(bit));
        for (uint32_t offset = 0; offset < WORD_NUMBERS; offset++) {
            require((word_mask_through(offset) >> bit & 1) == (wheel_number(bit) <= offset) &&
                        (word_mask_from(offset) >> bit & 1) == (wheel_number(bit) >= offset),
                    "masks at %" PRIu32, offset);
        }
    }
}

enum { WORDS = 600, LIST_CAPACITY = 100 };

// Reduces words [from, to) of `words`, which start at word `first`, into a result of their own.
static void add_part(const struct scan_spec *spec, const uint64_t *words, const uint64_t first,
                     size_t from, const size_t to, const struct prime_list *expected,
                     struct scan_result *total) {
    uint64_t list[LIST_CAPACITY];
    struct scan_result part = {.list = list, .list_capacity = LIST_CAPACITY};
    struct reducer reducer;
    scan_result_reset(&part, spec->goal);
    reducer_start(&reducer, spec, first + from);
    while (from < to) {
        part.listed = 0;
        from += reducer_take(&reducer, words + from, to - from, &part);
        for (size_t i = 0; i < part.listed; i++, total->listed++) {
            require(expected != NULL && total->listed < expected->count &&
                        list[i] == expected->primes[total->listed],
                    "%s: listed %" PRIu64, oracle_describe(spec), list[i]);
        }
    }
    scan_result_merge(total, &part, spec->goal);
}

static struct scan_spec choose_spec(uint64_t *seed, const struct scan_spec *whole) {
    struct scan_spec spec = {.lo = whole->lo +
                                   seeded_between(seed, 0, 3) * seeded_between(seed, 0, 333),
                             .hi = whole->hi - seeded_between(seed, 0, 1000),
                             .goal = (enum scan_goal)seeded_between(seed, SCAN_COUNT, SCAN_LIST),
                             .base = whole->base};
    const uint64_t filter = spec.goal == SCAN_GAPS ? 0 : seeded_between(seed, 0, 9);
    if (filter >= 2 && filter <= 6) {
        spec.tuplet = (uint32_t)filter;
    } else if (filter > 6) {
        spec.modulus = seeded_magnitude(seed, 1, filter == 9 ? UINT64_MAX : 1000);
        spec.residue = next_prime(spec.lo) % spec.modulus;
    }
    return spec;
}

Test(reducer, matches_a_list_of_primes_however_it_is_cut) {
    const struct {
        uint128_t base;
        uint64_t first;
    } places[] = {{0, 0},
                  {0, UINT32_MAX / WORD_NUMBERS - 7},
                  {0, UINT64_C(1) << 45},
                  {0, UINT64_MAX / WORD_NUMBERS + 1 - WORDS},
                  {based_range(UINT64_MAX, 0).base, 0},
                  {based_range((uint128_t)1 << 100, 0).base, UINT64_C(1) << 54},
                  {based_range(~(uint128_t)0 - WORDS * WORD_NUMBERS, 0).base, 0}};
    uint64_t seed = 1;
    for (size_t place = 0; place < COUNT_OF(places); place++) {
        const uint64_t first = places[place].first;
        const uint64_t start = first * WORD_NUMBERS;
        const struct scan_spec whole = {place == 0 ? WHEEL_FIRST_PRIME : start,
                                        add_saturating(start, WORDS * WORD_NUMBERS - 1),
                                        .base = places[place].base};
        const struct prime_list all = oracle_range_primes(&whole);
        uint64_t words[WORDS] = {0};
        oracle_set_bits(&all, start, words);
        for (uint64_t i = 0; i < WORDS; i++) {
            require(scan_tested_word(&whole, first + i) == words[i], "%s: tested word %" PRIu64,
                    oracle_describe(&whole), i);
        }
        for (uint32_t trial = 0; trial < 200; trial++) {
            const struct scan_spec spec = choose_spec(&seed, &whole);
            const struct prime_list expected = oracle_selection(&spec, &all);
            struct scan_result total;
            scan_result_reset(&total, spec.goal);
            for (size_t from = 0, to = 0; from < WORDS; from = to) {
                to = min_u64(from + seeded_magnitude(&seed, 1, 200), WORDS);
                add_part(&spec, words, first, from, to, &expected, &total);
            }
            oracle_check_result(&spec, &expected, &total);
            require(spec.goal != SCAN_LIST || total.listed == expected.count, "%s: cut short",
                    oracle_describe(&spec));
            free(expected.primes);
        }
        free(all.primes);
    }
}

Test(reducer, gives_each_gap_its_slot_and_longer_ones_the_last) {
    static const struct {
        uint64_t first, gap;
        uint32_t slot;
    } GAPS[] = {{1, 1552, 776}, {1, 8190, 4095}, {11, 8192, 4096}, {1, 90000, 4096}};
    const struct scan_spec spec = {0, WORDS * WORD_NUMBERS - 1, SCAN_GAPS, .base = PAGE_NUMBERS};
    for (size_t i = 0; i < COUNT_OF(GAPS); i++) {
        uint64_t ends[] = {GAPS[i].first, GAPS[i].first + GAPS[i].gap};
        uint64_t words[WORDS] = {0};
        oracle_set_bits(&(struct prime_list){ends, 2}, 0, words);
        struct scan_result result;
        scan_result_reset(&result, SCAN_GAPS);
        add_part(&spec, words, 0, 0, WORDS, NULL, &result);
        for (uint32_t slot = 0; slot < GAP_SLOTS; slot++) {
            require(result.gap_starts[slot] == (slot == GAPS[i].slot ? ends[0] : UINT64_MAX),
                    "a gap of %" PRIu64 ", slot %" PRIu32, GAPS[i].gap, slot);
        }
        cr_assert_lt(GAPS[i].slot, GAP_SLOTS);
    }
}
