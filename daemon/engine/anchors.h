// A bounded memory of recent (x, pi(x)) pairs, so that a nearby query costs a short sieve.
#pragma once

#include <pthread.h>

#include "kernels/math/portable.h"

enum { MAX_ANCHORS = 1024 };

struct anchor {
    uint128_t x, pi;
};

struct anchors {
    pthread_mutex_t lock;
    uint64_t stored; // ever; the oldest makes way once the table is full
    struct anchor table[MAX_ANCHORS];
};

void anchors_store(struct anchors *anchors, struct anchor anchor);

// False if there is none.
bool anchors_nearest(struct anchors *anchors, uint128_t x, struct anchor *nearest);

void anchors_forget(struct anchors *anchors);

uint64_t anchors_held(struct anchors *anchors);
