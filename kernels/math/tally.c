#include "kernels/math/tally.h"

void scan_result_reset(struct scan_result *result) {
    result->count = 0;
    result->sum = 0;
    result->listed = 0;
    for (size_t slot = 0; slot < GAP_SLOTS; slot++) {
        result->gap_starts[slot] = UINT64_MAX;
    }
}

void scan_result_merge(struct scan_result *result, const struct scan_result *part) {
    result->count += part->count;
    result->sum += part->sum;
    for (size_t slot = 0; slot < GAP_SLOTS; slot++) {
        result->gap_starts[slot] = min_u64(result->gap_starts[slot], part->gap_starts[slot]);
    }
}

uint64_t scan_prime_before(const struct scan_spec *spec, const uint64_t word_index) {
    const uint64_t start = word_index * WORD_NUMBERS;
    if (start <= spec->lo || (spec->tuplet != 2 && spec->goal != SCAN_GAPS)) {
        return 0;
    }
    const uint64_t prime = previous_prime(start);
    return prime >= spec->lo ? prime : 0;
}

void tally_start(struct tally *tally, const struct scan_spec *spec, const uint64_t word_index) {
    tally->spec = *spec;
    tally->word_index = word_index;
    tally->last_prime = scan_prime_before(spec, word_index);
    tally->record_gap = 0;
    if (spec->modulus != 0) {
        tally->class_offset = class_offset(spec, word_index);
        tally->class_step = WORD_NUMBERS % spec->modulus;
        for (uint32_t offset = 0; offset <= WORD_NUMBERS; offset++) {
            tally->class_masks[offset] = class_mask(spec->modulus, offset);
        }
    }
}

static uint64_t select_bits(struct tally *tally, const uint64_t primes) {
    const struct scan_spec *spec = &tally->spec;
    uint64_t selected = primes;
    if (spec->tuplet != 0) {
        const uint64_t start = tally->word_index * WORD_NUMBERS;
        selected = tuplet_ends(spec->tuplet, primes, tally->last_prime + 1 == start);
    }
    if (spec->modulus != 0) {
        selected &= tally->class_masks[min_u64(tally->class_offset, WORD_NUMBERS)];
        tally->class_offset = subtract_mod(tally->class_offset, tally->class_step, spec->modulus);
    }
    return selected;
}

static void add_gaps(struct tally *tally, const uint64_t primes, struct scan_result *result) {
    uint64_t before = tally->last_prime;
    for (uint64_t bits = gap_candidates(primes, tally->record_gap); bits != 0; bits &= bits - 1) {
        const uint64_t prime = word_number(tally->word_index, lowest_bit(bits));
        // Only a corrupt bitmap holds a longer gap; it must not index past the table.
        const uint32_t gap = (uint32_t)min_u64(prime - before, LONGEST_PRIME_GAP);
        if (before != 0 && gap > tally->record_gap) {
            tally->record_gap = gap;
            result->gap_starts[gap / 2] = min_u64(result->gap_starts[gap / 2], before);
        }
        before = prime;
    }
}

static void add_word(struct tally *tally, const uint64_t primes, struct scan_result *result) {
    const uint64_t selected = select_bits(tally, primes);
    result->count += popcount64(selected);
    if (tally->spec.goal == SCAN_SUM) {
        result->sum += (uint128_t)(tally->word_index * WORD_NUMBERS) * popcount64(selected) +
                       word_offset_sum(selected);
    } else if (tally->spec.goal == SCAN_GAPS) {
        add_gaps(tally, primes, result);
    } else if (tally->spec.goal == SCAN_LIST) {
        uint64_t *out = result->list + result->listed;
        for (uint64_t bits = selected; bits != 0; bits &= bits - 1) {
            *out++ = word_number(tally->word_index, lowest_bit(bits));
        }
        result->listed += popcount64(selected);
    }
    if (primes != 0) {
        tally->last_prime = word_number(tally->word_index, highest_bit(primes));
    }
}

static uint64_t count_bits(const uint64_t *words, const size_t count) {
    uint64_t bits = 0;
    for (size_t i = 0; i < count; i++) {
        bits += popcount64(words[i]);
    }
    return bits;
}

size_t tally_words(struct tally *tally, const uint64_t *words, const size_t count,
                   struct scan_result *result) {
    const struct scan_spec *spec = &tally->spec;
    const bool plain_count = spec->goal == SCAN_COUNT && scan_is_plain(spec);
    const uint64_t first = spec->lo / WORD_NUMBERS;
    const uint64_t last = spec->hi / WORD_NUMBERS;
    size_t taken = 0;
    while (taken < count) {
        if (spec->goal == SCAN_LIST && result->list_capacity - result->listed < 64) {
            break;
        }
        const uint64_t index = tally->word_index;
        const bool inside = index > first && index < last;
        size_t run = 1;
        if (inside && plain_count) {
            run = min_u64(count - taken, last - index);
            result->count += count_bits(words + taken, run);
        } else {
            add_word(tally, words[taken] & (inside ? UINT64_MAX : scan_range_mask(spec, index)),
                     result);
        }
        taken += run;
        tally->word_index += run;
    }
    return taken;
}
