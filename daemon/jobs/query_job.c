#include "daemon/jobs/query_job.h"

#include <stdlib.h>

#include "daemon/query/solvers/dispatch.h"

void query_job_init(struct query_job *self, const struct job_type *type,
                    struct job_resources *resources, const struct solver *solver) {
    job_init(&self->job, type);
    self->resources = resources;
    self->solver = *solver;
    self->source = SOURCES;
    self->share = 1;
    self->job.estimate = solver->planned_seconds;
    self->job.has_long_steps = solver->has_long_steps;
    self->is_quick = solver->planned_seconds <= QUICK_SECONDS;
}

enum job_turn query_job_fail(struct query_job *self) {
    self->failed = true;
    return JOB_FINISHES;
}

enum job_turn query_job_solve(struct query_job *self, struct list_block *block) {
    struct solver *solver = &self->solver;
    // The request that made systemd start the daemon should wait for it, not fail.
    if (solver_must_wait(solver)) {
        return JOB_PAUSES;
    }
    solver->may_use_backend = self->job.needs_backend;
    const bool more = solver_step(solver, block);
    self->job.needs_backend = more && solver->wants_backend;
    self->job.estimate = solver->planned_seconds;
    self->is_quick &= !solver->wants_backend && !solver->has_long_steps &&
                      solver->planned_seconds <= QUICK_SECONDS;
    self->source = solver->answer.source;
    self->unproven = solver->answer.unproven;
    self->job.done = solver->progress;
    self->progress = self->earlier_share + self->share * solver->progress;
    self->job.has_long_steps = solver->has_long_steps;
    if (more) {
        return JOB_CONTINUES;
    }
    return solver->problem.code == PROBLEM_NONE ? JOB_FINISHES : query_job_fail(self);
}

struct query_job *query_job_submit(struct query_job *self, struct job_watcher *watcher,
                                   struct problem *problem) {
    enum job_turn turn = JOB_CONTINUES;
    for (uint32_t steps = 0; steps < MAX_QUICK_STEPS && self->is_quick && turn == JOB_CONTINUES;
         steps++) {
        turn = self->job.type->step(&self->job);
    }
    if (turn == JOB_FINISHES) {
        scheduler_adopt(self->resources->scheduler, &self->job, watcher);
        return self;
    }
    const enum admission admission =
        scheduler_submit(self->resources->scheduler, &self->job, watcher);
    if (admission != ADMISSION_QUEUED) {
        self->job.type->close(&self->job);
    }
    if (admission == ADMISSION_REFUSED) {
        problem_set(problem, PROBLEM_BUSY,
                    "the queue of slow queries is full: try again, or raise --max-jobs");
        return NULL;
    }
    return container_of(watcher->job, struct query_job, job);
}

// Record gaps arrive as items, but each is longer than the last, so few can come.
struct answer_job {
    struct query_job base;
    char key[QUERY_TEXT_SIZE];
    struct list_block items;
    uint64_t numbers[];
};

static enum job_turn step_answer_job(struct job *job) {
    struct answer_job *self = container_of(job, struct answer_job, base.job);
    return query_job_solve(&self->base, &self->items);
}

static void close_answer_job(struct job *job) {
    struct answer_job *self = container_of(job, struct answer_job, base.job);
    solver_close(&self->base.solver);
    budget_free(self);
}

struct query_job *answer_job_open(struct job_resources *resources, const struct solver *solver) {
    static const struct job_type type = {.step = step_answer_job, .close = close_answer_job};
    const size_t capacity = GAP_SLOTS * query_item_words(&solver->query);
    struct answer_job *self = budget_allocate(resources->engine->config.memory, 1,
                                              sizeof *self + capacity * sizeof(uint64_t));
    if (self == NULL) {
        return NULL;
    }
    query_job_init(&self->base, &type, resources, solver);
    query_text(&solver->query, self->key);
    self->base.job.key = self->key;
    self->items = (struct list_block){self->numbers, capacity, 0};
    return &self->base;
}

char *answer_job_render(const struct query_job *self, const enum format format, size_t *length) {
    const struct list_block *items = &container_of(self, struct answer_job, base)->items;
    const struct query *query = &self->solver.query;
    char *body = malloc(RENDER_ANSWER_BYTES + items->count * RENDER_BYTES_A_WORD);
    if (body == NULL) {
        return NULL;
    }
    char *end;
    if (items->capacity != 0) {
        end = render_opening(body, query, format);
        end = render_items(end, query, format, items->numbers, items->count, true);
        end = render_closing(end, query, format, &self->solver.answer);
    } else {
        end = render_word(render_answer(body, query, format, &self->solver.answer), "\n");
    }
    *length = (size_t)(end - body);
    return body;
}
