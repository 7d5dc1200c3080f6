// Reads primectl's arguments. Options may come before or after the verb.
#include <ctype.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/command_table.h"
#include "client/cli/terminal_output.h"
#include "daemon/api/number.h"

enum { FIRST_FLAG_CODE = 256, OPERAND_CODE = 1 };

bool command_number(const char *what, const char *text, uint64_t *value) {
    const struct parsed_number number = number_parse(text, strlen(text));
    *value = number.value;
    if (number.problem != PROBLEM_NONE) {
        complain("%s '%s': %s", what, quoted(text).text, number.cause);
    }
    return number.problem == PROBLEM_NONE;
}

static bool refuse_value(const enum flag flag, const char *text, const char *wanted) {
    complain("--%s takes %s, not '%s'", FLAG_TABLE[flag].name, wanted, quoted(text).text);
    return false;
}

static bool read_number(const enum flag flag, const char *text, uint64_t *value) {
    char what[32];
    snprintf(what, sizeof what, "--%s", FLAG_TABLE[flag].name);
    return command_number(what, text, value);
}

// The library takes zero for "not set", so a zero must not reach it.
static bool read_positive(const enum flag flag, const char *text, uint64_t *value) {
    return read_number(flag, text, value) && (*value > 0 || refuse_value(flag, text, "1 or more"));
}

static bool read_seconds(const enum flag flag, const char *text, double *seconds) {
    char *end;
    *seconds = strtod(text, &end);
    return (end > text && *end == '\0' && *seconds >= 0) ||
           refuse_value(flag, text, "a number of seconds");
}

static bool apply_flag(struct command *command, const enum flag flag, const char *text) {
    primed_options *options = &command->options;
    switch (flag) {
    case FLAG_URL:
        command->url = text;
        return true;
    case FLAG_TOKEN_FILE:
        command->token_file = text;
        return true;
    case FLAG_CA_FILE:
        command->ca_file = text;
        return true;
    case FLAG_FILE:
        command->file = text;
        return true;
    case FLAG_TIMEOUT:
        return read_seconds(flag, text, &command->timeout);
    case FLAG_RETRY:
        return read_seconds(flag, text, &command->retry);
    case FLAG_JSON:
        command->format = FORMAT_JSON;
        return true;
    case FLAG_FORMAT:
        command->format = strcmp(text, "json") == 0     ? FORMAT_JSON
                          : strcmp(text, "binary") == 0 ? FORMAT_BINARY
                                                        : FORMAT_TEXT;
        return command->format != FORMAT_TEXT || strcmp(text, "text") == 0 ||
               refuse_value(flag, text, "text, json or binary");
    case FLAG_QUIET:
        command->quiet = true;
        return true;
    case FLAG_AFTER:
    case FLAG_BEFORE:
        options->origin = flag == FLAG_AFTER ? PRIMED_AFTER : PRIMED_BEFORE;
        return read_number(flag, text, &options->from);
    case FLAG_MOD:
        return read_positive(flag, text, &options->mod);
    case FLAG_REM:
        return read_number(flag, text, &options->rem);
    case FLAG_TUPLET:
        options->tuplet = (uint32_t)(text[0] - '0');
        return (options->tuplet >= 2 && options->tuplet <= 6 && text[1] == '\0') ||
               refuse_value(flag, text, "2 to 6");
    case FLAG_LIMIT:
        return read_positive(flag, text, &options->limit);
    case FLAG_METHOD:
        options->method = strcmp(text, "sieve") == 0 ? PRIMED_SIEVE : PRIMED_FORMULA;
        return options->method == PRIMED_SIEVE || strcmp(text, "formula") == 0 ||
               refuse_value(flag, text, "sieve or formula");
    case FLAG_VERIFY:
        options->verify = true;
        return true;
    case FLAG_COUNT:
        return read_positive(flag, text, &command->count);
    case FLAG_SEED:
        command->has_seed = true;
        return read_number(flag, text, &command->seed);
    default:
        return true;
    }
}

static bool is_negative_number(const char *argument) {
    return argument && argument[0] == '-' && isdigit((unsigned char)argument[1]);
}

// Gathers the verb and its operands at the front of argv, behind getopt.
static bool read_arguments(const int argc, char **argv, struct command *command,
                           bool given[FLAG_TOTAL]) {
    struct option options[FLAG_TOTAL + 1] = {0};
    for (int flag = 0; flag < FLAG_TOTAL; flag++) {
        options[flag] = (struct option){FLAG_TABLE[flag].name,
                                        FLAG_TABLE[flag].value ? required_argument : no_argument,
                                        NULL, FIRST_FLAG_CODE + flag};
    }
    command->operands = argv + 1;
    bool options_ended = false;
    while (optind < argc) {
        char *argument = argv[optind];
        if (options_ended || is_negative_number(argument)) {
            command->operands[command->operand_count++] = argv[optind++];
            continue;
        }
        const int code = getopt_long(argc, argv, "-:h", options, NULL);
        if (code == ':' || code == '?') {
            complain(code == ':'                 ? "%s needs a value"
                     : optopt >= FIRST_FLAG_CODE ? "%s takes no value: give its name alone"
                                                 : "unknown option %s; see primectl --help",
                     quoted(argument).text);
            return false;
        }
        if (code == -1) {
            options_ended = true;
        } else if (code == OPERAND_CODE) {
            command->operands[command->operand_count++] = argument;
        } else {
            const enum flag flag = code == 'h' ? FLAG_HELP : (enum flag)(code - FIRST_FLAG_CODE);
            given[flag] = true;
            if (!apply_flag(command, flag, optarg ? optarg : "")) {
                return false;
            }
        }
    }
    return true;
}

static bool take_verb(struct command *command) {
    if (command->operand_count == 0) {
        complain("name a verb, as in 'primectl isprime 1000003'; see primectl --help");
        return false;
    }
    const char *name = *command->operands++;
    command->operand_count--;
    for (size_t verb = 0; verb < VERB_TOTAL; verb++) {
        if (strcmp(name, VERB_TABLE[verb].name) == 0) {
            command->verb = (enum verb)verb;
            return true;
        }
    }
    complain("unknown verb '%s'; see primectl --help", quoted(name).text);
    return false;
}

static const char *find_conflict(const struct command *command, const bool given[FLAG_TOTAL]) {
    const enum verb verb = command->verb;
    if (given[FLAG_AFTER] && given[FLAG_BEFORE]) {
        return "give --after or --before, not both";
    }
    if (given[FLAG_MOD] != given[FLAG_REM]) {
        return "--mod and --rem go together";
    }
    if (command->format == FORMAT_BINARY && verb != VERB_PRIMES && verb != VERB_RANDOM) {
        return "--format binary is for primes and random";
    }
    if (command->file && command->operand_count > 0) {
        return "give numbers or --file, not both";
    }
    if (verb == VERB_STATUS) {
        return command->operand_count > 0 ? "it takes no arguments" : NULL;
    }
    return verb >= VERB_COUNT && command->operand_count != 2 ? "give two numbers, LO and HI" : NULL;
}

static bool fits_verb(const struct command *command, const bool given[FLAG_TOTAL]) {
    const char *verb = VERB_TABLE[command->verb].name;
    for (size_t flag = 0; flag < FLAG_TOTAL; flag++) {
        const uint32_t verbs = FLAG_TABLE[flag].verbs;
        if (given[flag] && verbs != 0 && !(verbs >> command->verb & 1)) {
            complain("--%s does not apply to %s", FLAG_TABLE[flag].name, verb);
            return false;
        }
    }
    const char *conflict = find_conflict(command, given);
    if (conflict) {
        complain("%s: %s", verb, conflict);
    }
    return !conflict;
}

static const char *from_environment(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

bool command_parse(const int argc, char **argv, struct command *command, enum exit_code *code) {
    *command = (struct command){.url = from_environment("PRIMED_URL"),
                                .token_file = from_environment("PRIMED_TOKEN_FILE"),
                                .timeout = -1,
                                .retry = -1,
                                .count = 1};
    bool given[FLAG_TOTAL] = {false};
    *code = EXIT_TROUBLE;
    if (!read_arguments(argc, argv, command, given)) {
        return false;
    }
    if (given[FLAG_HELP]) {
        command_print_help();
    } else if (given[FLAG_VERSION]) {
        printf("primectl %s\n", primed_version());
    } else {
        return take_verb(command) && fits_verb(command, given);
    }
    *code = EXIT_YES;
    return false;
}
