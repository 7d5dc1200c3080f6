// Factors wide numbers: one to each worker while they last, and then all workers on those left.
#pragma once

#include "kernels/cpu/runtime/cpu_state.h"

enum backend_status cpu_open_wide_factoring(struct cpu_state *cpu, const struct numbers_spec *spec,
                                            struct backend_task **task);
