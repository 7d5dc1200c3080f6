// Drives the parts in stages. A stage needs the tables of those before it; inside one, each worker
// passes from part to part without waiting for the others.
#include "kernels/cpu/formula/formula_task.h"

#include <inttypes.h>
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "kernels/cpu/formula/run.h"
#include "kernels/math/monotonic.h"

// The choice of y and z that suits a CPU, and the time that it then takes. Both are fitted to
// measurements from 1e9 to 1e17; the optimum is flat, to about a third either way.
static struct formula_tuning cpu_formula_tuning(const uint128_t x) {
    const double digits = log10((double)x + 1);
    return (struct formula_tuning){.alpha_y = 13 * pow(1.27, digits - 15), .alpha_z = 2};
}

// On one core of an AMD EPYC (Zen 3).
static double cpu_formula_nanoseconds(const uint128_t x) {
    return 3e5 + 0.2 * pow((double)x, 0.63);
}

enum { STAGES = 4, MAX_PARTS = 5 };

static const double step_seconds = 0.005;
static const double nanoseconds_worth_a_thread = 5e5;

// The last stage starts with the longest units and ends with the shortest, so all end together.
static const struct formula_part *const stages[STAGES][MAX_PARTS + 1] = {
    {&rank_flags_part},
    {&rank_counts_part},
    {&cofactor_table_part, &term_sigma_part},
    {&term_d_part, &term_b_part, &term_ac_part, &term_c_composite_part, &term_phi0_part},
};

struct open_part {
    const struct formula_part *part;
    struct part_shape shape;
    char *scratch;
    _Atomic uint64_t next_unit;
};

struct formula_worker {
    _Alignas(CACHE_LINE) struct formula_unit unit;
    uint32_t part;
    bool holding; // its unit is unfinished
};

struct formula_task {
    struct cpu_task task;
    struct formula_result *result;
    struct cpu_run run;
    struct formula_worker *workers;
    double deadline;

    uint32_t stage;
    uint32_t part_count; // 0 until the stage has begun
    struct open_part parts[MAX_PARTS];
    uint32_t stage_workers;
    double stage_cost, done_before_stage;
};

static void work_until_deadline(void *context, const uint32_t index) {
    struct formula_task *task = context;
    struct formula_worker *worker = &task->workers[index];
    while (worker->part < task->part_count) {
        struct open_part *open = &task->parts[worker->part];
        worker->unit.fresh = !worker->holding;
        if (worker->unit.fresh) {
            worker->unit.index = atomic_fetch_add(&open->next_unit, 1);
            worker->unit.scratch = open->scratch + index * open->shape.scratch_bytes;
        }
        if (worker->unit.index >= open->shape.units) {
            worker->part++;
            continue;
        }
        worker->holding = !open->part->advance(&task->run, open->shape.state, &worker->unit);
        if (monotonic_seconds() >= task->deadline) {
            return;
        }
    }
}

static bool begin_stage(struct formula_task *task) {
    uint64_t units = 0;
    task->stage_cost = 1;
    for (const struct formula_part *const *part = stages[task->stage]; *part != NULL; part++) {
        struct open_part *open = &task->parts[task->part_count];
        *open = (struct open_part){.part = *part};
        if (!open->part->prepare(&task->run, &open->shape)) {
            return false;
        }
        open->shape.scratch_bytes = divide_up(open->shape.scratch_bytes, CACHE_LINE) * CACHE_LINE;
        open->scratch = formula_allocate(&task->run, task->run.workers, open->shape.scratch_bytes);
        if (open->scratch == NULL) {
            return false;
        }
        task->part_count++;
        task->stage_cost += open->shape.cost;
        units += open->shape.units;
    }
    task->stage_workers = (uint32_t)min_u64(task->run.workers, units);
    task->done_before_stage = task->task.done;
    for (uint32_t i = 0; i < task->stage_workers; i++) {
        task->workers[i].part = 0;
        task->workers[i].unit.spent = 0;
    }
    return true;
}

static void end_stage(struct formula_task *task) {
    for (uint32_t i = 0; i < task->part_count; i++) {
        const struct open_part *open = &task->parts[i];
        if (open->part->finish != NULL) {
            open->part->finish(&task->run, open->shape.state, &task->workers[0].unit.sums);
        }
    }
    task->part_count = 0;
    task->stage++;
}

// The last stage's cost is counted from the tables, so the earlier ones go by an estimate of it.
static void note_progress(struct formula_task *task, const double spent) {
    const double later = task->stage + 1 < STAGES ? cpu_formula_nanoseconds(task->run.plan.x) : 0;
    const double share = fmin(spent, task->stage_cost) / (task->stage_cost + later);
    task->task.done = task->done_before_stage + (1 - task->done_before_stage) * share;
}

// Returns whether the stage has no work left.
static bool advance_stage(struct formula_task *task) {
    worker_pool_run(task->run.cpu->pool, task->stage_workers, work_until_deadline, task);
    bool finished = true;
    double spent = 0;
    for (uint32_t i = 0; i < task->stage_workers; i++) {
        finished = finished && task->workers[i].part == task->part_count;
        spent += task->workers[i].unit.spent;
    }
    note_progress(task, spent);
    return finished;
}

static void add_up(const struct formula_task *task) {
    struct formula_result total = {0};
    for (uint32_t i = 0; i < task->run.workers; i++) {
        const struct formula_result *sums = &task->workers[i].unit.sums;
        total.a += sums->a;
        total.b += sums->b;
        total.c += sums->c;
        total.d += sums->d;
        total.phi0 += sums->phi0;
        total.sigma += sums->sigma;
    }
    formula_set_pi(&total, task->run.plan.x);
    *task->result = total;
}

static enum backend_status step(struct cpu_task *base) {
    struct formula_task *task = (struct formula_task *)base;
    task->deadline = monotonic_seconds() + step_seconds;
    while (task->stage < STAGES) {
        if (task->part_count == 0 && !begin_stage(task)) {
            return cpu_out_of_memory();
        }
        if (!advance_stage(task)) {
            return BACKEND_MORE;
        }
        end_stage(task);
    }
    add_up(task);
    return BACKEND_OK;
}

static void close_task(struct backend_task *base) {
    struct formula_task *task = (struct formula_task *)base;
    formula_free_all(&task->run);
    free(task);
}

static uint32_t useful_workers(const uint128_t x, const uint32_t threads) {
    const double useful = 1 + cpu_formula_nanoseconds(x) / nanoseconds_worth_a_thread;
    return (uint32_t)fmin(useful, fmax(threads, 1));
}

enum backend_status cpu_open_formula(struct backend *backend, const struct formula_spec *spec,
                                     struct formula_result *result, struct backend_task **opened) {
    struct cpu_state *cpu = (struct cpu_state *)backend;
    struct formula_plan plan;
    if (exceeds_64_bits(spec->x) ||
        !formula_plan_choose(&plan, spec->x, spec->y, spec->z, cpu_formula_tuning(spec->x),
                             spec->second_opinion)) {
        return cpu_fail(BACKEND_FAILED, "%" PRIu64 " is too small to count by formula",
                        (uint64_t)spec->x);
    }
    struct formula_task *task = calloc(1, sizeof *task);
    if (task == NULL) {
        return cpu_out_of_memory();
    }
    task->task = (struct cpu_task){{cpu_task_step, close_task, 0}, cpu, step, 0};
    task->result = result;
    task->run.plan = plan;
    task->run.cpu = cpu;
    task->run.resident_pages = spec->second_opinion ? 0 : cpu->resident_pages;
    word_tables_fill(&task->run.word);
    task->run.workers = useful_workers(plan.x, worker_pool_size(cpu->pool));
    task->workers = formula_allocate(&task->run, task->run.workers, sizeof *task->workers);
    if (task->workers == NULL) {
        close_task(&task->task.seam);
        return cpu_out_of_memory();
    }
    *opened = &task->task.seam;
    return BACKEND_OK;
}

double cpu_formula_seconds(struct backend *backend, const uint128_t x) {
    return 1e-9 * cpu_formula_nanoseconds(x) /
           useful_workers(x, ((struct cpu_state *)backend)->cores);
}
