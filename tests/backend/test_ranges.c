// Scans of the places where sieves go wrong: ends, seams, prime squares and powers of two.
#include <primesieve.h>
#include <stdlib.h>

#include "kernels/math/roots.h"
#include "tests/backend/scan_check.h"

static const struct backend_config TINY = {.tile_bytes = 1024, .window_bytes = 4096};

Test(ranges, may_start_and_end_anywhere_in_a_word) {
    struct backend *backend = fixture_open((struct backend_config){0});
    guarded_free(fixture_build_resident(backend, 1));
    const struct prime_list all = oracle_primes(0, 1000);
    for (uint64_t n = 7; n < 500; n += by_size(23, 1, 1)) {
        const enum scan_goal goal = n % 3 == 0 ? SCAN_LIST : n % 3 == 1 ? SCAN_SUM : SCAN_COUNT;
        const bool resident = n / 2 % 2 == 0;
        check_scan(backend, (struct scan_spec){7, n, goal, .resident = resident}, &all);
        check_scan(backend, (struct scan_spec){n, 509, goal, .resident = resident}, &all);
        check_scan(backend, (struct scan_spec){n, n, goal, .resident = !resident}, &all);
    }
    free(all.primes);
    backend->ops->close(backend);
}

// `start` is a whole number of windows, so the seams fall alike counted from it or from 0.
static void check_seams(const struct backend_config config, const uint64_t near) {
    const uint64_t window = config.window_bytes * WHEEL;
    const uint64_t start = near - near % window;
    const uint64_t seams[] = {config.tile_bytes * WHEEL, window, 2 * window};
    struct backend *backend = fixture_open(config);
    const struct prime_list all = oracle_primes(start, start + 3 * window);
    for (size_t i = 0; i < COUNT_OF(seams); i++) {
        for (uint64_t n = start + seams[i] - 1; n <= start + seams[i] + 1; n += by_size(2, 1, 1)) {
            const enum scan_goal goal = (enum scan_goal)((i + n) % 4);
            check_scan(backend, (struct scan_spec){.lo = max_u64(start, 7), n, goal}, &all);
            check_scan(backend, (struct scan_spec){.lo = n, start + 3 * window, goal}, &all);
        }
    }
    free(all.primes);
    backend->ops->close(backend);
}

Test(ranges, may_start_and_end_on_every_seam) {
    const uint64_t high = by_size(UINT64_C(1) << 32, UINT64_C(1) << 45, UINT64_C(1) << 50);
    check_seams(TINY, 0);
    check_seams(TINY, high);
    if (test_size() != SIZE_EMULATED) {
        check_seams((struct backend_config){.tile_bytes = 5120, .window_bytes = 15360},
                    1000000000000);
        check_seams((struct backend_config){.tile_bytes = 65536, .window_bytes = 131072}, 0);
        check_seams((struct backend_config){.tile_bytes = 65536, .window_bytes = 131072}, high);
    }
}

// The primes either side of each power of two are where a sieve changes its way of marking.
Test(ranges, leave_out_a_prime_square_at_either_end) {
    struct backend *backend = fixture_open((struct backend_config){0});
    for (uint32_t bits = 3; bits <= by_size(17, 26, 31); bits += by_size(2, 1, 1)) {
        const uint64_t primes[] = {previous_prime(UINT64_C(1) << bits),
                                   next_prime(UINT64_C(1) << bits)};
        for (size_t i = 0; i < COUNT_OF(primes); i++) {
            const uint64_t square = primes[i] * primes[i];
            check_range(backend, SCAN_LIST, square - 40, square);
            check_range(backend, SCAN_COUNT, square, square + 40);
        }
    }
    for (uint64_t prime = 7; prime < by_size(60, 400, 400); prime = next_prime(prime)) {
        check_range(backend, SCAN_COUNT, prime, prime * prime);
    }
    const uint64_t largest = previous_prime(square_root(highest_sieved()));
    check_range(backend, SCAN_LIST, largest * largest - 1000, largest * largest);
    backend->ops->close(backend);
}

Test(ranges, cross_the_powers_of_two_where_arithmetic_wraps) {
    static const uint32_t POWERS[] = {31, 32, 35, 37, 40, 44, 52, 53, 63};
    struct backend *backend = fixture_open((struct backend_config){0});
    for (size_t i = 0; i < COUNT_OF(POWERS) && highest_sieved() >> POWERS[i] != 0; i++) {
        const uint64_t power = UINT64_C(1) << POWERS[i];
        check_range(backend, SCAN_LIST, power - 300000, power + 300000);
    }
    // Where the index of a byte, and then of a word, passes 32 bits.
    for (uint64_t scale = WHEEL; scale <= WORD_NUMBERS && scale << 32 < highest_sieved();
         scale *= 8) {
        check_range(backend, SCAN_SUM, (scale << 32) - 300000, (scale << 32) + 300000);
    }
    check_range(backend, SCAN_GAPS, highest_sieved() - 2000000, highest_sieved());
    backend->ops->close(backend);
}

Test(ranges, of_every_magnitude_match_an_independent_sieve) {
    struct backend *backends[] = {
        fixture_open((struct backend_config){0}),
        fixture_open((struct backend_config){.tile_bytes = 8192, .window_bytes = 65536}),
    };
    uint64_t seed = 1;
    for (uint32_t bits = 4; bits <= highest_bit(highest_sieved()) + 1; bits++) {
        const uint64_t lo = seeded_bits(&seed, bits);
        const uint32_t width_bits = 4 + seeded_next(&seed) % by_size(16, 20, 21);
        const uint64_t hi = add_saturating(lo, seeded_bits(&seed, width_bits));
        const struct prime_list all = oracle_primes(lo, hi);
        // Each small window is a pass over all the sieving primes.
        const size_t tried = bits <= by_size(32, 50, 58) ? COUNT_OF(backends) : 1;
        for (size_t i = 0; i < tried; i++) {
            const enum scan_goal goal = i == 0 ? SCAN_LIST : (enum scan_goal)(bits % 3);
            check_scan(backends[i], (struct scan_spec){.lo = lo, hi, goal}, &all);
        }
        free(all.primes);
    }
    for (size_t i = 0; i < COUNT_OF(backends); i++) {
        backends[i]->ops->close(backends[i]);
    }
}

Test(ranges, of_many_windows_match_an_independent_count_and_add_up_when_split) {
    struct backend *backend = fixture_open((struct backend_config){0});
    const uint64_t width = by_size(3000000, 300000000, 2000000000);
    uint64_t seed = 2;
    for (uint32_t bits = 20; bits <= by_size(34, 48, 62); bits += 14) {
        const uint64_t lo = seeded_bits(&seed, bits);
        const uint64_t cut = lo + seeded_next(&seed) % width;
        struct scan_result whole = {0}, left = {0}, right = {0};
        run_scan(backend, (struct scan_spec){.lo = lo, lo + width, SCAN_SUM}, &whole);
        run_scan(backend, (struct scan_spec){.lo = lo, cut, SCAN_SUM}, &left);
        run_scan(backend, (struct scan_spec){.lo = cut + 1, lo + width, SCAN_SUM}, &right);
        cr_assert_eq(whole.count, primesieve_count_primes(lo, lo + width), "from %" PRIu64, lo);
        cr_assert(whole.count == left.count + right.count && whole.sum == left.sum + right.sum,
                  "from %" PRIu64 ", cut at %" PRIu64, lo, cut);
    }
    backend->ops->close(backend);
}

static void check_long_count(struct backend *backend, const uint64_t lo, const uint64_t width) {
    const uint64_t first = next_prime(lo), last = next_prime(lo + width);
    const uint64_t expected = primesieve_count_primes(first, last);
    for (uint64_t inset = 0; inset <= 1; inset++) {
        struct scan_result result = {0};
        run_scan(backend, (struct scan_spec){.lo = first + inset, last - inset, SCAN_COUNT},
                 &result);
        cr_assert_eq(result.count, expected - 2 * inset, "from %" PRIu64, first + inset);
    }
}

// The GPU counts such a range in progressions. The greatest height needs all its wheel primes.
Test(ranges, of_hundreds_of_tiles_are_counted_to_their_very_ends) {
    static const struct {
        uint64_t tile_bytes, width, height;
    } CASES[] = {{1024, 3750000, UINT64_C(1) << 30},
                 {4224, 60000000, UINT64_C(1) << 37},
                 {65536, 2000000000, UINT64_C(1) << 41},
                 {0, 5000000000, 24000000000000}};
    uint64_t seed = 3;
    for (size_t i = 0; i < by_size(1, 2, COUNT_OF(CASES)); i++) {
        struct backend *backend =
            fixture_open((struct backend_config){.tile_bytes = CASES[i].tile_bytes});
        check_long_count(backend, 6, CASES[i].width);
        check_long_count(backend, CASES[i].height, CASES[i].width);
        for (uint64_t left = by_size(1, 2, 4); left > 0; left--) {
            check_long_count(backend, 6 + seeded_next(&seed) % CASES[i].height, CASES[i].width);
        }
        backend->ops->close(backend);
    }
}

Test(ranges, are_the_same_with_the_simple_kernel) {
    struct backend *backend = fixture_open((struct backend_config){.simple_kernel = true});
    const uint64_t width = by_size(100000, 2000000, 2000000);
    for (uint32_t bits = 4; bits <= by_size(32, 53, 53); bits += 7) {
        const uint64_t power = UINT64_C(1) << bits;
        check_range(backend, SCAN_LIST, power - min_u64(power / 2, width), power + width);
    }
    if (test_size() == SIZE_GPU) {
        check_range(backend, SCAN_LIST, UINT64_MAX - 100000, UINT64_MAX);
    }
    backend->ops->close(backend);
}
