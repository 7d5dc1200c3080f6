// The rank table up to sqrt(x), and the list of primes up to y, in two passes: the first sieves
// and counts within each unit, and the second adds the primes of the units before.
#include "kernels/cpu/formula/formula_run.h"

enum { UNIT_WORDS = 4096, UNIT_ENTRIES = 2 * UNIT_WORDS };

static const double flags_cost = 40.0 * UNIT_WORDS, counts_cost = 4.0 * UNIT_WORDS;

// Entries come in pairs, as the sieve's words do.
static uint32_t entry_count(const struct formula_run *run) {
    return (rank_entries(run->plan.sqrt) + 1) / 2 * 2;
}

static uint32_t unit_end(const struct formula_run *run, const uint64_t unit) {
    return (uint32_t)min_u64((unit + 1) * UNIT_ENTRIES, entry_count(run));
}

static bool prepare_flags(struct formula_run *run, struct formula_work *work) {
    work->units = divide_up(entry_count(run), UNIT_ENTRIES);
    work->scratch_bytes = (UNIT_WORDS + 1) * sizeof(uint64_t);
    work->cost = flags_cost * (double)work->units;
    run->ranks = formula_allocate(run, entry_count(run), sizeof *run->ranks);
    return run->ranks != NULL;
}

static bool advance_flags(const struct formula_run *run, void *state, struct formula_unit *unit) {
    (void)state;
    const uint32_t first = (uint32_t)unit->index * UNIT_ENTRIES;
    const uint32_t entries = unit_end(run, unit->index) - first;
    uint64_t *words = unit->scratch;
    sieve_segment(run->host.sieve, first / 2, entries / 2, words);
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

static bool prepare_counts(struct formula_run *run, struct formula_work *work) {
    work->units = divide_up(entry_count(run), UNIT_ENTRIES);
    work->cost = counts_cost * (double)work->units;
    uint32_t *before = work->state = formula_allocate(run, work->units, sizeof *before);
    if (before == NULL) {
        return false;
    }
    before[0] = WHEEL_PRIMES;
    for (uint64_t i = 1; i < work->units; i++) {
        before[i] = before[i - 1] + rank_within(run->ranks[i * UNIT_ENTRIES - 1], UINT32_MAX);
    }
    // The list runs on to the end of y's entry.
    const uint32_t last = run->plan.y / RANK_NUMBERS;
    const uint32_t listed = before[last / UNIT_ENTRIES] + rank_within(run->ranks[last], UINT32_MAX);
    run->primes = formula_allocate(run, listed, sizeof *run->primes);
    return run->primes != NULL;
}

static bool advance_counts(const struct formula_run *run, void *state, struct formula_unit *unit) {
    const uint32_t before = ((const uint32_t *)state)[unit->index];
    const uint32_t first = (uint32_t)unit->index * UNIT_ENTRIES;
    const uint32_t end = unit_end(run, unit->index);
    for (uint32_t i = first; i < end; i++) {
        run->ranks[i].count += before;
    }
    for (uint32_t i = first; i < min_u64(end, rank_entries(run->plan.y)); i++) {
        uint32_t *out = run->primes + run->ranks[i].count;
        for (uint32_t left = run->ranks[i].flags; left != 0; left &= left - 1) {
            *out++ = i * RANK_NUMBERS + wheel_number(lowest_bit(left));
        }
    }
    unit->spent += counts_cost;
    return true;
}

static void finish_counts(const struct formula_run *run, void *state, struct formula_result *sums) {
    (void)state;
    (void)sums;
    run->primes[0] = 2;
    run->primes[1] = 3;
    run->primes[2] = 5;
}

const struct formula_part rank_counts_part = {
    .prepare = prepare_counts, .advance = advance_counts, .finish = finish_counts};
