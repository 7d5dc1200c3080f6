// The daemon reports progress only beside JSON. So when a bar is shown and text is wanted, primectl
// asks for JSON and strips the answer's field of its keys and punctuation, which leaves that text.
// A list needs none of this: how far it has got shows in its last number.
#include "client/cli/relay.h"

#include <string.h>

#include "daemon/api/decimal.h"

static const struct query_row *row_of(const struct relay *relay) {
    return &PRIMED_QUERIES[relay->command->query.kind];
}

static const char *string_end(const char *at, const char *end) {
    for (at++; at < end && *at != '"'; at++) {
        at += *at == '\\' && at + 1 < end;
    }
    return at + (at < end);
}

const char *json_value_end(const char *at, const char *end) {
    for (size_t depth = 0; at < end; at = *at == '"' ? string_end(at, end) : at + 1) {
        const bool closes = *at == '}' || *at == ']';
        if (depth == 0 && (closes || *at == ',')) {
            break;
        }
        depth += *at == '{' || *at == '[';
        depth -= closes;
    }
    return at;
}

// Where the answer's own value starts in JSON, or NULL.
static const char *find_field(const struct relay *relay, const struct span json) {
    const char *name = row_of(relay)->field;
    const size_t length = strlen(name);
    for (const char *at = json.at; (at = memchr(at, ':', (size_t)(json.end - at))); at++) {
        if ((size_t)(at - json.at) >= length + 2 && *(at - length - 2) == '"' &&
            memcmp(at - length - 1, name, length) == 0) {
            return at + 1;
        }
    }
    return NULL;
}

// Values are parted by spaces, and each object among them makes a line.
static void print_unwrapped(const char *at, const char *end) {
    for (const char *next; at < end; at = next) {
        next = *at == '"' ? string_end(at, end) : at + 1;
        if (*at == '"' && next - at >= 2 && (next == end || *next != ':')) {
            output_bytes(at + 1, (size_t)(next - at - 2));
        } else if (*at == '}' || (*at == ',' && at[-1] != '}')) {
            output_text(*at == '}' ? "\n" : " ");
        } else if (!strchr("\"[]{:, ", *at)) {
            next = json_value_end(at, end);
            output_bytes(at, (size_t)(next - at));
        }
    }
}

static bool reads_json(const struct relay *relay) {
    return relay->unwraps || command_format(relay->command) == FORMAT_JSON;
}

// The mark ends an object. A user's text cannot forge it, since quotes there are escaped.
static void note_proof(struct relay *relay, const struct span json) {
    static const char MARK[] = "\"proven\":false";
    relay->is_unproven |=
        reads_json(relay) && memmem(json.at, (size_t)(json.end - json.at), MARK, sizeof MARK - 1);
}

void relay_remark_on_proof(struct relay *relay) {
    if (relay->is_unproven && !relay->said_unproven) {
        relay->said_unproven = true;
        // A list's header goes out before its primes are known.
        remark(row_of(relay)->shape == SHAPE_LIST && !reads_json(relay)
                   ? "not proved: this list may hold probable primes (Baillie-PSW), as all past "
                     "3.3e24 are"
                   : "not proved: an answer rests on a probable prime (Baillie-PSW) past 3.3e24");
    }
}

bool relay_print(struct relay *relay, const struct span answer) {
    const enum answer_shape shape = row_of(relay)->shape;
    const bool needs_field = relay->unwraps || (reads_json(relay) && shape == SHAPE_TRUTH);
    const char *value = needs_field ? find_field(relay, answer) : answer.at;
    if (!value) {
        return complain("malformed reply: an answer lacks its \"%s\"", row_of(relay)->field);
    }
    // Nothing but "true" may pass for a prime.
    if (shape == SHAPE_TRUTH && (answer.end - value < 4 || memcmp(value, "true", 4) != 0)) {
        relay->code = EXIT_NO;
    }
    if (relay->unwraps) {
        print_unwrapped(value, json_value_end(value, answer.end));
        output_text(shape == SHAPE_GAPS ? "" : "\n");
    } else {
        output_bytes(answer.at, (size_t)(answer.end - answer.at));
    }
    return true;
}

static size_t binary_width(const struct relay *relay) {
    return sizeof(uint64_t) * query_number_words(&relay->command->query);
}

static void note_progress(struct relay *relay, const struct span piece) {
    const struct query *query = &relay->command->query;
    unsigned __int128 last = 0; // a double could not tell it from LO, high up
    if (format_is_binary(command_format(relay->command))) {
        const size_t width = binary_width(relay);
        for (const char *at = piece.end; at > piece.end - width; at--) {
            last = last << 8 | (uint8_t)at[-1];
        }
        relay->listed += (size_t)(piece.end - piece.at) / width;
    } else {
        const char *at = piece.end;
        for (bool in_digits = false; at > piece.at && (is_digit(at[-1]) || !in_digits); at--) {
            in_digits = is_digit(at[-1]);
        }
        // A number at the very start may have begun in the piece before.
        for (; at > piece.at && at < piece.end && is_digit(*at); at++) {
            last = last * 10 + (uint8_t)(*at - '0');
        }
        for (at = piece.at; query_has(query, OPTION_LIMIT) && at < piece.end; at++) {
            relay->listed += *at == ',' || *at == '\n';
        }
    }
    const double of_range =
        last > query->lo ? (double)(last - query->lo) / ((double)(query->hi - query->lo) + 1) : 0;
    const double limit = (double)query->options[OPTION_LIMIT] * query_item_width(query);
    const double of_limit = limit > 0 ? (double)relay->listed / limit : 0;
    const double done = of_limit > of_range ? of_limit : of_range;
    if (done > 0 && done <= 1) {
        progress_bar_span(done, done);
    }
}

// Holds back what follows the last whole number, so that a cut leaves no part of one in the output.
static bool pass_on(struct relay *relay, const char *bytes, const size_t size) {
    const enum format format = command_format(relay->command);
    size_t whole = size;
    if (format_is_binary(format)) {
        const size_t extra = (relay->held_size + size) % binary_width(relay);
        whole = size > extra ? size - extra : 0;
    } else {
        const char *mark = memrchr(bytes, format == FORMAT_JSON ? ',' : '\n', size);
        whole = mark ? (size_t)(mark - bytes) + (format != FORMAT_JSON) : 0;
    }
    if (whole > 0) {
        output_bytes(relay->held, relay->held_size);
        output_bytes(bytes, whole);
        relay->held_size = 0;
    }
    // Draws come in no order.
    if (whole >= binary_width(relay) && option_fits(OPTION_LIMIT, relay->command->query.kind) &&
        relay->command->shows_bar) {
        note_progress(relay, (struct span){bytes, bytes + whole});
    }
    if (size - whole > sizeof relay->held - relay->held_size) {
        return complain("malformed reply: an item is longer than any number");
    }
    memcpy(relay->held + relay->held_size, bytes + whole, size - whole);
    relay->held_size += size - whole;
    return output_flush();
}

static bool needs_whole_reply(const struct relay *relay) {
    return relay->unwraps || !row_of(relay)->takes_range;
}

// Another server's page must not be printed as an answer.
static bool is_expected_type(const struct relay *relay, const char *type) {
    const enum format format = relay->unwraps ? FORMAT_JSON : command_format(relay->command);
    return format == FORMAT_JSON
               ? strstr(type, "json") || strstr(type, "event-stream")
               : strstr(type, format == FORMAT_TEXT ? "text/plain" : "octet-stream") != NULL;
}

static bool on_reply(void *context, const char *name, const char *bytes, const size_t size) {
    struct relay *relay = context;
    const struct span body = {bytes, bytes + size};
    if (name) {
        relay->is_typed |= strcmp(name, "content-type") == 0 && is_expected_type(relay, bytes);
        // JSON says it exactly, even where the headers went out before the work was done.
        relay->is_unproven |=
            !reads_json(relay) && strcmp(name, "primed-proven") == 0 && strcmp(bytes, "false") == 0;
        return true;
    }
    if (!relay->is_typed) {
        return false;
    }
    if (relay->unwraps && !find_field(relay, body) && !memmem(bytes, size, "\"error\":", 8)) {
        relay->is_unknown_shape = true;
        return false;
    }
    relay->is_taken = true;
    if (!needs_whole_reply(relay)) {
        return pass_on(relay, bytes, size);
    }
    note_proof(relay, body);
    return relay->take(relay, body);
}

primed_status relay_ask(struct relay *relay, const char *body, const size_t size) {
    const struct command *command = relay->command;
    // Once an option has given the answer another field, the text must come from the daemon.
    relay->unwraps = command->shows_bar && command_format(command) == FORMAT_TEXT &&
                     row_of(relay)->shape != SHAPE_LIST && !relay->is_unknown_shape;
    relay->is_typed = relay->is_taken = false;
    const char *options[OPTION_KINDS + 2] = {":whole"};
    size_t count = needs_whole_reply(relay);
    for (enum option_kind option = 0; option < OPTION_KINDS; option++) {
        options[count] =
            option == OPTION_FORMAT && relay->unwraps ? "format=json" : command->options[option];
        count += options[count] != NULL;
    }
    const primed_status status =
        primed_ask(relay->client, row_of(relay)->name, body ? NULL : command->operands, options,
                   body, size, on_reply, relay);
    if (relay->unwraps && relay->is_unknown_shape) {
        return relay_ask(relay, body, size);
    }
    const bool may_be_empty =
        relay->is_typed && !relay->unwraps && query_item_width(&command->query);
    if (!relay->is_taken &&
        (status == PRIMED_CANCELLED || (status == PRIMED_OK && !may_be_empty))) {
        complain("malformed reply: it is empty, or not in the format that was asked for");
        return PRIMED_CANCELLED;
    }
    return status;
}

enum exit_code run_query(primed_client *client, const struct command *command) {
    struct relay relay = {.client = client, .command = command, .take = relay_print};
    const primed_status status = relay_ask(&relay, NULL, 0);
    if (status != PRIMED_OK) {
        const enum exit_code code = report_failure(client, status);
        if (status == PRIMED_NO_SUCH_PRIME && strstr(primed_message(client), "wide=1")) {
            remark("for wide=1, give --wide");
        }
        return code;
    }
    if (relay.held_size > 0 && command_format(command) != FORMAT_JSON) {
        complain("malformed reply: it ends inside a number");
        return EXIT_TROUBLE;
    }
    output_bytes(relay.held, relay.held_size);
    note_proof(&relay, (struct span){relay.held, relay.held + relay.held_size});
    relay_remark_on_proof(&relay);
    return relay.code;
}
