#include "kernels/cpu/numbers_task.h"

#include <stdlib.h>

#include "kernels/cpu/runtime/cpu_state.h"
#include "kernels/cpu/runtime/workers.h"
#include "kernels/math/factor.h"
#include "kernels/math/random_prime.h"

struct numbers_task {
    struct cpu_task task;
    struct numbers_spec spec;
    struct sweep items;
};

static void answer(const struct numbers_spec *spec, const uint64_t i) {
    switch (spec->goal) {
    case NUMBERS_IS_PRIME:
        spec->values[i] = is_prime(spec->inputs[i]);
        break;
    case NUMBERS_NEXT:
        spec->values[i] = next_prime(spec->inputs[i]);
        break;
    case NUMBERS_PREVIOUS:
        spec->values[i] = previous_prime(spec->inputs[i]);
        break;
    case NUMBERS_FACTOR:
        spec->factors[i] = factorize(spec->inputs[i]);
        break;
    case NUMBERS_RANDOM:
        spec->values[i] = random_prime_draw(spec->lo, spec->hi, spec->seed, spec->first_draw + i);
        break;
    }
}

static void answer_piece(void *context, const uint32_t worker, const uint64_t first,
                         const uint64_t count) {
    (void)worker;
    for (uint64_t i = first; i < first + count; i++) {
        answer(context, i);
    }
}

static enum backend_status step_numbers(struct cpu_task *task) {
    struct numbers_task *numbers = (struct numbers_task *)task;
    if (sweep_step(&numbers->items, task->cpu->pool)) {
        return BACKEND_OK;
    }
    task->done = (double)numbers->items.next / (double)numbers->items.end;
    return BACKEND_MORE;
}

static void close_numbers(struct backend_task *task) {
    free(task);
}

enum backend_status cpu_open_numbers(struct backend *backend, const struct numbers_spec *spec,
                                     struct backend_task **task) {
    struct cpu_state *cpu = (struct cpu_state *)backend;
    struct numbers_task *numbers = malloc(sizeof *numbers);
    if (numbers == NULL) {
        return cpu_out_of_memory();
    }
    // About a millisecond of the hardest inputs.
    const uint64_t piece = spec->goal == NUMBERS_FACTOR ? 16 : 256;
    *numbers = (struct numbers_task){{{cpu_task_step, close_numbers, 0}, cpu, step_numbers, 0},
                                     *spec,
                                     {0, spec->count, piece, answer_piece, &numbers->spec}};
    *task = &numbers->task.seam;
    return BACKEND_OK;
}
