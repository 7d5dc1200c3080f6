// What every part of one computation shares: the means open to it, its one back-end task, its
// progress, and the ways in which it can fail.
#pragma once

#include "daemon/query/anchors.h"
#include "daemon/query/engine.h"

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

// How long a step of host work aims to take.
#define STEP_SECONDS 0.002

enum step { STEP_DONE, STEP_MORE, STEP_FAILED };

// The ways to learn about primes. A plan is given a set of them, and reports those it uses.
enum means {
    MEANS_PAGES = 1,    // the ranks and single pages of the resident bitmap, read on the host
    MEANS_RESIDENT = 2, // the back end's scan of the resident bitmap
    MEANS_TEST = 4,
    MEANS_SIEVE = 8,
    MEANS_FORMULA = 16,
    MEANS_SECOND_FORMULA = 32, // with other parameters, and without the resident bitmap
    MEANS_ANCHORS = 64,
    MEANS_ON_HOST = MEANS_PAGES | MEANS_TEST | MEANS_ANCHORS,
    MEANS_ALL = 127,
};

enum { MAX_NEW_ANCHORS = 4 };

struct work {
    struct engine *engine;
    struct answer *answer;
    uint32_t means;
    double planned_seconds, done_seconds; // by the estimates, not by the clock

    struct backend_task *task;
    double task_seconds, task_done;

    // Stored only if the whole computation passes its checks.
    struct anchor new_anchors[MAX_NEW_ANCHORS];
    uint32_t new_anchor_count;
};

// Clears the answer. Until the engine is ready, the only means is the test.
void work_begin(struct work *work, struct engine *engine, struct answer *answer);

void work_note_source(struct work *work, enum answer_source source);
void work_note_anchor(struct work *work, uint64_t x, uint64_t pi);
void work_note_anchor_hit(struct work *work);

// Each of these sets the answer's error and returns STEP_FAILED.
PRINTF_LIKE(3)
enum step answer_fail(struct answer *answer, enum answer_status status, const char *format, ...);
PRINTF_LIKE(2) enum step work_fail_check(struct work *work, const char *format, ...);
enum step work_fail_backend(struct work *work, enum backend_status status);
enum step work_fail_memory(struct work *work);

// STEP_MORE if work of that estimate may go ahead; else the refusal, which ends with `way_out`.
enum step work_admit(struct work *work, double seconds, const char *way_out);
