#include "kernels/formula/parts.h"

#include <stdlib.h>

#include "kernels/formula/terms.h"

// Every machine must find the same y, z and boundaries, so nothing here calls a library function
// whose rounding may differ. This is ln(n) to within 0.06, for n >= 1.
static double rough_log(const double n) {
    int exponent = 0;
    const double fraction = frexp(n, &exponent);
    return 0.693 * (exponent + 2 * fraction - 2);
}

bool formula_plan_for_parts(struct formula_plan *plan, const uint128_t x) {
    // alpha_y doubles with each ten bits of x, and suits a GPU.
    const uint32_t bits = wide_highest_bit(x | 1);
    const uint64_t y = ((uint64_t)formula_cube_root(x) << bits / 10) * (10 + bits % 10) / 60;
    return formula_plan_make(plan, x, y, 3 * y);
}

uint64_t formula_term_end(const struct formula_plan *plan, const enum formula_term term) {
    const uint64_t last[FORMULA_TERMS] = {plan->cbrt, plan->z, plan->sqrt,
                                          formula_quotient(plan->x, plan->y + 1),
                                          hard_last_argument(plan)};
    return (last[term] / PART_GRAIN + 1) * PART_GRAIN;
}

// The leaves with argument n of the levels in (low, high): each has x / (p * n^2) candidates for m,
// of which about one in ln(m) will do.
static double leaves_at(const double x, const double n, const double low, const double high) {
    if (low >= high) {
        return 0;
    }
    const double middle = sqrt(low * high);
    const double reciprocals = (rough_log(high) - rough_log(low)) / rough_log(middle);
    return x / n / n * reciprocals / rough_log(2 + x / n / middle);
}

// Of the one number n in the term's range.
static double cost_at(const struct formula_plan *plan, const enum formula_term term,
                      const double n) {
    const double x = (double)plan->x, last_prime = sqrt(x / n);
    // From about 3e11 the sieving primes outgrow the caches.
    const double sieving = 0.005 * rough_log(n) + 0.08 * fmax(rough_log(n) - 26.5, 0);
    switch (term) {
    case TERM_EASY: {
        const double low = fmax(fmax(sqrt(n), x / n / n), x / n / (double)plan->y);
        return sieving + 1.4 * leaves_at(x, n, low, fmin(last_prime, plan->cbrt));
    }
    case TERM_B:
        return sieving + (n > (double)plan->sqrt ? 8 * x / n / n / rough_log(2 + x / n) : 0);
    case TERM_HARD: {
        const double high = 2 + fmin(last_prime, plan->root4);
        const double low = fmax(x / n / (double)plan->z, FORMULA_K_PRIME);
        return 0.3 + 1e-4 * high / rough_log(high) + 3 * leaves_at(x, n, low, fmin(high, sqrt(n)));
    }
    default:
        return 4;
    }
}

// Adds up the part's cost in strides, over each of which it hardly changes, until it comes to
// `*cost`. Returns where that is, or else the part's end, with `*cost` lowered to its whole cost.
static uint64_t walk(const struct formula_plan *plan, const struct formula_part part,
                     double *cost) {
    double sum = 0;
    for (uint64_t lo = part.lo, width = 0; lo < part.hi; lo += width) {
        width = min_u64(lo / 16 + PART_GRAIN / 16, part.hi - lo);
        const double each = cost_at(plan, part.term, (double)lo + (double)width / 2);
        if (sum + each * (double)width > *cost) {
            return lo + min_u64((uint64_t)((*cost - sum) / each), width);
        }
        sum += each * (double)width;
    }
    *cost = sum;
    return part.hi;
}

double formula_part_cost(const struct formula_plan *plan, const struct formula_part part) {
    double cost = INFINITY;
    walk(plan, part, &cost);
    return cost;
}

struct formula_part formula_part_of(const struct formula_plan *plan,
                                    const struct formula_part whole, const uint32_t index,
                                    const uint32_t count) {
    const double each = formula_part_cost(plan, whole) / count;
    double before = each * index, through = index + 1 < count ? each * (index + 1) : INFINITY;
    return (struct formula_part){whole.term, walk(plan, whole, &before) / PART_GRAIN * PART_GRAIN,
                                 walk(plan, whole, &through) / PART_GRAIN * PART_GRAIN};
}

// D's levels at both ends of the part, by a plain sieve of the odd numbers: 3 MB at most.
static bool count_levels(struct formula_record *record) {
    const uint32_t last = hard_last_prime(&record->plan, record->part.lo);
    const uint32_t last_carried = hard_last_prime(&record->plan, record->part.hi);
    bool *composite = calloc(last / 2 + 1, sizeof *composite);
    if (composite == NULL) {
        return false;
    }
    record->tally_count = last >= 2;
    record->carried = last_carried >= 2;
    for (uint64_t p = 3; p <= last; p += 2) {
        if (!composite[p / 2]) {
            record->tally_count++;
            record->carried += p <= last_carried;
            for (uint64_t multiple = p * p; multiple <= last; multiple += 2 * p) {
                composite[multiple / 2] = true;
            }
        }
    }
    free(composite);
    return true;
}

bool formula_record_open(struct formula_record *record, const struct formula_plan *plan,
                         const struct formula_part part) {
    const uint32_t tallies = part.term == TERM_EASY ? EASY_TALLIES : part.term != TERM_COFACTORS;
    *record = (struct formula_record){
        .plan = *plan, .part = part, .tally_count = tallies, .carried = tallies};
    if (part.term >= FORMULA_TERMS || part.lo % PART_GRAIN != 0 || part.hi % PART_GRAIN != 0 ||
        part.lo > part.hi || part.hi > formula_term_end(plan, part.term) ||
        (part.term == TERM_HARD && !count_levels(record))) {
        return false;
    }
    record->tallies = calloc(record->tally_count + 1, sizeof *record->tallies);
    return record->tallies != NULL;
}

void formula_record_close(struct formula_record *record) {
    free(record->tallies);
    record->tallies = NULL;
}

static bool same_plan(const struct formula_plan *one, const struct formula_plan *other) {
    return one->x == other->x && one->y == other->y && one->z == other->z;
}

static uint64_t *sum_of_tally(struct formula_record *record, const uint32_t i) {
    struct formula_result *sums = &record->sums;
    return record->part.term == TERM_HARD ? &sums->d
           : record->part.term == TERM_B  ? &sums->b
           : i == TALLY_OF_A              ? &sums->a
                                          : &sums->c;
}

bool formula_record_merge(struct formula_record *lower, const struct formula_record *upper) {
    if (!same_plan(&lower->plan, &upper->plan) || lower->part.term != upper->part.term ||
        lower->part.hi != upper->part.lo || lower->carried != upper->tally_count) {
        return false;
    }
    formula_sums_add(&lower->sums, &upper->sums);
    for (uint32_t i = 0; i < upper->tally_count; i++) {
        struct formula_tally *tally = &lower->tallies[i];
        *sum_of_tally(lower, i) += tally->found * upper->tallies[i].leaves;
        tally->leaves += upper->tallies[i].leaves;
        tally->found = i < upper->carried ? tally->found + upper->tallies[i].found : 0;
    }
    lower->part.hi = upper->part.hi;
    lower->carried = upper->carried;
    return true;
}

bool formula_records_total(const struct formula_record records[FORMULA_TERMS],
                           struct formula_result *result) {
    const struct formula_plan *plan = &records[0].plan;
    struct formula_result total = {0};
    for (enum formula_term term = 0; term < FORMULA_TERMS; term++) {
        const struct formula_part part = records[term].part;
        if (!same_plan(plan, &records[term].plan) || part.term != term || part.lo != 0 ||
            part.hi != formula_term_end(plan, term)) {
            return false;
        }
        formula_sums_add(&total, &records[term].sums);
    }
    // B has a leaf for each prime in (y, sqrt(x)].
    total.sigma +=
        sigma_of_root(records[TERM_LEVELS].tallies[0].found + records[TERM_B].tallies[0].leaves);
    formula_set_pi(&total, plan->x);
    *result = total;
    return true;
}
