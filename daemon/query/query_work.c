#include "daemon/query/query_work.h"

#include <stdarg.h>
#include <stdio.h>

#include "daemon/query/engine_state.h"

// Estimates are good to a small factor, so only work far above the timeout is refused unseen.
static const double REFUSAL_FACTOR = 3;

// While the sieve is being built, longer work is better retried than done by tests alone.
static const double LONGEST_EARLY_SECONDS = 0.25;

void work_begin(struct work *work, struct engine *engine, struct answer *answer) {
    work->engine = engine;
    work->answer = answer;
    work->means = engine_ready(engine) ? MEANS_ALL : MEANS_TEST;
    work->planned_seconds = work->done_seconds = 0;
    work->task = NULL;
    work->new_anchor_count = 0;
    answer->status = ANSWER_OK;
    answer->source = SOURCE_CACHE;
    answer->verified = answer->has_next = false;
    answer->next = answer->value = 0;
    answer->sum = 0;
}

void work_note_source(struct work *work, const enum answer_source source) {
    if (source > work->answer->source) {
        work->answer->source = source;
    }
}

void work_note_anchor(struct work *work, const uint64_t x, const uint64_t pi) {
    if (x > resident_last(work->engine) && work->new_anchor_count < MAX_NEW_ANCHORS) {
        work->new_anchors[work->new_anchor_count++] = (struct anchor){x, pi};
    }
}

void work_note_anchor_hit(struct work *work) {
    work_note_source(work, SOURCE_FORMULA);
    atomic_fetch_add(&work->engine->anchor_hits, 1);
}

enum step answer_fail(struct answer *answer, const enum answer_status status, const char *format,
                      ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(answer->detail, sizeof answer->detail, format, arguments);
    va_end(arguments);
    answer->status = status;
    answer->verified = answer->has_next = false;
    answer->value = 0;
    answer->sum = 0;
    return STEP_FAILED;
}

static enum step report(const struct work *work) {
    const struct engine_config *config = &work->engine->config;
    if (config->report_failure != NULL) {
        config->report_failure(config->report_context, work->answer->detail);
    }
    return STEP_FAILED;
}

enum step work_fail_check(struct work *work, const char *format, ...) {
    char cause[ANSWER_DETAIL_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    answer_fail(work->answer, ANSWER_BACKEND_FAILED,
                "a self-check failed: %s; try again, and run primed --self-test on this machine",
                cause);
    atomic_fetch_add(&work->engine->failed_checks, 1);
    // Hardware that was wrong once may have been wrong unnoticed.
    anchors_forget(&work->engine->anchors);
    return report(work);
}

enum step work_fail_backend(struct work *work, const enum backend_status status) {
    struct engine *engine = work->engine;
    const char *cause = engine->backend->ops->last_error(engine->backend);
    if (status == BACKEND_LOST) {
        atomic_store(&engine->lost, true);
        answer_fail(work->answer, ANSWER_BACKEND_FAILED,
                    "the back end is lost (%s); try again once the daemon has restarted", cause);
    } else if (status == BACKEND_NO_MEMORY) {
        answer_fail(work->answer, ANSWER_BUSY,
                    "the back end is out of memory (%s); try again, or lower --limit", cause);
    } else {
        answer_fail(work->answer, ANSWER_BACKEND_FAILED, "the back end failed (%s); try again",
                    cause);
    }
    atomic_fetch_add(&engine->backend_faults, 1);
    return report(work);
}

enum step work_fail_memory(struct work *work) {
    return answer_fail(work->answer, ANSWER_BUSY, "the daemon is out of memory; try again");
}

enum step work_admit(struct work *work, const double seconds, const char *way_out) {
    const double timeout = work->engine->config.timeout_seconds;
    work->planned_seconds = seconds;
    if (work->means == MEANS_TEST && seconds > LONGEST_EARLY_SECONDS) {
        return answer_fail(work->answer, ANSWER_BUSY,
                           "the resident sieve is still being built; try again in a moment");
    }
    if (seconds > REFUSAL_FACTOR * timeout) {
        return answer_fail(work->answer, ANSWER_TOO_EXPENSIVE,
                           "this would take about %.2g seconds, and --timeout allows %g; %s, or "
                           "start the daemon with a longer --timeout",
                           seconds, timeout, way_out);
    }
    return STEP_MORE;
}
