// Modular arithmetic and roots, against 128-bit arithmetic.
#include "kernels/math/factoring/factor.h"
#include "kernels/math/roots.h"
#include "tests/oracle/oracle.h"

// Favours the ends of [0, most].
static uint64_t edgy(uint64_t *seed, const uint64_t most) {
    const uint64_t distance = seeded_magnitude(seed, 1, most) - 1;
    return seeded_next(seed) % 2 == 0 ? distance : most - distance;
}

Test(arithmetic, montgomery_matches_wide_division) {
    uint64_t seed = 1;
    for (uint32_t i = 0; i < 200000; i++) {
        const uint64_t n = edgy(&seed, UINT64_MAX) | 3;
        const uint64_t modulus = n - (n > 3 && i % 2 == 0 ? 2 : 0);
        const uint64_t a = edgy(&seed, modulus - 1), b = edgy(&seed, modulus - 1);
        const struct montgomery ring = montgomery_for(modulus);
        const uint64_t held = montgomery_multiply(&ring, a, montgomery_converter(&ring));
        require(modulus * ring.inverse == 1 && held == ((uint128_t)a << 64) % modulus &&
                    montgomery_multiply(&ring, held, b) == (uint128_t)a * b % modulus &&
                    add_mod(a, b, modulus) == ((uint128_t)a + b) % modulus &&
                    subtract_mod(a, b, modulus) == ((uint128_t)a + modulus - b) % modulus,
                "%" PRIu64 " and %" PRIu64 " mod %" PRIu64, a, b, modulus);
    }
}

Test(arithmetic, binary_gcd_matches_euclid) {
    uint64_t seed = 2;
    for (uint32_t i = 0; i < 50000; i++) {
        const uint64_t common = seeded_magnitude(&seed, 1, UINT32_MAX) | 1;
        const uint64_t any = edgy(&seed, UINT64_MAX / common) * common;
        const uint64_t odd = (edgy(&seed, UINT64_MAX / common - 1) | 1) * common;
        uint64_t a = odd;
        for (uint64_t b = any; b != 0;) {
            const uint64_t rest = a % b;
            a = b;
            b = rest;
        }
        require(gcd_with_odd(any, odd) == a, "gcd(%" PRIu64 ", %" PRIu64 ")", any, odd);
    }
}

static uint128_t raise_to(const uint64_t base, const uint32_t power) {
    uint128_t product = 1;
    for (uint32_t i = 0; i < power; i++) {
        product *= base;
    }
    return product;
}

static void check_roots(const uint64_t n) {
    const uint64_t roots[] = {square_root(n), cube_root(n)};
    for (uint32_t i = 0; i < COUNT_OF(roots); i++) {
        require(raise_to(roots[i], i + 2) <= n && raise_to(roots[i] + 1, i + 2) > n,
                "root %" PRIu32 " of %" PRIu64, i + 2, n);
    }
}

Test(arithmetic, roots_are_exact_beside_every_kind_of_power) {
    static const uint64_t LARGEST_BASES[] = {UINT32_MAX, 2642245, UINT16_MAX};
    uint64_t seed = 3;
    for (uint32_t i = 0; i < 90000; i++) {
        const uint64_t power = (uint64_t)raise_to(edgy(&seed, LARGEST_BASES[i % 3]), i % 3 + 2);
        check_roots(power - 1);
        check_roots(power);
        check_roots(edgy(&seed, UINT64_MAX));
    }
}

Test(arithmetic, helpers_hold_at_the_ends_of_64_bits) {
    cr_assert_eq(add_saturating(UINT64_MAX - 2, 1), UINT64_MAX - 1);
    cr_assert_eq(add_saturating(UINT64_MAX - 1, 2), UINT64_MAX);
    cr_assert_eq(divide_up(UINT64_MAX, 2), UINT64_C(1) << 63);
    cr_assert_eq(divide_up(0, 7), 0);
    cr_assert_eq(multiply_high(UINT64_MAX, UINT64_MAX), UINT64_MAX - 1);
    for (uint32_t bit = 0; bit < 64; bit++) {
        cr_assert_eq(lowest_bit(UINT64_MAX << bit), bit);
        cr_assert_eq(highest_bit(UINT64_MAX >> bit), 63 - bit);
    }
}
