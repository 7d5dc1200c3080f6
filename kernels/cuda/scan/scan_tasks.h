// The tasks that go through the bitmap, as in backend.h: a scan, and building the resident one.
#pragma once

#include "kernels/cuda/scan/sieve_source.h"

enum backend_status cuda_open_resident(struct sieve_source *source, uint64_t pages, uint64_t *ranks,
                                       struct backend_task **opened);
enum backend_status cuda_open_scan(struct sieve_source *source, const struct scan_spec *spec,
                                   struct scan_result *result, struct backend_task **opened);
double cuda_scan_seconds(struct sieve_source *source, const struct scan_spec *spec);
