// Builds M block by block. The primes up to sqrt(z) leave at most one larger factor, which shows
// as the difference between m and the product of those found.
#include "kernels/cpu/formula/member_table.h"

static const double block_cost = 10.0 * MEMBER_BLOCK;

struct factored_block {
    uint32_t products[MEMBER_BLOCK]; // of the factors found; 0 rules the number out
};

static bool prepare(struct formula_run *run, struct formula_work *work) {
    work->units = member_blocks(&run->plan);
    work->scratch_bytes = sizeof(struct factored_block);
    work->cost = block_cost * (double)work->units;
    run->members = formula_allocate(run, work->units * MEMBER_BLOCK, sizeof(int16_t));
    const uint32_t levels = rank_pi(run->ranks, run->plan.root4);
    run->multiples = formula_allocate(run, levels, sizeof *run->multiples);
    if (run->members == NULL || run->multiples == NULL) {
        return false;
    }
    for (uint32_t i = WHEEL_PRIMES; i < levels; i++) {
        run->multiples[i] = multiples_of(run->primes[i]);
    }
    return true;
}

// Primes come in descending order, so each is the least factor so far.
static void mark_factor(const struct multiples *multiples, const uint32_t first, int16_t *codes,
                        uint32_t *products) {
    const uint32_t p = multiples->prime;
    const uint32_t factor = p > FORMULA_K_PRIME ? p : 0;
    const uint32_t phase = first / 8 % p;
    for (uint32_t bit = 0; bit < 8; bit++) {
        const uint32_t byte =
            multiples->bytes[bit] + (multiples->bytes[bit] < phase ? p : 0) - phase;
        for (uint32_t i = byte * 8 + bit; i < MEMBER_BLOCK; i += 8 * p) {
            codes[i] = (int16_t)(p ^ ((uint32_t)codes[i] & 1));
            products[i] *= factor;
        }
    }
}

static void strike_square(const uint32_t square, const uint32_t first, uint32_t *products) {
    const uint32_t end = wheel_number(first + MEMBER_BLOCK);
    for (uint32_t m = (wheel_number(first) + square - 1) / square * square; m < end; m += square) {
        if (wheel_has(m)) {
            products[wheel_bit(m) - first] = 0;
        }
    }
}

static bool advance(const struct formula_run *run, void *state, struct formula_unit *unit) {
    (void)state;
    const uint32_t first = (uint32_t)unit->index * MEMBER_BLOCK;
    uint32_t *products = ((struct factored_block *)unit->scratch)->products;
    int16_t *codes = run->members + first;
    for (uint32_t i = 0; i < MEMBER_BLOCK; i++) {
        codes[i] = MEMBER_CAP - 1;
        products[i] = 1;
    }
    const uint32_t levels = rank_pi(run->ranks, run->plan.sqrt_z);
    for (uint32_t i = (uint32_t)max_u64(levels, FORMULA_K); i-- > WHEEL_PRIMES;) {
        mark_factor(&run->multiples[i], first, codes, products);
        strike_square(run->primes[i] * run->primes[i], first, products);
    }
    for (uint32_t i = 0; i < MEMBER_BLOCK; i++) {
        const uint32_t m = wheel_number(first + i);
        const bool member = m <= min_u64(run->plan.z, (uint64_t)products[i] * run->plan.y);
        const uint32_t least =
            (uint32_t)min_u64(member_least_factor(codes[i]), m == 1 ? MEMBER_CAP : m);
        const uint32_t odd = ((uint32_t)codes[i] & 1) ^ (products[i] < m);
        codes[i] = (int16_t)((least - 1 + odd) * member);
    }
    unit->spent += block_cost;
    return true;
}

const struct formula_part member_table_part = {.prepare = prepare, .advance = advance};
