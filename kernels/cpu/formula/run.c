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
    run->allocation_count = 0;
}

enum { CHUNKS_PER_WORKER = 4, MAX_SHARES = 64 };

uint64_t widest_chunk(const struct cpu_run *run, const struct formula_part part) {
    return (part.hi - part.lo) / (min_u64(run->workers, MAX_SHARES) * CHUNKS_PER_WORKER);
}

static uint32_t tallies_from(const struct cpu_run *run, const enum formula_term term,
                             const uint64_t lo) {
    return term == TERM_HARD ? rank_pi(run->ranks, hard_last_prime(&run->plan, lo))
                             : run->records[term]->tally_count;
}

bool cut_chunks(struct cpu_run *run, const struct formula_part part, const uint64_t crowded,
                const uint64_t grain, struct pass_shape *shape) {
    const uint64_t growth = max_u64(min_u64(run->workers, MAX_SHARES) / 2, 4);
    uint64_t ends[MAX_CHUNKS + 1];
    size_t count = 0, tally_count = 0;
    for (ends[0] = part.lo; ends[count] < part.hi; count++) {
        const uint64_t lo = ends[count];
        const uint64_t width = min_u64(max_u64(lo, crowded) / growth, widest_chunk(run, part));
        const uint64_t hi = count + 1 < MAX_CHUNKS ? ((lo + width) / grain + 1) * grain : part.hi;
        ends[count + 1] = min_u64(hi, part.hi);
        tally_count += tallies_from(run, part.term, lo);
    }
    struct formula_record *chunks = shape->state = formula_allocate(run, count, sizeof *chunks);
    struct formula_tally *tallies = formula_allocate(run, tally_count, sizeof *tallies);
    if (chunks == NULL || tallies == NULL) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        chunks[i] = (struct formula_record){.plan = run->plan,
                                            .part = {part.term, ends[i], ends[i + 1]},
                                            .tally_count = tallies_from(run, part.term, ends[i]),
                                            .carried = tallies_from(run, part.term, ends[i + 1]),
                                            .tallies = tallies};
        tallies += chunks[i].tally_count;
    }
    shape->units = count;
    return true;
}

void merge_chunks(struct cpu_run *run, const struct pass_shape *shape) {
    const struct formula_record *chunks = shape->state;
    for (uint64_t i = 0; i < shape->units; i++) {
        struct formula_record *record = run->records[chunks[i].part.term];
        record->part.hi = chunks[i].part.lo;
        record->carried = chunks[i].tally_count;
        formula_record_merge(record, &chunks[i]);
    }
}

// The rank table, and the list of primes up to y, in two passes: the first sieves
// and counts within each unit, and the second adds the primes of the units before.

enum { UNIT_WORDS = 4096, UNIT_ENTRIES = 2 * UNIT_WORDS };

static const double flags_cost = 40.0 * UNIT_WORDS, counts_cost = 4.0 * UNIT_WORDS;

static uint32_t entry_count(const struct cpu_run *run) {
    return (uint32_t)(run->ranked / WORD32_NUMBERS);
}

static uint32_t unit_end(const struct cpu_run *run, const uint64_t unit) {
    return (uint32_t)min_u64((unit + 1) * UNIT_ENTRIES, entry_count(run));
}

static uint64_t sum_through_entry(const struct cpu_run *run, const uint64_t i) {
    return run->sums[i] + entry_sum(i, run->ranks[i].flags);
}

static bool prepare_flags(struct cpu_run *run, struct pass_shape *shape) {
    shape->units = divide_up(entry_count(run), UNIT_ENTRIES);
    shape->scratch_bytes = (UNIT_WORDS + 1) * sizeof(uint64_t);
    shape->cost = flags_cost * (double)shape->units;
    run->ranks = formula_allocate(run, entry_count(run), sizeof *run->ranks);
    if (run->plan.weight == WEIGHT_SUM) {
        run->sums = formula_allocate(run, entry_count(run), sizeof *run->sums);
    }
    run->weights = (struct prime_weights){run->ranks, run->sums};
    return run->ranks != NULL && (run->sums != NULL || run->plan.weight == WEIGHT_COUNT);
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
    for (uint32_t i = first + 1; run->sums != NULL && i < first + entries; i++) {
        run->sums[i] = sum_through_entry(run, i - 1);
    }
    unit->spent += flags_cost;
    return true;
}

const struct formula_pass rank_flags_pass = {FORMULA_TERMS, prepare_flags, advance_flags, NULL};

// The primes of the units before one.
struct earlier {
    uint32_t count;
    uint64_t sum;
};

static bool prepare_counts(struct cpu_run *run, struct pass_shape *shape) {
    shape->units = divide_up(entry_count(run), UNIT_ENTRIES);
    shape->cost = counts_cost * (double)shape->units;
    struct earlier *before = shape->state = formula_allocate(run, shape->units, sizeof *before);
    if (before == NULL) {
        return false;
    }
    before[0] = (struct earlier){WHEEL_PRIMES, WHEEL_PRIMES_SUM};
    for (uint64_t i = 1; i < shape->units; i++) {
        const uint64_t last = i * UNIT_ENTRIES - 1;
        before[i].count = before[i - 1].count + rank_within(run->ranks[last], UINT32_MAX);
        before[i].sum = run->sums != NULL ? before[i - 1].sum + sum_through_entry(run, last) : 0;
    }
    // The list runs on to the end of y's entry.
    const uint32_t last = rank_entries(run->plan.y) - 1;
    const uint32_t listed =
        before[last / UNIT_ENTRIES].count + rank_within(run->ranks[last], UINT32_MAX);
    run->primes = formula_allocate(run, listed, sizeof *run->primes);
    return run->primes != NULL;
}

static bool advance_counts(const struct cpu_run *run, void *state, struct formula_unit *unit) {
    const struct earlier before = ((const struct earlier *)state)[unit->index];
    const uint32_t first = (uint32_t)unit->index * UNIT_ENTRIES;
    const uint32_t end = unit_end(run, unit->index);
    for (uint32_t i = first; i < end; i++) {
        run->ranks[i].count += before.count;
    }
    for (uint32_t i = first; run->sums != NULL && i < end; i++) {
        run->sums[i] += before.sum;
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

static void finish_counts(struct cpu_run *run, const struct pass_shape *shape) {
    (void)shape;
    for (uint64_t i = 0; i < PRIME_WRAPS; i++) {
        const uint64_t wrap = (i + 1) << 32;
        run->wraps[i] = wrap < run->plan.y ? rank_pi(run->ranks, wrap) : UINT32_MAX;
    }
    run->primes[0] = 2;
    run->primes[1] = 3;
    run->primes[2] = 5;
}

const struct formula_pass rank_counts_pass = {FORMULA_TERMS, prepare_counts, advance_counts,
                                              finish_counts};

// The cofactors, block by block. The primes up to sqrt(z) leave at most one larger factor, which
// shows as the difference between m and the product of those found.

struct factored_block {
    uint64_t products[COFACTOR_BLOCK]; // of the factors found; 0 rules the number out
};

static double block_cost(const struct cpu_run *run) {
    return 10.0 * COFACTOR_BLOCK + 15.0 * rank_pi(run->ranks, run->plan.sqrt_z);
}

// Sets readers[i] to how many spans of slots reach block i. A thin part reads few of the blocks.
static void count_readers(const struct cpu_run *run, uint32_t *readers) {
    if (run->records[TERM_COFACTORS] != NULL) {
        uint64_t first = 0;
        const uint64_t count = cofactor_blocks_of(run, &first);
        readers[first]++;
        readers[first + count]--;
    }
    if (run->records[TERM_HARD] != NULL) {
        const struct formula_part part = run->records[TERM_HARD]->part;
        for (uint32_t i = FORMULA_K; i < rank_pi(run->ranks, run->plan.sqrt_z); i++) {
            const struct hard_level all = hard_level_at(&run->plan, run->primes[i]);
            const struct hard_level level = hard_level_within(&all, part.lo, part.hi);
            if (level.above < level.through) {
                readers[long_wheel_bits_through(level.above) / COFACTOR_BLOCK]++;
                readers[divide_up(long_wheel_bits_through(level.through), COFACTOR_BLOCK)]--;
            }
        }
    }
    for (uint64_t i = 0; i < cofactor_blocks(&run->plan); i++) {
        readers[i + 1] += readers[i];
    }
}

// The pass's state is the list of the blocks to build.
static bool prepare_cofactors(struct cpu_run *run, struct pass_shape *shape) {
    if (!reads_cofactors(run)) {
        return true;
    }
    const uint64_t blocks = cofactor_blocks(&run->plan);
    const uint32_t levels = rank_pi(run->ranks, run->plan.root4);
    uint32_t *list = shape->state = formula_allocate(run, blocks + 1, sizeof *list);
    run->cofactors = formula_allocate(run, blocks * COFACTOR_BLOCK, sizeof(int16_t));
    run->multiples = formula_allocate(run, levels, sizeof *run->multiples);
    if (list == NULL || run->cofactors == NULL || run->multiples == NULL) {
        return false;
    }
    for (uint32_t i = WHEEL_PRIMES; i < levels; i++) {
        run->multiples[i] = multiples_of(run->primes[i]);
    }
    count_readers(run, list);
    for (uint32_t i = 0; i < blocks; i++) {
        if (list[i] != 0) {
            list[shape->units++] = i;
        }
    }
    shape->scratch_bytes = sizeof(struct factored_block);
    shape->cost = block_cost(run) * (double)shape->units;
    return true;
}

// Levels come in descending order, so each is that of the least factor so far.
static void mark_factor(const struct multiples *multiples, const uint32_t level,
                        const uint64_t first, int16_t *codes, uint64_t *products) {
    const uint32_t p = multiples->prime;
    const uint64_t factor = level > FORMULA_K ? p : 0;
    const uint32_t phase = (uint32_t)(first / 8) % p;
    const int16_t code = cofactor_code(level, 1);
    for (uint32_t bit = 0; bit < 8; bit++) {
        const uint32_t byte =
            multiples->bytes[bit] + (multiples->bytes[bit] < phase ? p : 0) - phase;
        for (uint32_t i = byte * 8 + bit; i < COFACTOR_BLOCK; i += 8 * p) {
            codes[i] = (int16_t)(code ^ (codes[i] & 1));
            products[i] *= factor;
        }
    }
}

static void strike_square(const uint64_t square, const uint64_t start, uint64_t *products) {
    for (uint64_t offset = max_u64(divide_up(start, square), 1) * square - start;
         offset < COFACTOR_BLOCK / 8 * WHEEL; offset += square) {
        if (wheel_has(offset)) {
            products[wheel_bit((uint32_t)offset)] = 0;
        }
    }
}

static bool advance_cofactors(const struct cpu_run *run, void *state, struct formula_unit *unit) {
    const uint64_t first = (uint64_t)((const uint32_t *)state)[unit->index] * COFACTOR_BLOCK;
    const uint64_t start = first / 8 * WHEEL;
    uint64_t *products = ((struct factored_block *)unit->scratch)->products;
    int16_t *codes = run->cofactors + first;
    for (uint32_t i = 0; i < COFACTOR_BLOCK; i++) {
        codes[i] = cofactor_code(COFACTOR_CAP, 0);
        products[i] = 1;
    }
    const uint32_t levels = rank_pi(run->ranks, run->plan.sqrt_z);
    for (uint32_t i = (uint32_t)max_u64(levels, FORMULA_K); i-- > WHEEL_PRIMES;) {
        mark_factor(&run->multiples[i], i + 1, first, codes, products);
        strike_square((uint64_t)run->primes[i] * run->primes[i], start, products);
    }
    for (uint32_t i = 0; i < COFACTOR_BLOCK; i++) {
        const uint64_t m = start + wheel_number(i);
        // z / y is below 2^20, so the cap changes nothing but an overflow.
        const bool cofactor =
            m <= min_u64(run->plan.z, min_u64(products[i], 1 << 20) * run->plan.y);
        const int32_t keep = -(int32_t)cofactor;
        codes[i] = (int16_t)(((codes[i] ^ (products[i] < m)) & keep) | (INT16_MIN & ~keep));
    }
    unit->spent += block_cost(run);
    return true;
}

const struct formula_pass cofactor_table_pass = {FORMULA_TERMS, prepare_cofactors,
                                                 advance_cofactors, NULL};
