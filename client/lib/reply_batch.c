// Reads a batch's results one entry at a time, because a tree of a million would take seconds.
// An entry spelt as the daemon spells it is read in place; any other goes to jansson.
#include <string.h>

#include "client/lib/reply_json.h"

struct cursor {
    const char *at, *end;
};

static inline bool take(struct cursor *cursor, const char *literal) {
    const size_t length = strlen(literal);
    if ((size_t)(cursor->end - cursor->at) < length || memcmp(cursor->at, literal, length) != 0) {
        return false;
    }
    cursor->at += length;
    return true;
}

static inline void skip_space(struct cursor *cursor) {
    while (take(cursor, " ") || take(cursor, "\n") || take(cursor, "\r") || take(cursor, "\t")) {
    }
}

static inline bool take_token(struct cursor *cursor, const char *token) {
    skip_space(cursor);
    return take(cursor, token);
}

static inline bool take_number(struct cursor *cursor, uint64_t *value) {
    return take(cursor, "\"") && read_digits(&cursor->at, cursor->end, value) && take(cursor, "\"");
}

static bool take_factors(struct cursor *cursor, uint64_t rest, primed_factors *factors) {
    *factors = (primed_factors){0};
    while (rest != 1) {
        uint64_t prime;
        if ((factors->count > 0 && !take(cursor, ",")) || !take_number(cursor, &prime) ||
            !add_factor(factors, prime, &rest)) {
            return false;
        }
    }
    return take(cursor, "]");
}

static bool take_field(struct cursor *cursor, const struct asked *asked, void *answer) {
    if (asked->kind == ASK_IS_PRIME) {
        bool *is_prime = answer;
        *is_prime = take(cursor, ",\"is_prime\":true");
        return *is_prime || take(cursor, ",\"is_prime\":false");
    }
    if (asked->kind == ASK_FACTOR) {
        return take(cursor, ",\"factors\":[") && take_factors(cursor, asked->lo, answer);
    }
    uint64_t *value = answer;
    return (asked->kind == ASK_PI ? take(cursor, ",\"count\":") : take(cursor, ",\"prime\":")) &&
           take_number(cursor, value) && value_is_possible(asked, *value);
}

static bool take_plain_entry(struct cursor *cursor, const struct asked *asked, void *answer) {
    struct cursor trial = *cursor;
    uint64_t echo;
    if (!asked->options.verify && take(&trial, "{\"n\":") && take_number(&trial, &echo) &&
        echo == asked->lo && take_field(&trial, asked, answer) && take(&trial, "}")) {
        *cursor = trial;
        return true;
    }
    return false;
}

static size_t answer_size(const enum question_kind kind) {
    return kind == ASK_IS_PRIME ? sizeof(bool)
           : kind == ASK_FACTOR ? sizeof(primed_factors)
                                : sizeof(uint64_t);
}

static primed_status note_failure(const json_t *error, const size_t index,
                                  struct failed_rows *failed, char message[MESSAGE_SIZE]) {
    const struct failed_row row = {.index = index,
                                   .message_offset = failed->messages.size,
                                   .status = primed_read_problem(error, message)};
    if (row.status == PRIMED_BAD_REPLY) {
        return row.status;
    }
    return primed_queue_append(&failed->messages, message, strlen(message) + 1) &&
                   primed_queue_append(&failed->rows, &row, sizeof row)
               ? PRIMED_OK
               : out_of_memory(message);
}

static primed_status take_any_entry(struct cursor *cursor, const struct asked *asked,
                                    const size_t index, void *answer, struct failed_rows *failed,
                                    char message[MESSAGE_SIZE]) {
    json_t *entry;
    size_t used;
    primed_status status =
        primed_load_object(cursor->at, (size_t)(cursor->end - cursor->at), &used, &entry, message);
    if (status != PRIMED_OK) {
        return status;
    }
    cursor->at += used;
    const json_t *error = json_object_get(entry, "error");
    memset(answer, 0, answer_size(asked->kind));
    status = error ? note_failure(error, index, failed, message)
                   : primed_read_answer(entry, asked, answer, message);
    json_decref(entry);
    return status;
}

primed_status primed_parse_batch(const char *text, const size_t size, const struct batch_part *part,
                                 struct failed_rows *failed, char message[MESSAGE_SIZE]) {
    struct cursor cursor = {text, size ? text + size : text};
    if (!take_token(&cursor, "{") || !take_token(&cursor, "\"results\"") ||
        !take_token(&cursor, ":") || !take_token(&cursor, "[")) {
        return malformed(message, "it holds no list of results");
    }
    struct asked asked = part->asked;
    for (size_t index = part->first; index < part->first + part->count; index++) {
        if (index > part->first && !take(&cursor, ",") && !take_token(&cursor, ",")) {
            return malformed(message, "it has fewer results than there were inputs");
        }
        asked.lo = part->inputs[index];
        void *answer = (char *)part->answers + index * answer_size(asked.kind);
        if (take_plain_entry(&cursor, &asked, answer)) {
            continue;
        }
        const primed_status status =
            take_any_entry(&cursor, &asked, index, answer, failed, message);
        if (status != PRIMED_OK) {
            return status;
        }
    }
    const bool closed = take_token(&cursor, "]") && take_token(&cursor, "}");
    skip_space(&cursor);
    return closed && cursor.at == cursor.end
               ? PRIMED_OK
               : malformed(message, "it does not end after the last input's result");
}
