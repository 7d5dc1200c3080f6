// Asks the daemon, and passes on what it renders. Numbers stay text throughout.
#pragma once

#include "client/cli/command.h"

struct span {
    const char *at, *end;
};

// Starts zeroed but for the first three.
struct relay {
    primed_client *client;
    const struct command *command;
    // Takes the reply's body: whole, unless it is a range's and passes straight through. False
    // after a complaint.
    bool (*take)(struct relay *relay, struct span body);

    enum exit_code code;
    bool unwraps;  // the reply is JSON for the sake of its progress, and text is wanted
    bool is_typed; // the reply has the content type of its format
    bool is_taken, is_unknown_shape;
    bool is_unproven, said_unproven;
    uint64_t listed; // numbers so far
    size_t held_size;
    char held[1 << 12]; // the body's end, which may be the start of a number
};

// `body` is NULL unless it is a batch. PRIMED_CANCELLED comes after a complaint.
primed_status relay_ask(struct relay *relay, const char *body, size_t size);
// Prints one answer, or one result of a batch. False after a complaint.
bool relay_print(struct relay *relay, struct span answer);
// Says, once, if what has been printed rests on a probable prime.
void relay_remark_on_proof(struct relay *relay);
// The end of the JSON value that starts at `at`.
const char *json_value_end(const char *at, const char *end);

enum exit_code run_query(primed_client *client, const struct command *command);
