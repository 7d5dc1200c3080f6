// Factoring as a state machine, so that a GPU can run it in launches of bounded length: trial
// division, two short runs of rho, then a new elliptic curve each round for as long as it takes.
// The method depends on the round alone, so lanes that started together stay together.
#pragma once

#include "kernels/math/factorization.h"
#include "kernels/math/montgomery.h"
#include "kernels/math/primality.h"
#include "kernels/math/roots.h"
#include "kernels/math/wheel.h"

// Arrays stay in a GPU's registers only if every index is a constant.
#ifdef __CUDA_ARCH__
#define MATH_UNROLL _Pragma("unroll")
#else
#define MATH_UNROLL
#endif

enum { SMALL_PRIME_BOUND = 256 };

// For odd n below SMALL_PRIME_BOUND.
MATH_INLINE bool is_small_odd_prime(const uint32_t n) {
    const uint64_t bits = n < 128 ? UINT64_C(0x816d129a64b4cb6e) : UINT64_C(0x2196820d864a4c32);
    return (bits >> n / 2 % 64 & 1) != 0;
}

// Stein's binary method; each round drops at least one of the operands' 128 bits.
MATH_INLINE uint64_t gcd_with_odd(uint64_t any, uint64_t odd) {
    for (uint32_t round = 0; round < 128 && any != 0; round++) {
        any >>= lowest_bit(any);
        const uint64_t smaller = min_u64(any, odd);
        any = max_u64(any, odd) - smaller;
        odd = smaller;
    }
    return odd;
}

// Multiplies `term` into a product whose gcd with the modulus is taken at the end. A term that
// would bring in all the remaining factors is left out, so that gcd is never the modulus itself.
MATH_INLINE uint64_t gather_term(const struct montgomery *ring, const uint64_t product,
                                 const uint64_t term) {
    const uint64_t next = montgomery_multiply(ring, product, term);
    return next == 0 ? product : next;
}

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
            runner = add_mod(montgomery_multiply(ring, runner, runner), increment, n);
            if (step >= lap) {
                product = gather_term(ring, product, subtract_mod(marker, runner, n));
            }
        }
    }
    return gcd_with_odd(product, n);
}

// Lenstra's elliptic curve method, one curve at a time, in Montgomery's form and without any
// inversion. A curve finds a prime p when its order mod p has only small factors. What it
// computes depends on the bound alone, so GPU lanes stay together.

enum {
    ECM_GIANT_STEP = 2 * WHEEL,
    ECM_BABY_STEPS = 8,    // the residues of the wheel
    ECM_SECOND_BOUND = 30, // times the first
};

// x / z; the neutral point has z = 0.
struct curve_point {
    uint64_t x, z;
};

// By^2 = x^3 + Ax^2 + x, with (A + 2) / 4 held as a fraction.
struct curve {
    struct montgomery ring;
    uint64_t numerator, denominator;
};

MATH_INLINE uint64_t curve_times(const struct curve *curve, const uint64_t a, const uint64_t b) {
    return montgomery_multiply(&curve->ring, a, b);
}

MATH_INLINE uint64_t curve_plus(const struct curve *curve, const uint64_t a, const uint64_t b) {
    return add_mod(a, b, curve->ring.modulus);
}

MATH_INLINE uint64_t curve_minus(const struct curve *curve, const uint64_t a, const uint64_t b) {
    return subtract_mod(a, b, curve->ring.modulus);
}

MATH_INLINE uint64_t curve_square(const struct curve *curve, const uint64_t a) {
    return curve_times(curve, a, a);
}

MATH_INLINE struct curve_point point_double(const struct curve *curve, const struct curve_point p) {
    const uint64_t sum = curve_square(curve, curve_plus(curve, p.x, p.z));
    const uint64_t difference = curve_square(curve, curve_minus(curve, p.x, p.z));
    const uint64_t cross = curve_minus(curve, sum, difference);
    const uint64_t scaled = curve_times(curve, difference, curve->denominator);
    const uint64_t slope = curve_plus(curve, scaled, curve_times(curve, cross, curve->numerator));
    const struct curve_point twice = {curve_times(curve, sum, scaled),
                                      curve_times(curve, cross, slope)};
    return twice;
}

// p + q, given p - q.
MATH_INLINE struct curve_point point_add(const struct curve *curve, const struct curve_point p,
                                         const struct curve_point q,
                                         const struct curve_point difference) {
    const uint64_t left =
        curve_times(curve, curve_minus(curve, p.x, p.z), curve_plus(curve, q.x, q.z));
    const uint64_t right =
        curve_times(curve, curve_plus(curve, p.x, p.z), curve_minus(curve, q.x, q.z));
    const struct curve_point sum = {
        curve_times(curve, difference.z, curve_square(curve, curve_plus(curve, left, right))),
        curve_times(curve, difference.x, curve_square(curve, curve_minus(curve, left, right)))};
    return sum;
}

// Montgomery's ladder, for odd `times`.
MATH_INLINE struct curve_point point_multiply(const struct curve *curve, const struct curve_point p,
                                              const uint32_t times) {
    if (times == 1) {
        return p;
    }
    struct curve_point low = p;
    struct curve_point high = point_double(curve, p);
    for (uint32_t bit = highest_bit(times) - 1; bit > 0; bit--) {
        const bool set = (times >> bit & 1) != 0;
        const struct curve_point sum = point_add(curve, low, high, p);
        const struct curve_point twice = point_double(curve, set ? high : low);
        low = set ? sum : twice;
        high = set ? twice : sum;
    }
    return point_add(curve, low, high, p);
}

// Suyama's curve for sigma >= 6, whose order is a multiple of 12, and a point on it.
MATH_INLINE struct curve_point curve_choose(struct curve *curve, const uint32_t sigma) {
    const uint64_t converter = montgomery_converter(&curve->ring);
    const uint64_t u = curve_times(curve, (uint64_t)sigma * sigma - 5, converter);
    const uint64_t v = curve_times(curve, (uint64_t)sigma * 4, converter);
    const uint64_t apart = curve_minus(curve, v, u);
    const uint64_t three_u = curve_plus(curve, u, curve_plus(curve, u, u));
    const struct curve_point start = {curve_times(curve, curve_square(curve, u), u),
                                      curve_times(curve, curve_square(curve, v), v)};
    curve->numerator = curve_times(curve, curve_times(curve, curve_square(curve, apart), apart),
                                   curve_plus(curve, three_u, v));
    curve->denominator =
        curve_times(curve, curve_times(curve, start.x, v), curve_times(curve, 16, converter));
    return start;
}

// Multiplies by every prime power up to `bound`. As in gather_term, a step that would find all
// the factors at once is left out.
MATH_INLINE struct curve_point ecm_first_stage(const struct curve *curve, struct curve_point point,
                                               const uint32_t bound) {
    for (uint32_t power = 2; power <= 4 * bound; power *= 2) {
        const struct curve_point next = point_double(curve, point);
        point = next.z == 0 ? point : next;
    }
    for (uint32_t prime = 3; prime <= bound; prime += 2) {
        for (uint32_t power = prime; is_small_odd_prime(prime) && power <= bound; power *= prime) {
            const struct curve_point next = point_multiply(curve, point, prime);
            point = next.z == 0 ? point : next;
        }
    }
    return point;
}

// Allows the order one more prime, 60g + b or 60g - b: then the points 60g and b have equal x.
MATH_INLINE uint64_t ecm_second_stage(const struct curve *curve, const struct curve_point point,
                                      const uint32_t bound) {
    struct curve_point babies[ECM_BABY_STEPS];
    uint64_t baby_products[ECM_BABY_STEPS];
    MATH_UNROLL
    for (uint32_t i = 0; i < ECM_BABY_STEPS; i++) {
        babies[i] = point_multiply(curve, point, wheel_number(i));
        baby_products[i] = curve_times(curve, babies[i].x, babies[i].z);
    }
    const struct curve_point stride =
        point_double(curve, point_double(curve, point_multiply(curve, point, ECM_GIANT_STEP / 4)));
    struct curve_point giant = stride;
    struct curve_point ahead = point_double(curve, stride);
    uint64_t product = gather_term(&curve->ring, curve->ring.one, point.z);
    for (uint32_t reached = WHEEL; reached < bound; reached += ECM_GIANT_STEP) {
        const uint64_t giant_product = curve_times(curve, giant.x, giant.z);
        MATH_UNROLL
        for (uint32_t i = 0; i < ECM_BABY_STEPS; i++) {
            // giant.x * baby.z - baby.x * giant.z, in one multiplication.
            const uint64_t mixed = curve_times(curve, curve_minus(curve, giant.x, babies[i].x),
                                               curve_plus(curve, giant.z, babies[i].z));
            const uint64_t excess = curve_minus(curve, giant_product, baby_products[i]);
            product = gather_term(&curve->ring, product, curve_minus(curve, mixed, excess));
        }
        const struct curve_point next = point_add(curve, ahead, stride, giant);
        giant = ahead;
        ahead = next;
    }
    return product;
}

// A divisor of the modulus other than itself: 1 if this curve found none. `bound` is below
// SMALL_PRIME_BOUND, and the curve costs about 30 multiplications for each unit of it.
MATH_INLINE uint64_t ecm_divisor(const struct montgomery *ring, const uint32_t sigma,
                                 const uint32_t bound) {
    struct curve curve = {*ring, 0, 0};
    const struct curve_point start = curve_choose(&curve, sigma);
    const struct curve_point point = ecm_first_stage(&curve, start, bound);
    return gcd_with_odd(ecm_second_stage(&curve, point, ECM_SECOND_BOUND * bound), ring->modulus);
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

// One bounded round, or nothing if the state is finished. Returns whether it is finished.
MATH_INLINE bool factor_advance(struct factor_state *state) {
    if (factor_finished(state)) {
        return true;
    }
    const struct montgomery ring = montgomery_for(state->target);
    const uint32_t round = state->round++;
    uint64_t divisor = 1;
    if (round < FACTOR_RHO_ROUNDS) {
        divisor = rho_divisor(&ring, round + 1);
    } else {
        const uint64_t bound = (uint64_t)(round - FACTOR_RHO_ROUNDS + 1) * FACTOR_BOUND_STEP;
        divisor = ecm_divisor(&ring, round + 6, (uint32_t)min_u64(bound, FACTOR_MAX_BOUND));
    }
    if (divisor > 1) {
        factor_settle(state, min_u64(divisor, ring.modulus / divisor));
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
