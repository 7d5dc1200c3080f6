// Batches of independent questions about single numbers, spread over the workers.
#pragma once

#include "kernels/cpu/runtime/cpu_state.h"

enum backend_status cpu_open_numbers(struct backend *backend, const struct numbers_spec *spec,
                                     struct backend_task **task);
