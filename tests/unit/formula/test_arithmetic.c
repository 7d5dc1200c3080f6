#include "kernels/formula/reciprocal.h"
#include "kernels/formula/terms.h"
#include "tests/oracle/oracle.h"
#include "tests/unit/formula/literal_terms.h"

Test(reciprocal, is_exact_beside_every_kind_of_multiple) {
    uint64_t seed = 2;
    for (uint32_t round = 0; round < 500000; round++) {
        const uint32_t m = round % 64 == 0 ? INT32_MAX - round / 64
                                           : (uint32_t)seeded_magnitude(&seed, 1, INT32_MAX);
        const uint64_t most = min_u64(UINT64_MAX / m, (uint64_t)1 << 50) - 1;
        const uint64_t quotient =
            round % 3 == 0 ? most - round % 1000 : seeded_magnitude(&seed, 1, most + 1) - 1;
        const uint32_t remainders[] = {0, 1 % m, m / 2, m - 1};
        for (size_t i = 0; i < sizeof remainders / sizeof *remainders; i++) {
            const uint64_t u = quotient * m + remainders[i];
            require(reciprocal_divide(u, (double)u, m, reciprocal_of(m)) == quotient,
                    "%" PRIu64 " / %" PRIu32, u, m);
        }
    }
    cr_assert_eq(reciprocal_divide(UINT64_MAX, (double)UINT64_MAX, 65537, reciprocal_of(65537)),
                 UINT64_MAX / 65537);
}

Test(phi_tiny, follows_the_recurrence_at_every_magnitude) {
    static uint16_t table[PHI_PERIOD];
    phi_table_fill(table);
    uint64_t seed = 3;
    for (uint32_t round = 0; round < 2 * PHI_PERIOD; round++) {
        const uint64_t n = round <= PHI_PERIOD ? round : seeded_magnitude(&seed, 1, INT64_MAX);
        require(phi_tiny(table, n) == (uint64_t)literal_phi((int64_t)n, 8), "phi(%" PRIu64 ", 8)",
                n);
    }
    const uint64_t period = UINT64_C(17) * 19 * PHI_PERIOD;
    cr_assert_eq(phi_tiny(table, UINT64_MAX), UINT64_MAX / period * literal_phi(period, 8) +
                                                  literal_phi(UINT64_MAX % period, 8));
}
