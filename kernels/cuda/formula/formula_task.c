// The sums stay on the device until the end.
#include "kernels/cuda/formula/formula_task.h"

#include "kernels/cuda/formula/term_kernels.h"

enum stage { STAGE_PLAN, STAGE_COFACTORS, STAGE_EASY, STAGE_B, STAGE_HARD, STAGES };

struct formula_task {
    struct gpu_task base;
    struct gpu_formula *formula;
    struct gpu_run run;
    struct formula_result *result;
    bool b_is_resident;
    enum stage stage;
    double costs[STAGES]; // model seconds, for progress
    uint64_t position;    // within the stage: a cofactor's slot, a tile, a page or a word
    uint64_t easy_tiles;
    uint64_t primes_before; // B's next window
    double hard_cost_done;
};

// Model seconds, fitted to an H100.
#define TILE_SECONDS (EASY_GROUP_LEVELS * EASY_TILE_PRIMES * 9e-13)

#define B_PRIME_SECONDS 2e-11

static double cofactor_seconds(const struct formula_plan *plan) {
    return 3e-11 + primes_about(plan->sqrt_z) * 6e-13;
}

// Measured on an H100. The optimum is flat, and z matters more than y.
static struct formula_tuning tuning_for(const uint64_t x) {
    return (struct formula_tuning){fmax(1.5, pow((double)x, 0.1) / 5.7), 3};
}

static uint64_t b_pages(const struct formula_plan *plan) {
    return plan->x / ((uint64_t)plan->y + 1) / PAGE_NUMBERS + 1;
}

// Returns their sum.
static double estimate_costs(const struct sieve_source *source, const struct formula_plan *plan,
                             const bool b_is_resident, double costs[STAGES]) {
    const double pages = (double)b_pages(plan);
    const double leaves = 1.2 * pow(primes_about(plan->cbrt), 2);
    costs[STAGE_PLAN] = 1e-4;
    costs[STAGE_COFACTORS] = plan->z * 8.0 / WHEEL * cofactor_seconds(plan);
    costs[STAGE_EASY] = leaves / (EASY_GROUP_LEVELS * EASY_TILE_PRIMES) * TILE_SECONDS;
    costs[STAGE_B] = source_read_cost(pages) +
                     (b_is_resident ? 0 : source_sieve_cost(source, plan->x / plan->y, pages));
    costs[STAGE_HARD] = hard_total_cost(plan, term_d_shape(source->gpu));
    double total = 0;
    for (size_t stage = 0; stage < STAGES; stage++) {
        total += costs[stage];
    }
    return total;
}

// Takes `bytes` from a block of memory, and keeps what follows aligned. Without a block it only
// measures.
static void *carve(uint8_t *block, size_t *used, const size_t bytes) {
    const size_t alignment = COFACTOR_ALIGNMENT * sizeof(uint16_t);
    void *part = block == NULL ? NULL : block + *used;
    *used += divide_up(bytes, alignment) * alignment;
    return part;
}

static size_t lay_out(struct gpu_run *run, uint8_t *block) {
    const size_t groups = easy_group_count(run);
    size_t used = 0;
    run->sums = carve(block, &used, sizeof *run->sums);
    run->hard_survivors = carve(block, &used, SMALL_PRIMES * sizeof *run->hard_survivors);
    run->hard_levels = carve(block, &used, SMALL_PRIMES * sizeof(struct hard_level));
    run->tiles_before = carve(block, &used, (groups + 1) * sizeof *run->tiles_before);
    run->easy_levels = carve(block, &used, (run->last_a_level + 1) * sizeof(struct easy_level));
    run->easy_groups = carve(block, &used, groups * sizeof *run->easy_groups);
    run->cofactors = carve(block, &used, run->cofactor_slots * sizeof *run->cofactors);
    return used;
}

// Each stage takes one slice and returns the share of itself that is done.

static double plan_run(struct formula_task *task) {
    struct sieve_source *source = task->formula->source;
    struct gpu_run *run = &task->run;
    if (!source_lists_through(source, run->plan.sqrt)) {
        return 0;
    }
    run->last_c_level = source_primes_to(source, run->plan.x_star);
    run->last_a_level = source_primes_to(source, run->plan.cbrt);
    task->base.memory = gpu_allocate(source->gpu, MEMORY_POOLED, lay_out(run, NULL),
                                     "allocating the formula's tables");
    if (gpu_ok(source->gpu)) {
        lay_out(run, task->base.memory.start);
        gpu_fill(source->gpu, run->sums, 0, sizeof *run->sums);
        gpu_fill(source->gpu, run->hard_survivors, 0, SMALL_PRIMES * sizeof *run->hard_survivors);
        term_sigma(source->gpu, run);
        term_d_plan(source->gpu, run);
        term_ac_plan(source->gpu, run);
        gpu_download(source->gpu, &task->easy_tiles, run->tiles_before + easy_group_count(run),
                     sizeof task->easy_tiles);
    }
    return 1;
}

static double move_on(struct formula_task *task, const uint64_t count, const uint64_t total) {
    task->position += count;
    return task->position >= total ? 1 : (double)task->position / (double)total;
}

static double sum_cofactors(struct formula_task *task) {
    struct gpu *gpu = task->base.gpu;
    struct pace *pace = &task->formula->cofactor_pace;
    const struct gpu_run *run = &task->run;
    const double each = cofactor_seconds(&run->plan);
    const uint32_t from = (uint32_t)task->position;
    const uint32_t count =
        (uint32_t)items_within(pace_begin(pace, gpu), each, run->cofactor_slots - from);
    cofactors_classify(gpu, run, from, from + count);
    term_phi0(gpu, run, from, from + count);
    term_c_composites(gpu, run, from, from + count);
    pace_end(pace, gpu, count * each);
    return move_on(task, count, run->cofactor_slots);
}

static double sum_easy_leaves(struct formula_task *task) {
    struct gpu *gpu = task->base.gpu;
    struct pace *pace = &task->formula->easy_pace;
    const uint32_t count = (uint32_t)items_within(pace_begin(pace, gpu), TILE_SECONDS,
                                                  task->easy_tiles - task->position);
    term_ac_tiles(gpu, &task->run, task->position, count);
    pace_end(pace, gpu, count * TILE_SECONDS);
    return move_on(task, count, task->easy_tiles);
}

// The greatest p whose x / p lies in or after a page.
static double b_prime_at(const struct formula_plan *plan, const uint64_t page) {
    return fmax(plan->y, fmin(plan->sqrt, (double)plan->x / ((double)page * PAGE_NUMBERS + 1)));
}

// Most primes land in the first few pages, so a window is bounded by its primes too.
static uint64_t b_pages_within(const struct formula_plan *plan, const uint64_t first,
                               const double budget) {
    const double high = b_prime_at(plan, first);
    const double low = fmax(plan->y, high - budget / B_PRIME_SECONDS * log(high));
    const uint64_t end = (uint64_t)((double)plan->x / low / PAGE_NUMBERS) + 1;
    return min_u64(max_u64(end, first + 1), b_pages(plan)) - first;
}

static double sum_b(struct formula_task *task) {
    struct sieve_source *source = task->formula->source;
    const struct formula_plan *plan = &task->run.plan;
    const uint64_t pages = b_pages(plan);
    const uint64_t first = task->position;
    const uint64_t wanted =
        b_pages_within(plan, first, pace_begin(&source->read_pace, source->gpu));
    if (task->b_is_resident) {
        const struct gpu_window window = source_read(source, first, wanted);
        term_b(source->gpu, &task->run, &window, source->resident_ranks + first);
        const double primes = primes_about(b_prime_at(plan, first)) -
                              primes_about(b_prime_at(plan, first + window.pages));
        pace_end(&source->read_pace, source->gpu,
                 source_read_cost(window.pages) + primes * B_PRIME_SECONDS);
        return move_on(task, window.pages, pages);
    }
    if (!source_can_sieve(source, pages - 1)) {
        return 0;
    }
    uint64_t *ranks = source->window_ranks.start;
    const struct selection all = all_primes_of(source_sieve(source, first, wanted, NULL));
    rank_pages(source->gpu, &all, task->primes_before, ranks);
    term_b(source->gpu, &task->run, &all.window, ranks);
    gpu_download(source->gpu, &task->primes_before, ranks + all.window.pages, sizeof *ranks);
    return move_on(task, all.window.pages, pages);
}

static double sum_hard_leaves(struct formula_task *task) {
    const struct sieve_source *source = task->formula->source;
    struct pace *pace = &task->formula->hard_pace;
    const struct formula_plan *plan = &task->run.plan;
    const uint32_t last_level = small_primes_to(
        source->small_primes, hard_last_prime(plan, task->position * WORD32_NUMBERS));
    if (last_level <= FORMULA_K) {
        return 1;
    }
    struct hard_slice slice = {.levels = last_level - FORMULA_K};
    const double cost = hard_slice_take(&slice, plan, term_d_shape(source->gpu), &task->position,
                                        pace_begin(pace, source->gpu),
                                        term_d_room(source->workspace.bytes, slice.levels));
    term_d(source->gpu, &task->run, &slice, source->workspace.start);
    pace_end(pace, source->gpu, cost);
    task->hard_cost_done += cost;
    return task->position >= hard_end_word(plan)
               ? 1
               : fmin(task->hard_cost_done / task->costs[STAGE_HARD], 0.999);
}

static bool advance(struct gpu_task *base) {
    static double (*const stages[STAGES])(struct formula_task * task) = {
        plan_run, sum_cofactors, sum_easy_leaves, sum_b, sum_hard_leaves};
    struct formula_task *task = (struct formula_task *)base;
    const double share = stages[task->stage](task);
    double done = share * task->costs[task->stage];
    double total = 0;
    for (enum stage stage = 0; stage < STAGES; stage++) {
        done += stage < task->stage ? task->costs[stage] : 0;
        total += task->costs[stage];
    }
    base->seam.done = fmax(base->seam.done, fmin(done / total, 1));
    if (share < 1) {
        return false;
    }
    task->position = 0;
    if (++task->stage < STAGES) {
        return false;
    }
    gpu_download(base->gpu, task->result, task->run.sums, sizeof *task->result);
    formula_set_pi(task->result);
    return true;
}

void cuda_formula_init(struct gpu_formula *formula, struct sieve_source *source) {
    formula->source = source;
    formula->tables = formula_tables_make(source->gpu, &source->list);
    pace_init(&formula->cofactor_pace, source->gpu);
    formula->easy_pace = formula->hard_pace = formula->cofactor_pace;
}

enum backend_status cuda_open_formula(struct gpu_formula *formula, const struct formula_spec *spec,
                                      struct formula_result *result, struct backend_task **opened) {
    struct formula_task *task = gpu_task_new(formula->source->gpu, sizeof *task, advance);
    if (task == NULL) {
        return gpu_task_opened(NULL, opened);
    }
    const struct sieve_source *source = formula->source;
    struct gpu_run *run = &task->run;
    task->formula = formula;
    if (formula_plan_choose(&run->plan, spec->x, spec->y, spec->z, tuning_for(spec->x),
                            spec->second_opinion)) {
        run->list = source->list;
        run->tables = formula->tables.start;
        run->cofactor_slots = wheel_bits_through(run->plan.z);
        task->result = result;
        task->b_is_resident =
            !spec->second_opinion && b_pages(&run->plan) <= source->resident_pages;
        estimate_costs(source, &run->plan, task->b_is_resident, task->costs);
    } else {
        gpu_fail(source->gpu, BACKEND_FAILED, "x is too small for the formula");
    }
    return gpu_task_opened(&task->base, opened);
}

double cuda_formula_seconds(const struct gpu_formula *formula, const uint64_t x) {
    const double steps_seconds = 5e-4;
    struct formula_plan plan;
    double costs[STAGES];
    if (!formula_plan_choose(&plan, x, 0, 0, tuning_for(x), false)) {
        return steps_seconds;
    }
    return steps_seconds + pace_estimate(&formula->easy_pace, formula->source->gpu,
                                         estimate_costs(formula->source, &plan, false, costs));
}
