// Checks the hardware that the daemon runs on, in seconds: the tuned sieve against the simple one
// against the CPU, then the reductions, the formula and the batch kernels.
#pragma once

#include "daemon/engine/engine.h"

// `open_tested` is opened with the tuned and with the simple kernel; `open_reference` is the CPU
// back end, and may be the same. Reports a line for each check, and returns whether all passed.
bool self_test(backend_opener *open_tested, backend_opener *open_reference,
               const struct backend_config *config, line_reporter *report, void *context);
