// /nth outside the resident ranks, and with after or before. Guess where the prime lies, count the
// primes up to the guess, and repeat from there: each round leaves about the square root of the
// distance. The last few primes are stepped through.
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "daemon/query/counter.h"
#include "daemon/query/density.h"
#include "daemon/query/engine_state.h"
#include "daemon/query/lookup.h"
#include "daemon/query/solver.h"
#include "daemon/query/validation.h"
#include "kernels/math/roots.h"

enum { MAX_STEPPED_PRIMES = 32, MAX_ROUNDS = 64 };

static const double STEP_SECONDS_A_PRIME = 3e-6;

// The answer is the missing-th prime above `at`. If missing is 0, it is the last prime up to `at`;
// if -1, the one before that; and so on.
struct place {
    uint64_t at;
    int64_t missing;
};

struct round {
    struct place from;
    bool counts; // else it steps to the answer
    uint64_t guess;
    struct count_plan plan;
    double seconds;
};

enum nth_stage { NTH_PLANNED, NTH_COUNTING, NTH_VERIFYING };

struct nth_state {
    enum nth_stage stage;
    bool anchored;
    uint32_t rounds, first_means;
    struct round round;
    struct counter counter;
};

static struct scan_spec between(const uint64_t a, const uint64_t b) {
    return (struct scan_spec){.lo = min_u64(a, b) + 1, .hi = max_u64(a, b)};
}

static struct round plan_round(const struct work *work, const struct place from,
                               const uint32_t means) {
    struct round round = {.from = from, .plan.means = MEANS_TEST};
    const uint64_t primes = (uint64_t)llabs(from.missing);
    round.counts = primes > MAX_STEPPED_PRIMES || !(means & MEANS_TEST);
    round.guess = estimate_position(from.at, from.missing);
    round.guess =
        from.missing > 0 ? max_u64(round.guess, from.at + 1) : min_u64(round.guess, from.at - 1);
    round.seconds = (double)min_u64(primes + 1, MAX_STEPPED_PRIMES) * STEP_SECONDS_A_PRIME;
    if (round.counts) {
        const struct scan_spec range = between(from.at, round.guess);
        round.plan = plan_count(work, &range, means);
        round.seconds += round.plan.seconds;
    }
    return round;
}

// The rounds after the first. A method chooses how the bulk is counted, not the last few primes.
static uint32_t closing_means(const struct query *query) {
    return query->method == METHOD_CHEAPEST ? counting_means(query) : MEANS_SIEVE | MEANS_TEST;
}

static double closing_seconds(const struct round *first, const struct work *work,
                              const struct query *query) {
    if (!first->counts) {
        return 0;
    }
    const struct scan_spec *counted = &first->plan.selection;
    const uint64_t miss = square_root(counted->hi - counted->lo);
    const struct scan_spec rest = {.lo = counted->hi - miss, .hi = counted->hi};
    return plan_count(work, &rest, closing_means(query)).seconds;
}

static struct place origin_of(const struct query *query) {
    if (query->origin == NTH_BEFORE) {
        return (struct place){query->from - 1, 1 - (int64_t)query->n};
    }
    return (struct place){query->origin == NTH_AFTER ? query->from : 0, (int64_t)query->n};
}

// If `prime` is the answer, this range holds n primes.
static struct scan_spec span_to(const struct query *query, const uint64_t prime) {
    const uint64_t origin = origin_of(query).at;
    return query->origin == NTH_BEFORE
               ? (struct scan_spec){.lo = min_u64(prime, origin), .hi = origin}
               : between(origin, prime);
}

static bool at_an_end(const struct place place) {
    return place.missing > 0 ? place.at >= LARGEST_PRIME : place.at < 2;
}

// An anchor's exact count aims better than Riemann's estimate, so the search may start from it.
static void consider_anchor(struct nth_state *state, const struct work *work, const uint64_t n) {
    struct anchor anchor;
    if (anchors_nearest(&work->engine->anchors, state->round.guess, &anchor)) {
        const struct place from = {anchor.x, (int64_t)n - (int64_t)anchor.pi};
        const struct round round = plan_round(work, from, MEANS_TEST | MEANS_SIEVE);
        state->anchored = round.seconds < state->round.seconds;
        if (state->anchored) {
            state->round = round;
        }
    }
}

static double plan(void *opaque, const struct work *work, const struct query *query) {
    struct nth_state *state = opaque;
    const uint32_t means = counting_means(query);
    const bool may_anchor =
        query->origin == NTH_FROM_START && (means & work->means & MEANS_ANCHORS);
    state->anchored = false;
    state->round =
        plan_round(work, origin_of(query), may_anchor ? means & ~(uint32_t)MEANS_ANCHORS : means);
    if (may_anchor) {
        consider_anchor(state, work, query->n);
    }
    // Steps read the cache where they can.
    state->first_means = state->round.plan.means;
    if (!state->round.counts && state->round.from.at <= resident_last(work->engine)) {
        state->first_means |= MEANS_PAGES;
    }
    double seconds = state->round.seconds + closing_seconds(&state->round, work, query);
    if (query->verify) {
        const struct scan_spec span = span_to(query, state->round.guess);
        seconds += plan_recount(work, &span, state->first_means).seconds;
    }
    return seconds;
}

static uint64_t step_to_prime(struct work *work, const struct place from) {
    const bool upward = from.missing > 0;
    // The greatest 64-bit number is composite, so nothing is lost where the sum saturates.
    uint64_t prime = upward ? from.at : add_saturating(from.at, 1);
    for (int64_t left = upward ? from.missing : 1 - from.missing; left > 0; left--) {
        prime = neighbouring_prime(work, prime, upward);
        if (prime == 0) {
            break;
        }
    }
    return prime;
}

static enum step finish(struct nth_state *state, struct work *work, const struct query *query) {
    const uint64_t prime = step_to_prime(work, state->round.from);
    if (prime == 0) {
        return fail_no_such_prime(query, work->answer);
    }
    if (answer_with_prime(work, prime) == STEP_FAILED) {
        return STEP_FAILED;
    }
    if (query->origin == NTH_FROM_START) {
        work_note_anchor(work, prime, query->n);
    }
    if (!query->verify) {
        return STEP_DONE;
    }
    const struct scan_spec span = span_to(query, prime);
    const struct count_plan recount = plan_recount(work, &span, state->first_means);
    counter_begin(&state->counter, work, &recount);
    state->stage = NTH_VERIFYING;
    return STEP_MORE;
}

static enum step next_round(struct nth_state *state, struct work *work, const struct query *query) {
    const struct round *round = &state->round;
    const int64_t counted = (int64_t)state->counter.total;
    const struct place reached = {round->guess, round->from.missing +
                                                    (round->from.missing > 0 ? -counted : counted)};
    if (at_an_end(reached)) {
        return fail_no_such_prime(query, work->answer);
    }
    if (++state->rounds == MAX_ROUNDS) {
        return work_fail_check(work, "the search for prime %" PRIu64 " does not settle", query->n);
    }
    state->round = plan_round(work, reached, closing_means(query));
    state->stage = NTH_PLANNED;
    return STEP_MORE;
}

static enum step step(void *opaque, struct work *work, const struct query *query,
                      struct list_block *block) {
    (void)block;
    struct nth_state *state = opaque;
    if (state->stage == NTH_VERIFYING) {
        return recount_step(&state->counter, work, query->n);
    }
    if (state->anchored) {
        state->anchored = false;
        work_note_anchor_hit(work);
    }
    if (!state->round.counts) {
        return finish(state, work, query);
    }
    if (state->stage == NTH_PLANNED) {
        counter_begin(&state->counter, work, &state->round.plan);
        state->stage = NTH_COUNTING;
    }
    const enum step counted = counter_step(&state->counter, work);
    return counted == STEP_DONE ? next_round(state, work, query) : counted;
}

const struct solver nth_solver = {sizeof(struct nth_state),
                                  "ask for a smaller n, leave out any method or verify", plan, step,
                                  NULL};
