#include "daemon/query/scan_checks.h"

#include <inttypes.h>

#include "daemon/query/density.h"
#include "daemon/query/resident_lookup.h"

static bool may_be_listed(const struct scan_spec *spec, const uint64_t number) {
    return spec->lo <= number && number <= spec->hi && is_prime(number) &&
           (spec->modulus == 0 || number % spec->modulus == spec->residue);
}

static enum step fail(const struct scan_spec *spec, struct work *work, const char *fault) {
    return work_fail_check(work, "the scan of [%" PRIu64 ", %" PRIu64 "] %s", spec->lo, spec->hi,
                           fault);
}

enum step check_scan_step(struct range_scan *scan, struct work *work) {
    const struct scan_result *result = &scan->result;
    if (scan->spec.goal != SCAN_LIST || result->listed == 0) {
        return STEP_DONE;
    }
    if (result->listed > result->list_capacity || result->list[0] <= scan->last_listed ||
        !may_be_listed(&scan->spec, result->list[0]) ||
        !may_be_listed(&scan->spec, result->list[result->listed - 1])) {
        return fail(&scan->spec, work, "listed a number that does not belong");
    }
    scan->listed += result->listed;
    scan->last_listed = result->list[result->listed - 1];
    return STEP_DONE;
}

static enum step check_against_ranks(const struct scan_spec *spec, struct work *work,
                                     const uint64_t count) {
    uint64_t through = 0;
    uint64_t before = 0;
    if (resident_pi(work, spec->hi, &through) == STEP_FAILED ||
        resident_pi(work, spec->lo - 1, &before) == STEP_FAILED) {
        return STEP_FAILED;
    }
    return count == through - before ? STEP_DONE
                                     : fail(spec, work, "disagrees with the resident ranks");
}

enum step check_scan_end(const struct range_scan *scan, struct work *work) {
    const struct scan_spec *spec = &scan->spec;
    const uint64_t count = scan->result.count;
    const uint128_t sum = scan->result.sum;
    if (spec->goal == SCAN_GAPS) {
        return STEP_DONE; // each record is tested as it is read
    }
    if (spec->goal == SCAN_LIST && scan->listed != count) {
        return fail(spec, work, "listed more or fewer numbers than it counted");
    }
    // The primes are odd, so their sum has the parity of their count.
    if (spec->goal == SCAN_SUM && (sum < (uint128_t)count * spec->lo ||
                                   sum > (uint128_t)count * spec->hi || sum % 2 != count % 2)) {
        return fail(spec, work, "gave a sum that does not fit its count");
    }
    if (!selection_is_plain(spec)) {
        return count <= bound_count(spec->lo, spec->hi).most
                   ? STEP_DONE
                   : fail(spec, work, "selected more primes than there are");
    }
    return resident_covers(work, spec->hi) ? check_against_ranks(spec, work, count)
                                           : check_count(work, spec->lo, spec->hi, count);
}
