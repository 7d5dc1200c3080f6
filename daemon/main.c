// The one place that names the back ends.
#include "daemon/service.h"
#include "kernels/cpu/cpu_backend.h"

#ifdef PRIMED_HAS_CUDA
#include "kernels/cuda/cuda_backend.h"
#endif

int main(int count, char **arguments) {
    struct backend_openers openers = {.cpu = cpu_backend_open};
#ifdef PRIMED_HAS_CUDA
    cuda_backend_prepare();
    openers.cuda = cuda_backend_open;
    openers.expects_gpu = cuda_backend_expected;
#endif
    return service_main(count, arguments, &openers);
}
