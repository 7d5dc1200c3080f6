// Lenstra's elliptic curve method, one curve at a time, in Montgomery's form and without any
// inversion. A curve finds a prime p when its order mod p has only small factors. What it
// computes depends on the bound alone, so GPU lanes stay together.
//
// This file is included once for each width. RESIDUE is the integer type, and SIZED(name) gives a
// name its prefix for that width.
#ifndef ECM_CONSTANTS
#define ECM_CONSTANTS

#include "kernels/math/primality.h"

enum {
    SMALL_PRIME_BOUND = 256,
    ECM_GIANT_STEP = 2 * WHEEL,
    ECM_BABY_STEPS = 8,    // the residues of the wheel
    ECM_SECOND_BOUND = 30, // times the first
};

// For odd n below 59^2.
MATH_INLINE bool is_small_odd_prime(const uint32_t n) {
    const uint64_t bits = n < 128 ? UINT64_C(0x816d129a64b4cb6e) : UINT64_C(0x2196820d864a4c32);
    return n < SMALL_PRIME_BOUND ? (bits >> n / 2 % 64 & 1) != 0 : !has_tiny_factor(n);
}

#define RING struct SIZED(montgomery)
#define CURVE struct SIZED(curve)
#define POINT struct SIZED(curve_point)
#define TIMES(a, b) SIZED(montgomery_multiply)(&curve->ring, a, b)
#define SQUARE(a) SIZED(montgomery_square)(&curve->ring, a)
#define PLUS(a, b) SIZED(add_mod)(a, b, curve->ring.modulus)
#define MINUS(a, b) SIZED(subtract_mod)(a, b, curve->ring.modulus)
#endif

// Stein's binary method; each round drops at least one of the operands' bits.
MATH_INLINE RESIDUE SIZED(gcd_with_odd)(RESIDUE any, RESIDUE odd) {
    for (uint32_t round = 0; round < 16 * sizeof any && any != 0; round++) {
        any >>= SIZED(lowest_bit)(any);
        const RESIDUE smaller = any < odd ? any : odd;
        any = (any > odd ? any : odd) - smaller;
        odd = smaller;
    }
    return odd;
}

// Multiplies `term` into a product whose gcd with the modulus is taken at the end. A term that
// would bring in all the remaining factors is left out, so that gcd is never the modulus itself.
MATH_INLINE RESIDUE SIZED(gather_term)(const RING *ring, const RESIDUE product,
                                       const RESIDUE term) {
    const RESIDUE next = SIZED(montgomery_multiply)(ring, product, term);
    return next == 0 ? product : next;
}

// x / z; the neutral point has z = 0.
POINT {
    RESIDUE x, z;
};

// By^2 = x^3 + Ax^2 + x, with (A + 2) / 4 held as a fraction.
CURVE {
    RING ring;
    RESIDUE numerator, denominator;
};

MATH_INLINE POINT SIZED(point_double)(const CURVE *curve, const POINT p) {
    const RESIDUE sum = SQUARE(PLUS(p.x, p.z));
    const RESIDUE difference = SQUARE(MINUS(p.x, p.z));
    const RESIDUE cross = MINUS(sum, difference);
    const RESIDUE scaled = TIMES(difference, curve->denominator);
    const RESIDUE slope = PLUS(scaled, TIMES(cross, curve->numerator));
    const POINT twice = {TIMES(sum, scaled), TIMES(cross, slope)};
    return twice;
}

// p + q, given p - q.
MATH_INLINE POINT SIZED(point_add)(const CURVE *curve, const POINT p, const POINT q,
                                   const POINT difference) {
    const RESIDUE left = TIMES(MINUS(p.x, p.z), PLUS(q.x, q.z));
    const RESIDUE right = TIMES(PLUS(p.x, p.z), MINUS(q.x, q.z));
    const POINT sum = {TIMES(difference.z, SQUARE(PLUS(left, right))),
                       TIMES(difference.x, SQUARE(MINUS(left, right)))};
    return sum;
}

// Montgomery's ladder, for odd `times` >= 3.
MATH_INLINE POINT SIZED(point_multiply)(const CURVE *curve, const POINT p, const uint32_t times) {
    POINT low = p;
    POINT high = SIZED(point_double)(curve, p);
    for (uint32_t bit = highest_bit(times) - 1; bit > 0; bit--) {
        const bool set = (times >> bit & 1) != 0;
        const POINT sum = SIZED(point_add)(curve, low, high, p);
        const POINT twice = SIZED(point_double)(curve, set ? high : low);
        low = set ? sum : twice;
        high = set ? twice : sum;
    }
    return SIZED(point_add)(curve, low, high, p);
}

// Suyama's curve for sigma >= 6, whose order is a multiple of 12, and a point on it.
MATH_INLINE POINT SIZED(curve_choose)(CURVE *curve, const uint32_t sigma) {
    const RESIDUE converter = SIZED(montgomery_converter)(&curve->ring);
    const RESIDUE u = TIMES((uint64_t)sigma * sigma - 5, converter);
    const RESIDUE v = TIMES((uint64_t)sigma * 4, converter);
    const RESIDUE apart = MINUS(v, u);
    const POINT start = {TIMES(SQUARE(u), u), TIMES(SQUARE(v), v)};
    curve->numerator = TIMES(TIMES(SQUARE(apart), apart), PLUS(PLUS(u, u), PLUS(u, v)));
    curve->denominator = TIMES(TIMES(start.x, v), TIMES(16, converter));
    return start;
}

// Multiplies by every prime power up to `bound`. As in gather_term, a step that would find all
// the factors at once is left out.
MATH_INLINE POINT SIZED(ecm_first_stage)(const CURVE *curve, POINT point, const uint32_t bound) {
    for (uint32_t power = 2; power <= 4 * bound; power *= 2) {
        const POINT next = SIZED(point_double)(curve, point);
        point = next.z == 0 ? point : next;
    }
    for (uint32_t prime = 3; prime <= bound; prime += 2) {
        if (!is_small_odd_prime(prime)) {
            continue;
        }
        for (uint32_t power = prime; power <= bound; power *= prime) {
            const POINT next = SIZED(point_multiply)(curve, point, prime);
            point = next.z == 0 ? point : next;
        }
    }
    return point;
}

// The multiples of a point by the residues of the wheel, in any order. Returns its multiple by
// ECM_GIANT_STEP.
MATH_INLINE POINT SIZED(ecm_baby_steps)(const CURVE *curve, const POINT point,
                                        POINT babies[ECM_BABY_STEPS]) {
    const POINT twice = SIZED(point_double)(curve, point);
    POINT before = point; // times -1, which has the same x
    POINT multiple = point;
    MATH_UNROLL
    for (uint32_t i = 0; i < ECM_BABY_STEPS; i++) {
        babies[i] = point;
    }
    for (uint32_t times = 3; times <= WHEEL + 1; times += 2) {
        const POINT next = SIZED(point_add)(curve, multiple, twice, before);
        before = multiple;
        multiple = next;
        if (times < WHEEL && wheel_has(times)) {
            MATH_UNROLL
            for (uint32_t i = 1; i < ECM_BABY_STEPS; i++) {
                babies[i - 1] = babies[i];
            }
            babies[ECM_BABY_STEPS - 1] = multiple;
        }
    }
    return SIZED(point_add)(curve, multiple, before, twice);
}

// Allows the order one more prime, 60g + b or 60g - b: then the points 60g and b have equal x.
MATH_INLINE RESIDUE SIZED(ecm_second_stage)(const CURVE *curve, const POINT point,
                                            const uint32_t bound) {
    POINT babies[ECM_BABY_STEPS];
    RESIDUE baby_products[ECM_BABY_STEPS];
    const POINT stride = SIZED(ecm_baby_steps)(curve, point, babies);
    MATH_UNROLL
    for (uint32_t i = 0; i < ECM_BABY_STEPS; i++) {
        baby_products[i] = TIMES(babies[i].x, babies[i].z);
    }
    POINT giant = stride;
    POINT ahead = SIZED(point_double)(curve, stride);
    RESIDUE product = SIZED(gather_term)(&curve->ring, curve->ring.one, point.z);
    for (uint32_t reached = WHEEL; reached < bound; reached += ECM_GIANT_STEP) {
        const RESIDUE giant_product = TIMES(giant.x, giant.z);
        MATH_UNROLL
        for (uint32_t i = 0; i < ECM_BABY_STEPS; i++) {
            // giant.x * baby.z - baby.x * giant.z, in one multiplication.
            const RESIDUE mixed = TIMES(MINUS(giant.x, babies[i].x), PLUS(giant.z, babies[i].z));
            const RESIDUE excess = MINUS(giant_product, baby_products[i]);
            product = SIZED(gather_term)(&curve->ring, product, MINUS(mixed, excess));
        }
        const POINT next = SIZED(point_add)(curve, ahead, stride, giant);
        giant = ahead;
        ahead = next;
    }
    return product;
}

// A divisor of the modulus other than itself: 1 if this curve found none. `bound` is below 59^2,
// and the curve costs about 30 multiplications for each unit of it.
MATH_INLINE RESIDUE SIZED(ecm_divisor)(const RING *ring, const uint32_t sigma,
                                       const uint32_t bound) {
    CURVE curve = {*ring, 0, 0};
    const POINT start = SIZED(curve_choose)(&curve, sigma);
    const POINT point = SIZED(ecm_first_stage)(&curve, start, bound);
    const RESIDUE product = SIZED(ecm_second_stage)(&curve, point, ECM_SECOND_BOUND * bound);
    return SIZED(gcd_with_odd)(product, ring->modulus);
}

#undef RESIDUE
#undef SIZED
