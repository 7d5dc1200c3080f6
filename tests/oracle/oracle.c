#include "tests/oracle/oracle.h"

#include <gmp.h>
#include <primesieve.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/math/roots.h"

static struct prime_list list_with_room(const size_t room) {
    const struct prime_list list = {malloc((room + 1) * sizeof(uint64_t)), 0};
    require(list.primes != NULL, "no memory for %zu primes", room);
    return list;
}

struct prime_list oracle_primes(const uint64_t lo, const uint64_t hi) {
    if (hi >> 56 != 0 && hi - lo < square_root(hi) / 100) {
        struct prime_list list = list_with_room((hi - lo) / 2 + 1);
        for (uint64_t offset = 0; offset <= hi - lo; offset++) {
            list.primes[list.count] = lo + offset;
            list.count += is_prime(lo + offset);
        }
        return list;
    }
    size_t count = 0;
    uint64_t *primes = primesieve_generate_primes(lo, hi, &count, UINT64_PRIMES);
    struct prime_list list = list_with_room(count);
    for (; list.count < count; list.count++) {
        list.primes[list.count] = primes[list.count];
    }
    primesieve_free(primes);
    return list;
}

struct prime_list oracle_range_primes(const struct scan_spec *spec) {
    if (spec->base == 0) {
        return oracle_primes(spec->lo, spec->hi);
    }
    struct prime_list list = list_with_room((spec->hi - spec->lo) / 2 + 1);
    mpz_t number;
    mpz_init(number);
    for (uint64_t offset = spec->lo | 1; offset <= spec->hi; offset += 2) {
        const uint128_t n = spec->base + offset;
        mpz_import(number, 1, -1, sizeof n, 0, 0, &n);
        list.primes[list.count] = offset;
        list.count += mpz_probab_prime_p(number, 25) != 0;
    }
    mpz_clear(number);
    return list;
}

struct scan_spec based_range(const uint128_t lo, const uint64_t width) {
    const uint64_t offset = lo % PAGE_NUMBERS;
    return (struct scan_spec){offset, offset + width, .partial = true, .base = lo - offset};
}

void oracle_set_bits(const struct prime_list *list, const uint64_t start, uint64_t *words) {
    for (size_t i = 0; i < list->count; i++) {
        const uint32_t bit = wheel_bit((uint32_t)(list->primes[i] - start));
        words[bit / 64] |= UINT64_C(1) << bit % 64;
    }
}

static size_t count_below(const struct prime_list *list, const uint64_t bound) {
    size_t low = 0;
    for (size_t high = list->count; low < high;) {
        const size_t middle = (low + high) / 2;
        low = list->primes[middle] < bound ? middle + 1 : low;
        high = list->primes[middle] < bound ? high : middle;
    }
    return low;
}

struct prime_list oracle_selection(const struct scan_spec *spec, const struct prime_list *all) {
    // From 7 up, k primes this close together are exactly the admissible patterns.
    static const uint64_t TUPLET_WIDTHS[] = {0, 0, 2, 6, 8, 12, 16};
    const size_t before = spec->tuplet == 0 ? 0 : spec->tuplet - 1;
    const size_t first = count_below(all, spec->lo);
    const size_t end = count_below(all, add_saturating(spec->hi, 1));
    struct prime_list list = list_with_room(end - first);
    for (size_t i = first + before; i < end; i++) {
        const uint64_t prime = all->primes[i];
        if (prime - all->primes[i - before] == TUPLET_WIDTHS[spec->tuplet] &&
            (spec->modulus == 0 || prime % spec->modulus == spec->residue)) {
            list.primes[list.count++] = prime;
        }
    }
    return list;
}

static void check_gaps(const struct scan_spec *spec, const struct prime_list *primes,
                       const struct scan_result *result) {
    uint64_t records[GAP_SLOTS] = {0};
    uint64_t longest = 0;
    for (size_t i = 1; i < primes->count; i++) {
        if (primes->primes[i] - primes->primes[i - 1] > longest) {
            longest = primes->primes[i] - primes->primes[i - 1];
            records[longest / 2] = primes->primes[i - 1];
        }
    }
    uint64_t earliest = UINT64_MAX;
    for (size_t slot = GAP_SLOTS; slot-- > 0;) {
        const uint64_t found = result->gap_starts[slot] < earliest ? result->gap_starts[slot] : 0;
        earliest = min_u64(earliest, result->gap_starts[slot]);
        require(found == records[slot], "%s: record gap %zu follows %" PRIu64 ", not %" PRIu64,
                oracle_describe(spec), 2 * slot, records[slot], found);
    }
}

void oracle_check_result(const struct scan_spec *spec, const struct prime_list *selection,
                         const struct scan_result *result) {
    if (spec->goal == SCAN_GAPS) {
        check_gaps(spec, selection, result);
        return;
    }
    require(result->count == selection->count, "%s: counted %" PRIu64 ", expected %zu",
            oracle_describe(spec), result->count, selection->count);
    uint128_t sum = 0;
    for (size_t i = 0; i < selection->count; i++) {
        sum += selection->primes[i];
    }
    require(spec->goal != SCAN_SUM || result->sum == sum, "%s: wrong sum", oracle_describe(spec));
}

void oracle_check_factors(const uint64_t n, const struct factorization *found) {
    require(found->count <= MAX_DISTINCT_FACTORS, "%" PRIu64 " has too many factors", n);
    uint64_t rest = max_u64(n, 1);
    for (uint32_t i = 0; i < found->count; i++) {
        const uint32_t prime = found->primes[i];
        require(is_prime(prime) && rest % prime == 0 && (i == 0 || prime > found->primes[i - 1]),
                "%" PRIu64 ": factor %" PRIu32 " is wrong or out of order", n, prime);
        while (rest % prime == 0) {
            rest /= prime;
        }
    }
    require(rest == 1 || (rest > UINT32_MAX && is_prime(rest)), "%" PRIu64 ": %" PRIu64 " is left",
            n, rest);
}

const char *oracle_describe(const struct scan_spec *spec) {
    static const char *const GOALS[] = {"count", "sum", "gaps", "list"};
    static char text[256];
    gmp_snprintf(text, sizeof text,
                 "%s%s of %Nd + [%" PRIu64 ", %" PRIu64 "], tuplet %" PRIu32 ", %" PRIu64
                 " mod %" PRIu64,
                 spec->resident  ? "resident "
                 : spec->partial ? "partial "
                                 : "",
                 GOALS[spec->goal], (const mp_limb_t[]){spec->base, spec->base >> 64}, (mp_size_t)2,
                 spec->lo, spec->hi, spec->tuplet, spec->residue, spec->modulus);
    return text;
}
