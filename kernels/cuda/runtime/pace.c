#include "kernels/cuda/runtime/pace.h"

#include <math.h>

#define MODEL_MULTIPROCESSORS 132.0

// How much slower than the model's one multiprocessor is taken to be: until it is measured, and
// at the extremes. Without the floor, a run of cheap inputs would make the next dear slice long.
// Without the ceiling, a delay that no size shortens, as on a shared card, would shrink slices to
// nothing.
#define FIRST_SLOWNESS 2.0
#define MIN_SLOWNESS 0.6
#define MAX_SLOWNESS 16.0

// The most that one slice moves the estimates, so that a stall does not get queries refused.
#define ESTIMATE_STEP 1.2

static double slowdown_at(const struct gpu *gpu, const double slowness) {
    return slowness * MODEL_MULTIPROCESSORS / gpu->multiprocessors;
}

static double clamp(const double value, const double low, const double high) {
    return fmin(fmax(value, low), high);
}

void pace_init(struct pace *pace, const struct gpu *gpu) {
    pace->slowdown = pace->usual_slowdown = slowdown_at(gpu, FIRST_SLOWNESS);
}

double pace_begin(struct pace *pace, const struct gpu *gpu) {
    pace->started = gpu->busy_seconds;
    return SLICE_SECONDS / pace->slowdown;
}

void pace_end(struct pace *pace, struct gpu *gpu, const double model_seconds) {
    gpu_wait(gpu);
    // A small slice cannot fill the card, so its time says nothing about a full one.
    if (!gpu_ok(gpu) || model_seconds * pace->slowdown < SLICE_SECONDS / 4) {
        return;
    }
    // Slow down at once, but speed up by steps.
    const double measured = (gpu->busy_seconds - pace->started) / model_seconds;
    pace->slowdown = clamp(fmax(measured, pace->slowdown / 2), slowdown_at(gpu, MIN_SLOWNESS),
                           slowdown_at(gpu, MAX_SLOWNESS));
    pthread_mutex_lock(&gpu->lock);
    pace->usual_slowdown = clamp(pace->slowdown, pace->usual_slowdown / ESTIMATE_STEP,
                                 pace->usual_slowdown * ESTIMATE_STEP);
    pthread_mutex_unlock(&gpu->lock);
}

double pace_estimate(const struct pace *pace, struct gpu *gpu, const double model_seconds) {
    pthread_mutex_lock(&gpu->lock);
    const double slowdown = pace->usual_slowdown;
    pthread_mutex_unlock(&gpu->lock);
    return model_seconds * slowdown;
}
