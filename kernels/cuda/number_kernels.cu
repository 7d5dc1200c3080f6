#include "kernels/cuda/number_kernels.h"

#include "kernels/cuda/launch.cuh"
#include "kernels/math/random_prime.h"

namespace {

template <numbers_goal GOAL>
__global__ void answer(const numbers_spec spec, uint64_t *values, const uint32_t count) {
    for (uint32_t i = grid_thread(); i < count; i += grid_threads()) {
        if constexpr (GOAL == NUMBERS_IS_PRIME) {
            values[i] = is_prime(values[i]);
        } else if constexpr (GOAL == NUMBERS_NEXT) {
            values[i] = next_prime(values[i]);
        } else if constexpr (GOAL == NUMBERS_PREVIOUS) {
            values[i] = previous_prime(values[i]);
        } else {
            values[i] = random_prime_draw(spec.lo, spec.hi, spec.seed, spec.first_draw + i);
        }
    }
}

DEVICE_INLINE void file_state(const factor_batch &batch, const uint32_t index,
                              const factor_queue &unfinished) {
    if (factor_finished(&batch.states[index])) {
        batch.results[index] = batch.states[index].found;
    } else {
        unfinished.indexes[atomicAdd(unfinished.length, 1)] = index;
    }
}

__global__ void start_states(const factor_batch batch, const uint32_t count,
                             const factor_queue unfinished) {
    for (uint32_t i = grid_thread(); i < count; i += grid_threads()) {
        factor_start(&batch.states[i], batch.inputs[i]);
        file_state(batch, i, unfinished);
    }
}

__global__ void advance_states(const factor_batch batch, const factor_queue from,
                               const factor_queue unfinished) {
    for (uint32_t i = grid_thread(); i < *from.length; i += grid_threads()) {
        factor_advance(&batch.states[from.indexes[i]]);
        file_state(batch, from.indexes[i], unfinished);
    }
}

} // namespace

void answer_numbers(gpu *card, const numbers_spec *spec, uint64_t *values, const uint32_t count) {
    const auto kernel = spec->goal == NUMBERS_IS_PRIME   ? answer<NUMBERS_IS_PRIME>
                        : spec->goal == NUMBERS_NEXT     ? answer<NUMBERS_NEXT>
                        : spec->goal == NUMBERS_PREVIOUS ? answer<NUMBERS_PREVIOUS>
                                                         : answer<NUMBERS_RANDOM>;
    launch(card, kernel, striding(card, count), *spec, values, count);
}

void start_factoring(gpu *card, const factor_batch batch, const uint32_t count,
                     const factor_queue unfinished) {
    gpu_fill(card, unfinished.length, 0, sizeof *unfinished.length);
    launch(card, start_states, striding(card, count), batch, count, unfinished);
}

void factoring_round(gpu *card, const factor_batch batch, const uint32_t most,
                     const factor_queue from, const factor_queue unfinished) {
    gpu_fill(card, unfinished.length, 0, sizeof *unfinished.length);
    launch(card, advance_states, striding(card, most), batch, from, unfinished);
}
