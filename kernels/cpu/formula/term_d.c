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
    bool in_cofactors; // the indices are into the cofactor table, else into the primes
    uint32_t from, to;
};

struct leaf_sum {
    uint64_t survivors; // in the segment up to each leaf's argument, times the leaf's sign
    uint64_t signs;
};

static struct leaf_span leaf_span_of(const struct cpu_run *run, const uint32_t p,
                                     const struct hard_level *level) {
    if (p <= run->plan.sqrt_z) {
        return (struct leaf_span){true, wheel_bits_through((uint32_t)level->above),
                                  wheel_bits_through((uint32_t)level->through)};
    }
    return (struct leaf_span){false, rank_pi(run->ranks, level->above),
                              rank_pi(run->ranks, level->through)};
}

static struct leaf_sum prime_leaves(const struct cpu_run *run, struct phi_sieve *sieve,
                                    const uint64_t u, const struct leaf_span span) {
    struct leaf_sum sum = {0, span.to - span.from};
    phi_sieve_index(sieve, span.to - span.from);
    for (uint32_t i = span.from; i < span.to; i += PHI_BATCH) {
        const uint32_t count = (uint32_t)min_u64(span.to - i, PHI_BATCH);
        sum.survivors += phi_sieve_sum(sieve, u, run->primes + i, count);
    }
    return sum;
}

// A leaf's sign is -mu(m), so cofactors go to one of two batches.
struct signed_batches {
    uint32_t added[PHI_BATCH], taken[PHI_BATCH];
    size_t adding, taking;
};

// Takes the span's cofactors beyond p from `group` on, until a batch is full. Returns the next
// group.
static uint32_t fill_batches(struct signed_batches *batches, const int16_t *cofactors,
                             const uint8_t *numbers, const uint32_t p, const struct leaf_span span,
                             uint32_t group) {
    size_t adding = 0, taking = 0;
    for (; group < span.to && max_u64(adding, taking) + COFACTOR_GROUP <= PHI_BATCH;
         group += COFACTOR_GROUP) {
        const int16_t *codes = cofactors + group;
        const uint32_t start = group / COFACTOR_GROUP * WORD_NUMBERS;
        uint64_t left = cofactors_beyond(codes, p);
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
                                       const uint64_t u, const uint32_t p,
                                       const struct leaf_span span) {
    struct leaf_sum sum = {0, 0};
    struct signed_batches batches;
    phi_sieve_index(sieve, (span.to - span.from) / 3); // about a third of the codes are leaves
    for (uint32_t group = span.from - span.from % COFACTOR_GROUP; group < span.to;) {
        group = fill_batches(&batches, run->cofactors, run->word.numbers, p, span, group);
        sum.survivors += phi_sieve_sum(sieve, u, batches.added, (uint32_t)batches.adding) -
                         phi_sieve_sum(sieve, u, batches.taken, (uint32_t)batches.taking);
        sum.signs += batches.adding - batches.taking;
    }
    return sum;
}

// The span is not empty, and its arguments lie in the sieve's segment.
static struct leaf_sum leaf_span_sum(const struct cpu_run *run, struct phi_sieve *sieve,
                                     const uint64_t u, const uint32_t p,
                                     const struct leaf_span span) {
    return span.in_cofactors ? cofactor_leaves(run, sieve, u, p, span)
                             : prime_leaves(run, sieve, u, span);
}

enum { CHUNKS_PER_WORKER = 4, MAX_SHARES = 64, MAX_CHUNKS = 1024 };

static const double number_cost = 0.4, level_cost = 300, leaf_cost = 2, code_cost = 0.8;
static const double advance_cost = 5e4;

struct level_total {
    uint64_t survivors; // in the chunk's finished segments
    uint64_t signs;     // of its leaves
};

struct hard_chunk {
    uint64_t lo, hi;
    uint32_t end;               // of the prime indices that its first segment needs
    struct level_total *totals; // by prime index
};

struct hard_state {
    struct phi_patterns patterns;
    struct hard_level *levels; // by prime index
    struct hard_chunk chunks[MAX_CHUNKS];
    uint32_t chunk_count;
};

struct hard_cursor {
    struct phi_sieve sieve;
    uint32_t next, end; // the prime indices that the segment has left
};

static uint32_t end_index(const struct cpu_run *run, const uint64_t lo) {
    return rank_pi(run->ranks, hard_last_prime(&run->plan, lo));
}

// Leaves crowd at the low end, from (x / z)^(2/3) on, so chunks start narrow and grow in proportion
// to their position. Returns how many level totals they need.
static size_t cut_chunks(const struct cpu_run *run, struct hard_state *hard) {
    const uint64_t last = hard_last_argument(&run->plan);
    const uint64_t shares = min_u64(run->workers, MAX_SHARES);
    const uint64_t crowded = cube_root(last) * cube_root(last);
    size_t totals = 0;
    for (uint64_t lo = 0; lo <= last;) {
        const uint64_t width = min_u64(max_u64(lo, crowded) / max_u64(shares / 2, 4),
                                       last / (shares * CHUNKS_PER_WORKER));
        const uint64_t end = hard->chunk_count + 1 < MAX_CHUNKS ? min_u64(lo + width, last) : last;
        const uint64_t hi = (end / PHI_BLOCK_NUMBERS + 1) * PHI_BLOCK_NUMBERS;
        hard->chunks[hard->chunk_count++] = (struct hard_chunk){lo, hi, end_index(run, lo), NULL};
        totals += end_index(run, lo);
        lo = hi;
    }
    return totals;
}

static double span_cost(const struct leaf_span span) {
    return (span.in_cofactors ? code_cost : leaf_cost) * (span.to - span.from);
}

static double sieve_cost(const uint64_t numbers, const uint32_t levels) {
    const double segment_numbers = (double)PHI_SEGMENT_BLOCKS * PHI_BLOCK_NUMBERS;
    return (double)numbers * (number_cost + level_cost * levels / segment_numbers);
}

static bool prepare(struct cpu_run *run, struct part_shape *shape) {
    struct hard_state *hard = shape->state = formula_allocate(run, 1, sizeof *hard);
    if (hard == NULL) {
        return false;
    }
    struct level_total *totals = formula_allocate(run, cut_chunks(run, hard), sizeof *totals);
    hard->levels = formula_allocate(run, end_index(run, 0), sizeof *hard->levels);
    if (totals == NULL || hard->levels == NULL) {
        return false;
    }
    phi_patterns_fill(&hard->patterns, run->word.masks, run->cpu->sieve.wide_vectors);
    for (uint32_t i = FORMULA_K; i < hard->chunks[0].end; i++) {
        hard->levels[i] = hard_level_at(&run->plan, run->primes[i]);
        shape->cost += span_cost(leaf_span_of(run, run->primes[i], &hard->levels[i]));
    }
    for (struct hard_chunk *chunk = hard->chunks; chunk < hard->chunks + hard->chunk_count;
         chunk++) {
        chunk->totals = totals;
        totals += chunk->end;
        shape->cost += sieve_cost(chunk->hi - chunk->lo, chunk->end);
    }
    shape->units = hard->chunk_count;
    shape->scratch_bytes = sizeof(struct hard_cursor);
    return true;
}

static void pass_level(const struct cpu_run *run, const struct hard_state *hard, const uint32_t i,
                       struct phi_sieve *sieve, struct formula_unit *unit) {
    struct level_total *total = &hard->chunks[unit->index].totals[i];
    const uint32_t p = run->primes[i];
    const struct hard_level level = hard_level_within(&hard->levels[i], sieve->lo, sieve->hi);
    const struct leaf_span span = leaf_span_of(run, p, &level);
    if (span.from < span.to) {
        const struct leaf_sum sum = leaf_span_sum(run, sieve, (uint64_t)level.u, p, span);
        unit->sums.d += sum.survivors + sum.signs * total->survivors;
        unit->spent += span_cost(span);
        total->signs += sum.signs;
    }
    total->survivors += sieve->survivors;
    phi_sieve_strike(sieve, &run->multiples[i]);
}

static bool advance(const struct cpu_run *run, void *state, struct formula_unit *unit) {
    const struct hard_state *hard = state;
    const struct hard_chunk *chunk = &hard->chunks[unit->index];
    struct hard_cursor *cursor = unit->scratch;
    struct phi_sieve *sieve = &cursor->sieve;
    if (cursor->next >= cursor->end) {
        const uint64_t lo = unit->fresh ? chunk->lo : sieve->hi;
        phi_sieve_start(sieve, &hard->patterns, lo,
                        min_u64(lo + PHI_SEGMENT_BLOCKS * PHI_BLOCK_NUMBERS, chunk->hi));
        cursor->next = FORMULA_K;
        cursor->end = end_index(run, lo);
        unit->spent += sieve_cost(sieve->hi - lo, chunk->end);
    }
    const double enough = unit->spent + advance_cost;
    while (cursor->next < cursor->end && unit->spent < enough) {
        pass_level(run, hard, cursor->next++, sieve, unit);
    }
    return cursor->next >= cursor->end && sieve->hi == chunk->hi;
}

// The first chunk's totals become the running sums.
static void finish(const struct cpu_run *run, void *state, struct formula_result *sums) {
    (void)run;
    const struct hard_state *hard = state;
    struct level_total *below = hard->chunks[0].totals;
    for (uint32_t c = 1; c < hard->chunk_count; c++) {
        const struct hard_chunk *chunk = &hard->chunks[c];
        for (uint32_t i = FORMULA_K; i < chunk->end; i++) {
            sums->d += below[i].survivors * chunk->totals[i].signs;
            below[i].survivors += chunk->totals[i].survivors;
        }
    }
}

const struct formula_part term_d_part = {.prepare = prepare, .advance = advance, .finish = finish};
