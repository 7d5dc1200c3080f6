// Opens the back end and builds the resident sieve, on a thread of its own: either may be slow or
// hang in a driver, and signals must still be heard.
#pragma once

#include "daemon/flags.h"
#include "daemon/jobs/query_job.h"

#include <pthread.h>

struct backend_openers {
    backend_opener *cuda; // NULL in a build without CUDA
    backend_opener *cpu;
    bool (*expects_gpu)(void); // whether the machine has a card or a driver; may be NULL
};

enum startup_stage { STARTUP_OPENING, STARTUP_SIEVING, STARTUP_READY, STARTUP_FAILED };

struct startup {
    const struct flags *flags;
    const struct backend_openers *openers;
    pthread_t thread;
    _Atomic enum startup_stage stage;
    _Atomic bool cancelled;
    // Set unless the stage is STARTUP_OPENING or STARTUP_FAILED.
    struct backend *backend;
    struct job_resources resources;
    struct budget memory;              // the host's
    uint64_t connection_room;          // how many the memory outside the budget holds
    char gpu_error[BACKEND_TEXT_SIZE]; // why a GPU that is there cannot be used, or empty
};

// The struct has its flags and openers, and is otherwise zero. Failures are logged.
bool startup_begin(struct startup *startup);

// Cancels the start-up if it is still going, and closes all that it opened.
void startup_close(struct startup *startup);

// --self-test, on the back end that the flags choose. Whether it passed.
bool startup_self_test(struct startup *startup);
