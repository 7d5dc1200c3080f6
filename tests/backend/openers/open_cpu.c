#include "kernels/cpu/cpu_backend.h"
#include "tests/backend/backend_fixture.h"

const struct backend_under_test UNDER_TEST = {cpu_backend_open, SIZE_CPU};
