// An engine on the fake back end, asked the way the HTTP layer asks.
#pragma once

#include "daemon/query/batch/batch.h"
#include "daemon/query/solvers/dispatch.h"
#include "daemon/query/solvers/warmup.h"
#include "tests/fake/fake_backend.h"
#include "tests/oracle/oracle.h"
#include "tests/oracle/seeded.h"

#define QUERY(...) ((struct query){__VA_ARGS__})
#define CLASS(mod, rem) .options[OPTION_MOD] = (mod), .options[OPTION_REM] = (rem)
#define TUPLET(size) .options[OPTION_TUPLET] = (size)
#define LIMIT(items) .options[OPTION_LIMIT] = (items)
#define AFTER(x) .given = 1 << OPTION_AFTER, .options[OPTION_AFTER] = (x)
#define BEFORE(x) .given = 1 << OPTION_BEFORE, .options[OPTION_BEFORE] = (x)

// An answer and its problem together.
struct outcome {
    enum problem_code status;
    enum source source;
    bool verified, has_next, unproven;
    uint128_t value; // or how many items or factors there are
    uint128_t next, factors[MAX_ANSWER_FACTORS];
    char detail[PROBLEM_DETAIL_SIZE];
};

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
    bool jobs_only;  // skip solver_answer_now
    size_t reports;  // of failures
    uint64_t *items; // of the last list
    size_t item_numbers;
};

// No limit means RIG_LIMIT with RIG_CACHE_BYTES, and no timeout means a very long one.
struct rig *rig_open_unstarted(struct engine_config config);
struct outcome rig_start(struct rig *rig);
struct rig *rig_open_with(struct engine_config config);
struct rig *rig_open(void);

// Fails the test if a back-end task was left open.
void rig_close(struct rig *rig);

void rig_set_faults(struct rig *rig, const char *faults);
void rig_set_costs(struct rig *rig, double scan_factor, double formula_factor);

// An option counts as given if it is not 0, and after and before only by their macros.
void rig_open_solver(struct rig *rig, struct solver *solver, struct query query);

// Whether an event loop could answer.
bool ask_now(struct rig *rig, struct query query, struct outcome *outcome);

struct outcome ask(struct rig *rig, struct query query);

// The value, which must be there.
uint64_t ask_value(struct rig *rig, struct query query);

struct rows {
    struct outcome whole, row[];
};

// The caller frees it.
struct rows *ask_batch(struct rig *rig, struct query query, const uint128_t *inputs, size_t count);

// For messages. The text lasts until the next call.
const char *describe_query(const struct query *query);
