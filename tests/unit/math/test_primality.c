// The primality test and the searches built on it, against libprimesieve and the known answers.
#include <stdlib.h>

#include "kernels/math/factoring/factor.h"
#include "tests/oracle/known_rows.h"
#include "tests/oracle/oracle.h"

// Ranges stay below 2^56, where the oracle is a sieve.
Test(primality, matches_a_sieve) {
    uint64_t seed = 1;
    for (uint32_t bits = 0; bits <= 56; bits += 4) {
        const uint64_t lo = bits == 0 ? 0 : seeded_bits(&seed, bits);
        const struct prime_list all = oracle_primes(lo, lo + 200000);
        size_t next = 0;
        for (uint64_t n = lo; next < all.count; n++) {
            require(is_prime(n) == (n == all.primes[next]), "is_prime(%" PRIu64 ")", n);
            next += n == all.primes[next];
        }
        for (size_t i = 1; i < all.count; i++) {
            require(next_prime(all.primes[i - 1]) == all.primes[i] &&
                        previous_prime(all.primes[i]) == all.primes[i - 1],
                    "the neighbours of %" PRIu64, all.primes[i]);
        }
        free(all.primes);
    }
}

Test(primality, gives_the_known_answers) {
    static struct known_row rows[MAX_KNOWN_ROWS];
    for (size_t i = known_rows_read("isprime", rows); i-- > 0;) {
        cr_expect_eq(is_prime(rows[i].arguments[0]), rows[i].answers[0] == 1, "%s", rows[i].kind);
    }
    static const char *const SEARCHES[] = {"next", "prev"};
    for (size_t search = 0; search < COUNT_OF(SEARCHES); search++) {
        for (size_t i = known_rows_read(SEARCHES[search], rows); i-- > 0;) {
            const uint64_t n = rows[i].arguments[0];
            cr_expect_eq(search == 0 ? next_prime(n) : previous_prime(n),
                         rows[i].answer_count == 0 ? 0 : rows[i].answers[0], "%" PRIu64, n);
        }
    }
}

// About a quarter of the bases lie for each of these, so they are where pseudoprimes are found.
static void reject_products_from(const uint64_t lo, const uint64_t hi) {
    const struct prime_list all = oracle_primes(lo, hi);
    size_t fooling_base_two = 0;
    for (size_t i = 0; i < all.count; i++) {
        const uint64_t n = all.primes[i] * (2 * all.primes[i] - 1);
        const struct montgomery ring = montgomery_for(n);
        fooling_base_two += passes_base_two(&ring);
        require(!is_prime(n), "%" PRIu64 " passed", n);
    }
    cr_assert_gt(fooling_base_two, 100);
    free(all.primes);
}

Test(primality, rejects_products_that_favour_strong_liars) {
    reject_products_from(3, 3000000); // through each of the smaller sets of bases
    reject_products_from(3000000000, 3003000000);
}
