// primectl's verbs and flags: one table each, for the parser and the help.
#pragma once

#include "client/cli/command_line.h"

enum flag {
    FLAG_URL,
    FLAG_TOKEN_FILE,
    FLAG_CA_FILE,
    FLAG_TIMEOUT,
    FLAG_RETRY,
    FLAG_JSON,
    FLAG_FORMAT,
    FLAG_QUIET,
    FLAG_FILE,
    FLAG_AFTER,
    FLAG_BEFORE,
    FLAG_MOD,
    FLAG_REM,
    FLAG_TUPLET,
    FLAG_LIMIT,
    FLAG_METHOD,
    FLAG_VERIFY,
    FLAG_COUNT,
    FLAG_SEED,
    FLAG_HELP,
    FLAG_VERSION,
    FLAG_TOTAL,
};

enum { VERB_TOTAL = VERB_STATUS + 1 };

struct flag_entry {
    const char *name;
    const char *value; // its placeholder, or NULL if it takes none
    uint32_t verbs;    // a bit for each verb that it applies to, or 0 for all
    const char *help;
};

struct verb_entry {
    const char *name, *operands, *help;
};

extern const struct flag_entry FLAG_TABLE[FLAG_TOTAL];
extern const struct verb_entry VERB_TABLE[VERB_TOTAL];

void command_print_help(void);
