// Runs scans on the back end under test and compares them with the oracle.
#pragma once

#include "tests/backend/backend_fixture.h"
#include "tests/oracle/oracle.h"

// An open scan. A list has the least capacity allowed, between guard bytes, and moves to another
// buffer after every step.
struct checked_scan {
    struct backend *backend;
    struct backend_task *task;
    struct scan_spec spec;
    struct scan_result result;
    struct prime_list expected;
    size_t listed;
    uint64_t *spare_list;
};

// `all` holds at least the primes of the range.
void checked_scan_open(struct checked_scan *scan, struct backend *backend, struct scan_spec spec,
                       const struct prime_list *all);

// One step. After the last it checks the result, closes the scan and returns true.
bool checked_scan_step(struct checked_scan *scan);

void check_scan(struct backend *backend, struct scan_spec spec, const struct prime_list *all);

// The same, asking the oracle for the primes.
void check_spec(struct backend *backend, struct scan_spec spec);
void check_range(struct backend *backend, enum scan_goal goal, uint64_t lo, uint64_t hi);

// Runs a scan that is no list, and checks nothing.
void run_scan(struct backend *backend, struct scan_spec spec, struct scan_result *result);

// The greatest number that the back end can sieve in a test's time.
uint64_t highest_sieved(void);
