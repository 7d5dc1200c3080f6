// D, the hard leaves (Gourdon, "Computation of pi(x)", 2001). Each asks for phi(n, j - 1): how many
// numbers up to n survive the first j - 1 primes. No table holds that, but a sieve passes through
// every such state. So D sieves a segment one prime, or level, at a time, and before each strike
// answers that level's leaves whose n lies in the segment.
//
// A unit is a chunk of consecutive segments. It counts survivors from its own start, so chunks are
// independent; at the end, each level's leaves get the survivors of the chunks below theirs.
#include "kernels/cpu/formula/phi_sieve.h"
#include "kernels/cpu/formula/run.h"

// The hard leaves of one level, as a run of table entries.
struct leaf_span {
    bool in_cofactors; // the indices are slots of the cofactor table, else those of the primes
    uint64_t from, to;
};

static struct leaf_span leaf_span_of(const struct cpu_run *run, const uint32_t p,
                                     const struct hard_level *level) {
    if (p <= run->plan.sqrt_z) {
        return (struct leaf_span){true, long_wheel_bits_through(level->above),
                                  long_wheel_bits_through(level->through)};
    }
    return (struct leaf_span){false, rank_pi(run->ranks, level->above),
                              rank_pi(run->ranks, level->through)};
}

static struct leaf_sum prime_leaves(const struct cpu_run *run, struct phi_sieve *sieve,
                                    struct leaf_batch *batch, const struct leaf_span span) {
    struct leaf_sum sum = {0, 0};
    const struct counted_bitmap bitmap = phi_sieve_index(sieve, span.to - span.from);
    for (uint64_t i = span.from; i < span.to; i += LEAF_BATCH) {
        take_primes(run, batch, (uint32_t)i, min_u64(span.to - i, LEAF_BATCH));
        leaf_sum_add(&sum, sum_leaves(run, &bitmap, batch));
    }
    return sum;
}

// A leaf's sign is -mu(m), so cofactors go to one of two batches.
struct signed_batches {
    uint32_t added[LEAF_BATCH], taken[LEAF_BATCH];
    size_t adding, taking;
};

// Takes the span's cofactors beyond the level from `group` on, until a batch is full. Returns the
// next group.
static uint64_t fill_batches(struct signed_batches *batches, const int16_t *cofactors,
                             const uint8_t *numbers, const uint32_t level,
                             const struct leaf_span span, uint64_t group) {
    size_t adding = 0, taking = 0;
    for (; group < span.to && max_u64(adding, taking) + COFACTOR_GROUP <= LEAF_BATCH;
         group += COFACTOR_GROUP) {
        const int16_t *codes = cofactors + group;
        const uint32_t start = (uint32_t)(group / COFACTOR_GROUP * WORD_NUMBERS);
        uint64_t left = cofactors_beyond(codes, level);
        left &= UINT64_MAX << (max_u64(span.from, group) - group);
        left &= UINT64_MAX >> (COFACTOR_GROUP - min_u64(span.to - group, COFACTOR_GROUP));
        for (; left != 0; left &= left - 1) {
            const size_t i = lowest_bit(left);
            const size_t adds = cofactor_mu(codes[i]) < 0;
            // Writing to both and keeping one avoids a branch that no processor could predict.
            batches->added[adding] = batches->taken[taking] = start + numbers[i];
            adding += adds;
            taking += 1 - adds;
        }
    }
    batches->adding = adding;
    batches->taking = taking;
    return group;
}

static struct leaf_sum cofactor_leaves(const struct cpu_run *run, struct phi_sieve *sieve,
                                       const struct leaf_batch *batch, const uint32_t level,
                                       const struct leaf_span span) {
    struct leaf_sum sum = {0, 0};
    struct signed_batches batches;
    // About a third of the codes are leaves.
    const struct counted_bitmap bitmap = phi_sieve_index(sieve, (span.to - span.from) / 3);
    for (uint64_t group = span.from - span.from % COFACTOR_GROUP; group < span.to;) {
        const uint64_t least = group / COFACTOR_GROUP * WORD_NUMBERS;
        group = fill_batches(&batches, run->cofactors, run->word.numbers, level, span, group);
        const struct leaf_batch added = {batch->u, batches.added, (uint32_t)batches.adding,
                                         least,    batch->narrow, NULL};
        const struct leaf_batch taken = {batch->u, batches.taken, (uint32_t)batches.taking,
                                         least,    batch->narrow, NULL};
        const struct leaf_sum less = sum_leaves(run, &bitmap, &taken);
        leaf_sum_add(&sum, sum_leaves(run, &bitmap, &added));
        leaf_sum_add(&sum, (struct leaf_sum){0 - less.found, 0 - less.leaves});
    }
    return sum;
}

enum { ADVANCE_SPAN = 1 << 18, ADVANCE_LEVELS = 4096 }; // the most of each in one advance

static const double number_cost = 0.4, level_cost = 100, leaf_cost = 2, code_cost = 0.8;
static const double advance_cost = 5e4;

struct hard_cursor {
    struct phi_sieve sieve;
    uint32_t next, end;    // the prime indices that the segment has left
    struct leaf_span span; // the leaves that the first of them has left, once it has begun
};

struct hard_tables {
    struct phi_patterns patterns;
    struct hard_level levels[]; // by prime index
};

static double span_cost(const struct leaf_span span) {
    return (span.in_cofactors ? code_cost : leaf_cost) * (double)(span.to - span.from);
}

static double sieve_cost(const uint64_t numbers, const uint32_t levels) {
    const double segment_numbers = (double)PHI_SEGMENT_BLOCKS * PHI_BLOCK_NUMBERS;
    return (double)numbers * (number_cost + level_cost * levels / segment_numbers);
}

static bool prepare(struct cpu_run *run, struct pass_shape *shape) {
    const struct formula_record *record = run->records[TERM_HARD];
    const uint64_t root = cube_root(hard_last_argument(&run->plan));
    run->hard = formula_allocate(
        run, 1, sizeof *run->hard + record->tally_count * sizeof(struct hard_level));
    if (run->hard == NULL ||
        !cut_chunks(run, record->part, root * root, PHI_BLOCK_NUMBERS, shape)) {
        return false;
    }
    phi_patterns_fill(&run->hard->patterns);
    for (uint32_t i = FORMULA_K; i < record->tally_count; i++) {
        const struct hard_level all = hard_level_at(&run->plan, run->primes[i]);
        run->hard->levels[i] = hard_level_within(&all, record->part.lo, record->part.hi);
        shape->cost += span_cost(leaf_span_of(run, run->primes[i], &run->hard->levels[i]));
    }
    const struct formula_record *chunks = shape->state;
    for (uint64_t i = 0; i < shape->units; i++) {
        shape->cost += sieve_cost(chunks[i].part.hi - chunks[i].part.lo, chunks[i].carried);
    }
    shape->scratch_bytes = sizeof(struct hard_cursor);
    return true;
}

// Answers some of the next level's leaves, and strikes its prime after the last of them.
static void pass_level(const struct cpu_run *run, struct hard_cursor *cursor,
                       struct formula_tally *tally, struct formula_unit *unit) {
    const uint32_t i = cursor->next;
    const struct hard_level *all = &run->hard->levels[i];
    struct phi_sieve *sieve = &cursor->sieve;
    struct leaf_span span = cursor->span;
    if (span.from == span.to && all->above < all->through) {
        const struct hard_level level = hard_level_within(all, sieve->lo, sieve->hi);
        span = leaf_span_of(run, run->primes[i], &level);
    }
    if (span.from < span.to) {
        cursor->span = span;
        cursor->span.from = span.to = min_u64(span.to, span.from + ADVANCE_SPAN);
        struct leaf_batch batch = {all->u, .narrow = reciprocal_suffices(all->through, sieve->hi)};
        const struct leaf_sum sum = span.in_cofactors
                                        ? cofactor_leaves(run, sieve, &batch, i + 1, span)
                                        : prime_leaves(run, sieve, &batch, span);
        unit->sums->d += tally_leaves(run, tally, run->primes[i], sum);
        unit->spent += span_cost(span);
    }
    if (cursor->span.from == cursor->span.to) {
        tally->found += phi_sieve_weight(sieve);
        phi_sieve_strike(sieve, &run->multiples[i]);
        cursor->next++;
    }
}

static bool advance(const struct cpu_run *run, void *state, struct formula_unit *unit) {
    const struct formula_record *chunk = (struct formula_record *)state + unit->index;
    struct hard_cursor *cursor = unit->scratch;
    struct phi_sieve *sieve = &cursor->sieve;
    if (cursor->next >= cursor->end) {
        const uint64_t lo = unit->fresh ? chunk->part.lo : sieve->hi;
        phi_sieve_start(sieve, &run->hard->patterns, lo,
                        min_u64(lo + PHI_SEGMENT_BLOCKS * PHI_BLOCK_NUMBERS, chunk->part.hi),
                        run->plan.weight);
        cursor->next = FORMULA_K;
        cursor->end = rank_pi(run->ranks, hard_last_prime(&run->plan, lo));
        unit->spent += sieve_cost(sieve->hi - lo, chunk->carried);
    }
    const double enough = unit->spent + advance_cost;
    const uint64_t end = min_u64(cursor->end, cursor->next + ADVANCE_LEVELS);
    while (cursor->next < end && unit->spent < enough) {
        pass_level(run, cursor, &chunk->tallies[cursor->next], unit);
    }
    return cursor->next >= cursor->end && sieve->hi == chunk->part.hi;
}

const struct formula_pass term_d_pass = {TERM_HARD, prepare, advance, merge_chunks};
