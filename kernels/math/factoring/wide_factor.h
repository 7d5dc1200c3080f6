// Factoring below 2^128, as a state that many threads can work on: trial division, and then rounds
// of independent attempts on one composite, for as long as it takes.
#pragma once

#include "kernels/math/factoring/factor.h"
#include "kernels/math/wide/primality.h"

#define RESIDUE uint128_t
#define SIZED(name) wide_##name
#include "kernels/math/factoring/ecm.h"

// ECM's first bound. Each curve that fails raises it a step, which keeps it near the best for the
// least factor that can be left.
enum {
    WIDE_FIRST_BOUND = 40,
    WIDE_BOUND_STEP = 24,
    WIDE_BOUND_GROWTH = 4, // the most that one round multiplies it by, however many curves it had
    WIDE_MAX_BOUND = 2500, // 70,000 multiplications a curve
};

// What an attempt needs to know.
struct wide_target {
    uint128_t composite; // a divisor of what is left of the number, or 0 when that is finished
    uint32_t attempts;   // on this number so far
    uint32_t bound;
};

struct wide_factor_state {
    struct wide_target target;
    uint128_t rest; // the number without the primes found so far
    struct wide_factorization found;
};

MATH_INLINE bool wide_factor_finished(const struct wide_factor_state *state) {
    return state->target.composite == 0;
}

// n / odd, or 0 if that leaves a remainder.
MATH_INLINE uint128_t wide_exact_quotient(const uint128_t n, const uint64_t odd) {
    const uint128_t quotient = n * wide_odd_inverse(odd);
    return wide_multiply_high(quotient, odd) == 0 ? quotient : 0;
}

// If the odd n is a perfect power without a factor below SMALL_PRIME_BOUND, a divisor of it other
// than itself. Otherwise most likely 1. Raising to an odd power permutes the odd numbers mod 2^64,
// so the only possible root is a power too.
MATH_INLINE uint64_t wide_power_divisor(const uint128_t n) {
    const uint64_t square_root = wide_square_root(n);
    if ((uint128_t)square_root * square_root == n) {
        return square_root;
    }
    // 257^16 is too large, and a 15th power is a cube.
    for (uint32_t exponent = 3; exponent <= 13; exponent += 2) {
        uint64_t root = 1;
        uint64_t square = (uint64_t)n;
        for (uint64_t bits = odd_inverse(exponent); bits != 0; bits >>= 1, square *= square) {
            root *= bits % 2 != 0 ? square : 1;
        }
        if (root > 1 && wide_exact_quotient(n, root) > 1) {
            return root;
        }
    }
    return 1;
}

// Moves every power of an odd prime from `rest` to `found`, if it divides.
MATH_INLINE void wide_factor_record(struct wide_factor_state *state, const uint64_t prime) {
    uint128_t quotient = wide_exact_quotient(state->rest, prime);
    if (quotient == 0) {
        return;
    }
    uint64_t place = state->found.count++;
    for (; place > 0 && state->found.primes[place - 1] > prime; place--) {
        state->found.primes[place] = state->found.primes[place - 1];
    }
    state->found.primes[place] = prime;
    for (uint32_t power = 0; power < MAX_WIDE_FACTORS && quotient != 0; power++) {
        state->rest = quotient;
        quotient = wide_exact_quotient(quotient, prime);
    }
}

// Finds the next target, starting from a divisor of `rest`. Curves do poorly on perfect powers, so
// those are taken apart here. Primes from 256 up number at most 15, and each takes at most 15
// turns, as a turn drops at least one of them.
MATH_INLINE void wide_factor_settle(struct wide_factor_state *state, uint128_t divisor) {
    state->target.composite = 0;
    for (uint32_t turn = 0; turn < 15 * 15 && divisor > 1; turn++) {
        if (!wide_is_prime(divisor)) {
            const uint64_t root = wide_power_divisor(divisor);
            if (root == 1) {
                state->target.composite = divisor;
                return;
            }
            divisor = root;
        } else if (exceeds_64_bits(divisor)) {
            return; // only `rest` itself is ever this large
        } else {
            wide_factor_record(state, (uint64_t)divisor);
            divisor = state->rest;
        }
    }
}

// 0 and 1 get no factors. The state may be finished at once.
MATH_INLINE void wide_factor_start(struct wide_factor_state *state, const uint128_t n) {
    const uint32_t twos = n == 0 ? 0 : wide_lowest_bit(n);
    state->rest = n == 0 ? 1 : n >> twos;
    state->target.attempts = 0;
    state->target.bound = WIDE_FIRST_BOUND;
    state->found.count = twos != 0;
    for (uint32_t i = 0; i < MAX_WIDE_DISTINCT_FACTORS; i++) {
        state->found.primes[i] = i < state->found.count ? 2 : 0;
    }
    for (uint32_t divisor = 3; divisor < SMALL_PRIME_BOUND; divisor += 2) {
        if (is_small_odd_prime(divisor)) {
            wide_factor_record(state, divisor);
        }
    }
    wide_factor_settle(state, state->rest);
}

// One of the target's next attempts, numbered from 0. Returns the smaller part of a split, or 1.
MATH_INLINE uint64_t wide_factor_attempt(const struct wide_target *target, const uint32_t number) {
    const uint32_t attempt = target->attempts + number;
    if (!exceeds_64_bits(target->composite)) {
        return factor_attempt((uint64_t)target->composite, attempt);
    }
    const struct wide_montgomery ring = wide_montgomery_for(target->composite);
    const uint128_t divisor = wide_ecm_divisor(&ring, attempt + 6, target->bound);
    const uint128_t cofactor = ring.modulus * wide_odd_inverse(divisor);
    return (uint64_t)(divisor < cofactor ? divisor : cofactor);
}

// Takes in the best that a round of `attempts` on the current target returned.
MATH_INLINE void wide_factor_learn(struct wide_factor_state *state, const uint64_t divisor,
                                   const uint32_t attempts) {
    const uint64_t bound = state->target.bound;
    if (divisor > 1) {
        wide_factor_settle(state, divisor);
    } else if (exceeds_64_bits(state->target.composite)) {
        const uint64_t earned = bound + (uint64_t)attempts * WIDE_BOUND_STEP;
        state->target.bound =
            (uint32_t)min_u64(min_u64(earned, bound * WIDE_BOUND_GROWTH), WIDE_MAX_BOUND);
    }
}
