// Runs a scan over consecutive bitmap words in host memory, wherever they came from.
#pragma once

#include "kernels/math/scan.h"

BEGIN_C_LINKAGE

struct tally {
    struct scan_spec spec;
    uint64_t word_index; // of the next word
    uint64_t last_prime; // the greatest prime in range before that word, or 0
    uint32_t record_gap;
    uint64_t class_offset, class_step;
    uint64_t class_masks[WORD_NUMBERS + 1];
};

// Empties a result, and keeps its list buffer.
void scan_result_reset(struct scan_result *result);

// Adds the count, sum and gaps of `part`. Parts may come in any order.
void scan_result_merge(struct scan_result *result, const struct scan_result *part);

// The greatest prime of the scan's range before a word, or 0. With it a part of a scan sees the
// tuplets and gaps that straddle its start, so each counts once however the range is cut.
uint64_t scan_prime_before(const struct scan_spec *spec, uint64_t word_index);

// Starts at any word of the range. Bits outside the range are ignored.
void tally_start(struct tally *tally, const struct scan_spec *spec, uint64_t word_index);

// Adds the next `count` words to `result` and returns how many it took: fewer only when the list
// has less than a word's 64 places left.
size_t tally_words(struct tally *tally, const uint64_t *words, size_t count,
                   struct scan_result *result);

END_C_LINKAGE
