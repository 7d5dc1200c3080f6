#include "kernels/cpu/sweep.h"

#include <stdatomic.h>

#include "kernels/math/monotonic.h"
#include "kernels/math/portable.h"

static const double STEP_SECONDS = 0.004;
static const double LONGEST_STEP_SECONDS = 0.012;

struct step {
    const struct sweep *sweep;
    uint64_t pieces;
    uint32_t workers;
    double started;
    _Atomic uint64_t claimed;
};

// Pieces take about equally long, so a step that ends on a whole round leaves no worker idle.
static bool may_claim(const struct step *step, const uint64_t piece) {
    const double elapsed = monotonic_seconds() - step->started;
    const double limit = piece % step->workers == 0 ? STEP_SECONDS : LONGEST_STEP_SECONDS;
    return piece < step->pieces && (piece == 0 || elapsed < limit);
}

static void work_on_pieces(void *context, const uint32_t worker) {
    struct step *step = context;
    const struct sweep *sweep = step->sweep;
    for (uint64_t piece = step->claimed; may_claim(step, piece); piece = step->claimed) {
        if (atomic_compare_exchange_strong(&step->claimed, &piece, piece + 1)) {
            const uint64_t first = sweep->next + piece * sweep->piece;
            sweep->work(sweep->context, worker, first, min_u64(sweep->piece, sweep->end - first));
        }
    }
}

bool sweep_step(struct sweep *sweep, struct worker_pool *pool) {
    struct step step = {.sweep = sweep,
                        .pieces = divide_up(sweep->end - sweep->next, sweep->piece),
                        .workers = worker_pool_size(pool),
                        .started = monotonic_seconds()};
    worker_pool_run(pool, step.pieces, work_on_pieces, &step);
    sweep->next = min_u64(sweep->next + step.claimed * sweep->piece, sweep->end);
    return sweep->next == sweep->end;
}
