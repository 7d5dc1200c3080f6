// One suite runs on every back end. Each test program links it with a file that defines
// UNDER_TEST. These helpers end the test when a call fails.
#pragma once

#include <criterion/criterion.h>
#include <inttypes.h>

#include "kernels/backend.h"

BEGIN_C_LINKAGE

// How much work the back end can do in a second. An emulated GPU is about 1,000 times slower than
// the CPU back end.
enum size_class { SIZE_EMULATED, SIZE_CPU, SIZE_GPU };

struct backend_under_test {
    backend_opener *open;
    enum size_class size;
};

extern const struct backend_under_test UNDER_TEST;

// UNDER_TEST's, or the smallest if PRIMED_TEST_SMALL is set, as compute-sanitizer needs.
enum size_class test_size(void);

// The value that suits the back end under test.
uint64_t by_size(uint64_t emulated, uint64_t cpu, uint64_t gpu);

// No threads means 3. Without a GPU it skips the test, or fails it if PRIMED_REQUIRE_GPU is 1.
struct backend *fixture_open(struct backend_config config);

// Fails the test, with the back end's own message, unless `status` is BACKEND_OK.
void fixture_require(struct backend *backend, enum backend_status status);

// One step, with its status and progress checked. Returns whether the task has finished.
bool fixture_step(struct backend *backend, struct backend_task *task);

// Steps a task to its end and closes it.
void fixture_finish(struct backend *backend, struct backend_task *task);

// Builds the resident bitmap and returns its pages + 1 ranks, to be freed with guarded_free.
uint64_t *fixture_build_resident(struct backend *backend, uint64_t pages);

// Memory between guard bytes, filled with a pattern. Freeing it fails the test if a guard changed.
void *guarded_allocate(size_t bytes);
void guarded_free(void *memory);

END_C_LINKAGE
