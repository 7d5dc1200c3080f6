#include "tests/unit/formula/literal_terms.h"

#include <stdbool.h>

static struct literal_tables tables;

const struct literal_tables *literal_tables(void) {
    if (tables.mu[1] != 0) {
        return &tables;
    }
    tables.mu[1] = 1;
    tables.least_factor[1] = UINT32_MAX;
    uint32_t count = 0;
    for (uint32_t n = 2; n <= LITERAL_LIMIT; n++) {
        uint32_t factor = 2;
        while (n % factor != 0) {
            factor = factor * factor > n ? n : factor + 1;
        }
        if (factor == n) {
            tables.primes[count++] = n;
        }
        tables.pi[n] = count;
        tables.least_factor[n] = factor;
        tables.greatest_factor[n] = factor == n ? n : tables.greatest_factor[n / factor];
        tables.mu[n] = n / factor % factor == 0 ? 0 : -tables.mu[n / factor];
    }
    return &tables;
}

int64_t literal_phi(const int64_t n, const uint32_t level) {
    const uint32_t *primes = literal_tables()->primes;
    int64_t count = n;
    for (uint32_t j = 0; j < level && primes[j] <= n; j++) {
        count -= literal_phi(n / primes[j], j);
    }
    return count;
}

static int64_t pi(const int64_t n) {
    return tables.pi[n];
}

static int64_t prime(const int64_t j) {
    return tables.primes[j - 1];
}

static int64_t root(const int64_t n, const uint32_t degree) {
    for (int64_t next = 1;; next++) {
        int64_t power = 1;
        for (uint32_t i = 0; i < degree; i++) {
            power *= next;
        }
        if (power > n) {
            return next - 1;
        }
    }
}

static int64_t term_a(const int64_t x, const int64_t y, const int64_t x_star) {
    int64_t sum = 0;
    for (int64_t j = pi(x_star) + 1; j <= pi(root(x, 3)); j++) {
        for (int64_t i = j + 1; prime(i) * prime(i) * prime(j) <= x; i++) {
            const int64_t n = x / (prime(j) * prime(i));
            sum += (n >= y ? 1 : 2) * pi(n);
        }
    }
    return sum;
}

static int64_t term_sigma(const int64_t x, const int64_t y, const int64_t x_star) {
    const int64_t a = pi(y), b = pi(root(x, 3)), c = pi(root(x / y, 2));
    const int64_t d = pi(x_star), e = pi(root(x, 2));
    int64_t sum = a - 1 + (e * (e - 1) - a * (a - 1) + (a - b) * (a - b - 1)) / 2 +
                  a * (b - c + (d * (d - 3) - c * (c - 3)) / 2);
    for (int64_t j = d + 1; j <= b; j++) {
        const int64_t p = prime(j);
        const int64_t below_root = pi(root(x / p, 2));
        sum += (j - 1) * (j - 1) - 1; // S3, before it is summed in closed form
        sum += j <= c ? a * pi(x / (p * y)) : pi(x / (p * p));
        sum -= below_root * below_root;
    }
    return sum;
}

struct literal_terms literal_terms_for(const int64_t x, const int64_t y, const int64_t z,
                                       const uint32_t k) {
    literal_tables();
    int64_t x_star = (x + y * y - 1) / (y * y);
    x_star = x_star < root(x, 4) ? root(x, 4) : x_star;
    x_star = x_star > y ? y : x_star;
    x_star = x_star > root(x / y, 2) ? root(x / y, 2) : x_star;
    struct literal_terms terms = {x_star, .a = term_a(x, y, x_star),
                                  .sigma = term_sigma(x, y, x_star)};
    for (int64_t m = 1; m <= z; m++) {
        if (tables.mu[m] == 0 || tables.least_factor[m] <= prime(k) ||
            tables.greatest_factor[m] > y) {
            continue;
        }
        terms.phi0 += tables.mu[m] * literal_phi(x / m, k);
        for (uint32_t j = k + 1; j <= pi(x_star); j++) {
            const int64_t p = prime(j);
            const bool leaf = m > z / p && tables.least_factor[m] > p;
            if (leaf && m <= x / (p * p * p)) {
                terms.d -= tables.mu[m] * literal_phi(x / (p * m), j - 1);
            } else if (leaf) {
                terms.c -= tables.mu[m] * (pi(x / (p * m)) - j + 2);
            }
        }
    }
    return terms;
}
