// An engine on the fake back end, asked the way the HTTP layer asks.
#pragma once

#include "daemon/query/computation.h"
#include "tests/fake/fake_backend.h"
#include "tests/oracle/oracle.h"
#include "tests/oracle/seeded.h"

#define QUERY(...) ((struct query){__VA_ARGS__})
#define CLASS(mod, rem) .has_class = true, .modulus = (mod), .residue = (rem)
#define TUPLET(size) .has_tuplet = true, .tuplet = (size)
#define LIMIT(items) .has_limit = true, .limit = (items)

// A sieve of 40 pages, of which 8 are pinned and 4 more fit in the cache.
enum {
    RIG_LIMIT = 40 * PAGE_NUMBERS - 1,
    RIG_PINNED = 8 * PAGE_NUMBERS,
    RIG_CACHE_BYTES = 54100,
};

// Cost factors that make the planner always, or never, choose that work of the back end.
#define ALWAYS 1e-9
#define NEVER 1e9

struct rig {
    struct backend *backend;
    struct engine *engine;
    bool jobs_only;  // skip engine_answer_now
    size_t reports;  // of failures
    uint64_t *items; // of the last list
    size_t item_numbers;
};

// No limit means RIG_LIMIT with RIG_CACHE_BYTES, and no timeout means a very long one.
struct rig *rig_open_unstarted(struct engine_config config);
struct answer rig_start(struct rig *rig);
struct rig *rig_open_with(struct engine_config config);
struct rig *rig_open(void);

// Fails the test if a back-end task was left open.
void rig_close(struct rig *rig);

void rig_set_faults(struct rig *rig, const char *faults);
void rig_set_costs(struct rig *rig, double scan_factor, double formula_factor);
struct engine_stats rig_stats(const struct rig *rig);

struct answer ask(struct rig *rig, struct query query);

// The value, which must be there.
uint64_t ask_value(struct rig *rig, struct query query);

// Answers each row into arrays that batch_free releases.
struct batch batch_of(struct query query, const uint64_t *inputs, size_t count);
struct answer ask_batch(struct rig *rig, const struct batch *batch);
void batch_free(const struct batch *batch);

// For messages. The text lasts until the next call.
const char *describe_query(const struct query *query);
