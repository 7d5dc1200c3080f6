// Sizes slices of work from measured speed, so that launches stay short on a slow card too.
//
// Each kind of work has a cost model in "model seconds": its time on an H100. A pace learns how
// many real seconds one of those takes on this card.
#pragma once

#include "kernels/cuda/runtime/gpu.h"

BEGIN_C_LINKAGE

#define SLICE_SECONDS 0.006

struct pace {
    double slowdown;       // lately, for slices
    double usual_slowdown; // for estimates
    double started;        // the device's busy time when the slice began
};

void pace_init(struct pace *pace, const struct gpu *gpu);

// Begins a slice, and returns the model seconds that it may take.
double pace_begin(struct pace *pace, const struct gpu *gpu);

// Waits for the slice and learns from it.
void pace_end(struct pace *pace, struct gpu *gpu, double model_seconds);

// Concurrent.
double pace_estimate(const struct pace *pace, struct gpu *gpu, double model_seconds);

// How many items of that cost fit a budget: at least one, and no more than are left.
static inline uint64_t items_within(const double budget, const double each, const uint64_t left) {
    const double items = budget / each;
    return items >= (double)left ? left : min_u64(items < 1 ? 1 : (uint64_t)items, left);
}

END_C_LINKAGE
