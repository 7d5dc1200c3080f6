// A thin part's record, evaluated word for word from the definitions in docs/prime-counting.md,
// with the compiler's division and libprimesieve's primes.
#pragma once

#include "kernels/formula/parts.h"

// Fills an open record, and returns how many leaves or summands it met. C's runs are taken as they
// are defined only where no argument is in a second run, and its constants not at all.
uint64_t literal_part(struct formula_record *record);
