// The tables that the terms share: those that depend on no x, and the cofactors of one run.
#include "kernels/cuda/formula/term_kernels.h"
#include "kernels/cuda/sieve/planar.cuh"
#include "kernels/math/montgomery.h"

namespace {

DEVICE_INLINE uint32_t survivors_of(const uint32_t word, const uint32_t *primes,
                                    const uint32_t count) {
    uint32_t bits = ALL_LANES;
    for (uint32_t bit = 0; bit < WARP; bit++) {
        for (uint32_t i = 0; i < count; i++) {
            bits &= ~((uint32_t)(wheel_number(word * WARP + bit) % primes[i] == 0) << bit);
        }
    }
    return bits;
}

__global__ void fill_tables(formula_tables *tables, const uint32_t *small) {
    for (uint32_t i = grid_thread(); i < SMALL_PRIMES; i += grid_threads()) {
        const uint32_t p = small[i];
        tables->divisors[i] = {(uint32_t)odd_inverse(p), UINT32_MAX / p};
        tables->reciprocals[i] = UINT64_MAX / p;
        tables->step_fractions[i] = i < WHEEL_PRIMES ? 0 : fraction_of(minus_inverse_of_step(p), p);
        if (i < SURVIVOR_PERIOD_A) {
            tables->survivors_a[i] = survivors_of(i, small + WHEEL_PRIMES, 3);
        }
        if (i < SURVIVOR_PERIOD_B) {
            tables->survivors_b[i] = survivors_of(i, small + WHEEL_PRIMES + 3, 2);
        }
    }
}

DEVICE_INLINE bool is_listed_prime(const rank_entry *ranks, const uint32_t n) {
    return (ranks[n / WORD32_NUMBERS].flags >> wheel_bit(n % WORD32_NUMBERS) & 1) != 0;
}

// Trial division, which stops as soon as what is left is a prime.
DEVICE_INLINE uint16_t classify(const gpu_run &run, const uint32_t m) {
    if (m == 1) {
        return cofactor_code(NO_SMALL_FACTOR, false);
    }
    uint32_t rest = m;
    uint32_t least_factor = NO_SMALL_FACTOR;
    bool odd_count = true;
    bool composite = !is_listed_prime(run.list.ranks, rest);
    for (uint32_t i = WHEEL_PRIMES; composite && i < SMALL_PRIMES; i++) {
        const divisor p = run.tables->divisors[i];
        if (rest * p.inverse <= p.limit) {
            rest *= p.inverse;
            if (i < FORMULA_K || rest * p.inverse <= p.limit) {
                return 0;
            }
            least_factor = min(least_factor, run.list.small[i]);
            odd_count = !odd_count;
            composite = !is_listed_prime(run.list.ranks, rest);
        }
    }
    return rest > FORMULA_K_PRIME && rest <= run.plan.y ? cofactor_code(least_factor, odd_count)
                                                        : 0;
}

__global__ void classify_cofactors(const gpu_run run, const uint32_t from, const uint32_t to) {
    for (uint32_t slot = from + grid_thread(); slot < to; slot += grid_threads()) {
        run.cofactors[slot] = classify(run, wheel_number(slot));
    }
}

} // namespace

gpu_memory formula_tables_make(gpu *card, const prime_list *list) {
    const gpu_memory memory =
        gpu_allocate(card, MEMORY_LASTING, sizeof(formula_tables), "allocating tables");
    if (gpu_ok(card)) {
        formula_tables *tables = static_cast<formula_tables *>(memory.start);
        uint16_t phi[PHI_PERIOD];
        phi_table_fill(phi);
        gpu_upload(card, tables->phi, phi, sizeof phi);
        launch(card, fill_tables, striding(card, SMALL_PRIMES), tables, list->small);
    }
    return memory;
}

void cofactors_classify(gpu *card, const gpu_run *run, const uint32_t from, const uint32_t to) {
    launch(card, classify_cofactors, striding(card, to - from), *run, from, to);
}
