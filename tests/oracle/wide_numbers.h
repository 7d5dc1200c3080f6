// Single numbers below 2^128: the inputs that are hardest to get right, and GMP's answers.
#pragma once

#include <gmp.h>

#include "tests/oracle/oracle.h"

uint128_t wide_decimal(const char *digits);

// For messages. The text lasts until the next call.
const char *wide_digits(uint128_t n);

void wide_to_gmp(mpz_t number, uint128_t n);
uint128_t wide_from_gmp(const mpz_t number); // 0 if it does not fit

// Of exactly `bits` bits: any such number, and one whose 32-bit limbs tend to the extremes.
uint128_t seeded_wide(uint64_t *seed, uint32_t bits);
uint128_t seeded_edgy(uint64_t *seed, uint32_t bits);

bool oracle_is_prime(uint128_t n);

// The nearest prime on one side of n, or 0 where there is none below 2^128.
uint128_t oracle_neighbour(uint128_t n, bool upwards);

// Fails the test unless `found` holds n's distinct primes below 2^64, ascending, and expands to n.
void oracle_check_wide_factors(uint128_t n, const struct wide_factorization *found);

// Composites that fool some test, of each kind.
enum impostor {
    IMPOSTOR_PUBLISHED,
    IMPOSTOR_MANY_LIARS,   // p(2p - 1), for which up to a quarter of all bases lie
    IMPOSTOR_CARMICHAEL,   // Chernick's (6k + 1)(12k + 1)(18k + 1)
    IMPOSTOR_ARNAULT,      // Carmichael numbers of three primes that are all 3 mod 4
    IMPOSTOR_TWINS,        // p(p + 2), often a Lucas pseudoprime
    IMPOSTOR_SQUARE,       // of a prime
    IMPOSTOR_PRIME_BOTTOM, // its low 64 bits are prime
    IMPOSTOR_KINDS,
};

// The impostor of that kind and index, of 65 to 128 bits.
uint128_t impostor(enum impostor kind, uint32_t index);

// Numbers that stall some way of factoring, in turn. Their second largest prime has at most
// `hardness` <= 64 bits, unless it is repeated or the number is published.
uint128_t wide_number_to_factor(uint32_t index, uint32_t hardness);
