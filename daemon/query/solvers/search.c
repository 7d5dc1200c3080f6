// /next and /prev in a residue class or past 2^128, and /isprime there: test candidates one by one.
// Past 128 bits a test is GMP's Baillie-PSW. It cannot be interrupted, so it is a step of its own,
// and a sieve first strikes out the candidates that it would be wasted on.
#include <gmp.h>
#include <math.h>

#include "daemon/query/plan/selection.h"
#include "daemon/query/solver.h"
#include "kernels/math/wide/primality.h"

enum {
    CANDIDATES_A_STEP = 256,
    WINDOW = 1 << 14, // candidates sieved at once: the mean gap at 2^8192 is a third of it
    SIEVING_PRIMES_A_STEP = 1024,
    BAILLIE_PSW_ROUNDS = 24, // with no more than these, GMP adds no random bases
};

struct search {
    struct big candidate; // here it has limbs at any size
    uint128_t stride;
    bool upward, is_last, is_spent;
    // The sieve of the window that starts at `place` candidates before this one.
    uint32_t place, next_prime, depth;
    uint64_t struck[WINDOW / 64];
};

static void trim(struct big *number) {
    while (number->count > 0 && number->limbs[number->count - 1] == 0) {
        number->count--;
    }
}

static void set(struct big *number, const uint128_t value) {
    number->limbs[0] = (uint64_t)value;
    number->limbs[1] = high_half(value);
    number->count = 2;
    trim(number);
}

// The limbs above the count are 0.
static uint128_t low_bits(const struct big *number) {
    return (uint128_t)number->limbs[1] << 64 | number->limbs[0];
}

static uint128_t remainder_of(const struct big *number, const uint128_t modulus) {
    if (number->count <= 2) {
        return low_bits(number) % modulus;
    }
    mp_limb_t quotient[BIG_MAX_LIMBS], rest[2] = {0};
    const mp_limb_t divisor[2] = {(uint64_t)modulus, high_half(modulus)};
    mpn_tdiv_qr(quotient, rest, 0, number->limbs, (mp_size_t)number->count, divisor,
                divisor[1] != 0 ? 2 : 1);
    return (uint128_t)rest[1] << 64 | rest[0];
}

// Marks the search as spent if that would go below 0.
static void move(struct search *search, const uint128_t distance) {
    struct big *number = &search->candidate;
    const mp_limb_t limbs[2] = {(uint64_t)distance, high_half(distance)};
    number->count = min_u64(max_u64(number->count, 2) + 1, BIG_MAX_LIMBS);
    search->is_spent |= (search->upward ? mpn_add : mpn_sub)(
                            number->limbs, number->limbs, (mp_size_t)number->count, limbs, 2) != 0;
    trim(number);
}

static void find_first_candidate(struct search *search, const struct query *query) {
    const uint128_t modulus = search->stride;
    const uint128_t residue = query->options[OPTION_REM] % modulus;
    const uint128_t divisor = common_divisor(modulus, residue);
    if (divisor > 1) {
        // It divides every member, so no other member is prime.
        const bool is_beyond =
            search->upward ? divisor > query->n : divisor < query->n || query->big_n.count != 0;
        memset(&search->candidate, 0, sizeof search->candidate);
        set(&search->candidate, divisor);
        search->is_spent = divisor % modulus != residue || !is_beyond;
        search->is_last = true;
        return;
    }
    move(search, 1);
    const uint128_t rest = remainder_of(&search->candidate, modulus);
    move(search, search->upward ? wide_subtract_mod(residue, rest, modulus)
                                : wide_subtract_mod(rest, residue, modulus));
}

static double plan(struct solver *solver) {
    const struct query *query = &solver->query;
    struct search *search = solver->state;
    search->upward = query->kind == QUERY_NEXT;
    search->stride = query_has(query, OPTION_MOD) ? query->options[OPTION_MOD] : 1;
    search->is_last = query->kind == QUERY_IS_PRIME;
    set(&search->candidate, query->n);
    if (query->big_n.count != 0) {
        search->candidate.count = query->big_n.count;
        memcpy(search->candidate.limbs, query->big_n.limbs, query->big_n.count * sizeof(uint64_t));
    }
    if (!search->is_last) {
        find_first_candidate(search, query);
    }
    const double bits = 64 * (double)search->candidate.count;
    if (bits <= 128 && search->stride >> 100 == 0) {
        return bits <= 64 ? 10e-6 : 100e-6;
    }
    search->depth = search->is_last ? 0 : (uint32_t)(bits * bits / 64);
    search->next_prime = 2;
    // One strong test, on one core. A prime takes about four, and a search one for every 35 bits.
    const double test_seconds = 2.5e-3 * pow(bits / 2048, 2.7);
    solver->has_long_steps = test_seconds > STEP_SECONDS;
    return test_seconds * (search->is_last ? 4 : 4 + bits / 35);
}

// Strikes each k for which the prime divides candidate + k * step.
static void strike(struct search *search, const uint32_t prime) {
    const uint64_t stride = (uint64_t)(search->stride % prime);
    if (stride == 0) {
        return; // the class is coprime to it
    }
    const uint64_t rest =
        mpn_mod_1(search->candidate.limbs, (mp_size_t)search->candidate.count, prime);
    uint64_t first = search->upward ? (prime - rest) % prime : rest;
    // Divides by the stride, by Fermat's little theorem.
    for (uint64_t power = stride, bits = stride == 1 ? 0 : prime - 2; bits != 0; bits /= 2) {
        first = bits % 2 != 0 ? first * power % prime : first;
        power = power * power % prime;
    }
    for (uint64_t k = first; k < WINDOW; k += prime) {
        search->struck[k / 64] |= UINT64_C(1) << k % 64;
    }
}

static bool passes(const struct big *number) {
    mpz_t view;
    return number->count <= 2
               ? wide_is_prime(low_bits(number))
               : mpz_probab_prime_p(mpz_roinit_n(view, number->limbs, (mp_size_t)number->count),
                                    BAILLIE_PSW_ROUNDS) != 0;
}

static enum step finish(struct solver *solver, const struct big *prime) {
    struct answer *answer = &solver->answer;
    const uint128_t value = prime->count > 2 ? ~(uint128_t)0 : low_bits(prime);
    solver_note_prime(solver, value);
    answer->value = solver->query.kind == QUERY_IS_PRIME ? 1 : value;
    if (solver->query.kind != QUERY_IS_PRIME && prime->count > 2) {
        answer->big_value = *prime;
    }
    return STEP_DONE;
}

static enum step step(struct solver *solver) {
    struct search *search = solver->state;
    struct big *candidate = &search->candidate;
    const size_t max_limbs = query_is_wide(&solver->query) ? BIG_MAX_LIMBS : 1;
    solver_note_source(solver, SOURCE_TEST);
    bool has_tested_big = false;
    for (uint32_t tests = 0; tests < CANDIDATES_A_STEP && !has_tested_big;) {
        if (search->is_spent || candidate->count > max_limbs) {
            return solver->query.kind == QUERY_IS_PRIME ? STEP_DONE : solver_fail_no_prime(solver);
        }
        for (uint32_t i = 0;
             candidate->count > 2 && search->place == 0 && search->next_prime < search->depth;
             i++) {
            if (i == SIEVING_PRIMES_A_STEP) {
                return STEP_MORE;
            }
            strike(search, search->next_prime);
            search->next_prime = (uint32_t)next_prime(search->next_prime);
        }
        // A small candidate may itself be the prime that struck it.
        if (candidate->count <= 1 ||
            (search->struck[search->place / 64] >> search->place % 64 & 1) == 0) {
            if (passes(candidate)) {
                return finish(solver, candidate);
            }
            has_tested_big = candidate->count > 2;
            tests++;
        }
        search->is_spent = search->is_last;
        move(search, search->stride);
        if (++search->place == WINDOW) {
            memset(search->struck, 0, sizeof search->struck);
            search->place = 0;
            search->next_prime = 2;
        }
    }
    // The tests that a search needs are spread exponentially.
    solver->done_seconds +=
        (solver->planned_seconds - solver->done_seconds) / (1 + 2 * (double)candidate->count);
    return STEP_MORE;
}

const struct solver_type search_solver = {sizeof(struct search), "ask about a smaller number", plan,
                                          step, NULL};
