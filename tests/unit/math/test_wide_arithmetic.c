// 128-bit arithmetic against GMP, for moduli of every length and operands that strain the carries.
#include "kernels/math/wide/montgomery.h"
#include "tests/oracle/wide_numbers.h"

enum { EACH_LENGTH = 1500 };

static uint128_t seeded_residue(uint64_t *seed, const uint128_t n) {
    const uint128_t any = seeded_edgy(seed, (uint32_t)seeded_between(seed, 1, 128)) % n;
    return seeded_next(seed) % 2 == 0 ? any : n - 1 - any;
}

// (a * b + c) * 2^shift mod n.
static uint128_t by_gmp(const uint128_t a, const uint128_t b, const uint128_t c,
                        const uint32_t shift, const uint128_t n) {
    mpz_t total, operand;
    mpz_inits(total, operand, NULL);
    wide_to_gmp(total, a);
    wide_to_gmp(operand, b);
    mpz_mul(total, total, operand);
    wide_to_gmp(operand, c);
    mpz_add(total, total, operand);
    mpz_mul_2exp(total, total, shift);
    wide_to_gmp(operand, n);
    mpz_mod(total, total, operand);
    const uint128_t result = wide_from_gmp(total);
    mpz_clears(total, operand, NULL);
    return result;
}

Test(wide_arithmetic, matches_gmp_in_the_host_s_form_and_the_gpu_s) {
    uint64_t seed = 1;
    for (uint32_t i = 0; i < 127 * EACH_LENGTH; i++) {
        const uint128_t n = i < 100 ? ~(uint128_t)0 : seeded_edgy(&seed, 2 + i % 127) | 1;
        const uint128_t a = seeded_residue(&seed, n);
        const uint128_t b = seeded_residue(&seed, n);
        const uint128_t unreduced = i % 2 == 0 ? b : seeded_edgy(&seed, 128);
        const struct wide_montgomery ring = wide_montgomery_for(n);
        const uint128_t product = wide_montgomery_multiply(&ring, a, unreduced);
        const uint128_t sum = by_gmp(a, 1, b, 0, n);
        require(
            product < n && by_gmp(product, 1, 0, 128, n) == by_gmp(a, unreduced, 0, 0, n) &&
                limbs_montgomery_multiply(a, unreduced, n, (uint32_t)ring.inverse, 4) == product &&
                limbs_montgomery_multiply(unreduced, a, n, (uint32_t)ring.inverse, 4) == product,
            "a product mod %s", wide_digits(n));
        if (n >> 96 == 0) {
            const uint128_t shorter = limbs_montgomery_multiply(a, b, n, (uint32_t)ring.inverse, 3);
            require(shorter < n && by_gmp(shorter, 1, 0, 96, n) == by_gmp(a, b, 0, 0, n),
                    "a product of three limbs mod %s", wide_digits(n));
        }
        require(wide_add_mod(a, b, n) == sum && reduce_sum(a, b, 0, n) == sum &&
                    wide_subtract_mod(sum, b, n) == a,
                "a sum mod %s", wide_digits(n));
        require(ring.one == by_gmp(1, 1, 0, 128, n) &&
                    wide_montgomery_converter(&ring) == by_gmp(1, 1, 0, 256, n),
                "the constants of %s", wide_digits(n));
    }
}

Test(wide_arithmetic, remainders_and_roots_are_exact) {
    uint64_t seed = 2;
    for (uint32_t i = 0; i < 128 * EACH_LENGTH; i++) {
        const uint128_t n = seeded_edgy(&seed, 1 + i % 128);
        const uint32_t divisor = (uint32_t)seeded_magnitude(&seed, 1, UINT16_MAX);
        require(wide_remainder(n, divisor) == n % divisor, "%s mod %u", wide_digits(n), divisor);
        const uint128_t root = seeded_edgy(&seed, 1 + i % 64);
        require(wide_square_root(root * root) == root &&
                    wide_square_root(root * root - 1) == root - 1 &&
                    wide_square_root(root * root + 2 * root) == root,
                "round the square of %s", wide_digits(root));
    }
}
