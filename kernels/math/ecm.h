// Lenstra's elliptic curve method, one curve at a time, in Montgomery's form and without any
// inversion. A curve finds a prime p when its order mod p has only small factors. What it
// computes depends on the bound alone, so GPU lanes stay together.
#pragma once

#include "kernels/math/factor_parts.h"
#include "kernels/math/wheel.h"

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
