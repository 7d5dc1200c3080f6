#include "kernels/cpu/scan/costs.h"

#include <math.h>

#include "kernels/cpu/sieve/large_primes.h"
#include "kernels/math/wide/primality.h"

// Measured on one core of a 2.4 GHz server.
static const double TILE_MARK_SECONDS = 0.6e-9;
static const double TILE_PRIME_SECONDS = 5e-9;
static const double WINDOW_MARK_SECONDS = 6e-9;
static const double WINDOW_PRIME_SECONDS = 8e-9;
static const double TEST_BIT_SECONDS = 5e-9; // a strong test to base 2, for each bit of the number
static const double WIDE_TEST_BIT_SECONDS = 10e-9;
static const double TEST_WORD_SECONDS = 10e-9;
static const double PLAIN_SLOWDOWN = 16;
static const double PLAIN_WINDOW_SLOWDOWN = 5;

static double primes_below(const double bound) {
    return bound / (log(bound) - 1);
}

// By Mertens' theorem, the marks that the primes between two bounds make in `words` words.
static double marks_between(const double low, const double high, const uint64_t words) {
    return 64 * (double)words * log(log(high) / log(low));
}

double segment_cost(const struct cpu_state *cpu, const uint64_t depth, const uint64_t words) {
    const double bound = fmin(fmax((double)depth, 300), MIN_LARGE_PRIME);
    const double tiles = (double)divide_up(words, cpu->piece_words);
    // Presieving costs about what marking from 100 to 300 would.
    return marks_between(100, bound, words) * TILE_MARK_SECONDS *
               (cpu->config.simple_kernel ? PLAIN_SLOWDOWN : 1) +
           tiles * primes_below(bound) * TILE_PRIME_SECONDS;
}

double large_prime_cost(const struct cpu_state *cpu, const uint64_t primes_end,
                        const uint64_t words) {
    const double bound = fmax((double)primes_end * WORD_NUMBERS, MIN_LARGE_PRIME);
    const double seconds =
        marks_between(MIN_LARGE_PRIME, bound, words) * WINDOW_MARK_SECONDS +
        (primes_below(bound) - primes_below(MIN_LARGE_PRIME)) * WINDOW_PRIME_SECONDS;
    return seconds * (cpu->config.simple_kernel ? PLAIN_WINDOW_SLOWDOWN : 1);
}

// The share of the survivors that a scan has to test, if `density` of all bits survive.
static double tested_share(const struct scan_spec *spec, const double density) {
    // A class holds 1 to 3.75 times its share, as the modulus has the factors 2, 3 and 5.
    const double in_class = spec->modulus == 0 ? 1 : fmin(2 / (double)spec->modulus, 1);
    const double in_tuplet = spec->tuplet == 0 ? 1 : pow(density, spec->tuplet - 1);
    return in_class * in_tuplet + (spec->tuplet == 2 ? 1.0 / 64 : 0);
}

double test_cost(const struct scan_spec *spec, const uint64_t depth, const uint64_t words) {
    const uint128_t last = spec->base + spec->hi;
    const double survivors = WORD_NUMBERS * 0.56 / log((double)depth); // Mertens again
    const double primes = WORD_NUMBERS / log((double)last);
    const double first_test =
        log2((double)last) * (exceeds_64_bits(last) ? WIDE_TEST_BIT_SECONDS : TEST_BIT_SECONDS);
    // What the rest of the test costs, in tests to base 2: 6 bases, 12 bases, or Lucas's.
    const double rest = !exceeds_64_bits(last) ? 4 : last <= MAX_PROVED_NUMBER ? 14 : 2;
    const double each_word =
        tested_share(spec, survivors / 64) * (survivors + primes * rest) * first_test;
    return (each_word + TEST_WORD_SECONDS) * (double)words;
}

double reduce_cost(const struct scan_spec *spec, const uint64_t words) {
    const double each_word = spec->goal == SCAN_LIST && scan_is_plain(spec)    ? 25e-9
                             : spec->goal == SCAN_COUNT && scan_is_plain(spec) ? 0.8e-9
                                                                               : 6e-9;
    return each_word * (double)words;
}
