// The short divisions of the formula's kernels, at bounds that no count on the model can reach.
#include <criterion/criterion.h>

#include <random>

#include "kernels/cuda/formula/terms/arithmetic.cuh"

constexpr uint64_t STRETCH = (uint64_t)EASY_BATCH_PAGES * PAGE_NUMBERS;

// A tile's q run on from `least`, and its quotients are below least^2 and 2^45.
template <typename Number>
static void check_window(std::mt19937_64 &draw, const uint64_t least) {
    const uint64_t spread = (uint64_t)(EASY_TILE_PRIMES * log((double)least + 10000));
    const uint64_t end = least >> 23 != 0 ? UINT64_C(1) << 45 : least * least;
    const uint64_t width = min_u64(STRETCH, end);
    const uint64_t lo = draw() % (end - width + 1);
    const uint32_t shift = window_shift(least);
    for (const uint64_t q : {least, least + draw() % spread, least + spread}) {
        window_divisor<Number> divisor;
        divisor.set((Number)q, lo, shift);
        for (const uint64_t n : {UINT64_C(0), draw() % width, width - 1 - draw() % 100}) {
            for (const uint64_t rest : {UINT64_C(0), draw() % q, q - 1}) {
                const uint128_t u = (uint128_t)(lo + n) * q + rest;
                if (divisor.quotient((Number)u, (uint32_t)(u >> shift), lo) != n) {
                    cr_assert_fail("%lu * %lu + %lu, from %lu", lo + n, q, rest, lo);
                }
            }
        }
    }
}

// The error is greatest either side of where the shift steps.
Test(quotients, in_a_window_are_exact_for_every_size_of_prime) {
    std::mt19937_64 draw(1); // NOLINT(cert-msc32-c,cert-msc51-cpp): seeded on purpose
    for (uint32_t shift = 3; shift <= 34; shift++) {
        const uint64_t step = UINT64_C(3) << shift;
        for (uint32_t trial = 0; trial < 3000; trial++) {
            for (const uint64_t least : {step - 1, step, step + draw() % step}) {
                check_window<uint64_t>(draw, least);
                if (least < INT32_MAX - 30000) {
                    check_window<uint32_t>(draw, least);
                }
            }
        }
    }
}
