// Legendre's formula, for x too small for the back end's method. It reads no bitmap.
#pragma once

#include "kernels/backend.h"

// x is below BACKEND_MIN_FORMULA_X.
uint64_t legendre_pi(uint32_t x);
