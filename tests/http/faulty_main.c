// The daemon on the fake back end, which takes its faults from the environment. If
// ALLOCATION_CONTROL names a socket's descriptor, a test can also choose an allocation to fail.
#include "daemon/service.h"
#include "tests/fake/failing_allocation.h"
#include "tests/fake/fake_backend.h"

#include <jansson.h>
#include <microhttpd.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// The linker cannot reach inside a shared library, so each of its calls counts as an allocation.
static bool can_allocate(void) {
    void *volatile probe = malloc(1);
    const bool got = probe != NULL;
    free(probe);
    return got;
}

__typeof__(MHD_create_response_from_buffer) __real_MHD_create_response_from_buffer;
__typeof__(MHD_create_response_from_callback) __real_MHD_create_response_from_callback;
__typeof__(MHD_add_response_header) __real_MHD_add_response_header;

struct MHD_Response *__wrap_MHD_create_response_from_buffer(size_t size, void *buffer,
                                                            enum MHD_ResponseMemoryMode mode) {
    return can_allocate() ? __real_MHD_create_response_from_buffer(size, buffer, mode) : NULL;
}

struct MHD_Response *__wrap_MHD_create_response_from_callback(uint64_t size, size_t block,
                                                              MHD_ContentReaderCallback reader,
                                                              void *context,
                                                              MHD_ContentReaderFreeCallback end) {
    return can_allocate()
               ? __real_MHD_create_response_from_callback(size, block, reader, context, end)
               : NULL;
}

enum MHD_Result __wrap_MHD_add_response_header(struct MHD_Response *response, const char *name,
                                               const char *value) {
    return can_allocate() ? __real_MHD_add_response_header(response, name, value) : MHD_NO;
}

// Reads the number of the next allocation to fail, and answers whether the last was reached.
static void *obey(void *descriptor) {
    const int control = (int)strtol(descriptor, NULL, 10);
    for (int64_t number; read(control, &number, sizeof number) == sizeof number;) {
        const bool reached = stop_failing_allocations();
        fail_allocation(number);
        if (write(control, &reached, 1) != 1) {
            break;
        }
    }
    return NULL;
}

static bool start_obeying(char *descriptor) {
    sigset_t all, before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    const bool started = pthread_create(&thread, NULL, obey, descriptor) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started && pthread_detach(thread) == 0;
}

static struct backend *open_no_gpu(const struct backend_config *config,
                                   char error[BACKEND_TEXT_SIZE]) {
    (void)config;
    snprintf(error, BACKEND_TEXT_SIZE, "the card has fallen off the bus");
    return NULL;
}

static bool has_broken_gpu(void) {
    return getenv("BROKEN_GPU") != NULL;
}

int main(int count, char **arguments) {
    const struct backend_openers openers = {
        .cpu = fake_backend_open, .cuda = open_no_gpu, .expects_gpu = has_broken_gpu};
    char *control = getenv("ALLOCATION_CONTROL");
    json_set_alloc_funcs(malloc, free);
    if (control != NULL && !start_obeying(control)) {
        return EXIT_FAILURE;
    }
    return service_main(count, arguments, &openers);
}
