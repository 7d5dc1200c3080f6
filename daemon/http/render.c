// One case for each shape in the table of routes.
#include "daemon/http/render.h"

#include "daemon/api/decimal.h"

static char *quoted(char *out, const char *before, const uint64_t value) {
    out = decimal_write(render_word(render_word(out, before), "\""), value);
    return render_word(out, "\"");
}

// Up to the colon before the answer's own value.
static char *open_object(char *out, const struct request *request) {
    const struct query *query = &request->query;
    if (request->route->arguments == 1) {
        out = quoted(out, "{\"n\":", query->n);
    } else {
        out = quoted(quoted(out, "{\"lo\":", query->lo), ",\"hi\":", query->hi);
    }
    if (query->kind == QUERY_RANDOM) {
        out = quoted(out, ",\"seed\":", query->seed);
    }
    return render_word(render_word(render_word(out, ",\""), request->route->field), "\":");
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

static char *bare_value(char *out, const enum route_shape shape, const struct answer *answer) {
    switch (shape) {
    case SHAPE_TRUTH:
        return answer->value ? render_word(out, "true") : render_word(out, "false");
    case SHAPE_WIDE_NUMBER:
        return decimal_write_wide(out, answer->sum);
    case SHAPE_FACTORS:
        return text_row(out, answer->factors, answer->value, " ");
    default:
        return decimal_write(out, answer->value);
    }
}

char *render_answer(char *out, const struct request *request, const struct answer *answer) {
    const enum route_shape shape = request->route->shape;
    if (request->format == FORMAT_TEXT) {
        return bare_value(out, shape, answer);
    }
    out = open_object(out, request);
    if (shape == SHAPE_FACTORS) {
        out = json_array(out, answer->factors, answer->value);
    } else if (shape == SHAPE_TRUTH) {
        out = bare_value(out, shape, answer);
    } else {
        out = render_word(bare_value(render_word(out, "\""), shape, answer), "\"");
    }
    return answer->verified ? render_word(out, ",\"verified\":true}") : render_word(out, "}");
}

char *render_list_opening(char *out, const struct request *request) {
    return request->format == FORMAT_JSON ? render_word(open_object(out, request), "[") : out;
}

// A tuplet, in text as primesieve prints it, or a prime and the gap after it.
static char *wide_item(char *out, const struct request *request, const uint64_t *item,
                       const size_t width) {
    const bool is_gap = request->route->shape == SHAPE_GAPS;
    if (request->format == FORMAT_TEXT) {
        return is_gap ? render_word(text_row(out, item, width, " "), "\n")
                      : render_word(text_row(render_word(out, "("), item, width, ", "), ")\n");
    }
    if (is_gap) {
        out = render_word(quoted(out, "{\"prime\":", item[0]), ",\"gap\":");
        return render_word(decimal_write(out, item[1]), "}");
    }
    return json_array(out, item, width);
}

char *render_list_items(char *out, const struct request *request, const uint64_t *numbers,
                        const size_t count, const bool is_first) {
    const size_t width = query_item_width(&request->query);
    const bool is_json = request->format == FORMAT_JSON;
    if (width > 1) {
        for (size_t i = 0; i < count; i += width) {
            out = render_word(out, is_json && (i > 0 || !is_first) ? "," : "");
            out = wide_item(out, request, numbers + i, width);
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

char *render_list_closing(char *out, const struct request *request, const struct answer *answer) {
    if (request->format != FORMAT_JSON) {
        return out;
    }
    *out++ = ']';
    if (request->query.kind == QUERY_PRIMES) {
        out = quoted(out, ",\"count\":", answer->value);
    }
    if (answer->has_next) {
        out = quoted(out, ",\"next\":", answer->next);
    }
    return render_word(out, "}\n");
}
