// Reads tests/data/known-answers.tsv.
#pragma once

#include "kernels/math/factorization.h"

struct known_row {
    uint128_t answers[MAX_FACTORS]; // none where the file says "none"
    uint64_t arguments[3];
    uint32_t answer_count;
    char kind[32];
};

enum { MAX_KNOWN_ROWS = 64 };

// Fills `rows` with those of one operation and returns how many: at least one, or the test fails.
size_t known_rows_read(const char *operation, struct known_row rows[MAX_KNOWN_ROWS]);
