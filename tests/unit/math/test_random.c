// The generator against its published vectors, and the draws against the uniform distribution.
#include <math.h>
#include <stdlib.h>

#include "kernels/math/random_prime.h"
#include "tests/oracle/oracle.h"

// The three vectors for Philox4x32-10 in Random123's kat_vectors.
Test(random, philox_gives_the_published_vectors) {
    static const struct {
        uint64_t key;
        struct philox_block counter, expected;
    } VECTORS[] = {
        {0, {0, 0, 0, 0}, {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}},
        {UINT64_MAX, {~0u, ~0u, ~0u, ~0u}, {0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}},
        {0x299f31d0a4093822,
         {0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344},
         {0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}},
    };
    for (size_t i = 0; i < COUNT_OF(VECTORS); i++) {
        const struct philox_block block = philox(VECTORS[i].key, VECTORS[i].counter);
        cr_assert_arr_eq(&block, &VECTORS[i].expected, sizeof block);
    }
}

// Whether chi-squared lies within five standard deviations of its mean.
static bool looks_uniform(const uint32_t *hits, const size_t cells, const double expected) {
    double chi_squared = 0;
    for (size_t i = 0; i < cells; i++) {
        chi_squared += (hits[i] - expected) * (hits[i] - expected) / expected;
    }
    return fabs(chi_squared - (double)(cells - 1)) <= 5 * sqrt(2.0 * (double)(cells - 1));
}

Test(random, primes_are_uniform_where_the_next_prime_is_not) {
    enum { HI = 3001, PRIMES = 431, EACH = 200 };
    const struct prime_list all = oracle_primes(0, HI);
    cr_assert_eq(all.count, PRIMES);
    size_t rank[HI + 1] = {0};
    for (size_t i = 0; i < PRIMES; i++) {
        rank[all.primes[i]] = i;
    }
    uint32_t fair[PRIMES] = {0}, biased[PRIMES] = {0};
    for (uint64_t draw = 0; draw < PRIMES * EACH; draw++) {
        const uint64_t prime = random_prime_draw(0, HI, 7, draw);
        require(prime <= HI && all.primes[rank[prime]] == prime, "drew %" PRIu64, prime);
        fair[rank[prime]]++;
        biased[rank[next_prime(random_below(HI, 7, draw))]]++;
    }
    cr_assert(looks_uniform(fair, PRIMES, EACH));
    cr_assert_not(looks_uniform(biased, PRIMES, EACH));
    free(all.primes);
}

// A remainder of 64 random bits would favour the first third of the last bound twofold.
Test(random, numbers_below_a_bound_are_uniform) {
    enum { CELLS = 48, EACH = 1000 };
    static const uint64_t CELL_WIDTHS[] = {1, 11, UINT64_C(1) << 31, UINT64_C(1) << 58};
    for (size_t i = 0; i < COUNT_OF(CELL_WIDTHS); i++) {
        uint32_t hits[CELLS] = {0};
        for (uint64_t draw = 0; draw < CELLS * EACH; draw++) {
            const uint64_t cell = random_below(CELLS * CELL_WIDTHS[i], i, draw) / CELL_WIDTHS[i];
            require(cell < CELLS && random_below(1, i, draw) == 0, "draw %" PRIu64, draw);
            hits[cell]++;
        }
        cr_assert(looks_uniform(hits, CELLS, EACH), "cells of %" PRIu64, CELL_WIDTHS[i]);
    }
}

Test(random, every_bit_of_the_seed_and_of_the_draw_counts) {
    const uint64_t first = random_prime_draw(0, UINT64_MAX, 0, 0);
    for (uint32_t bit = 0; bit < 64; bit++) {
        cr_assert_neq(random_prime_draw(0, UINT64_MAX, UINT64_C(1) << bit, 0), first);
        cr_assert_neq(random_prime_draw(0, UINT64_MAX, 0, UINT64_C(1) << bit), first);
    }
}

Test(random, a_range_without_primes_ends) {
    cr_assert_eq(random_prime_draw(24, 28, 1, 0), 0);
    cr_assert_eq(random_prime_draw(LARGEST_PRIME + 1, UINT64_MAX, 1, 0), 0);
    cr_assert_eq(random_prime_draw(LARGEST_PRIME, UINT64_MAX, 1, 0), LARGEST_PRIME);
}
