#include "kernels/host/reducer.h"

#include "kernels/math/wide/primality.h"

void scan_result_reset(struct scan_result *result, const enum scan_goal goal) {
    result->count = 0;
    result->sum = 0;
    result->listed = 0;
    for (size_t slot = 0; goal == SCAN_GAPS && slot < GAP_SLOTS; slot++) {
        result->gap_starts[slot] = UINT64_MAX;
    }
}

void scan_result_merge(struct scan_result *result, const struct scan_result *part,
                       const enum scan_goal goal) {
    result->count += part->count;
    result->sum += part->sum;
    for (size_t slot = 0; goal == SCAN_GAPS && slot < GAP_SLOTS; slot++) {
        result->gap_starts[slot] = min_u64(result->gap_starts[slot], part->gap_starts[slot]);
    }
}

uint64_t scan_prime_before(const struct scan_spec *spec, const uint64_t word_index) {
    const uint64_t start = word_index * WORD_NUMBERS;
    const uint64_t reach = spec->goal == SCAN_GAPS ? start : spec->tuplet == 2;
    for (uint64_t back = 1; back <= min_u64(reach, start) && start - back >= spec->lo; back += 2) {
        if (wide_is_prime(spec->base + (start - back))) {
            return start - back;
        }
    }
    return 0;
}

uint64_t scan_test_bits(const struct scan_spec *spec, const uint64_t word_index,
                        const uint64_t candidates) {
    uint64_t primes = 0;
    for (uint64_t bits = candidates & scan_range_mask(spec, word_index); bits != 0;
         bits &= bits - 1) {
        const uint32_t bit = lowest_bit(bits);
        const uint64_t offset = word_number(word_index, bit);
        const bool passes = spec->base == 0 ? is_prime(offset) : wide_is_prime(spec->base + offset);
        primes |= (uint64_t)passes << bit;
    }
    return primes;
}

uint64_t scan_tested_word(const struct scan_spec *spec, const uint64_t word_index) {
    return scan_test_bits(spec, word_index, UINT64_MAX);
}

void reducer_start(struct reducer *reducer, const struct scan_spec *spec,
                   const uint64_t word_index) {
    reducer->spec = *spec;
    reducer->word_index = word_index;
    reducer->last_prime = scan_prime_before(spec, word_index);
    reducer->record_gap = 0;
    if (spec->modulus != 0) {
        reducer->class_offset = class_offset(spec, word_index);
        reducer->class_step = WORD_NUMBERS % spec->modulus;
        for (uint32_t offset = 0; offset <= WORD_NUMBERS; offset++) {
            reducer->class_masks[offset] = class_mask(spec->modulus, offset);
        }
    }
}

static uint64_t select_bits(struct reducer *reducer, const uint64_t primes) {
    const struct scan_spec *spec = &reducer->spec;
    uint64_t selected = primes;
    if (spec->tuplet != 0) {
        const uint64_t start = reducer->word_index * WORD_NUMBERS;
        selected = tuplet_ends(spec->tuplet, primes, reducer->last_prime + 1 == start);
    }
    if (spec->modulus != 0) {
        selected &= reducer->class_masks[min_u64(reducer->class_offset, WORD_NUMBERS)];
        reducer->class_offset =
            subtract_mod(reducer->class_offset, reducer->class_step, spec->modulus);
    }
    return selected;
}

static void add_gaps(struct reducer *reducer, const uint64_t primes, struct scan_result *result) {
    uint64_t before = reducer->last_prime;
    for (uint64_t bits = gap_candidates(primes, reducer->record_gap); bits != 0; bits &= bits - 1) {
        const uint64_t prime = word_number(reducer->word_index, lowest_bit(bits));
        const uint32_t slot = gap_slot(prime - before);
        if (before != 0 && 2 * slot > reducer->record_gap) {
            reducer->record_gap = 2 * slot;
            result->gap_starts[slot] = min_u64(result->gap_starts[slot], before);
        }
        before = prime;
    }
}

static void add_word(struct reducer *reducer, const uint64_t primes, struct scan_result *result) {
    const uint64_t selected = select_bits(reducer, primes);
    result->count += popcount64(selected);
    if (reducer->spec.goal == SCAN_SUM) {
        result->sum += (uint128_t)(reducer->word_index * WORD_NUMBERS) * popcount64(selected) +
                       word_offset_sum(selected);
    } else if (reducer->spec.goal == SCAN_GAPS) {
        add_gaps(reducer, primes, result);
    } else if (reducer->spec.goal == SCAN_LIST) {
        uint64_t *out = result->list + result->listed;
        for (uint64_t bits = selected; bits != 0; bits &= bits - 1) {
            *out++ = word_number(reducer->word_index, lowest_bit(bits));
        }
        result->listed += popcount64(selected);
    }
    if (primes != 0) {
        reducer->last_prime = word_number(reducer->word_index, highest_bit(primes));
    }
}

static uint64_t count_bits(const uint64_t *words, const size_t count) {
    uint64_t bits = 0;
    for (size_t i = 0; i < count; i++) {
        bits += popcount64(words[i]);
    }
    return bits;
}

size_t reducer_take(struct reducer *reducer, const uint64_t *words, const size_t count,
                    struct scan_result *result) {
    const struct scan_spec *spec = &reducer->spec;
    const bool plain_count = spec->goal == SCAN_COUNT && scan_is_plain(spec);
    const uint64_t first = spec->lo / WORD_NUMBERS;
    const uint64_t last = spec->hi / WORD_NUMBERS;
    size_t taken = 0;
    while (taken < count) {
        if (spec->goal == SCAN_LIST && result->list_capacity - result->listed < 64) {
            break;
        }
        const uint64_t index = reducer->word_index;
        const bool inside = index > first && index < last;
        size_t run = 1;
        if (inside && plain_count) {
            run = min_u64(count - taken, last - index);
            result->count += count_bits(words + taken, run);
        } else {
            add_word(reducer, words[taken] & (inside ? UINT64_MAX : scan_range_mask(spec, index)),
                     result);
        }
        taken += run;
        reducer->word_index += run;
    }
    return taken;
}
