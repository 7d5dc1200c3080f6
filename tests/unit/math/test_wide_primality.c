// Primality, searches and draws below 2^128, against GMP and the tests' own definitions.
#include "kernels/math/wide/random_prime.h"
#include "tests/oracle/wide_numbers.h"

static bool strong_by_definition(const uint128_t number, const uint32_t base) {
    mpz_t n, less, power;
    mpz_inits(n, less, power, NULL);
    wide_to_gmp(n, number);
    mpz_sub_ui(less, n, 1);
    const mp_bitcnt_t twos = mpz_scan1(less, 0);
    mpz_t odd;
    mpz_init(odd);
    mpz_tdiv_q_2exp(odd, less, twos);
    mpz_set_ui(power, base);
    mpz_powm(power, power, odd, n);
    bool passed = mpz_cmp_ui(power, 1) == 0;
    for (mp_bitcnt_t i = 0; i < twos; i++) {
        passed = passed || mpz_cmp(power, less) == 0;
        mpz_powm_ui(power, power, 2, n);
    }
    mpz_clears(n, less, power, odd, NULL);
    return passed;
}

// By powers of x in the ring of x^2 = x - Q, where x^k = U(k) x + c and V(k) = U(k) + 2c.
static bool lucas_by_definition(const uint128_t number) {
    mpz_t n, order, u, c, square, v;
    mpz_inits(n, order, u, c, square, v, NULL);
    wide_to_gmp(n, number);
    int64_t d = 5;
    while (!mpz_perfect_square_p(n) && mpz_si_kronecker(d, n) == 1) {
        d = d > 0 ? -d - 2 : 2 - d;
    }
    mpz_add_ui(order, n, 1);
    mpz_set_ui(c, 1);
    const mp_bitcnt_t twos = mpz_scan1(order, 0);
    bool passed = false;
    for (size_t bit = mpz_sizeinbase(order, 2) - 1; bit > 0; bit--) {
        mpz_mul(square, u, u);
        mpz_mul(u, u, c);
        mpz_mul_2exp(u, u, 1);
        mpz_add(u, u, square);
        mpz_mul(c, c, c);
        mpz_mul_si(square, square, (d - 1) / 4);
        mpz_add(c, c, square);
        if (mpz_tstbit(order, bit)) {
            mpz_mul_si(square, u, (d - 1) / 4);
            mpz_add(u, u, c);
            mpz_set(c, square);
        }
        mpz_mod(u, u, n);
        mpz_mod(c, c, n);
        mpz_set(v, u);
        mpz_addmul_ui(v, c, 2);
        passed = passed || (bit == twos && mpz_sgn(u) == 0) ||
                 (bit <= twos && mpz_divisible_p(v, n) != 0);
    }
    passed = passed && mpz_si_kronecker(d, n) == -1;
    mpz_clears(n, order, u, c, square, v, NULL);
    return passed;
}

// Each part is checked alone, as the others would hide its faults.
static void check_parts(const uint128_t n) {
    const struct wide_montgomery ring = wide_montgomery_for(n);
    const uint128_t converter = wide_montgomery_converter(&ring);
    const uint32_t base = 3 + (uint32_t)(n / 2 % 39);
    require(wide_passes_base_2(n) == strong_by_definition(n, 2) &&
                wide_passes_base(&ring, wide_montgomery_multiply(&ring, base, converter)) ==
                    strong_by_definition(n, base),
            "the strong tests of %s", wide_digits(n));
    require(wide_passes_lucas(n) == lucas_by_definition(n), "Lucas's test of %s", wide_digits(n));
}

Test(wide_primality, matches_gmp_at_every_length) {
    uint64_t seed = 1;
    for (uint32_t i = 0; i < 128 * 60; i++) {
        const uint128_t n = (i / 128 % 2 == 0 ? seeded_edgy : seeded_wide)(&seed, 1 + i % 128);
        const uint128_t next = oracle_neighbour(n, true);
        require(wide_is_prime(n) == oracle_is_prime(n) && wide_next_prime(n) == next &&
                    wide_previous_prime(n) == oracle_neighbour(n, false),
                "round %s", wide_digits(n));
        if (n > 64 && next != 0) {
            check_parts(n | 1);
            check_parts(next);
        }
    }
}

Test(wide_primality, matches_gmp_where_the_method_or_the_arithmetic_changes) {
    const uint128_t one = 1;
    const uint128_t places[] = {0, one << 64, MAX_PROVED_NUMBER, one << 96, one << 127};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        for (uint128_t n = places[i] - 400; n != places[i] + 400; n++) { // 0 stands for 2^128 too
            require(wide_is_prime(n) == oracle_is_prime(n) &&
                        wide_next_prime(n) == oracle_neighbour(n, true) &&
                        wide_previous_prime(n) == oracle_neighbour(n, false),
                    "round %s", wide_digits(n));
        }
    }
}

Test(wide_primality, crosses_the_published_maximal_gaps) {
    static const char *const GAPS[][2] = {{"18470057946260698231", "18470057946260699783"},
                                          {"20733746510561442863", "20733746510561444539"},
                                          {"68068810283234182907", "68068810283234184631"},
                                          {"101412319996363309069", "101412319996363310923"}};
    for (size_t i = 0; i < COUNT_OF(GAPS); i++) {
        cr_expect(wide_next_prime(wide_decimal(GAPS[i][0])) == wide_decimal(GAPS[i][1]));
        cr_expect(wide_previous_prime(wide_decimal(GAPS[i][1])) == wide_decimal(GAPS[i][0]));
    }
}

Test(wide_primality, rejects_impostors_of_every_kind) {
    uint32_t fool_base_2[IMPOSTOR_KINDS] = {0}, fool_lucas[IMPOSTOR_KINDS] = {0};
    for (enum impostor kind = 0; kind < IMPOSTOR_KINDS; kind++) {
        for (uint32_t i = 0; i < 150; i++) {
            const uint128_t n = impostor(kind, i);
            require(exceeds_64_bits(n) && !wide_is_prime(n), "%s passed", wide_digits(n));
            check_parts(n);
            fool_base_2[kind] += wide_passes_base_2(n);
            fool_lucas[kind] += wide_passes_lucas(n);
        }
    }
    cr_assert(fool_base_2[IMPOSTOR_MANY_LIARS] > 10 && fool_base_2[IMPOSTOR_CARMICHAEL] > 5 &&
              fool_base_2[IMPOSTOR_ARNAULT] > 10 && fool_lucas[IMPOSTOR_TWINS] > 5);
}

Test(wide_primality, the_proof_ends_just_before_the_first_composite_that_passes_it) {
    cr_assert(MAX_PROVED_NUMBER + 1 == wide_decimal("3317044064679887385961981"));
    cr_assert(wide_passes_base_2(MAX_PROVED_NUMBER + 1));
    cr_assert(wide_passes_odd_bases(MAX_PROVED_NUMBER + 1));
}

// OEIS A217255.
Test(wide_primality, the_lucas_test_has_selfridge_s_pseudoprimes) {
    static const uint32_t PSEUDOPRIMES[] = {5459,  5777,  10877, 16109, 18971, 22499,
                                            24569, 25199, 40309, 58519, 75077, 97439};
    size_t next = 0;
    for (uint32_t n = 13; next < COUNT_OF(PSEUDOPRIMES); n += 2) {
        require(wide_passes_lucas(n) == (is_prime(n) || n == PSEUDOPRIMES[next]), "%u", n);
        next += n == PSEUDOPRIMES[next];
    }
}

Test(wide_random, draws_below_2_64_are_the_narrow_ones) {
    uint64_t seed = 2;
    for (uint32_t i = 0; i < 4000; i++) {
        const uint64_t width = seeded_magnitude(&seed, RANDOM_MIN_WIDTH, UINT64_MAX);
        const uint64_t lo = seeded_between(&seed, 0, UINT64_MAX - width);
        require(wide_random_prime_draw(lo, lo + width, seed, i) ==
                    random_prime_draw(lo, lo + width, seed, i),
                "draw %u", i);
    }
}

Test(wide_random, every_prime_of_a_range_is_as_likely) {
    enum { WIDTH = 1500, EACH = 150 };
    const uint128_t starts[] = {((uint128_t)1 << 64) - WIDTH / 2, 0 - (uint128_t)WIDTH};
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        uint32_t hits[WIDTH] = {0}, primes = 0;
        for (uint32_t offset = 0; offset < WIDTH; offset++) {
            primes += oracle_is_prime(starts[i] + offset);
        }
        for (uint32_t draw = 0; draw < primes * EACH; draw++) {
            const uint128_t prime =
                wide_random_prime_draw(starts[i], starts[i] + WIDTH - 1, 3, draw);
            require(prime - starts[i] < WIDTH, "drew %s", wide_digits(prime));
            hits[prime - starts[i]]++;
        }
        for (uint32_t offset = 0; offset < WIDTH; offset++) {
            const uint32_t expected = oracle_is_prime(starts[i] + offset) ? EACH : 0;
            require(3 * hits[offset] >= 2 * expected && 3 * hits[offset] <= 4 * expected,
                    "%u hits at %u", hits[offset], offset); // four standard deviations
        }
    }
}

// A remainder of 128 random bits would favour the first third of this range twofold.
Test(wide_random, every_bit_of_a_long_range_is_fair) {
    enum { DRAWS = 3000 };
    uint32_t ones[128] = {0};
    for (uint32_t draw = 0; draw < DRAWS; draw++) {
        const uint128_t prime = wide_random_prime_draw(0, (uint128_t)3 << 126, 4, draw);
        for (uint32_t bit = 0; bit < 128; bit++) {
            ones[bit] += prime >> bit & 1;
        }
    }
    for (uint32_t bit = 1; bit < 128; bit++) {
        cr_assert_float_eq(ones[bit], DRAWS / (bit < 126 ? 2.0 : 3.0), 120, "bit %u", bit);
    }
}

Test(wide_random, a_range_without_primes_ends) {
    cr_assert(wide_random_prime_draw(0 - (uint128_t)158, ~(uint128_t)0, 1, 0) == 0);
}
