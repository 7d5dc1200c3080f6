// A prime hits a window an unpredictable number of times, often none. So instead of a loop for
// each prime there are loops without branches over a batch: every round moves each prime on to its
// next multiple, and drops those that have left the window.
#include "kernels/cpu/large_primes.h"

#include <pthread.h>

#include "kernels/math/wheel.h"

enum {
    BIG_WHEEL = 2 * 3 * 5 * 7 * 11, // multipliers that share a factor with it are skipped
    BATCH = 1024,
};

// From each residue, the distance to the next one coprime to BIG_WHEEL, and that residue.
static struct { uint16_t distance, residue; } wheel_steps[BIG_WHEEL];

static void fill_wheel_steps(void) {
    for (uint32_t residue = 0; residue < BIG_WHEEL; residue++) {
        uint32_t next = residue + 1;
        while (!wheel_has(next) || next % 7 == 0 || next % 11 == 0) {
            next++;
        }
        wheel_steps[residue].distance = (uint16_t)(next - residue);
        wheel_steps[residue].residue = (uint16_t)(next % BIG_WHEEL);
    }
}

// Multiples inside the window that are yet to be struck.
struct multiples {
    uint32_t count;
    uint32_t offsets[BATCH];
    uint32_t primes[BATCH];
    uint16_t residues[BATCH]; // of the multiplier
};

// Puts at `place` the multiple that follows one at `offset`; returns whether the window holds it.
static inline bool place_next(struct multiples *batch, const uint32_t place, const uint64_t offset,
                              const uint32_t prime, const uint32_t residue, const uint64_t length) {
    const uint64_t next = offset + (uint64_t)wheel_steps[residue].distance * prime;
    batch->offsets[place] = (uint32_t)next;
    batch->primes[place] = prime;
    batch->residues[place] = wheel_steps[residue].residue;
    return next < length;
}

static void strike_round(const struct hit_bins *bins, const uint32_t worker,
                         struct multiples *batch) {
    const uint64_t length = bins->window.count * WORD_NUMBERS;
    hit_bins_add(bins, worker, batch->offsets, batch->count);
    uint32_t kept = 0;
    for (uint32_t i = 0, count = batch->count; i < count; i++) {
        kept += place_next(batch, kept, batch->offsets[i], batch->primes[i], batch->residues[i],
                           length);
    }
    batch->count = kept;
}

void strike_large_primes(const struct hit_bins *bins, const uint32_t worker, const uint64_t first,
                         const uint64_t count, const uint64_t *primes) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_wheel_steps);
    const uint64_t start = bins->window.first * WORD_NUMBERS;
    const uint64_t length = bins->window.count * WORD_NUMBERS;
    struct multiples batch;
    batch.count = 0;
    for (uint64_t i = 0; i < count; i++) {
        uint32_t kept = batch.count;
        // The last word that can be asked for goes on past 2^32, and those primes would wrap.
        const uint64_t mask = first + i < UINT32_MAX / WORD_NUMBERS
                                  ? UINT64_MAX
                                  : word_mask_through(UINT32_MAX % WORD_NUMBERS);
        for (uint64_t bits = primes[i] & mask; bits != 0; bits &= bits - 1) {
            const uint32_t prime = (uint32_t)word_number(first + i, lowest_bit(bits));
            const uint32_t residue = (uint32_t)(start / prime % BIG_WHEEL);
            kept += place_next(&batch, kept, 0 - start % prime, prime, residue, length);
        }
        batch.count = kept;
        while (batch.count > BATCH - 64) {
            strike_round(bins, worker, &batch);
        }
    }
    while (batch.count > 0) {
        strike_round(bins, worker, &batch);
    }
}
