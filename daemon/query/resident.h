// pi and nth inside the resident bitmap: the ranks find the page, and the page gives the rest.
#pragma once

#include "daemon/query/solver.h"

// Copies pages from the back end, and checks each against the ranks.
enum step resident_copy(struct solver *solver, uint64_t first, uint64_t count, uint64_t *words);

// From the cache, or else copied to `spare` and kept.
enum step resident_page(struct solver *solver, uint64_t page, uint64_t spare[PAGE_WORDS],
                        struct page_view *view);

// Whether the solver may read the resident bitmap on the host, and that covers x.
bool resident_covers(const struct solver *solver, uint64_t x);

// How many primes it covers.
uint64_t resident_primes(const struct engine *engine);

enum step resident_pi(struct solver *solver, uint64_t x, uint64_t *pi);
enum step resident_nth(struct solver *solver, uint64_t n, uint64_t *prime);
