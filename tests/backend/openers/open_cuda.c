#include "kernels/cuda/cuda_backend.h"
#include "tests/backend/backend_fixture.h"

const struct backend_under_test UNDER_TEST = {cuda_backend_open, SIZE_GPU};
