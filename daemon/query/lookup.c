#include "daemon/query/lookup.h"

#include <inttypes.h>

#include "daemon/query/density.h"
#include "daemon/query/engine_state.h"
#include "daemon/query/resident_lookup.h"
#include "kernels/math/factor.h"

static bool find_word(const struct work *work, const uint64_t word_index, uint64_t *word) {
    return (work->means & MEANS_PAGES) != 0 &&
           cache_find_word(work->engine->cache, word_index, word);
}

static bool look_up_is_prime(struct work *work, const uint64_t n) {
    uint64_t word = 0;
    if (!find_word(work, n / WORD_NUMBERS, &word)) {
        work_note_source(work, SOURCE_TEST);
        return is_prime(n);
    }
    if (n < WHEEL_FIRST_PRIME) {
        return is_prime(n);
    }
    return wheel_has(n) && (word >> wheel_bit((uint32_t)(n % WORD_NUMBERS)) & 1) != 0;
}

uint64_t neighbouring_prime(struct work *work, const uint64_t n, const bool upward) {
    const uint32_t offset = (uint32_t)(n % WORD_NUMBERS);
    uint64_t wanted = upward ? ~word_mask_through(offset) : ~word_mask_from(offset);
    uint64_t word = 0;
    // Each word is nearer an end of the cache, and word 0 holds a prime below any n above 7.
    for (uint64_t index = n / WORD_NUMBERS; find_word(work, index, &word); wanted = UINT64_MAX) {
        if (n <= WHEEL_FIRST_PRIME) {
            return upward ? next_prime(n) : previous_prime(n);
        }
        word &= wanted;
        if (word != 0) {
            return word_number(index, upward ? lowest_bit(word) : highest_bit(word));
        }
        index = upward ? index + 1 : index - 1;
    }
    work_note_source(work, SOURCE_TEST);
    return upward ? next_prime(n) : previous_prime(n);
}

enum step answer_with_prime(struct work *work, const uint64_t prime) {
    if (!is_prime(prime)) {
        return work_fail_check(work, "the search ended on %" PRIu64 ", which is not prime", prime);
    }
    work->answer->value = prime;
    return STEP_DONE;
}

bool factorization_fits(uint64_t n, const struct factorization *found) {
    uint32_t last = 1;
    for (uint32_t i = 0; i < found->count; i++) {
        if (i == MAX_DISTINCT_FACTORS || found->primes[i] <= last || n % found->primes[i] != 0) {
            return false;
        }
        last = found->primes[i];
        do {
            n /= last;
        } while (n % last == 0 && n != 0);
    }
    return n <= 1 || n > UINT32_MAX;
}

static enum step look_up_factors(struct work *work, const uint64_t n) {
    struct answer *answer = work->answer;
    const struct factorization found = factorize(n);
    work_note_source(work, SOURCE_TEST);
    if (!factorization_fits(n, &found)) {
        return work_fail_check(work, "the factors of %" PRIu64 " do not multiply back", n);
    }
    answer->value = factorization_expand(n, &found, answer->factors);
    return STEP_DONE;
}

static enum step look_up_nth(struct work *work, const uint64_t n) {
    uint64_t prime = 0;
    return resident_nth(work, n, &prime) == STEP_DONE ? answer_with_prime(work, prime)
                                                      : STEP_FAILED;
}

static enum step look_up_pi(struct work *work, const uint64_t x) {
    uint64_t *pi = &work->answer->value;
    return resident_pi(work, x, pi) == STEP_DONE ? check_count(work, 0, x, *pi) : STEP_FAILED;
}

bool lookup_suffices(const struct work *work, const struct query *query) {
    if (query->has_class || query->method != METHOD_CHEAPEST || query->verify ||
        query->origin != NTH_FROM_START) {
        return false;
    }
    if (query->kind == QUERY_NTH) {
        return resident_covers(work, 0) && query->n <= resident_primes(work->engine);
    }
    return query->kind == QUERY_PI ? resident_covers(work, query->n) : query->kind <= QUERY_FACTOR;
}

enum step lookup(struct work *work, const struct query *query) {
    if (!query_validate(query, work->answer)) {
        return STEP_FAILED;
    }
    if (!lookup_suffices(work, query)) {
        return STEP_MORE;
    }
    switch (query->kind) {
    case QUERY_IS_PRIME:
        work->answer->value = look_up_is_prime(work, query->n);
        return STEP_DONE;
    case QUERY_NEXT:
    case QUERY_PREVIOUS:
        work->answer->value = neighbouring_prime(work, query->n, query->kind == QUERY_NEXT);
        return STEP_DONE;
    case QUERY_NTH:
        return look_up_nth(work, query->n);
    case QUERY_PI:
        return look_up_pi(work, query->n);
    default:
        return look_up_factors(work, query->n);
    }
}
