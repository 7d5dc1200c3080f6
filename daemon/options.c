// Defaults are text that goes through the same parser, so --help cannot disagree with them.
#include "daemon/options.h"

#include "daemon/api/echo.h"
#include "daemon/api/number.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum value_type { VALUE_NONE, VALUE_TEXT, VALUE_CHOICE, VALUE_NUMBER, VALUE_SIZE, VALUE_SECONDS };

struct flag {
    const char *name;
    const char *placeholder; // for a choice, its words
    enum value_type type;
    size_t offset;
    const char *fallback;
    uint64_t least, most; // of a number or size; `most` of seconds
    const char *help;
};

#define AT(field) offsetof(struct options, field)
#define YEAR (365 * 24 * 3600)

static const struct flag FLAGS[] = {
    {"listen", "ADDRESS", VALUE_TEXT, AT(listen), "127.0.0.1:7919", 0, 0,
     "HOST:PORT, [::1]:PORT or unix:PATH; sockets passed by systemd win"},
    {"backend", "auto|cuda|cpu", VALUE_CHOICE, AT(backend), "auto", 0, 0,
     "auto takes the GPU if there is one"},
    {"device", "N", VALUE_NUMBER, AT(device), "0", 0, 1023, "which GPU to use"},
    {"limit", "N", VALUE_NUMBER, AT(limit), NULL, 1, UINT64_MAX,
     "keep a sieve of [0, N] (default: GPU 1e12, or what fits half its free memory; CPU 2^32)"},
    {"cache", "SIZE", VALUE_SIZE, AT(cache_bytes), "256M", 0, UINT64_C(1) << 50,
     "host memory for cached bitmaps"},
    {"kernel", "tuned|simple", VALUE_CHOICE, AT(kernel), "tuned", 0, 0,
     "simple is the slow reference sieve"},
    {"threads", "N", VALUE_NUMBER, AT(threads), NULL, 1, 1024,
     "HTTP loops, and the CPU back end's workers (default: one a core)"},
    {"timeout", "SECONDS", VALUE_SECONDS, AT(timeout), "300", 0, YEAR,
     "the longest that one query may compute"},
    {"token-file", "PATH", VALUE_TEXT, AT(token_file), NULL, 0, 0,
     "require this file's token, as 'Authorization: Bearer TOKEN'"},
    {"max-connections", "N", VALUE_NUMBER, AT(max_connections), "16384", 1, 1 << 24,
     "open connections"},
    {"max-jobs", "N", VALUE_NUMBER, AT(max_jobs), "256", 1, 1 << 16, "slow queries in flight"},
    {"max-streams", "N", VALUE_NUMBER, AT(max_streams), "64", 1, 1 << 16,
     "long replies being sent"},
    {"batch-memory", "SIZE", VALUE_SIZE, AT(batch_memory_bytes), "512M", 1 << 20, UINT64_C(1) << 50,
     "memory for all batches together"},
    {"request-timeout", "SECONDS", VALUE_SECONDS, AT(request_timeout), "10", 0, YEAR,
     "the time to send a request; each 64 KiB of body adds a second"},
    {"idle-timeout", "SECONDS", VALUE_SECONDS, AT(idle_timeout), "300", 0, YEAR,
     "the time to begin a request, or to read more of a reply"},
    {"stall-timeout", "SECONDS", VALUE_SECONDS, AT(stall_timeout), "20", 0, YEAR,
     "exit if a kernel launch or a loop is stuck this long"},
    {"drain-timeout", "SECONDS", VALUE_SECONDS, AT(drain_timeout), "9", 0, YEAR,
     "the time that requests get to finish after SIGTERM"},
    {"self-test", "", VALUE_NONE, AT(self_test), NULL, 0, 0, "check the back end, and exit"},
    {"help", "", VALUE_NONE, AT(help), NULL, 0, 0, "print this, and exit"},
    {"version", "", VALUE_NONE, AT(version), NULL, 0, 0, "print the version, and exit"},
};

enum { FLAG_COUNT = sizeof FLAGS / sizeof *FLAGS, CAUSE_SIZE = 160, VARIABLE_SIZE = 32 };

static bool read_choice(const struct flag *flag, const char *text, uint64_t *value, char *cause) {
    const char *word = flag->placeholder;
    for (*value = 0; *word != '\0'; ++*value) {
        const size_t length = strcspn(word, "|");
        if (length == strlen(text) && strncmp(word, text, length) == 0) {
            return true;
        }
        word += length + (word[length] == '|');
    }
    snprintf(cause, CAUSE_SIZE, "use one of %s", flag->placeholder);
    return false;
}

// Takes K, M, G or T, with B or iB if the user likes, off the end, and returns its power of two.
static uint32_t take_unit(const char *text, size_t *length) {
    static const char units[] = "KMGT";
    size_t end = *length;
    end -= end > 0 && toupper((unsigned char)text[end - 1]) == 'B';
    end -= end > 0 && end < *length && text[end - 1] == 'i';
    const char *unit = end == 0 ? NULL : strchr(units, toupper((unsigned char)text[end - 1]));
    *length = unit == NULL ? *length : end - 1;
    return unit == NULL ? 0 : 10 * (uint32_t)(unit - units + 1);
}

static bool read_number(const struct flag *flag, const char *text, uint64_t *value, char *cause) {
    size_t length = strlen(text);
    const uint32_t shift = flag->type == VALUE_SIZE ? take_unit(text, &length) : 0;
    const struct parsed_number number = number_parse(text, length);
    *value = number.value << shift;
    if (number.problem == PROBLEM_INVALID_NUMBER && flag->type == VALUE_SIZE) {
        snprintf(cause, CAUSE_SIZE, "give a whole number of bytes, or of K, M, G or T, as in 256M");
    } else if (number.problem != PROBLEM_NONE) {
        snprintf(cause, CAUSE_SIZE, "%s", number.cause);
    } else if (number.value > flag->most >> shift || *value < flag->least) {
        snprintf(cause, CAUSE_SIZE, "give %" PRIu64 " to %" PRIu64, flag->least, flag->most);
    } else {
        return true;
    }
    return false;
}

static bool read_seconds(const struct flag *flag, const char *text, double *value, char *cause) {
    const struct parsed_number whole = number_parse(text, strlen(text));
    char *end = NULL;
    *value = whole.problem == PROBLEM_NONE ? (double)whole.value : strtod(text, &end);
    snprintf(cause, CAUSE_SIZE, "give seconds above 0 and up to %" PRIu64 ", as in 30 or 0.5",
             flag->most);
    return (end == NULL || *end == '\0') && *value > 0 && *value <= (double)flag->most;
}

static bool read_value(const struct flag *flag, const char *text, void *field, char *cause) {
    switch (flag->type) {
    case VALUE_NONE:
        *(bool *)field = strcmp(text, "0") != 0;
        snprintf(cause, CAUSE_SIZE, "use 1 or 0");
        return !*(bool *)field || strcmp(text, "1") == 0;
    case VALUE_TEXT:
        *(const char **)field = text;
        snprintf(cause, CAUSE_SIZE, "give its %s", flag->placeholder);
        return *text != '\0';
    case VALUE_CHOICE:
        return read_choice(flag, text, field, cause);
    case VALUE_SECONDS:
        return read_seconds(flag, text, field, cause);
    default:
        return read_number(flag, text, field, cause);
    }
}

static void variable_name(const struct flag *flag, char name[VARIABLE_SIZE]) {
    snprintf(name, VARIABLE_SIZE, "PRIMED_%s", flag->name);
    for (char *at = name; *at != '\0'; at++) {
        *at = (char)(*at == '-' ? '_' : toupper((unsigned char)*at));
    }
}

// `given` is the flag's text on the command line, or NULL.
static bool settle(struct options *options, const struct flag *flag, const char *given,
                   char error[OPTIONS_ERROR_SIZE]) {
    char variable[VARIABLE_SIZE], cause[CAUSE_SIZE], echo[ECHO_SIZE];
    variable_name(flag, variable);
    // PRIMED_VERSION is a likely name for something else, as in a container file.
    const bool has_variable = flag->offset != AT(help) && flag->offset != AT(version);
    const char *text = given == NULL && has_variable ? getenv(variable) : given;
    if (given == NULL && (text == NULL || *text == '\0')) {
        text = flag->fallback;
    }
    if (text == NULL || read_value(flag, text, (char *)options + flag->offset, cause)) {
        return true;
    }
    echo_text(echo, text, strlen(text));
    snprintf(error, OPTIONS_ERROR_SIZE, "%s%s is '%s': %s", given == NULL ? "" : "--",
             given == NULL ? variable : flag->name, echo, cause);
    return false;
}

static const struct flag *flag_named(const char *argument) {
    argument = strcmp(argument, "-h") == 0 ? "--help" : argument;
    const size_t length = strcspn(argument, "=");
    for (const struct flag *flag = FLAGS; flag < FLAGS + FLAG_COUNT; flag++) {
        if (length == 2 + strlen(flag->name) && strncmp(argument, "--", 2) == 0 &&
            strncmp(argument + 2, flag->name, length - 2) == 0) {
            return flag;
        }
    }
    return NULL;
}

bool options_parse(struct options *options, const int count, char *const *arguments,
                   char error[OPTIONS_ERROR_SIZE]) {
    const char *given[FLAG_COUNT] = {0};
    *options = (struct options){0};
    for (int i = 1; i < count; i++) {
        const struct flag *flag = flag_named(arguments[i]);
        const char *equals = strchr(arguments[i], '=');
        if (flag == NULL) {
            char echo[ECHO_SIZE];
            echo_text(echo, arguments[i], strcspn(arguments[i], "="));
            snprintf(error, OPTIONS_ERROR_SIZE, "there is no flag '%s': see primed --help", echo);
            return false;
        }
        if (equals == NULL && flag->type != VALUE_NONE && i + 1 == count) {
            snprintf(error, OPTIONS_ERROR_SIZE, "--%s needs a value: --%s %s", flag->name,
                     flag->name, flag->placeholder);
            return false;
        }
        given[flag - FLAGS] = equals != NULL             ? equals + 1
                              : flag->type == VALUE_NONE ? "1"
                                                         : arguments[++i];
    }
    // Backwards, so that --help and --version work whatever else is wrong.
    for (size_t i = FLAG_COUNT; i-- > 0 && !options->help && !options->version;) {
        if (!settle(options, &FLAGS[i], given[i], error)) {
            return false;
        }
    }
    return true;
}

void options_print_help(FILE *out) {
    fputs("Usage: primed [FLAG]...\n"
          "Answers questions about the primes below 2^64 over HTTP, on a GPU if there is one.\n\n",
          out);
    for (const struct flag *flag = FLAGS; flag < FLAGS + FLAG_COUNT; flag++) {
        fprintf(out, "  --%s%s%s\n        %s", flag->name, flag->type == VALUE_NONE ? "" : " ",
                flag->placeholder, flag->help);
        if (flag->fallback != NULL) {
            fprintf(out, " (default: %s)", flag->fallback);
        }
        fputc('\n', out);
    }
    fputs("\nA setting may also come from the environment: --token-file is PRIMED_TOKEN_FILE.\n"
          "Numbers may be written as 1e12, 2^32 or 1_000_000, and sizes as 256M or 2G.\n"
          "Once it runs, try: curl 127.0.0.1:7919/isprime/1000003\n",
          out);
}
