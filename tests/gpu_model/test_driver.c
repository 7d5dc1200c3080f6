// What the back end says of a machine whose driver is missing or old, and how it numbers cards.
#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "kernels/cuda/cuda_backend.h"
#include "kernels/cuda/runtime/gpu.h"

static const char *refusal_with(const int32_t driver_version) {
    static char error[BACKEND_TEXT_SIZE];
    model_driver_version = driver_version;
    cr_assert_null(cuda_backend_open(&(struct backend_config){.threads = 1}, error));
    return error;
}

Test(gpu_driver, a_missing_one_is_called_missing) {
    cr_assert_str_eq(refusal_with(0),
                     "no NVIDIA driver is installed: libcuda.so.1 cannot be loaded");
}

Test(gpu_driver, an_old_one_is_told_the_version_needed) {
    cr_assert_str_eq(refusal_with(12040), "the NVIDIA driver is too old: it supports CUDA 12.4, "
                                          "and this build needs CUDA 13 (driver 580) or later");
    cr_assert(cuda_backend_expected());
}

static void put(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    cr_assert(file != NULL && fputs(text, file) >= 0 && fclose(file) == 0);
}

static bool finds_card(const char *vendor, const char *class) {
    char devices[] = "/tmp/primed-pci-XXXXXX";
    cr_assert(mkdtemp(devices) != NULL && chdir(devices) == 0 && mkdir("slot", 0700) == 0);
    put("slot/vendor", vendor);
    put("slot/class", class);
    const bool found = gpu_is_present(devices);
    cr_assert((remove("slot/vendor") | remove("slot/class") | remove("slot") | remove(devices)) ==
              0);
    return found;
}

Test(gpu_driver, a_card_without_one_is_noticed) {
    model_driver_version = 0;
    cr_assert(finds_card("0x10de\n", "0x030200\n"));
    cr_assert_not(finds_card("0x10de\n", "0x060400\n"), "a bridge is no GPU");
    cr_assert_not(finds_card("0x8086\n", "0x030000\n"));
    cr_assert_not(gpu_is_present("/no/such/folder"));
}

Test(gpu_driver, cards_count_in_bus_order_unless_the_user_chose) {
    unsetenv("CUDA_DEVICE_ORDER");
    cuda_backend_prepare();
    cr_assert_str_eq(getenv("CUDA_DEVICE_ORDER"), "PCI_BUS_ID");
    setenv("CUDA_DEVICE_ORDER", "FASTEST_FIRST", true);
    cuda_backend_prepare();
    cr_assert_str_eq(getenv("CUDA_DEVICE_ORDER"), "FASTEST_FIRST");
}
