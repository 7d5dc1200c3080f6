// Reads primectl's arguments, and describes them. The verbs and the queries' flags are the rows of
// the API's tables, and are checked by the daemon's own code; only the flags below are primectl's.
#include "client/cli/command.h"

#include <ctype.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// These follow on from the option_kinds.
enum flag {
    FLAG_URL = OPTION_KINDS,
    FLAG_TOKEN_FILE,
    FLAG_CA_FILE,
    FLAG_TIMEOUT,
    FLAG_RETRY,
    FLAG_JSON,
    FLAG_FILE,
    FLAG_QUIET,
    FLAG_HELP,
    FLAG_VERSION,
    FLAGS,
};

// clang-format off
static const struct option_row OWN_FLAGS[FLAGS] = {
    [FLAG_URL] = {"url", .placeholder = "URL",
        .help = "http://, https:// or unix:PATH; or $PRIMED_URL"},
    [FLAG_TOKEN_FILE] = {"token-file", .placeholder = "PATH",
        .help = "send the token in it; or $PRIMED_TOKEN_FILE"},
    [FLAG_CA_FILE] = {"ca-file", .placeholder = "PATH",
        .help = "trust these certificate authorities"},
    [FLAG_TIMEOUT] = {"timeout", .placeholder = "SECONDS",
        .help = "the longest wait for an answer; 0 for none"},
    [FLAG_RETRY] = {"retry", .placeholder = "SECONDS",
        .help = "how long to retry a busy or absent daemon"},
    [FLAG_JSON] = {"json", .help = "the same as --format json; the default is text"},
    [FLAG_FILE] = {"file", .placeholder = "PATH", .help = "read each N from a file"},
    [FLAG_QUIET] = {"quiet", .help = "show no progress bar"},
    [FLAG_HELP] = {"help", .help = "show this"},
    [FLAG_VERSION] = {"version", .help = "show the version"},
};
// clang-format on

enum { FIRST_FLAG_CODE = 256, OPERAND_CODE = 1, HELP_COLUMN = 28 };

static const struct option_row *flag_row(const uint32_t flag) {
    return flag < OPTION_KINDS ? &PRIMED_OPTIONS[flag] : &OWN_FLAGS[flag];
}

static bool fits_every_verb(const uint32_t flag) {
    return flag >= OPTION_KINDS || __builtin_popcount(PRIMED_OPTIONS[flag].queries) == QUERY_KINDS;
}

// A few values are spelt out, as a|b|c, which is also where bash completion finds them.
static void print_flag(const uint32_t flag) {
    const struct option_row *row = flag_row(flag);
    int width = printf("  --%s ", row->name);
    if (row->type == VALUE_WORD || row->choices[0]) {
        for (uint64_t i = 0; i <= row->max - row->min; i++) {
            width += row->type == VALUE_WORD ? printf("%s%s", i ? "|" : "", row->words[i])
                                             : printf("%s%" PRIu64, i ? "|" : "", row->min + i);
        }
    } else if (row->placeholder) {
        width += printf("%s", row->placeholder);
    }
    printf("%*s  ", width < HELP_COLUMN ? HELP_COLUMN - width : 0, "");
    for (uint32_t left = fits_every_verb(flag) ? 0 : row->queries; left != 0; left &= left - 1) {
        printf("%s%s", PRIMED_QUERIES[__builtin_ctz(left)].name, left & (left - 1) ? ", " : ": ");
    }
    puts(row->help);
}

static void print_help(void) {
    puts("Usage: primectl [OPTION...] VERB ARGUMENT...\n"
         "Asks a primed daemon, by default at " PRIMED_DEFAULT_URL ", about primes.\n"
         "\nVerbs:");
    for (const struct query_row *row = PRIMED_QUERIES; row < PRIMED_QUERIES + QUERY_KINDS; row++) {
        printf("  %s %-*s  %s\n", row->name, HELP_COLUMN - 3 - (int)strlen(row->name),
               row->takes_range ? "LO HI" : "[N...]", row->help);
    }
    printf("%-*s  the daemon's status, as JSON\n\nOptions:\n", HELP_COLUMN, "  status");
    for (uint32_t flag = 0; flag < FLAGS; flag++) {
        print_flag(flag);
    }
    puts("\nA number may be written 1000003, 1_000_003, 0xFF, 1e9, 2^255-19, (2^127+1)/3, 27!+1,"
         "\n11#+1 or 1<<89. Without N, or with -, numbers are read from standard input, one a line"
         "\nor as a JSON array. Primes past 3.3e24 are probable, and standard error then says so."
         "\nThe exit status is 0 for yes, 1 for \"not prime\" or \"no such prime\", 2 for an "
         "error.");
}

static bool is_negative_number(const char *argument) {
    return argument[0] == '-' && isdigit((unsigned char)argument[1]);
}

// Keeps each flag's last value, and gathers the verb and its operands at the front of argv, behind
// getopt. The leading "-" has getopt return operands in place, whatever POSIXLY_CORRECT says.
static bool read_arguments(const int argc, char **argv, struct command *command,
                           const char *given[FLAGS]) {
    struct option options[FLAGS + 1] = {0};
    for (uint32_t flag = 0; flag < FLAGS; flag++) {
        const struct option_row *row = flag_row(flag);
        options[flag] =
            (struct option){row->name, row->placeholder ? required_argument : no_argument, NULL,
                            FIRST_FLAG_CODE + (int)flag};
    }
    command->operands = (const char **)argv + 1;
    for (bool options_ended = false; optind < argc;) {
        const char *argument = argv[optind];
        if (options_ended || is_negative_number(argument)) {
            command->operands[command->operand_count++] = argv[optind++];
            continue;
        }
        const int code = getopt_long(argc, argv, "-:h", options, NULL);
        if (code == ':' || code == '?') {
            return complain(
                code == ':' ? "%s needs a value"
                : optopt >= FIRST_FLAG_CODE
                    ? "%s takes no value: give its name alone"
                    : "unknown option %s, or too few letters of one; see primectl --help",
                quoted(argument).text);
        }
        if (code == -1) {
            options_ended = true;
        } else if (code == OPERAND_CODE) {
            command->operands[command->operand_count++] = argument;
        } else if (code == FIRST_FLAG_CODE + FLAG_JSON) {
            given[OPTION_FORMAT] = "json";
        } else {
            given[code == 'h' ? FLAG_HELP : code - FIRST_FLAG_CODE] = optarg ? optarg : "1";
        }
    }
    command->operands[command->operand_count] = NULL;
    return true;
}

static bool read_seconds(const char *given[FLAGS], const enum flag flag, double *seconds) {
    const char *text = given[flag];
    char *end = NULL;
    *seconds = text ? strtod(text, &end) : -1;
    return !text || (end > text && *end == '\0' && *seconds >= 0) ||
           complain("--%s takes a number of seconds, not '%s'", OWN_FLAGS[flag].name,
                    quoted(text).text);
}

static bool read_option(struct command *command, const char *verb, const enum option_kind option) {
    const struct option_row *row = &PRIMED_OPTIONS[option];
    const char *text = command->options[option];
    if (command->is_status ? !fits_every_verb(option) : !option_fits(option, command->query.kind)) {
        return complain("--%s does not apply to %s", row->name, verb);
    }
    for (enum option_kind other = 0; other < OPTION_KINDS; other++) {
        if (command->options[other] ? row->excludes >> other & 1 : row->needs >> other & 1) {
            return complain(command->options[other] ? "give --%s or --%s, not both"
                                                    : "--%s and --%s go together",
                            row->name, PRIMED_OPTIONS[other].name);
        }
    }
    char *setting;
    if (asprintf(&setting, "%s=%s", row->name, text) < 0) {
        return complain("out of memory");
    }
    command->options[option] = setting; // for as long as the program runs
    struct problem problem;
    return query_read_option(&command->query, row->name, strlen(row->name), text, strlen(text),
                             &problem) ||
           complain("--%s", problem.detail);
}

static bool read_operands(struct command *command, const char *verb) {
    const size_t count = command->operand_count;
    const bool takes_range = PRIMED_QUERIES[command->query.kind].takes_range;
    if (command->file && (command->is_status || takes_range)) {
        return complain("--file does not apply to %s", verb);
    }
    if (command->file && count > 0) {
        return complain("%s: give numbers or --file, not both", verb);
    }
    if (command->is_status) {
        return count == 0 || complain("%s: it takes no arguments", verb);
    }
    if (takes_range && count != 2) {
        return complain("%s: give two numbers, LO and HI", verb);
    }
    command->is_batch = !takes_range && (count != 1 || strcmp(command->operands[0], "-") == 0);
    for (uint32_t i = 0; !command->is_batch && i < count; i++) {
        const char *text = command->operands[i];
        struct problem problem;
        if (!query_read_argument(&command->query, i, text, strlen(text), &problem)) {
            return complain("%s", problem.detail);
        }
    }
    return true;
}

static bool read_query(struct command *command) {
    if (command->operand_count == 0) {
        return complain("name a verb, as in 'primectl isprime 1000003'; see primectl --help");
    }
    const char *verb = *command->operands++;
    command->operand_count--;
    // The status takes the formats that any answer has.
    command->is_status = strcmp(verb, "status") == 0;
    const char *name = command->is_status ? PRIMED_QUERIES[QUERY_IS_PRIME].name : verb;
    if (!query_begin(&command->query, name, strlen(name))) {
        return complain("unknown verb '%s'; see primectl --help", quoted(verb).text);
    }
    for (enum option_kind option = 0; option < OPTION_KINDS; option++) {
        if (command->options[option] && !read_option(command, verb, option)) {
            return false;
        }
    }
    struct problem problem;
    return (query_check_options(&command->query, &problem) ||
            complain("%s: %s", verb, problem.detail)) &&
           read_operands(command, verb);
}

static const char *or_environment(const char *given, const char *name) {
    const char *value = getenv(name);
    return given ? given : value && *value ? value : NULL;
}

bool command_parse(const int argc, char **argv, struct command *command, enum exit_code *code) {
    const char *given[FLAGS] = {[OPTION_FORMAT] = "text"};
    *code = EXIT_TROUBLE;
    if (!read_arguments(argc, argv, command, given) ||
        !read_seconds(given, FLAG_TIMEOUT, &command->timeout) ||
        !read_seconds(given, FLAG_RETRY, &command->retry)) {
        return false;
    }
    if (given[FLAG_HELP]) {
        print_help();
    } else if (given[FLAG_VERSION]) {
        printf("primectl %s\n", primed_version());
    } else {
        memcpy(command->options, given, sizeof command->options);
        command->url = or_environment(given[FLAG_URL], "PRIMED_URL");
        command->token_file = or_environment(given[FLAG_TOKEN_FILE], "PRIMED_TOKEN_FILE");
        command->ca_file = given[FLAG_CA_FILE];
        command->file = given[FLAG_FILE];
        command->shows_bar = !given[FLAG_QUIET] && isatty(STDERR_FILENO);
        return read_query(command);
    }
    *code = EXIT_YES;
    return false;
}
