// Jobs wait in two queues. One that has used little time is short, and the rest are long. Workers
// alternate between the queues, so neither starves, and only some may hold a long job at once, so
// a new job finds a free worker however many long ones wait.
#include "daemon/jobs/scheduler.h"

#include "kernels/math/monotonic.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static const double SHORT_JOB_SECONDS = 0.05;

struct worker {
    struct scheduler *scheduler;
    pthread_t thread;
    double step_began; // 0 while idle
};

struct scheduler {
    struct scheduler_config config;
    pthread_mutex_t lock;
    pthread_cond_t work_waits;
    struct list short_jobs, long_jobs;
    struct list admitted; // jobs that hold a place in the queue
    uint32_t long_running;
    bool long_goes_next, stopping;
    struct scheduler_stats stats;
    uint32_t started;
    struct worker workers[];
};

static void enqueue(struct scheduler *scheduler, struct job *job) {
    const bool is_long = job->seconds > SHORT_JOB_SECONDS && !list_empty(&job->watchers);
    job->state = JOB_QUEUED;
    list_append(is_long ? &scheduler->long_jobs : &scheduler->short_jobs, &job->turn);
}

// Frees the job's place, and counts how it ended. Only the first call has an effect.
static void retire(struct scheduler *scheduler, struct job *job, uint64_t *outcomes) {
    if (!list_empty(&job->admitted)) {
        list_remove(&job->admitted);
        scheduler->stats.jobs--;
        ++*outcomes;
    }
}

static void tell_watchers(const struct job *job, const enum job_news news) {
    for (struct list *link = job->watchers.next; link != &job->watchers; link = link->next) {
        struct job_watcher *watcher = container_of(link, struct job_watcher, link);
        if (watcher->hear != NULL) {
            watcher->hear(watcher, news);
        }
    }
}

static void end(struct scheduler *scheduler, struct job *job, const bool timed_out) {
    job->state = JOB_ENDED;
    retire(scheduler, job, timed_out ? &scheduler->stats.timed_out : &scheduler->stats.finished);
    tell_watchers(job, timed_out ? JOB_HAS_TIMED_OUT : JOB_HAS_FINISHED);
}

static void settle(struct scheduler *scheduler, struct job *job, const enum job_turn turn) {
    const bool watched = !list_empty(&job->watchers);
    if (watched && (turn == JOB_FINISHES || job->seconds > scheduler->config.timeout_seconds)) {
        end(scheduler, job, turn != JOB_FINISHES);
    } else if (watched && turn == JOB_PAUSES && !job->woken) {
        job->state = JOB_PAUSED;
    } else {
        enqueue(scheduler, job);
    }
}

// Steps the job, or closes it if nobody watches. The lock is held on entry and on return.
static void take_turn(struct worker *worker, struct job *job) {
    struct scheduler *scheduler = worker->scheduler;
    const bool closing = list_empty(&job->watchers);
    list_remove(&job->turn);
    job->state = closing ? JOB_CLOSING : JOB_RUNNING;
    job->woken = false;
    worker->step_began = monotonic_seconds();
    pthread_mutex_unlock(&scheduler->lock);
    if (closing) {
        job->type->close(job);
        pthread_mutex_lock(&scheduler->lock);
    } else {
        const enum job_turn turn = job->type->step(job);
        job->seconds += job->type->auxiliary ? 0 : monotonic_seconds() - worker->step_began;
        pthread_mutex_lock(&scheduler->lock);
        settle(scheduler, job, turn);
    }
    worker->step_began = 0;
}

static bool long_job_may_run(const struct scheduler *scheduler) {
    return !list_empty(&scheduler->long_jobs) &&
           scheduler->long_running < scheduler->config.long_workers;
}

static void *run_worker(void *argument) {
    struct worker *worker = argument;
    struct scheduler *scheduler = worker->scheduler;
    pthread_mutex_lock(&scheduler->lock);
    for (;;) {
        const bool short_waits = !list_empty(&scheduler->short_jobs);
        const bool long_waits = long_job_may_run(scheduler);
        if (!short_waits && !long_waits) {
            if (scheduler->stopping) {
                break;
            }
            pthread_cond_wait(&scheduler->work_waits, &scheduler->lock);
            continue;
        }
        if (short_waits && long_waits) {
            pthread_cond_signal(&scheduler->work_waits);
        }
        const bool is_long = long_waits && (!short_waits || scheduler->long_goes_next);
        const struct list *queue = is_long ? &scheduler->long_jobs : &scheduler->short_jobs;
        scheduler->long_goes_next = !is_long;
        scheduler->long_running += is_long;
        take_turn(worker, container_of(queue->next, struct job, turn));
        scheduler->long_running -= is_long;
    }
    pthread_mutex_unlock(&scheduler->lock);
    return NULL;
}

void job_init(struct job *job, const struct job_type *type) {
    job->type = type;
    list_init(&job->turn);
    list_init(&job->admitted);
    list_init(&job->watchers);
}

struct scheduler *scheduler_open(const struct scheduler_config *config) {
    struct scheduler *scheduler =
        calloc(1, sizeof *scheduler + config->workers * sizeof(struct worker));
    if (scheduler == NULL) {
        return NULL;
    }
    scheduler->config = *config;
    scheduler->stats.capacity = config->capacity;
    scheduler->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    scheduler->work_waits = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    list_init(&scheduler->short_jobs);
    list_init(&scheduler->long_jobs);
    list_init(&scheduler->admitted);
    for (; scheduler->started < config->workers; scheduler->started++) {
        struct worker *worker = &scheduler->workers[scheduler->started];
        worker->scheduler = scheduler;
        if (pthread_create(&worker->thread, NULL, run_worker, worker) != 0) {
            scheduler_close(scheduler);
            return NULL;
        }
        pthread_setname_np(worker->thread, "primed-job");
    }
    return scheduler;
}

void scheduler_close(struct scheduler *scheduler) {
    pthread_mutex_lock(&scheduler->lock);
    scheduler->stopping = true;
    pthread_cond_broadcast(&scheduler->work_waits);
    pthread_mutex_unlock(&scheduler->lock);
    for (uint32_t i = 0; i < scheduler->started; i++) {
        pthread_join(scheduler->workers[i].thread, NULL);
    }
    free(scheduler);
}

static struct job *find_equal(const struct scheduler *scheduler, const struct job *job) {
    const struct list *head = &scheduler->admitted;
    for (struct list *link = head->next; job->key != NULL && link != head; link = link->next) {
        struct job *other = container_of(link, struct job, admitted);
        if (other->key != NULL && strcmp(other->key, job->key) == 0) {
            return other;
        }
    }
    return NULL;
}

static void watch(struct job *job, struct job_watcher *watcher) {
    watcher->job = job;
    list_init(&watcher->link);
    list_append(&job->watchers, &watcher->link);
}

enum admission scheduler_submit(struct scheduler *scheduler, struct job *job,
                                struct job_watcher *watcher) {
    enum admission admission = ADMISSION_QUEUED;
    pthread_mutex_lock(&scheduler->lock);
    struct job *equal = find_equal(scheduler, job);
    if (equal != NULL) {
        watch(equal, watcher);
        scheduler->stats.shared++;
        admission = ADMISSION_SHARED;
    } else if (!job->type->auxiliary && scheduler->stats.jobs >= scheduler->config.capacity) {
        scheduler->stats.refused++;
        admission = ADMISSION_REFUSED;
    } else {

        watch(job, watcher);
        if (!job->type->auxiliary) {
            list_append(&scheduler->admitted, &job->admitted);
            scheduler->stats.jobs++;
        }
        enqueue(scheduler, job);
        pthread_cond_signal(&scheduler->work_waits);
    }
    pthread_mutex_unlock(&scheduler->lock);
    return admission;
}

void scheduler_leave(struct scheduler *scheduler, struct job_watcher *watcher) {
    struct job *job = watcher->job;
    if (job == NULL) {
        return;
    }
    pthread_mutex_lock(&scheduler->lock);
    list_remove(&watcher->link);
    watcher->job = NULL;
    if (list_empty(&job->watchers)) {
        retire(scheduler, job, &scheduler->stats.cancelled);
        if (job->state != JOB_RUNNING) {
            enqueue(scheduler, job);
            pthread_cond_signal(&scheduler->work_waits);
        }
    }
    pthread_mutex_unlock(&scheduler->lock);
}

static void wake(struct scheduler *scheduler, struct job *job) {
    job->woken = true;
    if (job->state == JOB_PAUSED) {
        enqueue(scheduler, job);
        pthread_cond_signal(&scheduler->work_waits);
    }
}

void scheduler_wake(struct scheduler *scheduler, struct job *job) {
    pthread_mutex_lock(&scheduler->lock);
    wake(scheduler, job);
    pthread_mutex_unlock(&scheduler->lock);
}

void scheduler_wake_all(struct scheduler *scheduler) {
    pthread_mutex_lock(&scheduler->lock);
    for (struct list *link = scheduler->admitted.next; link != &scheduler->admitted;
         link = link->next) {
        wake(scheduler, container_of(link, struct job, admitted));
    }
    pthread_mutex_unlock(&scheduler->lock);
}

void scheduler_announce(struct scheduler *scheduler, struct job *job) {
    pthread_mutex_lock(&scheduler->lock);
    tell_watchers(job, JOB_HAS_OUTPUT);
    pthread_mutex_unlock(&scheduler->lock);
}

void scheduler_describe(struct scheduler *scheduler, struct scheduler_stats *stats) {
    pthread_mutex_lock(&scheduler->lock);
    *stats = scheduler->stats;
    const double now = monotonic_seconds();
    for (uint32_t i = 0; i < scheduler->config.workers; i++) {
        const double began = scheduler->workers[i].step_began;
        stats->running += began > 0;
        if (began > 0 && now - began > stats->longest_running_seconds) {
            stats->longest_running_seconds = now - began;
        }
    }
    pthread_mutex_unlock(&scheduler->lock);
}
