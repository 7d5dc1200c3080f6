// B (Gourdon, "Computation of pi(x)", 2001): the sum of pi(x / p) over the primes in (y, sqrt(x)].
// Those arguments lie beyond the rank table, so it sieves up to x / y and counts bits.
//
// A unit is one tile of the prime bitmap between sqrt(x) and x / y. Its primes count once for each
// p whose x / p lies beyond the tile, and the rank table says how many those are. So tiles are
// independent, and only the p whose x / p lies inside need a look-up.
#include "kernels/cpu/formula/run.h"

enum { TILES_PER_WORKER = 4, MIN_TILE_WORDS = 1024, ADVANCE_ENTRIES = 4096 };

static const double sieved_word_cost = 26, resident_word_cost = 1, query_cost = 6;

struct tile_layout {
    uint64_t first, end; // words of the bitmap
    uint64_t tile_words;
};

struct tile_cursor {
    const uint64_t *words;
    uint64_t lo;
    uint32_t above, through; // the p still to look up
    uint64_t memory[];       // the sieved words and a spare one, then the primes before each
};

static bool prepare(struct cpu_run *run, struct part_shape *shape) {
    struct tile_layout *layout = shape->state = formula_allocate(run, 1, sizeof *layout);
    if (layout == NULL) {
        return false;
    }
    layout->first = run->plan.sqrt / WORD_NUMBERS;
    layout->end = (uint64_t)run->plan.x / (run->plan.y + 1) / WORD_NUMBERS + 1;
    const uint64_t words = layout->end - layout->first;
    const uint64_t share = max_u64(words / run->workers / TILES_PER_WORKER, MIN_TILE_WORDS);
    layout->tile_words = min_u64(share, run->cpu->sieve.tile_words);
    shape->units = divide_up(words, layout->tile_words);
    shape->scratch_bytes = sizeof(struct tile_cursor) +
                           (layout->tile_words + 1) * (sizeof(uint64_t) + sizeof(uint32_t));
    const uint64_t covered = max_u64(run->resident_pages * PAGE_WORDS, layout->first);
    const uint64_t sieved = layout->end - min_u64(covered, layout->end);
    shape->cost =
        sieved_word_cost * (double)sieved + resident_word_cost * (double)(words - sieved) +
        query_cost * (rank_pi(run->ranks, run->plan.sqrt) - rank_pi(run->ranks, run->plan.y));
    return true;
}

static uint32_t *primes_before(const struct tile_layout *layout, struct tile_cursor *cursor) {
    return (uint32_t *)(cursor->memory + layout->tile_words + 1);
}

static void start_tile(const struct cpu_run *run, const struct tile_layout *layout,
                       struct tile_cursor *cursor, struct formula_unit *unit) {
    const uint64_t first = layout->first + unit->index * layout->tile_words;
    const uint64_t count = min_u64(layout->tile_words, layout->end - first);
    if (first + count <= run->resident_pages * PAGE_WORDS) {
        cursor->words = run->cpu->resident + first;
        unit->spent += resident_word_cost * (double)count;
    } else {
        sieve_segment(&run->cpu->sieve, first, count, cursor->memory);
        cursor->words = cursor->memory;
        unit->spent += sieved_word_cost * (double)count;
    }
    uint32_t *before = primes_before(layout, cursor);
    uint32_t primes = 0;
    for (uint64_t i = 0; i < count; i++) {
        before[i] = primes;
        primes += popcount64(cursor->words[i]);
    }
    cursor->lo = first * WORD_NUMBERS;
    cursor->above = (uint32_t)b_last_prime_reaching(&run->plan, (first + count) * WORD_NUMBERS);
    cursor->through = (uint32_t)b_last_prime_reaching(&run->plan, cursor->lo);
    const uint32_t beyond = rank_pi(run->ranks, cursor->above) - rank_pi(run->ranks, run->plan.y);
    unit->sums.b += (uint64_t)primes * beyond;
}

static bool advance(const struct cpu_run *run, void *state, struct formula_unit *unit) {
    const struct tile_layout *layout = state;
    struct tile_cursor *cursor = unit->scratch;
    if (unit->fresh) {
        start_tile(run, layout, cursor, unit);
    }
    const uint32_t *before = primes_before(layout, cursor);
    const uint32_t through = (uint32_t)min_u64(
        (uint64_t)cursor->above + ADVANCE_ENTRIES * WORD32_NUMBERS, cursor->through);
    const uint32_t last = through / WORD32_NUMBERS;
    uint32_t wanted = ~rank_mask(cursor->above % WORD32_NUMBERS);
    uint64_t sum = 0;
    for (uint32_t i = cursor->above / WORD32_NUMBERS; i <= last; i++, wanted = UINT32_MAX) {
        wanted &= i == last ? rank_mask(through % WORD32_NUMBERS) : UINT32_MAX;
        for (uint32_t left = run->ranks[i].flags & wanted; left != 0; left &= left - 1) {
            const uint32_t p = i * WORD32_NUMBERS + run->word.numbers[lowest_bit(left)];
            const uint32_t offset = (uint32_t)((uint64_t)run->plan.x / p - cursor->lo);
            const uint32_t word = offset / WORD_NUMBERS;
            sum += before[word] +
                   popcount64(cursor->words[word] & run->word.masks[offset % WORD_NUMBERS]);
        }
    }
    unit->sums.b += sum;
    unit->spent += query_cost * (rank_pi(run->ranks, through) - rank_pi(run->ranks, cursor->above));
    cursor->above = through;
    return through == cursor->through;
}

// The primes below the first tile count for every p.
static void finish(const struct cpu_run *run, void *state, struct formula_result *sums) {
    const struct tile_layout *layout = state;
    const uint32_t queries = rank_pi(run->ranks, run->plan.sqrt) - rank_pi(run->ranks, run->plan.y);
    sums->b += (uint64_t)run->ranks[2 * layout->first].count * queries;
}

const struct formula_part term_b_part = {.prepare = prepare, .advance = advance, .finish = finish};
