// D: the hard leaves, each phi(n, j - 1), read from a sieve as it passes level j.
//
// A unit is a chunk of consecutive segments. It counts survivors from its own start, so chunks are
// independent; at the end, each level's leaves get the survivors of the chunks below theirs.
#include "kernels/cpu/formula/leaf_span.h"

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

static uint32_t end_index(const struct formula_run *run, const uint64_t lo) {
    return rank_pi(run->ranks, hard_last_prime(&run->plan, lo));
}

// Leaves crowd at the low end, from (x / z)^(2/3) on, so chunks start narrow and grow in proportion
// to their position. Returns how many level totals they need.
static size_t cut_chunks(const struct formula_run *run, struct hard_state *hard) {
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
    return (span.in_members ? code_cost : leaf_cost) * (span.to - span.from);
}

static double sieve_cost(const uint64_t numbers, const uint32_t levels) {
    const double segment_numbers = (double)PHI_SEGMENT_BLOCKS * PHI_BLOCK_NUMBERS;
    return (double)numbers * (number_cost + level_cost * levels / segment_numbers);
}

static bool prepare(struct formula_run *run, struct formula_work *work) {
    struct hard_state *hard = work->state = formula_allocate(run, 1, sizeof *hard);
    if (hard == NULL) {
        return false;
    }
    struct level_total *totals = formula_allocate(run, cut_chunks(run, hard), sizeof *totals);
    hard->levels = formula_allocate(run, end_index(run, 0), sizeof *hard->levels);
    if (totals == NULL || hard->levels == NULL) {
        return false;
    }
    phi_patterns_fill(&hard->patterns, run->word.masks, run->host.sieve->wide_vectors);
    for (uint32_t i = FORMULA_K; i < hard->chunks[0].end; i++) {
        hard->levels[i] = hard_level_at(&run->plan, run->primes[i]);
        work->cost += span_cost(leaf_span_of(run, run->primes[i], &hard->levels[i]));
    }
    for (struct hard_chunk *chunk = hard->chunks; chunk < hard->chunks + hard->chunk_count;
         chunk++) {
        chunk->totals = totals;
        totals += chunk->end;
        work->cost += sieve_cost(chunk->hi - chunk->lo, chunk->end);
    }
    work->units = hard->chunk_count;
    work->scratch_bytes = sizeof(struct hard_cursor);
    return true;
}

static void pass_level(const struct formula_run *run, const struct hard_state *hard,
                       const uint32_t i, struct phi_sieve *sieve, struct formula_unit *unit) {
    struct level_total *total = &hard->chunks[unit->index].totals[i];
    const uint32_t p = run->primes[i];
    const struct hard_level level = hard_level_within(&hard->levels[i], sieve->lo, sieve->hi);
    const struct leaf_span span = leaf_span_of(run, p, &level);
    if (span.from < span.to) {
        const struct leaf_sum sum = leaf_span_sum(run, sieve, level.u, p, span);
        unit->sums.d += sum.survivors + sum.signs * total->survivors;
        unit->spent += span_cost(span);
        total->signs += sum.signs;
    }
    total->survivors += sieve->survivors;
    phi_sieve_strike(sieve, &run->multiples[i]);
}

static bool advance(const struct formula_run *run, void *state, struct formula_unit *unit) {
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
static void finish(const struct formula_run *run, void *state, struct formula_result *sums) {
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
