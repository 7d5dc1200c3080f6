// Reads server-sent events as they arrive: progress, then one result or error.
#include <string.h>

#include "client/lib/reply_json.h"

static bool is_word(const char *text, const size_t size, const char *word) {
    return size == strlen(word) && memcmp(text, word, size) == 0;
}

static primed_status end_event(struct event_reader *reader, char message[MESSAGE_SIZE]) {
    if (reader->kind == EVENT_RESULT) {
        reader->finished = true;
        return PRIMED_OK;
    }
    primed_status status = PRIMED_OK;
    json_t *object = NULL;
    if (reader->kind != EVENT_OTHER) {
        status = primed_load_object(reader->data.data, reader->data.size, NULL, &object, message);
    }
    if (object && reader->kind == EVENT_ERROR) {
        status = primed_read_problem(object, message);
    } else if (object) {
        const double done = json_number_value(json_object_get(object, "done"));
        if (done > reader->done && done <= 1) {
            reader->done = done;
        }
    }
    json_decref(object);
    reader->kind = EVENT_OTHER;
    reader->data.size = 0;
    return status;
}

static primed_status read_line(struct event_reader *reader, const char *line, size_t size,
                               char message[MESSAGE_SIZE]) {
    size -= size > 0 && line[size - 1] == '\r';
    if (size == 0) {
        return end_event(reader, message);
    }
    const char *colon = memchr(line, ':', size);
    if (!colon) {
        return PRIMED_OK;
    }
    const size_t name_size = (size_t)(colon - line);
    const char *value = colon + 1;
    value += value < line + size && *value == ' ';
    const size_t value_size = (size_t)(line + size - value);

    if (is_word(line, name_size, "event")) {
        reader->kind = is_word(value, value_size, "progress") ? EVENT_PROGRESS
                       : is_word(value, value_size, "result") ? EVENT_RESULT
                       : is_word(value, value_size, "error")  ? EVENT_ERROR
                                                              : EVENT_OTHER;
    } else if (is_word(line, name_size, "data") &&
               !(primed_queue_append(&reader->data, value, value_size) &&
                 primed_queue_append(&reader->data, "\n", 1))) {
        return out_of_memory(message);
    }
    return PRIMED_OK;
}

primed_status primed_parse_events(struct event_reader *reader, struct byte_queue *input,
                                  char message[MESSAGE_SIZE]) {
    primed_status status = PRIMED_OK;
    size_t start = 0;
    while (status == PRIMED_OK && !reader->finished && reader->searched < input->size) {
        const char *end =
            memchr(input->data + reader->searched, '\n', input->size - reader->searched);
        if (!end) {
            reader->searched = input->size;
            break;
        }
        reader->searched = (size_t)(end - input->data) + 1;
        status = read_line(reader, input->data + start, reader->searched - 1 - start, message);
        start = reader->searched;
    }
    primed_queue_drop(input, start);
    reader->searched -= start;
    return status;
}
