#pragma once

#include "kernels/backend.h"

BEGIN_C_LINKAGE

// Makes devices count as in nvidia-smi, unless CUDA_DEVICE_ORDER is set. It changes the
// environment, so call it before any thread starts, and before the other two.
void cuda_backend_prepare(void);

// Whether this machine has an NVIDIA driver or card, even one that cannot be used.
bool cuda_backend_expected(void);

backend_opener cuda_backend_open;

END_C_LINKAGE
