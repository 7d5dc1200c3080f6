#include "kernels/cpu/formula/leaf_span.h"

#include "kernels/cpu/formula/member_table.h"

static struct leaf_sum prime_leaves(const struct formula_run *run, struct phi_sieve *sieve,
                                    const uint64_t u, const struct leaf_span span) {
    struct leaf_sum sum = {0, span.to - span.from};
    phi_sieve_index(sieve, span.to - span.from);
    for (uint32_t i = span.from; i < span.to; i += PHI_BATCH) {
        const uint32_t count = (uint32_t)min_u64(span.to - i, PHI_BATCH);
        sum.survivors += phi_sieve_sum(sieve, u, run->primes + i, count);
    }
    return sum;
}

// A leaf's sign is -mu(m), so members go to one of two batches.
struct signed_batches {
    uint32_t added[PHI_BATCH], taken[PHI_BATCH];
    size_t adding, taking;
};

// Takes the span's members beyond p from `group` on, until a batch is full. Returns the next group.
static uint32_t fill_batches(struct signed_batches *batches, const int16_t *members,
                             const uint8_t *numbers, const uint32_t p, const struct leaf_span span,
                             uint32_t group) {
    size_t adding = 0, taking = 0;
    for (; group < span.to && max_u64(adding, taking) + MEMBER_GROUP <= PHI_BATCH;
         group += MEMBER_GROUP) {
        const int16_t *codes = members + group;
        const uint32_t start = group / MEMBER_GROUP * WORD_NUMBERS;
        uint64_t left = members_beyond(codes, p);
        left &= UINT64_MAX << (max_u64(span.from, group) - group);
        left &= UINT64_MAX >> (MEMBER_GROUP - min_u64(span.to - group, MEMBER_GROUP));
        for (; left != 0; left &= left - 1) {
            const size_t i = lowest_bit(left);
            const size_t adds = member_mu(codes[i]) < 0;
            // Writing to both and keeping one avoids a branch that no processor could predict.
            batches->added[adding] = batches->taken[taking] = start + numbers[i];
            adding += adds;
            taking += 1 - adds;
        }
    }
    batches->adding = adding;
    batches->taking = taking;
    return group;
}

static struct leaf_sum member_leaves(const struct formula_run *run, struct phi_sieve *sieve,
                                     const uint64_t u, const uint32_t p,
                                     const struct leaf_span span) {
    struct leaf_sum sum = {0, 0};
    struct signed_batches batches;
    phi_sieve_index(sieve, (span.to - span.from) / 3); // about a third of the codes are leaves
    for (uint32_t group = span.from - span.from % MEMBER_GROUP; group < span.to;) {
        group = fill_batches(&batches, run->members, run->word.numbers, p, span, group);
        sum.survivors += phi_sieve_sum(sieve, u, batches.added, (uint32_t)batches.adding) -
                         phi_sieve_sum(sieve, u, batches.taken, (uint32_t)batches.taking);
        sum.signs += batches.adding - batches.taking;
    }
    return sum;
}

struct leaf_sum leaf_span_sum(const struct formula_run *run, struct phi_sieve *sieve,
                              const uint64_t u, const uint32_t p, const struct leaf_span span) {
    return span.in_members ? member_leaves(run, sieve, u, p, span)
                           : prime_leaves(run, sieve, u, span);
}
