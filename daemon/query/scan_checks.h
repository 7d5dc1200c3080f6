// What can be checked of a back end's scan for next to nothing.
#pragma once

#include "daemon/query/range_scan.h"

// After each step: a list's block must follow the last one, and start and end on primes in range.
enum step check_scan_step(struct range_scan *scan, struct work *work);

// After the last: the totals must agree with each other, with the bounds and with the ranks.
enum step check_scan_end(const struct range_scan *scan, struct work *work);
