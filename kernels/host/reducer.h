// Runs a scan over consecutive bitmap words in host memory, wherever they came from.
#pragma once

#include "kernels/math/scan.h"

BEGIN_C_LINKAGE

struct reducer {
    struct scan_spec spec;
    uint64_t word_index; // of the next word
    uint64_t last_prime; // the greatest prime in range before that word, or 0
    uint32_t record_gap;
    uint64_t class_offset, class_step;
    uint64_t class_masks[WORD_NUMBERS + 1];
};

// Empties a result, and keeps its list buffer. Only SCAN_GAPS touches the table of gaps.
void scan_result_reset(struct scan_result *result, enum scan_goal goal);

// Adds the count, sum and gaps of `part`. Parts may come in any order.
void scan_result_merge(struct scan_result *result, const struct scan_result *part,
                       enum scan_goal goal);

// The greatest prime of the scan's range before a word, or 0. With it a part of a scan sees the
// tuplets and gaps that straddle its start, so each counts once however the range is cut. It
// looks only as far back as the scan needs: one number for twins, and none for a plain count.
uint64_t scan_prime_before(const struct scan_spec *spec, uint64_t word_index);

// Those of a word's `candidates` that are in range and pass the primality test.
uint64_t scan_test_bits(const struct scan_spec *spec, uint64_t word_index, uint64_t candidates);

// A word of the range, built by primality tests alone.
uint64_t scan_tested_word(const struct scan_spec *spec, uint64_t word_index);

// Starts at any word of the range. Bits outside the range are ignored.
void reducer_start(struct reducer *reducer, const struct scan_spec *spec, uint64_t word_index);

// Adds the next `count` words to `result` and returns how many it took: fewer only when the list
// has less than a word's 64 places left.
size_t reducer_take(struct reducer *reducer, const uint64_t *words, size_t count,
                    struct scan_result *result);

END_C_LINKAGE
