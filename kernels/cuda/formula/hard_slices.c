// Cuts the sieve of D into segments of about equal work, and those into launches.
//
// Leaves crowd just above (x / z)^(2/3) and thin out as 1 / n^2. One warp does all of a segment, so
// segments are short there and as long as shared memory allows elsewhere.
#include "kernels/cuda/formula/term_kernels.h"
#include "kernels/cuda/runtime/pace.h"

// Cofactor slots that one warp may have to look at: it takes some 10 ms over this many.
#define MAX_SEGMENT_SLOTS 8e5
// Where all the slots are fewer than that, they are spread over so many waves of warps.
#define MIN_WAVES 1.5

uint64_t hard_end_word(const struct formula_plan *plan) {
    return hard_last_argument(plan) / WORD32_NUMBERS + 1;
}

static double first_leaf_word(const struct formula_plan *plan) {
    return pow((double)plan->x / plan->z, 2.0 / 3) / WORD32_NUMBERS;
}

static double last_sieving_prime(const struct formula_plan *plan, const double word) {
    const double n = (word + 1) * WORD32_NUMBERS;
    return fmin(sqrt(n), sqrt((double)plan->x / n));
}

// Each level p looks at x / (p n^2) values of m for each n, and the sum of 1 / p is a log log.
static double slots_in_word(const struct formula_plan *plan, const double word) {
    const double n = (word + 1) * WORD32_NUMBERS;
    const double low = fmax(FORMULA_K_PRIME, (double)plan->x / plan->z / n);
    const double high = fmax(last_sieving_prime(plan, word), low);
    return WARP * (double)plan->x / n / n * log(log(high) / log(low));
}

// The band that starts at a word is short enough for the work in a word to change little.
static struct hard_band band_at(const struct formula_plan *plan, const struct hard_shape shape,
                                const uint64_t word, double *segment_cost) {
    const double left = (double)(hard_end_word(plan) - word);
    const double length = fmin(fmax((double)word / 4, first_leaf_word(plan) / 3), left);
    const double middle = (double)word + length / 2;
    const double density =
        fmax(slots_in_word(plan, middle), slots_in_word(plan, (double)word + length));

    const double all_slots =
        8 * first_leaf_word(plan) * slots_in_word(plan, 2 * first_leaf_word(plan));
    const double slots = fmin(all_slots / shape.warps / MIN_WAVES, MAX_SEGMENT_SLOTS);
    const double fills_card = (double)hard_end_word(plan) / shape.warps;
    const double words =
        fmin(fmin(fmin(slots / (density + 1e-9), fills_card), length), shape.max_words);

    struct hard_band band = {word, (uint32_t)fmax(words, HARD_MIN_WORDS) / 4 * 4, 0};
    band.segments = (uint32_t)fmin(ceil(length / band.words), INT32_MAX);
    *segment_cost = primes_about(last_sieving_prime(plan, middle)) * 1.3e-10 +
                    band.words * (4e-11 + density * 3e-12);
    return band;
}

double hard_slice_take(struct hard_slice *slice, const struct formula_plan *plan,
                       const struct hard_shape shape, uint64_t *word, const double budget,
                       const uint64_t room) {
    const uint64_t wave = min_u64(shape.warps, room);
    double cost = 0;
    slice->segments = 0;
    for (uint32_t i = 0; i < HARD_SLICE_BANDS && *word < hard_end_word(plan); i++) {
        double each = 0;
        struct hard_band band = band_at(plan, shape, *word, &each);
        const uint64_t fitting =
            slice->segments + items_within(budget - cost, each, room - slice->segments);
        const uint64_t waves = max_u64(fitting / wave, slice->segments / wave +
                                                           (slice->segments % wave != 0 || i == 0));
        const uint64_t limit = min_u64(waves * wave, room) - slice->segments;
        if (limit == 0) {
            break;
        }
        band.segments = (uint32_t)min_u64(band.segments, limit);
        slice->bands[i] = band;
        slice->segments += band.segments;
        cost += band.segments * each;
        *word = hard_band_end(&band);
    }
    return cost;
}

double hard_total_cost(const struct formula_plan *plan, const struct hard_shape shape) {
    double cost = 0;
    for (uint64_t word = 0; word < hard_end_word(plan);) {
        double each = 0;
        const struct hard_band band = band_at(plan, shape, word, &each);
        cost += band.segments * each;
        word = hard_band_end(&band);
    }
    return cost;
}
