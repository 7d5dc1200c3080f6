// Runs a computation's back-end task. The seam takes one call at a time, so each waits its turn.
#pragma once

#include "daemon/query/query_work.h"

// Each returns STEP_MORE once the task is open. `seconds` is its share of the plan's estimate.
enum step task_open_resident(struct work *work);
enum step task_open_scan(struct work *work, const struct scan_spec *spec,
                         struct scan_result *result, double seconds);
enum step task_open_formula(struct work *work, const struct formula_spec *spec,
                            struct formula_result *result, double seconds);
enum step task_open_numbers(struct work *work, const struct numbers_spec *spec, double seconds);

// Closes the task when it ends.
enum step task_step(struct work *work);

// Does nothing if no task is open.
void task_cancel(struct work *work);
