// A run's memory, and the tables that its terms read.
#include "kernels/cpu/formula/run.h"

void *formula_allocate(struct cpu_run *run, const size_t count, const size_t size) {
    void *start =
        run->allocation_count < MAX_ALLOCATIONS ? cpu_allocate(run->cpu, count * size) : NULL;
    if (start != NULL) {
        run->allocations[run->allocation_count++] = (struct allocation){start, count * size};
    }
    return start;
}

void formula_free_all(struct cpu_run *run) {
    for (uint32_t i = 0; i < run->allocation_count; i++) {
        cpu_free(run->cpu, run->allocations[i].start, run->allocations[i].bytes);
    }
}

// The rank table up to sqrt(x), and the list of primes up to y, in two passes: the first sieves
// and counts within each unit, and the second adds the primes of the units before.

enum { UNIT_WORDS = 4096, UNIT_ENTRIES = 2 * UNIT_WORDS };

static const double flags_cost = 40.0 * UNIT_WORDS, counts_cost = 4.0 * UNIT_WORDS;

// Entries come in pairs, as the sieve's words do.
static uint32_t entry_count(const struct cpu_run *run) {
    return (rank_entries(run->plan.sqrt) + 1) / 2 * 2;
}

static uint32_t unit_end(const struct cpu_run *run, const uint64_t unit) {
    return (uint32_t)min_u64((unit + 1) * UNIT_ENTRIES, entry_count(run));
}

static bool prepare_flags(struct cpu_run *run, struct part_shape *shape) {
    shape->units = divide_up(entry_count(run), UNIT_ENTRIES);
    shape->scratch_bytes = (UNIT_WORDS + 1) * sizeof(uint64_t);
    shape->cost = flags_cost * (double)shape->units;
    run->ranks = formula_allocate(run, entry_count(run), sizeof *run->ranks);
    return run->ranks != NULL;
}

static bool advance_flags(const struct cpu_run *run, void *state, struct formula_unit *unit) {
    (void)state;
    const uint32_t first = (uint32_t)unit->index * UNIT_ENTRIES;
    const uint32_t entries = unit_end(run, unit->index) - first;
    uint64_t *words = unit->scratch;
    sieve_segment(&run->cpu->sieve, first / 2, entries / 2, words);
    uint32_t count = 0;
    for (uint32_t i = 0; i < entries; i++) {
        const uint32_t flags = (uint32_t)(words[i / 2] >> i % 2 * 32);
        run->ranks[first + i] = (struct rank_entry){flags, count};
        count += popcount32(flags);
    }
    unit->spent += flags_cost;
    return true;
}

const struct formula_part rank_flags_part = {.prepare = prepare_flags, .advance = advance_flags};

static bool prepare_counts(struct cpu_run *run, struct part_shape *shape) {
    shape->units = divide_up(entry_count(run), UNIT_ENTRIES);
    shape->cost = counts_cost * (double)shape->units;
    uint32_t *before = shape->state = formula_allocate(run, shape->units, sizeof *before);
    if (before == NULL) {
        return false;
    }
    before[0] = WHEEL_PRIMES;
    for (uint64_t i = 1; i < shape->units; i++) {
        before[i] = before[i - 1] + rank_within(run->ranks[i * UNIT_ENTRIES - 1], UINT32_MAX);
    }
    // The list runs on to the end of y's entry.
    const uint32_t last = (uint32_t)run->plan.y / WORD32_NUMBERS;
    const uint32_t listed = before[last / UNIT_ENTRIES] + rank_within(run->ranks[last], UINT32_MAX);
    run->primes = formula_allocate(run, listed, sizeof *run->primes);
    return run->primes != NULL;
}

static bool advance_counts(const struct cpu_run *run, void *state, struct formula_unit *unit) {
    const uint32_t before = ((const uint32_t *)state)[unit->index];
    const uint32_t first = (uint32_t)unit->index * UNIT_ENTRIES;
    const uint32_t end = unit_end(run, unit->index);
    for (uint32_t i = first; i < end; i++) {
        run->ranks[i].count += before;
    }
    for (uint32_t i = first; i < min_u64(end, rank_entries(run->plan.y)); i++) {
        uint32_t *out = run->primes + run->ranks[i].count;
        for (uint32_t left = run->ranks[i].flags; left != 0; left &= left - 1) {
            *out++ = i * WORD32_NUMBERS + wheel_number(lowest_bit(left));
        }
    }
    unit->spent += counts_cost;
    return true;
}

static void finish_counts(const struct cpu_run *run, void *state, struct formula_result *sums) {
    (void)state;
    (void)sums;
    run->primes[0] = 2;
    run->primes[1] = 3;
    run->primes[2] = 5;
}

const struct formula_part rank_counts_part = {
    .prepare = prepare_counts, .advance = advance_counts, .finish = finish_counts};

// The cofactors, block by block. The primes up to sqrt(z) leave at most one larger factor, which
// shows as the difference between m and the product of those found.

static const double block_cost = 10.0 * COFACTOR_BLOCK;

struct factored_block {
    uint32_t products[COFACTOR_BLOCK]; // of the factors found; 0 rules the number out
};

static bool prepare_cofactors(struct cpu_run *run, struct part_shape *shape) {
    shape->units = cofactor_blocks(&run->plan);
    shape->scratch_bytes = sizeof(struct factored_block);
    shape->cost = block_cost * (double)shape->units;
    run->cofactors = formula_allocate(run, shape->units * COFACTOR_BLOCK, sizeof(int16_t));
    const uint32_t levels = rank_pi(run->ranks, run->plan.root4);
    run->multiples = formula_allocate(run, levels, sizeof *run->multiples);
    if (run->cofactors == NULL || run->multiples == NULL) {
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
        for (uint32_t i = byte * 8 + bit; i < COFACTOR_BLOCK; i += 8 * p) {
            codes[i] = (int16_t)(p ^ ((uint32_t)codes[i] & 1));
            products[i] *= factor;
        }
    }
}

static void strike_square(const uint32_t square, const uint32_t first, uint32_t *products) {
    const uint32_t end = wheel_number(first + COFACTOR_BLOCK);
    for (uint32_t m = (wheel_number(first) + square - 1) / square * square; m < end; m += square) {
        if (wheel_has(m)) {
            products[wheel_bit(m) - first] = 0;
        }
    }
}

static bool advance_cofactors(const struct cpu_run *run, void *state, struct formula_unit *unit) {
    (void)state;
    const uint32_t first = (uint32_t)unit->index * COFACTOR_BLOCK;
    uint32_t *products = ((struct factored_block *)unit->scratch)->products;
    int16_t *codes = run->cofactors + first;
    for (uint32_t i = 0; i < COFACTOR_BLOCK; i++) {
        codes[i] = COFACTOR_CAP - 1;
        products[i] = 1;
    }
    const uint32_t levels = rank_pi(run->ranks, run->plan.sqrt_z);
    for (uint32_t i = (uint32_t)max_u64(levels, FORMULA_K); i-- > WHEEL_PRIMES;) {
        mark_factor(&run->multiples[i], first, codes, products);
        strike_square(run->primes[i] * run->primes[i], first, products);
    }
    for (uint32_t i = 0; i < COFACTOR_BLOCK; i++) {
        const uint32_t m = wheel_number(first + i);
        const bool cofactor = m <= min_u64(run->plan.z, (uint64_t)products[i] * run->plan.y);
        const uint32_t least =
            (uint32_t)min_u64(cofactor_least_factor(codes[i]), m == 1 ? COFACTOR_CAP : m);
        const uint32_t odd = ((uint32_t)codes[i] & 1) ^ (products[i] < m);
        codes[i] = (int16_t)((least - 1 + odd) * cofactor);
    }
    unit->spent += block_cost;
    return true;
}

const struct formula_part cofactor_table_part = {.prepare = prepare_cofactors,
                                                 .advance = advance_cofactors};
