#include "tests/unit/query/rig.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The rig's own memory must not be what a test of failing allocations hits.
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);

static void count_report(void *context, const char *line) {
    ((struct rig *)context)->reports += line[0] != '\0';
}

struct rig *rig_open_unstarted(struct engine_config config) {
    char error[ANSWER_DETAIL_SIZE];
    struct rig *rig = calloc(1, sizeof *rig);
    rig->backend = fake_backend_open(&(struct backend_config){.threads = 2}, error);
    cr_assert_not_null(rig->backend, "%s", error);
    if (config.limit == 0) {
        config.limit = RIG_LIMIT;
        config.cache_bytes = RIG_CACHE_BYTES;
    }
    config.timeout_seconds = config.timeout_seconds != 0 ? config.timeout_seconds : 1e12;
    config.report_failure = count_report;
    config.report_context = rig;
    rig->engine = engine_open(rig->backend, &config, error);
    cr_assert_not_null(rig->engine, "%s", error);
    return rig;
}

struct answer rig_start(struct rig *rig) {
    struct answer outcome;
    while (engine_start_step(rig->engine, &outcome)) {
        require(!engine_ready(rig->engine), "ready too soon");
    }
    cr_assert_eq(engine_ready(rig->engine), outcome.status == ANSWER_OK);
    return outcome;
}

struct rig *rig_open_with(const struct engine_config config) {
    struct rig *rig = rig_open_unstarted(config);
    const struct answer outcome = rig_start(rig);
    cr_assert_eq(outcome.status, ANSWER_OK, "%s", outcome.detail);
    return rig;
}

struct rig *rig_open(void) {
    return rig_open_with((struct engine_config){0});
}

void rig_close(struct rig *rig) {
    engine_close(rig->engine);
    cr_assert_eq(fake_backend_counts(rig->backend).open_tasks, 0);
    rig->backend->ops->close(rig->backend);
    free(rig->items);
    free(rig);
}

void rig_set_faults(struct rig *rig, const char *faults) {
    cr_assert(fake_backend_set_faults(rig->backend, faults), "%s", faults);
}

void rig_set_costs(struct rig *rig, const double scan_factor, const double formula_factor) {
    fake_backend_pose(rig->backend, (struct fake_pose){.scan_cost_factor = scan_factor,
                                                       .formula_cost_factor = formula_factor});
}

struct engine_stats rig_stats(const struct rig *rig) {
    struct engine_stats stats;
    engine_describe(rig->engine, &stats);
    return stats;
}

static void keep_block(struct rig *rig, const struct list_block *block) {
    if (block->count != 0) {
        const size_t bytes = block->count * sizeof(uint64_t);
        rig->items = __real_realloc(rig->items, rig->item_numbers * sizeof(uint64_t) + bytes);
        memcpy(rig->items + rig->item_numbers, block->numbers, bytes);
        rig->item_numbers += block->count;
    }
}

// Lists get two buffers in turn, of the least size allowed.
static struct answer run(struct rig *rig, struct computation *computation, const uint32_t width) {
    if (computation == NULL) {
        return (struct answer){.status = ANSWER_BUSY};
    }
    const size_t capacity = (size_t)BACKEND_MIN_LIST_CAPACITY * width;
    uint64_t *buffers = width != 0 ? __real_calloc(2 * capacity, sizeof(uint64_t)) : NULL;
    double progress = 0;
    for (size_t steps = 0, more = true; more; steps++) {
        struct list_block block = {width != 0 ? buffers + steps % 2 * capacity : NULL, capacity, 0};
        more = computation_step(computation, width != 0 ? &block : NULL);
        keep_block(rig, &block);
        require(progress <= computation_progress(computation), "progress fell");
        progress = computation_progress(computation);
    }
    const struct answer answer = *computation_answer(computation);
    require(answer.status == ANSWER_OK ? progress == 1 : progress < 1, "progress %f", progress);
    computation_close(computation);
    free(buffers);
    return answer;
}

struct answer ask(struct rig *rig, const struct query query) {
    struct answer answer;
    rig->item_numbers = 0;
    if (!rig->jobs_only && engine_answer_now(rig->engine, &query, &answer)) {
        return answer;
    }
    return run(rig, computation_open(rig->engine, &query), query_item_width(&query));
}

uint64_t ask_value(struct rig *rig, const struct query query) {
    const struct answer answer = ask(rig, query);
    require(answer.status == ANSWER_OK, "%s: %s", describe_query(&query), answer.detail);
    require(answer.verified == query.verify, "%s", describe_query(&query));
    return answer.value;
}

struct batch batch_of(const struct query query, const uint64_t *inputs, const size_t count) {
    struct batch batch = {query, count, inputs, malloc(count + 1), NULL, NULL};
    memset(batch.statuses, 0xFF, count);
    if (query.kind == QUERY_FACTOR) {
        batch.factors = calloc(count + 1, sizeof *batch.factors);
    } else {
        batch.values = calloc(count + 1, sizeof *batch.values);
    }
    return batch;
}

struct answer ask_batch(struct rig *rig, const struct batch *batch) {
    return run(rig, computation_open_batch(rig->engine, batch), 0);
}

void batch_free(const struct batch *batch) {
    free(batch->statuses);
    free(batch->values);
    free(batch->factors);
}

const char *describe_query(const struct query *query) {
    static char text[400];
    snprintf(text, sizeof text,
             "kind %d n %" PRIu64 " [%" PRIu64 ", %" PRIu64 "] origin %d from %" PRIu64
             " method %d verify %d tuplet %" PRIu64 " class %" PRIu64 " mod %" PRIu64
             " limit %" PRIu64,
             query->kind, query->n, query->lo, query->hi, query->origin, query->from, query->method,
             query->verify, query->tuplet, query->residue, query->modulus, query->limit);
    return text;
}
