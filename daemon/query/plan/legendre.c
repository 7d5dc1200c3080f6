#include "daemon/query/plan/legendre.h"

#include "kernels/math/roots.h"

enum { LARGEST_ROOT = 1000 };
_Static_assert(LARGEST_ROOT *LARGEST_ROOT >= BACKEND_MIN_FORMULA_X, "the tables are too short");

// The recurrence only ever needs x / k and numbers up to the root, so it runs bottom-up over two
// tables of how many numbers from 2 up survive the primes so far.
uint64_t legendre_pi(const uint32_t x) {
    if (x < 2) {
        return 0;
    }
    const uint32_t root = (uint32_t)square_root(x);
    uint32_t through[LARGEST_ROOT + 1] = {0};  // [v]: up to v
    uint32_t quotient[LARGEST_ROOT + 1] = {0}; // [k]: up to x / k
    for (uint32_t i = 1; i <= root; i++) {
        through[i] = i - 1;
        quotient[i] = x / i - 1;
    }
    for (uint32_t p = 2; p <= root; p++) {
        const uint32_t smaller_primes = through[p - 1];
        if (through[p] == smaller_primes) {
            continue;
        }
        for (uint32_t k = 1; k <= root && k * p * p <= x; k++) {
            quotient[k] -=
                (k * p <= root ? quotient[k * p] : through[x / (k * p)]) - smaller_primes;
        }
        for (uint32_t v = root; v >= p * p; v--) {
            through[v] -= through[v / p] - smaller_primes;
        }
    }
    return quotient[1];
}
