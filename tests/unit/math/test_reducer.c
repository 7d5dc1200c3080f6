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
            require(total->listed < expected->count && list[i] == expected->primes[total->listed],
                    "%s: listed %" PRIu64, oracle_describe(spec), list[i]);
        }
    }
    scan_result_merge(total, &part, spec->goal);
}

static struct scan_spec choose_spec(uint64_t *seed, const uint64_t start, const uint64_t last) {
    struct scan_spec spec = {.lo = seeded_between(seed, max_u64(start, 7), start + 1000),
                             .hi = last - seeded_between(seed, 0, 1000),
                             .goal = (enum scan_goal)seeded_between(seed, SCAN_COUNT, SCAN_LIST)};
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
    static const uint64_t FIRST_WORDS[] = {0, UINT32_MAX / WORD_NUMBERS - 7, UINT64_C(1) << 45,
                                           UINT64_MAX / WORD_NUMBERS + 1 - WORDS};
    uint64_t seed = 1;
    for (size_t place = 0; place < COUNT_OF(FIRST_WORDS); place++) {
        const uint64_t first = FIRST_WORDS[place];
        const uint64_t start = first * WORD_NUMBERS;
        const uint64_t last = add_saturating(start, WORDS * WORD_NUMBERS - 1);
        const struct prime_list all = oracle_primes(max_u64(start, 7), last);
        uint64_t words[WORDS] = {0};
        for (size_t i = 0; i < all.count; i++) {
            const uint32_t bit = wheel_bit((uint32_t)(all.primes[i] - start));
            words[bit / 64] |= UINT64_C(1) << bit % 64;
        }
        for (uint32_t trial = 0; trial < 200; trial++) {
            const struct scan_spec spec = choose_spec(&seed, start, last);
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
