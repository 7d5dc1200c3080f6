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

static char *quoted(char *out, const char *before, const unsigned __int128 value) {
    out = decimal_write_wide(render_word(render_word(out, before), "\""), value);
    return render_word(out, "\"");
}

// Up to the colon before the answer's own value.
static char *open_object(char *out, const struct query *query) {
    const struct query_row *row = &PRIMED_QUERIES[query->kind];
    if (row->takes_range) {
        out = query_write_argument(render_word(out, "{\"lo\":\""), query, 0);
        out = query_write_argument(render_word(out, "\",\"hi\":\""), query, 1);
    } else {
        out = number_write(render_word(out, "{\"n\":\""), query->n, &query->big_n);
    }
    out = render_word(out, "\"");
    if (query_has(query, OPTION_SEED)) {
        out = quoted(out, ",\"seed\":", query->options[OPTION_SEED]);
    }
    return render_word(render_word(render_word(out, ",\""), row->field), "\":");
}

static char *close_object(char *out, const struct answer *answer) {
    out = answer->verified ? render_word(out, ",\"verified\":true") : out;
    return answer->unproven ? render_word(out, ",\"proven\":false}") : render_word(out, "}");
}

static char *json_array(char *out, const unsigned __int128 *values, const size_t count) {
    *out++ = '[';
    for (size_t i = 0; i < count; i++) {
        out = quoted(out, i == 0 ? "" : ",", values[i]);
    }
    return render_word(out, "]");
}

static char *text_row(char *out, const unsigned __int128 *values, const size_t count,
                      const char *between) {
    for (size_t i = 0; i < count; i++) {
        out = decimal_write_wide(i == 0 ? out : render_word(out, between), values[i]);
    }
    return out;
}

static char *bare_value(char *out, const enum answer_shape shape, const struct answer *answer) {
    if (shape == SHAPE_TRUTH) {
        return answer->value ? render_word(out, "true") : render_word(out, "false");
    }
    return shape == SHAPE_FACTORS ? text_row(out, answer->factors, answer->count, " ")
                                  : number_write(out, answer->value, &answer->big_value);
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
    return close_object(out, answer);
}

char *render_opening(char *out, const struct query *query, const enum format format) {
    return format == FORMAT_JSON ? render_word(open_object(out, query), "[") : out;
}

// A prime; a tuplet, in text as primesieve prints it; or a prime and the gap after it.
static char *render_item(char *out, const bool is_gap, const enum format format,
                         const unsigned __int128 *item, const size_t width) {
    if (format == FORMAT_TEXT) {
        return is_gap || width == 1
                   ? render_word(text_row(out, item, width, " "), "\n")
                   : render_word(text_row(render_word(out, "("), item, width, ", "), ")\n");
    }
    if (is_gap) {
        out = render_word(quoted(out, "{\"prime\":", item[0]), ",\"gap\":");
        return render_word(decimal_write_wide(out, item[1]), "}");
    }
    return width == 1 ? quoted(out, "", item[0]) : json_array(out, item, width);
}

char *render_items(char *out, const struct query *query, const enum format format,
                   const uint64_t *words, const size_t count, const bool is_first) {
    const size_t width = query_item_width(query), stride = query_number_words(query);
    const bool is_json = format == FORMAT_JSON;
    if (width * stride > 1) {
        const bool is_gap = PRIMED_QUERIES[query->kind].shape == SHAPE_GAPS;
        for (size_t at = 0; at < count;) {
            unsigned __int128 item[MAX_TUPLET] = {0};
            out = is_json && (at > 0 || !is_first) ? render_word(out, ",") : out;
            for (size_t i = 0; i < width; i++, at += stride) {
                item[i] = (unsigned __int128)(stride == 2 ? words[at + 1] : 0) << 64 | words[at];
            }
            out = render_item(out, is_gap, format, item, width);
        }
        return out;
    }
    if (!is_json) {
        return decimal_write_list(out, words, count, "", "\n");
    }
    const size_t lead = is_first && count > 0; // the one item with no comma before it
    out = lead ? quoted(out, "", words[0]) : out;
    return decimal_write_list(out, words + lead, count - lead, ",\"", "\"");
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
    return render_word(close_object(out, answer), "\n");
}
