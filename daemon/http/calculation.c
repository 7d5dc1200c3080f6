// Record gaps arrive as a list, but there are few, so they are gathered here and shared too.
#include "daemon/http/calculation.h"

#include "daemon/http/render.h"

#include <stdlib.h>

// Each record is longer than the last, which bounds their number.
enum { MAX_GAP_NUMBERS = 2 * (GAP_SLOTS + 1), GAP_BLOCK = 2 * BACKEND_MIN_LIST_CAPACITY };

struct calculation {
    struct work work;
    size_t count;
    uint64_t numbers[];
};

static enum job_turn step(struct job *job) {
    struct calculation *calculation = container_of(job, struct calculation, work.job);
    struct work *work = &calculation->work;
    if (work->request.route->shape != SHAPE_GAPS) {
        return work_compute(work, NULL);
    }
    struct list_block block = {calculation->numbers + calculation->count, GAP_BLOCK, 0};
    const enum job_turn turn = work_compute(work, &block);
    calculation->count += block.count;
    if (calculation->count > MAX_GAP_NUMBERS) {
        http_problem_set(&work->problem, PROBLEM_BACKEND_FAILED, "more record gaps than can exist");
        return work_fail(work);
    }
    return turn;
}

static void close_calculation(struct job *job) {
    struct calculation *calculation = container_of(job, struct calculation, work.job);
    computation_close(calculation->work.computation);
    free(calculation);
}

static bool same(const struct job *a, const struct job *b) {
    return query_equal(&container_of(a, struct work, job)->request.query,
                       &container_of(b, struct work, job)->request.query);
}

struct work *calculation_open(const struct work_order *order) {
    static const struct job_type type = {.step = step, .close = close_calculation, .same = same};
    const bool lists = order->request->route->shape == SHAPE_GAPS;
    struct calculation *calculation =
        malloc(sizeof *calculation + (lists ? MAX_GAP_NUMBERS + GAP_BLOCK : 0) * sizeof(uint64_t));
    if (calculation == NULL) {
        return NULL;
    }
    memset(calculation, 0, sizeof *calculation);
    work_init(&calculation->work, &type, order);
    return &calculation->work;
}

char *calculation_render(const struct work *work, const struct request *request, size_t *length) {
    const struct calculation *calculation = container_of(work, struct calculation, work);
    const struct answer *answer = computation_answer(work->computation);
    char *body = malloc(RENDER_ANSWER_BYTES + calculation->count * RENDER_BYTES_A_NUMBER);
    if (body == NULL) {
        return NULL;
    }
    char *end;
    if (request->route->shape == SHAPE_GAPS) {
        end = render_list_opening(body, request);
        end = render_list_items(end, request, calculation->numbers, calculation->count, true);
        end = render_list_closing(end, request, answer);
    } else {
        end = render_word(render_answer(body, request, answer), "\n");
    }
    *length = (size_t)(end - body);
    return body;
}
