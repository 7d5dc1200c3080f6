#include "daemon/engine/anchors.h"

static uint128_t distance(const uint128_t a, const uint128_t b) {
    return a < b ? b - a : a - b;
}

static struct anchor *find_nearest(struct anchors *anchors, const uint128_t x) {
    struct anchor *best = NULL;
    for (uint64_t i = 0; i < min_u64(anchors->stored, MAX_ANCHORS); i++) {
        if (best == NULL || distance(anchors->table[i].x, x) < distance(best->x, x)) {
            best = &anchors->table[i];
        }
    }
    return best;
}

void anchors_store(struct anchors *anchors, const struct anchor anchor) {
    pthread_mutex_lock(&anchors->lock);
    struct anchor *place = find_nearest(anchors, anchor.x);
    if (place == NULL || place->x != anchor.x) {
        place = &anchors->table[anchors->stored++ % MAX_ANCHORS];
    }
    *place = anchor;
    pthread_mutex_unlock(&anchors->lock);
}

bool anchors_nearest(struct anchors *anchors, const uint128_t x, struct anchor *nearest) {
    pthread_mutex_lock(&anchors->lock);
    const struct anchor *best = find_nearest(anchors, x);
    if (best != NULL) {
        *nearest = *best;
    }
    pthread_mutex_unlock(&anchors->lock);
    return best != NULL;
}

void anchors_forget(struct anchors *anchors) {
    pthread_mutex_lock(&anchors->lock);
    anchors->stored = 0;
    pthread_mutex_unlock(&anchors->lock);
}

uint64_t anchors_held(struct anchors *anchors) {
    pthread_mutex_lock(&anchors->lock);
    const uint64_t held = min_u64(anchors->stored, MAX_ANCHORS);
    pthread_mutex_unlock(&anchors->lock);
    return held;
}
