// The constants were measured on one core of a 2.4 GHz server.
#include "kernels/cpu/sieve_cost.h"

#include "kernels/cpu/large_primes.h"
#include "kernels/math/roots.h"

static const double TILE_MARK_SECONDS = 0.6e-9;
static const double TILE_PRIME_SECONDS = 5e-9;
static const double WINDOW_MARK_SECONDS = 6e-9;
static const double WINDOW_PRIME_SECONDS = 8e-9;
static const double PLAIN_SLOWDOWN = 16;
static const double PLAIN_WINDOW_SLOWDOWN = 5;

static double primes_below(const double bound) {
    return bound / (log(bound) - 1);
}

// By Mertens' theorem, the marks that the primes between two bounds make in `words` words.
static double marks_between(const double low, const double high, const uint64_t words) {
    return 64 * (double)words * log(log(high) / log(low));
}

double segment_cost(const struct cpu_state *cpu, const uint64_t end, const uint64_t words) {
    const double root = (double)square_root(last_number_before(end));
    const double bound = fmin(fmax(root, 300), MIN_LARGE_PRIME);
    const double tiles = (double)divide_up(words, cpu->piece_words);
    // Presieving costs about what marking from 100 to 300 would.
    return marks_between(100, bound, words) * TILE_MARK_SECONDS *
               (cpu->config.simple_kernel ? PLAIN_SLOWDOWN : 1) +
           tiles * primes_below(bound) * TILE_PRIME_SECONDS;
}

double large_prime_cost(const struct cpu_state *cpu, const uint64_t words,
                        const uint64_t primes_end) {
    const double bound = fmax((double)primes_end * WORD_NUMBERS, MIN_LARGE_PRIME);
    const double seconds =
        marks_between(MIN_LARGE_PRIME, bound, words) * WINDOW_MARK_SECONDS +
        (primes_below(bound) - primes_below(MIN_LARGE_PRIME)) * WINDOW_PRIME_SECONDS;
    return seconds * (cpu->config.simple_kernel ? PLAIN_WINDOW_SLOWDOWN : 1);
}

double tally_cost(const struct scan_spec *spec, const uint64_t words) {
    const bool filtered = spec->tuplet != 0 || spec->modulus != 0;
    const double each_word = spec->goal == SCAN_LIST && !filtered    ? 25e-9
                             : spec->goal == SCAN_COUNT && !filtered ? 0.8e-9
                                                                     : 6e-9;
    return each_word * (double)words;
}
