// One case for each shape in the table of queries.
#include "daemon/api/answer.h"

#include "daemon/api/decimal.h"

const char *source_name(const enum source source) {
    static const char *const names[SOURCES] = {
        [SOURCE_CACHE] = "cache", [SOURCE_RESIDENT] = "resident", [SOURCE_TEST] = "test",
        [SOURCE_SIEVE] = "sieve", [SOURCE_FORMULA] = "formula",
    };
    return names[source];
}

static char *quoted(char *out, const char *before, const uint64_t value) {
    out = decimal_write(render_word(render_word(out, before), "\""), value);
    return render_word(out, "\"");
}

// Up to the colon before the answer's own value.
static char *open_object(char *out, const struct query *query) {
    const struct query_row *row = &PRIMED_QUERIES[query->kind];
    out = row->takes_range ? quoted(quoted(out, "{\"lo\":", query->lo), ",\"hi\":", query->hi)
                           : quoted(out, "{\"n\":", query->n);
    if (query_has(query, OPTION_SEED)) {
        out = quoted(out, ",\"seed\":", query->options[OPTION_SEED]);
    }
    return render_word(render_word(render_word(out, ",\""), row->field), "\":");
}

static char *json_array(char *out, const uint64_t *values, const size_t count) {
    *out++ = '[';
    for (size_t i = 0; i < count; i++) {
        out = quoted(out, i == 0 ? "" : ",", values[i]);
    }
    return render_word(out, "]");
}

static char *text_row(char *out, const uint64_t *values, const size_t count, const char *between) {
    for (size_t i = 0; i < count; i++) {
        out = decimal_write(i == 0 ? out : render_word(out, between), values[i]);
    }
    return out;
}

static char *bare_value(char *out, const enum answer_shape shape, const struct answer *answer) {
    if (shape == SHAPE_TRUTH) {
        return answer->value ? render_word(out, "true") : render_word(out, "false");
    }
    return shape == SHAPE_FACTORS ? text_row(out, answer->factors, answer->count, " ")
                                  : decimal_write_wide(out, answer->value);
}

char *render_answer(char *out, const struct query *query, const enum format format,
                    const struct answer *answer) {
    const enum answer_shape shape = PRIMED_QUERIES[query->kind].shape;
    if (format == FORMAT_TEXT) {
        return bare_value(out, shape, answer);
    }
    out = open_object(out, query);
    if (shape == SHAPE_FACTORS) {
        out = json_array(out, answer->factors, answer->count);
    } else if (shape == SHAPE_TRUTH) {
        out = bare_value(out, shape, answer);
    } else {
        out = render_word(bare_value(render_word(out, "\""), shape, answer), "\"");
    }
    return answer->verified ? render_word(out, ",\"verified\":true}") : render_word(out, "}");
}

char *render_opening(char *out, const struct query *query, const enum format format) {
    return format == FORMAT_JSON ? render_word(open_object(out, query), "[") : out;
}

// A tuplet, in text as primesieve prints it, or a prime and the gap after it.
static char *wide_item(char *out, const bool is_gap, const enum format format, const uint64_t *item,
                       const size_t width) {
    if (format == FORMAT_TEXT) {
        return is_gap ? render_word(text_row(out, item, width, " "), "\n")
                      : render_word(text_row(render_word(out, "("), item, width, ", "), ")\n");
    }
    if (is_gap) {
        out = render_word(quoted(out, "{\"prime\":", item[0]), ",\"gap\":");
        return render_word(decimal_write(out, item[1]), "}");
    }
    return json_array(out, item, width);
}

char *render_items(char *out, const struct query *query, const enum format format,
                   const uint64_t *numbers, const size_t count, const bool is_first) {
    const size_t width = query_item_width(query);
    const bool is_json = format == FORMAT_JSON;
    if (width > 1) {
        const bool is_gap = PRIMED_QUERIES[query->kind].shape == SHAPE_GAPS;
        for (size_t i = 0; i < count; i += width) {
            out = render_word(out, is_json && (i > 0 || !is_first) ? "," : "");
            out = wide_item(out, is_gap, format, numbers + i, width);
        }
        return out;
    }
    if (!is_json) {
        return decimal_write_list(out, numbers, count, "", "\n");
    }
    const size_t lead = is_first && count > 0; // the one item with no comma before it
    out = lead ? quoted(out, "", numbers[0]) : out;
    return decimal_write_list(out, numbers + lead, count - lead, ",\"", "\"");
}

char *render_closing(char *out, const struct query *query, const enum format format,
                     const struct answer *answer) {
    if (format != FORMAT_JSON) {
        return out;
    }
    *out++ = ']';
    // A list that can be cut short says how long it is.
    if (option_fits(OPTION_LIMIT, query->kind)) {
        out = quoted(out, ",\"count\":", answer->count);
    }
    if (answer->has_next) {
        out = quoted(out, ",\"next\":", answer->next);
    }
    return render_word(out, "}\n");
}
