// B (Gourdon, "Computation of pi(x)", 2001): the sum of pi(x / p) over the primes in (y, sqrt(x)].
// Those arguments lie beyond the rank table, and so do most of the p. So one window passes over the
// arguments, and for each of its positions a second passes over the p that lead there.
//
// A unit is a chunk of consecutive windows.
#include "kernels/cpu/formula/prime_window.h"

enum { ADVANCE_WORDS = 2048 };

static const double query_cost = 6;

struct b_cursor {
    struct prime_window arguments, divisors;
    uint64_t above, through; // the p still to look up
    uint64_t memory[];       // for both windows
};

static bool prepare(struct cpu_run *run, struct pass_shape *shape) {
    const struct formula_part part = run->records[TERM_B]->part;
    const uint64_t above = b_last_prime_reaching(&run->plan, part.hi);
    const uint64_t through = b_last_prime_reaching(&run->plan, part.lo);
    shape->scratch_bytes =
        sizeof(struct b_cursor) + 2 * prime_window_bytes(prime_window_words(run, part));
    shape->cost = windows_cost(run, part.lo, part.hi) + windows_cost(run, above, through) +
                  query_cost * (double)(through - above) / log((double)through);
    return cut_chunks(run, part, part.hi, PART_GRAIN, shape);
}

// The next few of the p, all in the window of divisors.
static void look_up(const struct cpu_run *run, struct b_cursor *cursor, struct formula_tally *tally,
                    struct formula_unit *unit) {
    const struct prime_window *arguments = &cursor->arguments, *divisors = &cursor->divisors;
    const uint64_t least = cursor->above + 1 - divisors->lo;
    const uint64_t most = min_u64(least + ADVANCE_WORDS * WORD_NUMBERS,
                                  min_u64(cursor->through, divisors->hi - 1) - divisors->lo);
    const uint64_t last = most / WORD_NUMBERS;
    uint64_t wanted = word_mask_from((uint32_t)(least % WORD_NUMBERS)), sum = 0, leaves = 0;
    for (uint64_t i = least / WORD_NUMBERS; i <= last; i++, wanted = UINT64_MAX) {
        wanted &= i == last ? run->word.masks[most % WORD_NUMBERS] : UINT64_MAX;
        leaves += popcount64(divisors->words[i] & wanted);
        for (uint64_t left = divisors->words[i] & wanted; left != 0; left &= left - 1) {
            const uint64_t p =
                divisors->lo + i * WORD_NUMBERS + run->word.numbers[lowest_bit(left)];
            const uint32_t offset = (uint32_t)(formula_quotient(run->plan.x, p) - arguments->lo);
            const uint32_t word = offset / WORD_NUMBERS;
            sum += arguments->before[word] +
                   popcount64(arguments->words[word] & run->word.masks[offset % WORD_NUMBERS]);
        }
    }
    unit->sums.b += sum + leaves * tally->found;
    unit->spent += query_cost * (double)leaves;
    tally->leaves += leaves;
    cursor->above = divisors->lo + most;
}

static bool advance(const struct cpu_run *run, void *state, struct formula_unit *unit) {
    const struct formula_record *chunk = (struct formula_record *)state + unit->index;
    const uint64_t words = prime_window_words(run, run->records[TERM_B]->part);
    struct b_cursor *cursor = unit->scratch;
    struct prime_window *arguments = &cursor->arguments, *divisors = &cursor->divisors;
    if (!unit->fresh && !prime_window_ready(arguments)) {
        unit->spent += prime_window_advance(arguments, run);
    } else if (!unit->fresh && cursor->above < cursor->through) {
        if (cursor->above + 1 >= divisors->hi) {
            prime_window_start(divisors, run, (cursor->above + 1) / WORD_NUMBERS * WORD_NUMBERS,
                               (cursor->through / WORD_NUMBERS + 1) * WORD_NUMBERS, words,
                               cursor->memory + prime_window_bytes(words) / sizeof(uint64_t));
        }
        if (prime_window_ready(divisors)) {
            look_up(run, cursor, chunk->tallies, unit);
        } else {
            unit->spent += prime_window_advance(divisors, run);
        }
    } else {
        const uint64_t lo = unit->fresh ? chunk->part.lo : arguments->hi;
        chunk->tallies->found += unit->fresh ? 0 : arguments->primes;
        if (lo == chunk->part.hi) {
            return true;
        }
        prime_window_start(arguments, run, lo, chunk->part.hi, words, cursor->memory);
        cursor->above = b_last_prime_reaching(&run->plan, arguments->hi);
        cursor->through = b_last_prime_reaching(&run->plan, lo);
        divisors->hi = 0;
    }
    return false;
}

const struct formula_pass term_b_pass = {TERM_B, prepare, advance, merge_chunks};
