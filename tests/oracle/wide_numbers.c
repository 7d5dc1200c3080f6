#include "tests/oracle/wide_numbers.h"

uint128_t wide_decimal(const char *digits) {
    uint128_t n = 0;
    for (; *digits != '\0'; digits++) {
        n = n * 10 + (uint32_t)(*digits - '0');
    }
    return n;
}

const char *wide_digits(const uint128_t n) {
    static char text[48];
    const mp_limb_t limbs[] = {(uint64_t)n, (uint64_t)(n >> 64)};
    gmp_snprintf(text, sizeof text, "%Nu", limbs, (mp_size_t)2);
    return text;
}

void wide_to_gmp(mpz_t number, const uint128_t n) {
    mpz_import(number, 1, -1, sizeof n, 0, 0, &n);
}

uint128_t wide_from_gmp(const mpz_t number) {
    return mpz_size(number) > 2
               ? 0
               : (uint128_t)mpz_getlimbn(number, 1) << 64 | mpz_getlimbn(number, 0);
}

uint128_t seeded_wide(uint64_t *seed, const uint32_t bits) {
    const uint128_t high = seeded_bits(seed, 64);
    return (high << 64 | seeded_next(seed)) >> (128 - bits);
}

uint128_t seeded_edgy(uint64_t *seed, const uint32_t bits) {
    uint128_t n = 0;
    for (uint32_t i = 0; i < 4; i++) {
        const uint64_t any = seeded_next(seed);
        const uint32_t limbs[] = {0, 1, UINT32_MAX, UINT32_MAX - 1, 1U << 31, any >> 32, any >> 8};
        n = n << 32 | limbs[any % COUNT_OF(limbs)];
    }
    const uint128_t top = (uint128_t)1 << (bits - 1);
    return top | (n & (top - 1));
}

bool oracle_is_prime(const uint128_t n) {
    const mp_limb_t limbs[] = {(uint64_t)n, (uint64_t)(n >> 64)};
    mpz_t number;
    return mpz_probab_prime_p(mpz_roinit_n(number, limbs, 2), 25) != 0;
}

uint128_t oracle_neighbour(uint128_t n, const bool upwards) {
    while (n != (upwards ? ~(uint128_t)0 : 0)) {
        n = upwards ? n + 1 : n - 1;
        if (oracle_is_prime(n)) {
            return n;
        }
    }
    return 0;
}

void oracle_check_wide_factors(const uint128_t n, const struct wide_factorization *found) {
    require(found->count <= MAX_WIDE_DISTINCT_FACTORS, "the count for %s", wide_digits(n));
    uint128_t factors[MAX_WIDE_FACTORS];
    const uint32_t count = n == 0 ? 0 : wide_factorization_expand(n, found, factors);
    uint128_t rest = n == 0 ? 1 : n;
    uint64_t listed = 0;
    for (uint32_t i = 0; i < count; i++) {
        const uint128_t before = i == 0 ? 0 : factors[i - 1];
        require(factors[i] >= before && rest % factors[i] == 0 && oracle_is_prime(factors[i]),
                "factor %u of %s", i, wide_digits(n));
        rest /= factors[i];
        if (factors[i] != before && factors[i] >> 64 == 0) {
            require(listed < found->count && found->primes[listed] == factors[i],
                    "factor %u of %s is not listed", i, wide_digits(n));
            listed++;
        }
    }
    require(rest == 1 && listed == found->count, "the factors of %s", wide_digits(n));
}

static const char *const PUBLISHED_IMPOSTORS[] = {
    "318665857834031151167461",  // strong to the first 12 prime bases
    "3317044064679887385961981", // and to 13
    "164959812840562904431",     // to the seven bases that suffice below 2^64
    "2555929540142715989071",
    "32809426840359564991177172754241", // a Carmichael number of 18 primes
    "147573952589676412927",            // 2^67 - 1, strong to base 2
    "18446765840610228899",             // a strong Lucas pseudoprime
    "36893499962875080527",             // an extra strong one
    "18446744202558570721",             // the first and last squares of primes here
    "340282366920938461286658806734041124249",
    "18446744073709551621", // 2^64 + 5
    "340282366920938463463374607431768211455",
};

// The product of the numbers ratio * (p - 1) + 1, for the first p of a progression that makes them
// all prime.
static uint128_t product_of_primes(uint64_t p, const uint64_t step, const uint64_t ratios[3]) {
    for (;; p += step) {
        uint128_t product = 1;
        for (size_t i = 0; i < 3 && product != 0 && ratios[i] != 0; i++) {
            const uint128_t factor = (uint128_t)ratios[i] * (p - 1) + 1;
            product = oracle_is_prime(factor) ? product * factor : 0;
        }
        if (product != 0) {
            return product;
        }
    }
}

uint128_t impostor(const enum impostor kind, const uint32_t index) {
    uint64_t seed = index;
    const uint64_t half = seeded_bits(&seed, 33 + index % 31);
    const uint64_t third = seeded_bits(&seed, 22 + index % 19);
    uint128_t n = half;
    switch (kind) {
    case IMPOSTOR_MANY_LIARS:
        return product_of_primes(half | 1, 2, (const uint64_t[]){1, 2, 0});
    case IMPOSTOR_CARMICHAEL:
        return product_of_primes(third / 6 * 6 + 1, 6, (const uint64_t[]){1, 2, 3});
    case IMPOSTOR_ARNAULT:
        return product_of_primes(third / 180 * 180 + 151, 180, (const uint64_t[]){1, 5, 9});
    case IMPOSTOR_TWINS:
        do {
            n = oracle_neighbour(n, true);
        } while (!oracle_is_prime(n + 2));
        return n * (n + 2);
    case IMPOSTOR_SQUARE:
        n = oracle_neighbour(2 * n, false);
        return n * n;
    case IMPOSTOR_PRIME_BOTTOM:
        n = seeded_wide(&seed, 1 + index % 64) << 64 | oracle_neighbour(n, true);
        return oracle_is_prime(n) ? impostor(kind, index + 1) : n;
    default:
        return wide_decimal(PUBLISHED_IMPOSTORS[index % COUNT_OF(PUBLISHED_IMPOSTORS)]);
    }
}

// The first ones have broken other programs.
static const char *const PUBLISHED_TO_FACTOR[] = {
    "158909489063877810457",
    "222087527029934481871",
    "170141183460469231731687303715884105729",
    "340282366920938463463374607431768211355",
    "22222222222222222202111121111",
    "1198528981044337307280190876781",
    "3317044064679887385961981",
    "32809426840359564991177172754241",
    "340282366916762481464501809439235784127", // a cube
    "340282365336375215945099464469838299761", // a fourth power
    "340282366920938461286658806734041124249", // the last square of a prime
    "18446744073709551616",
    "170141183460469231731687303715884105728", // the most factors
    "232862364358497360900063316880507363070", // the most distinct ones
    "340282366920938463463374607431768211455",
    "0",
    "1",
};

static uint128_t seeded_prime(uint64_t *seed, const uint32_t bits) {
    return oracle_neighbour(seeded_wide(seed, bits) | 3, false);
}

// Multiplies in as many primes as fit: `prime` each time, or those that follow it.
static uint128_t fill_with(uint128_t n, uint128_t prime, const bool distinct) {
    while (prime != 0 && n <= ~(uint128_t)0 / prime) {
        n *= prime;
        prime = distinct ? oracle_neighbour(prime, true) : prime;
    }
    return n;
}

uint128_t wide_number_to_factor(const uint32_t index, const uint32_t hardness) {
    enum { KINDS = 7 };
    if (index < COUNT_OF(PUBLISHED_TO_FACTOR)) {
        return wide_decimal(PUBLISHED_TO_FACTOR[index]);
    }
    uint64_t seed = index;
    const uint32_t turn = index / KINDS;
    const uint32_t bits = 9 + turn % (hardness - 8);
    const uint128_t prime = seeded_prime(&seed, bits);
    switch (index % KINDS) {
    case 0:
        return seeded_edgy(&seed, 1 + turn % (2 * hardness));
    case 1:
        return prime * seeded_prime(&seed, 128 - bits);
    case 2:
        return prime * seeded_prime(&seed, bits);
    case 3: // every exponent from 2 to 15
        return fill_with(1, seeded_prime(&seed, 9 + turn % 56), false);
    case 4: // a curve tends to find all of these at once
        return fill_with(1, prime, true);
    case 5: // a power, spoiled by another prime
        return fill_with(seeded_prime(&seed, 9 + turn % 11), prime, false);
    default: // a power of a composite
        return fill_with(1, prime * seeded_prime(&seed, 9 + turn % 11), false);
    }
}
