// The choice of y and z that suits a CPU, and the time that it then takes. Both are fitted to
// measurements from 1e9 to 1e17; the optimum is flat, to about a third either way.
#pragma once

#include <math.h>

#include "kernels/formula/formula_plan.h"

static inline struct formula_tuning cpu_formula_tuning(const uint64_t x) {
    const double digits = log10((double)max_u64(x, 1));
    return (struct formula_tuning){.alpha_y = 13 * pow(1.27, digits - 15), .alpha_z = 2};
}

// On one core of an AMD EPYC (Zen 3).
static inline double cpu_formula_nanoseconds(const uint64_t x) {
    return 3e5 + 0.2 * pow((double)x, 0.63);
}
