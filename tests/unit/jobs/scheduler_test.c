// The scheduler against fake slow work. Tests wait for events, and time only guards against hangs.
#include "daemon/jobs/scheduler.h"

#include <criterion/criterion.h>
#include <unistd.h>

TestSuite(scheduler, .timeout = 60);

#define WAIT_UNTIL(condition)                                                                      \
    while (!(condition)) {                                                                         \
        usleep(200);                                                                               \
    }

struct fake {
    struct job job;
    uint32_t key, length, step_microseconds; // a length of 0 never finishes
    _Atomic bool pauses, blocks;
    _Atomic uint32_t steps, closes;
};

struct listener {
    struct job_watcher watcher;
    _Atomic uint32_t heard[JOB_HAS_TIMED_OUT + 1];
};

static enum job_turn step(struct job *job) {
    struct fake *fake = container_of(job, struct fake, job);
    const bool pauses = fake->pauses;
    const uint32_t steps = ++fake->steps;
    WAIT_UNTIL(!fake->blocks)
    usleep(fake->step_microseconds);
    return steps == fake->length ? JOB_FINISHES : pauses ? JOB_PAUSES : JOB_CONTINUES;
}

static void close_fake(struct job *job) {
    container_of(job, struct fake, job)->closes++;
}

static void hear(struct job_watcher *watcher, const enum job_news news) {
    container_of(watcher, struct listener, watcher)->heard[news]++;
}

static const struct job_type PLAIN = {.step = step, .close = close_fake};
static const struct job_type SHARED = {.step = step, .close = close_fake};
static const struct job_type AUXILIARY = {.step = step, .close = close_fake, .auxiliary = true};

enum { FAKES = 8 };
static struct scheduler *scheduler;
static struct fake fakes[FAKES];
static struct listener listeners[FAKES];

static void start(const uint32_t workers, const uint32_t capacity, const double timeout) {
    scheduler = scheduler_open(&(struct scheduler_config){workers, 1, capacity, timeout});
    cr_assert_not_null(scheduler);
}

static enum admission submit(const size_t index, const struct job_type *type) {
    job_init(&fakes[index].job, type);
    fakes[index].job.key = type != &SHARED ? NULL : fakes[index].key ? "other" : "usual";
    listeners[index].watcher.hear = hear;
    return scheduler_submit(scheduler, &fakes[index].job, &listeners[index].watcher);
}

static void leave(const size_t index) {
    scheduler_leave(scheduler, &listeners[index].watcher);
}

static struct scheduler_stats stats(void) {
    struct scheduler_stats now;
    scheduler_describe(scheduler, &now);
    return now;
}

static void finish(void) {
    for (size_t i = 0; i < FAKES; i++) {
        leave(i);
    }
    cr_assert_eq(stats().jobs, 0);
    scheduler_close(scheduler);
}

Test(scheduler, a_job_finishes_and_closes_only_when_its_watcher_leaves) {
    start(2, 4, 100);
    fakes[0].length = 5;
    cr_assert_eq(submit(0, &PLAIN), ADMISSION_QUEUED);
    WAIT_UNTIL(listeners[0].heard[JOB_HAS_FINISHED] == 1)
    cr_assert(fakes[0].closes == 0 && stats().finished == 1 && stats().jobs == 0);
    scheduler_announce(scheduler, &fakes[0].job);
    cr_assert_eq(listeners[0].heard[JOB_HAS_OUTPUT], 1);
    finish();
    cr_assert(fakes[0].steps == 5 && fakes[0].closes == 1);
}

Test(scheduler, endless_jobs_share_one_worker_and_a_short_one_passes_them) {
    start(1, FAKES, 100);
    for (size_t i = 0; i < 3; i++) {
        fakes[i].step_microseconds = 10000;
        submit(i, &PLAIN);
    }
    WAIT_UNTIL(fakes[0].steps > 7 && fakes[1].steps > 7 && fakes[2].steps > 7)
    fakes[3].length = 3;
    submit(3, &PLAIN);
    WAIT_UNTIL(listeners[3].heard[JOB_HAS_FINISHED] == 1)
    cr_assert_eq(stats().jobs, 3);
    finish();
}

Test(scheduler, long_jobs_never_hold_every_worker) {
    start(2, FAKES, 100);
    for (size_t i = 0; i < 2; i++) {
        fakes[i].step_microseconds = 30000;
        submit(i, &PLAIN);
    }
    WAIT_UNTIL(fakes[0].steps > 2 && fakes[1].steps > 2)
    fakes[0].blocks = fakes[1].blocks = true;
    WAIT_UNTIL(stats().longest_running_seconds > 0.1)
    fakes[2].length = 1;
    submit(2, &PLAIN);
    WAIT_UNTIL(listeners[2].heard[JOB_HAS_FINISHED] == 1)
    cr_assert_eq(stats().running, 1);
    fakes[0].blocks = fakes[1].blocks = false;
    finish();
}

Test(scheduler, leaving_during_a_step_makes_it_the_last) {
    start(2, 4, 100);
    fakes[0].blocks = true;
    submit(0, &PLAIN);
    WAIT_UNTIL(fakes[0].steps == 1)
    leave(0);
    cr_assert(fakes[0].closes == 0 && stats().cancelled == 1);
    fakes[0].blocks = false;
    finish();
    cr_assert(fakes[0].steps == 1 && fakes[0].closes == 1);
    cr_assert_eq(listeners[0].heard[JOB_HAS_FINISHED], 0);
}

Test(scheduler, a_full_queue_refuses_all_but_shared_and_auxiliary_jobs) {
    start(1, 1, 100);
    for (size_t i = 0; i < FAKES; i++) {
        fakes[i].pauses = true;
    }
    cr_assert_eq(submit(0, &SHARED), ADMISSION_QUEUED);
    cr_assert_eq(submit(1, &PLAIN), ADMISSION_REFUSED);
    cr_assert_eq(submit(2, &SHARED), ADMISSION_SHARED);
    cr_assert_eq(submit(3, &AUXILIARY), ADMISSION_QUEUED);
    leave(0);
    cr_assert_eq(submit(1, &PLAIN), ADMISSION_REFUSED);
    leave(2);
    cr_assert_eq(submit(1, &PLAIN), ADMISSION_QUEUED);
    cr_assert_eq(stats().refused, 2);
    finish();
    cr_assert(fakes[0].closes == 1 && fakes[1].closes == 1 && fakes[2].closes == 0);
}

Test(scheduler, an_equal_job_runs_once_and_outlives_its_first_watcher) {
    start(2, 4, 100);
    fakes[0].blocks = true;
    fakes[0].length = fakes[2].length = fakes[3].length = 2;
    fakes[2].key = 1;
    submit(0, &SHARED);
    cr_assert_eq(submit(1, &SHARED), ADMISSION_SHARED);
    cr_assert_eq(submit(2, &SHARED), ADMISSION_QUEUED);
    leave(0);
    fakes[0].blocks = false;
    WAIT_UNTIL(listeners[1].heard[JOB_HAS_FINISHED] == 1)
    cr_assert_eq(submit(3, &SHARED), ADMISSION_QUEUED, "a job that has ended is not joined");
    finish();
    cr_assert(fakes[0].steps == 2 && fakes[1].steps == 0);
    cr_assert_eq(listeners[0].heard[JOB_HAS_FINISHED], 0);
}

Test(scheduler, the_deadline_counts_steps_and_not_pauses) {
    start(3, 4, 0.5);
    fakes[0].pauses = true;
    fakes[0].length = 2;
    fakes[1].step_microseconds = fakes[2].step_microseconds = 20000;
    submit(0, &PLAIN);
    submit(1, &PLAIN);
    submit(2, &AUXILIARY);
    WAIT_UNTIL(listeners[1].heard[JOB_HAS_TIMED_OUT] == 1 && fakes[2].steps > 30)
    cr_assert(fakes[0].steps == 1 && fakes[1].steps <= 26 && stats().timed_out == 1);
    scheduler_wake(scheduler, &fakes[0].job);
    WAIT_UNTIL(listeners[0].heard[JOB_HAS_FINISHED] == 1)
    finish();
}

Test(scheduler, a_wake_during_the_step_that_pauses_is_not_lost) {
    start(1, 4, 100);
    fakes[0].pauses = fakes[0].blocks = true;
    submit(0, &PLAIN);
    WAIT_UNTIL(fakes[0].steps == 1)
    scheduler_wake(scheduler, &fakes[0].job);
    fakes[0].blocks = false;
    WAIT_UNTIL(fakes[0].steps == 2)
    finish();
    cr_assert(fakes[0].steps == 2 && fakes[0].closes == 1);
}
