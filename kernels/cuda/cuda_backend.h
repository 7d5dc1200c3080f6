#pragma once

#include "kernels/backend.h"

BEGIN_C_LINKAGE

backend_opener cuda_backend_open;

END_C_LINKAGE
