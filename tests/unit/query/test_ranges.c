// count, sum, primes and gaps against values derived from libprimesieve's list, with the planner
// pushed to each of its means in turn.
#include <stdlib.h>
#include <string.h>

#include "tests/unit/query/rig.h"

// primesieve's patterns: the offsets of the members after the first.
static const uint8_t patterns[][MAX_TUPLET] = {
    {2}, {2, 6}, {4, 6}, {2, 6, 8}, {2, 6, 8, 12}, {4, 6, 10, 12}, {4, 6, 10, 12, 16}};

static bool starts_tuplet(const uint64_t *primes, const size_t left, const size_t size) {
    for (size_t i = 0; i < COUNT_OF(patterns) && size <= left; i++) {
        bool matches = strlen((const char *)patterns[i]) == size - 1;
        for (size_t member = 1; member < size; member++) {
            matches = matches && primes[member] - primes[0] == patterns[i][member - 1];
        }
        if (matches) {
            return true;
        }
    }
    return false;
}

// The numbers that /primes must list.
static struct prime_list expected_items(const struct query *query, const struct prime_list *all) {
    const size_t width = query->options[OPTION_TUPLET] ? query->options[OPTION_TUPLET] : 1;
    struct prime_list items = {malloc((all->count * width + 1) * sizeof(uint64_t)), 0};
    for (size_t i = 0; i < all->count; i++) {
        if (query->options[OPTION_TUPLET]
                ? starts_tuplet(all->primes + i, all->count - i, width)
                : !query->options[OPTION_MOD] ||
                      all->primes[i] % query->options[OPTION_MOD] == query->options[OPTION_REM]) {
            memcpy(items.primes + items.count, all->primes + i, width * sizeof(uint64_t));
            items.count += width;
        }
    }
    return items;
}

static void check_list(struct rig *rig, const struct query query, const struct prime_list *items) {
    const size_t width = query.kind == QUERY_GAPS ? 2 : max_u64(query.options[OPTION_TUPLET], 1);
    const size_t numbers = query.options[OPTION_LIMIT]
                               ? min_u64(items->count, query.options[OPTION_LIMIT] * width)
                               : items->count;
    const struct outcome answer = ask(rig, query);
    require(answer.status == PROBLEM_NONE && answer.value * width == numbers &&
                rig->item_numbers == numbers &&
                (numbers == 0 || memcmp(rig->items, items->primes, numbers * 8) == 0) &&
                answer.has_next == (numbers < items->count) &&
                (!answer.has_next || answer.next == items->primes[numbers]),
            "%s", describe_query(&query));
}

static void check_gaps(struct rig *rig, const struct query query, const struct prime_list *all) {
    uint64_t pairs[2 * GAP_SLOTS];
    struct prime_list records = {pairs, 0};
    for (size_t i = 1; i < all->count; i++) {
        const uint64_t gap = all->primes[i] - all->primes[i - 1];
        if (records.count == 0 || gap > pairs[records.count - 1]) {
            pairs[records.count++] = all->primes[i - 1];
            pairs[records.count++] = gap;
        }
    }
    check_list(rig, query, &records);
}

// `query` gives the range, and perhaps a class or a tuplet size.
static void check_range(struct rig *rig, struct query query, uint64_t *seed) {
    const struct prime_list all = oracle_primes(query.lo, query.hi);
    const struct prime_list items = expected_items(&query, &all);
    const uint64_t count =
        items.count / (query.options[OPTION_TUPLET] ? query.options[OPTION_TUPLET] : 1);
    query.kind = QUERY_COUNT;
    require(ask_value(rig, query) == count, "%s", describe_query(&query));
    if (query.hi < 1ull << 50) {
        struct query checked = query;
        checked.options[OPTION_VERIFY] = true;
        checked.options[OPTION_METHOD] = seeded_next(seed) % 2;
        require(ask_value(rig, checked) == count, "%s", describe_query(&checked));
    }
    if (!query.options[OPTION_TUPLET]) {
        uint128_t sum = 0;
        for (size_t i = 0; i < items.count; i++) {
            sum += items.primes[i];
        }
        query.kind = QUERY_SUM;
        require(ask(rig, query).value == sum, "%s", describe_query(&query));
    }
    if (!query.options[OPTION_TUPLET] && !query.options[OPTION_MOD]) {
        query.kind = QUERY_GAPS;
        check_gaps(rig, query, &all);
    }
    query.kind = QUERY_PRIMES;
    check_list(rig, query, &items);
    query.options[OPTION_LIMIT] =
        seeded_next(seed) % 2 ? max_u64(count, 1) : seeded_magnitude(seed, 1, count + 1);
    check_list(rig, query, &items);
    free(all.primes);
    free(items.primes);
}

static void check_with_some_option(struct rig *rig, const uint64_t lo, const uint64_t hi,
                                   uint64_t *seed) {
    const uint64_t modulus = seeded_magnitude(seed, 1, seeded_next(seed) % 2 ? 64 : UINT64_MAX);
    const uint64_t residue = (seeded_between(seed, lo, hi) | 1) % modulus;
    const struct query queries[] = {{.lo = lo, .hi = hi},
                                    {.lo = lo, .hi = hi, CLASS(modulus, residue)},
                                    {.lo = lo, .hi = hi, TUPLET(seeded_between(seed, 2, 6))}};
    check_range(rig, queries[seeded_next(seed) % COUNT_OF(queries)], seed);
}

Test(ranges, every_tiny_range_counts_2_3_and_5_once) {
    struct rig *rig = rig_open();
    uint64_t seed = 1;
    for (uint64_t lo = 0; lo <= 12; lo++) {
        for (uint64_t hi = lo; hi <= 24; hi++) {
            check_range(rig, QUERY(.lo = lo, .hi = hi), &seed);
            for (uint64_t option = 2; option <= 6; option++) {
                check_range(rig, QUERY(.lo = lo, .hi = hi, TUPLET(option)), &seed);
                check_range(rig,
                            QUERY(.lo = lo, .hi = hi, CLASS(option, seeded_next(&seed) % option)),
                            &seed);
            }
        }
    }
    rig_close(rig);
}

static void check_random_ranges(const double scan_factor, const uint64_t top,
                                const uint64_t widest) {
    const uint64_t seams[] = {0, RIG_PINNED, RIG_LIMIT, 1ull << 32, top};
    struct rig *rig = rig_open();
    rig_set_costs(rig, scan_factor, 0);
    rig->jobs_only = scan_factor == ALWAYS;
    uint64_t seed = top;
    for (uint32_t round = 0; round < 150; round++) {
        const uint64_t width = seeded_magnitude(&seed, 1, widest) - 1;
        const uint64_t inside =
            round % 2 ? seams[round / 2 % COUNT_OF(seams)] : seeded_magnitude(&seed, 1, top);
        const uint64_t lo = inside - min_u64(inside, seeded_between(&seed, 0, width));
        check_with_some_option(rig, lo, add_saturating(lo, width), &seed);
    }
    const struct fake_counts counts = fake_backend_counts(rig->backend);
    cr_assert(scan_factor != ALWAYS || (counts.sieves > 0 && counts.resident_scans > 0));
    rig_close(rig);
}

Test(ranges, on_the_host) {
    check_random_ranges(NEVER, UINT64_MAX, 50000);
}

Test(ranges, on_the_back_end) {
    check_random_ranges(ALWAYS, 1000000000000, 4000000);
}

Test(ranges, by_cost) {
    check_random_ranges(0, 100000000000, 4000000);
}

Test(ranges, lists_longer_than_a_block_and_sparser_than_expected) {
    struct rig *rig = rig_open();
    uint64_t seed = 3;
    for (uint32_t round = 0; round < 2; round++) {
        rig_set_costs(rig, round == 0 ? NEVER : ALWAYS, 0);
        check_range(rig, QUERY(.hi = RIG_LIMIT), &seed);
        check_range(rig, QUERY(.hi = RIG_LIMIT, TUPLET(2)), &seed);
    }
    // After 43777 no sextuplet starts until 1091257, so the first stretches come up empty.
    rig_set_costs(rig, 0, 0);
    const struct outcome answer =
        ask(rig, QUERY(QUERY_PRIMES, .lo = 43000, .hi = UINT64_MAX, TUPLET(6), LIMIT(1)));
    cr_assert(rig->items[0] == 43777 && answer.next == 1091257);
    rig_close(rig);
}

Test(ranges, pages_of_a_vast_range_join_up) {
    struct rig *rig = rig_open_with((struct engine_config){.timeout_seconds = 1});
    const uint64_t start = 1ull << 63;
    const struct prime_list all = oracle_primes(start, start + 30000);
    struct query query = {QUERY_PRIMES, .lo = start, .hi = UINT64_MAX, LIMIT(50)};
    for (size_t listed = 0; listed < 500; listed += 50) {
        const struct outcome answer = ask(rig, query);
        cr_assert(answer.status == PROBLEM_NONE && answer.has_next);
        cr_assert_arr_eq(rig->items, all.primes + listed, 50 * sizeof(uint64_t));
        query.lo = answer.next;
    }
    free(all.primes);
    rig_close(rig);
}

Test(ranges, a_vast_range_is_cheap_for_a_thin_class) {
    struct rig *rig = rig_open_with((struct engine_config){.timeout_seconds = 1});
    cr_assert_eq(ask_value(rig, QUERY(QUERY_COUNT, .hi = UINT64_MAX, CLASS(6, 4))), 0);
    cr_assert_eq(ask_value(rig, QUERY(QUERY_COUNT, .hi = UINT64_MAX, CLASS(6, 3))), 1);
    cr_assert(ask(rig, QUERY(QUERY_SUM, .hi = UINT64_MAX, CLASS(1009, 0))).value == 1009);
    const uint64_t modulus = 1ull << 50;
    uint64_t members = 0;
    for (uint64_t k = 0; k <= UINT64_MAX / modulus; k++) {
        members += is_prime(k * modulus + 1);
    }
    cr_assert_eq(ask_value(rig, QUERY(QUERY_COUNT, .hi = UINT64_MAX, CLASS(modulus, 1))), members);
    rig_close(rig);
}
