// The tasks that go through the bitmap, as in backend.h: a scan, and building the resident one.
#pragma once

#include "kernels/cpu/runtime/cpu_state.h"

enum backend_status cpu_open_resident(struct backend *backend, uint64_t pages, uint64_t *ranks,
                                      struct backend_task **task);
void cpu_free_resident(struct cpu_state *cpu);
enum backend_status cpu_open_scan(struct backend *backend, const struct scan_spec *spec,
                                  struct scan_result *result, struct backend_task **task);
double cpu_scan_seconds(struct backend *backend, const struct scan_spec *spec);
