// Factoring as a state machine, so that a GPU can run it in launches of bounded length: trial
// division, two short runs of rho, then a new elliptic curve each round for as long as it takes.
// The method depends on the round alone, so lanes that started together stay together.
#pragma once

#include "kernels/math/factorization.h"
#include "kernels/math/montgomery.h"
#include "kernels/math/primality.h"
#include "kernels/math/roots.h"

#define RESIDUE uint64_t
#define SIZED(name) name
#include "kernels/math/factoring/ecm.h"

// A short run of Pollard's rho with Brent's cycle search: the cheapest way to factors of up to
// about 18 bits.

enum { RHO_MAX_LAP = 256 }; // about 1,500 multiplications in all

// A divisor of the modulus other than itself: 1 if the walk x -> x^2 + `increment` found none.
MATH_INLINE uint64_t rho_divisor(const struct montgomery *ring, const uint64_t increment) {
    const uint64_t n = ring->modulus;
    uint64_t runner = ring->one;
    uint64_t product = ring->one;
    for (uint32_t lap = 1; lap <= RHO_MAX_LAP; lap *= 2) {
        const uint64_t marker = runner;
        for (uint32_t step = 0; step < 2 * lap; step++) {
            runner = add_mod(montgomery_square(ring, runner), increment, n);
            if (step >= lap) {
                product = gather_term(ring, product, subtract_mod(marker, runner, n));
            }
        }
    }
    return gcd_with_odd(product, n);
}

enum {
    FACTOR_RHO_ROUNDS = 2,
    FACTOR_BOUND_STEP = 40, // ECM's first bound grows by this each round,
    FACTOR_MAX_BOUND = 200, // up to what suits a 32-bit factor: 6,000 multiplications a round
};

struct factor_state {
    uint64_t rest;   // the number without the primes found so far
    uint64_t target; // the composite divisor of `rest` being split, or 0 when finished
    uint32_t round;
    struct factorization found;
};

MATH_INLINE bool factor_finished(const struct factor_state *state) {
    return state->target == 0;
}

// Moves every power of a prime below 2^32 from `rest` to `found`.
MATH_INLINE void factor_record(struct factor_state *state, const uint32_t prime) {
    uint32_t place = state->found.count++;
    for (; place > 0 && state->found.primes[place - 1] > prime; place--) {
        state->found.primes[place] = state->found.primes[place - 1];
    }
    state->found.primes[place] = prime;
    for (uint32_t power = 0; power < MAX_FACTORS && state->rest % prime == 0; power++) {
        state->rest /= prime;
    }
}

// Finds the next target, starting from a divisor of `rest`. No curve splits a square, so those
// are taken apart here. Primes from 256 up number at most 7, and each takes at most 3 turns.
MATH_INLINE void factor_settle(struct factor_state *state, uint64_t divisor) {
    state->target = 0;
    for (uint32_t turn = 0; turn < 32 && divisor > 1; turn++) {
        const uint64_t root = square_root(divisor);
        if (root * root == divisor) {
            divisor = root;
        } else if (!is_prime(divisor)) {
            state->target = divisor;
            return;
        } else if (divisor > UINT32_MAX) {
            return; // only `rest` itself is ever this large
        } else {
            factor_record(state, (uint32_t)divisor);
            divisor = state->rest;
        }
    }
}

// 0 and 1 get no factors. The state may be finished at once.
MATH_INLINE void factor_start(struct factor_state *state, const uint64_t n) {
    state->rest = max_u64(n, 1);
    state->round = 0;
    state->found.count = 0;
    for (uint32_t i = 0; i < MAX_DISTINCT_FACTORS; i++) {
        state->found.primes[i] = 0;
    }
    if (state->rest % 2 == 0) {
        factor_record(state, 2);
    }
    for (uint32_t divisor = 3; divisor < SMALL_PRIME_BOUND; divisor += 2) {
        if (is_small_odd_prime(divisor) && state->rest % divisor == 0) {
            factor_record(state, divisor);
        }
    }
    factor_settle(state, state->rest);
}

// One bounded attempt on an odd composite. Returns the smaller part of a split, or 1.
MATH_INLINE uint64_t factor_attempt(const uint64_t composite, const uint32_t round) {
    const struct montgomery ring = montgomery_for(composite);
    uint64_t divisor = 1;
    if (round < FACTOR_RHO_ROUNDS) {
        divisor = rho_divisor(&ring, round + 1);
    } else {
        const uint64_t bound = (uint64_t)(round - FACTOR_RHO_ROUNDS + 1) * FACTOR_BOUND_STEP;
        divisor = ecm_divisor(&ring, round + 6, (uint32_t)min_u64(bound, FACTOR_MAX_BOUND));
    }
    return divisor == 1 ? 1 : min_u64(divisor, composite / divisor);
}

// One round, or nothing if the state is finished. Returns whether it is finished.
MATH_INLINE bool factor_advance(struct factor_state *state) {
    if (factor_finished(state)) {
        return true;
    }
    const uint64_t divisor = factor_attempt(state->target, state->round++);
    if (divisor > 1) {
        factor_settle(state, divisor);
    }
    return factor_finished(state);
}

// All the rounds at once, for the host: even the hardest numbers fall to one curve in ten.
static inline struct factorization factorize(const uint64_t n) {
    struct factor_state state;
    factor_start(&state, n);
    while (!factor_advance(&state)) {
    }
    return state.found;
}
