// The verbs and options carry the names of the daemon's routes and options.
#include "client/cli/command_table.h"

#include <stdio.h>

#define FOR(verb) (UINT32_C(1) << VERB_##verb)
#define BATCHED (FOR(COUNT) - 1)
#define RESIDUES (FOR(NEXT) | FOR(PREV) | FOR(COUNT) | FOR(PRIMES) | FOR(SUM))
#define COUNTING (FOR(NTH) | FOR(PI) | FOR(COUNT))

const struct verb_entry VERB_TABLE[VERB_TOTAL] = {
    [VERB_ISPRIME] = {"isprime", "[N...]", "whether N is prime"},
    [VERB_NTH] = {"nth", "[N...]", "the Nth prime; the first is 2"},
    [VERB_PI] = {"pi", "[N...]", "how many primes are at most N"},
    [VERB_NEXT] = {"next", "[N...]", "the least prime above N"},
    [VERB_PREV] = {"prev", "[N...]", "the greatest prime below N"},
    [VERB_FACTOR] = {"factor", "[N...]", "the prime factors of N"},
    [VERB_COUNT] = {"count", "LO HI", "how many primes there are from LO to HI"},
    [VERB_PRIMES] = {"primes", "LO HI", "those primes, one a line"},
    [VERB_SUM] = {"sum", "LO HI", "their sum"},
    [VERB_GAPS] = {"gaps", "LO HI", "each gap between them that is longer than all before"},
    [VERB_RANDOM] = {"random", "LO HI", "uniform draws from them; not for keys"},
    [VERB_STATUS] = {"status", "", "the daemon's status, as JSON"},
};

const struct flag_entry FLAG_TABLE[FLAG_TOTAL] = {
    [FLAG_URL] = {"url", "URL", 0, "http://, https:// or unix:PATH; or $PRIMED_URL"},
    [FLAG_TOKEN_FILE] = {"token-file", "PATH", 0, "send the token in it; or $PRIMED_TOKEN_FILE"},
    [FLAG_CA_FILE] = {"ca-file", "PATH", 0, "trust these certificate authorities"},
    [FLAG_TIMEOUT] = {"timeout", "SECONDS", 0, "the longest wait for an answer; 0 for none"},
    [FLAG_RETRY] = {"retry", "SECONDS", 0, "how long to retry a busy or absent daemon"},
    [FLAG_JSON] = {"json", NULL, 0, "the same as --format json"},
    [FLAG_FORMAT] = {"format", "FORMAT", 0, "text, json, or for primes and random, binary"},
    [FLAG_QUIET] = {"quiet", NULL, 0, "show no progress bar"},
    [FLAG_FILE] = {"file", "PATH", BATCHED, "read the numbers from a file"},
    [FLAG_AFTER] = {"after", "X", FOR(NTH), "count upwards from X"},
    [FLAG_BEFORE] = {"before", "X", FOR(NTH), "count downwards from X"},
    [FLAG_MOD] = {"mod", "M", RESIDUES, "only primes that are R modulo M"},
    [FLAG_REM] = {"rem", "R", RESIDUES, "goes with --mod"},
    [FLAG_TUPLET] = {"tuplet", "K", FOR(COUNT) | FOR(PRIMES), "2 for twins, to 6 for sextuplets"},
    [FLAG_LIMIT] = {"limit", "N", FOR(PRIMES), "stop after N"},
    [FLAG_METHOD] = {"method", "METHOD", COUNTING, "compute afresh, by sieve or formula"},
    [FLAG_VERIFY] = {"verify", NULL, COUNTING, "compute twice by independent means"},
    [FLAG_COUNT] = {"count", "N", FOR(RANDOM), "draw N primes"},
    [FLAG_SEED] = {"seed", "N", FOR(RANDOM), "the same seed gives the same draws"},
    [FLAG_HELP] = {"help", NULL, 0, "show this"},
    [FLAG_VERSION] = {"version", NULL, 0, "show the version"},
};

enum { HELP_COLUMN = 22 };

static void print_entry(const char *dashes, const char *name, const char *value) {
    const int width = printf("  %s%s %s", dashes, name, value ? value : "");
    printf("%*s", HELP_COLUMN - width, "");
}

void command_print_help(void) {
    puts("Usage: primectl [OPTION...] VERB ARGUMENT...\n"
         "Asks a primed daemon, by default at " PRIMED_DEFAULT_URL ", about primes below 2^64.\n"
         "\nVerbs:");
    for (size_t verb = 0; verb < VERB_TOTAL; verb++) {
        print_entry("", VERB_TABLE[verb].name, VERB_TABLE[verb].operands);
        puts(VERB_TABLE[verb].help);
    }
    puts("\nOptions:");
    for (const struct flag_entry *flag = FLAG_TABLE; flag < FLAG_TABLE + FLAG_TOTAL; flag++) {
        print_entry("--", flag->name, flag->value);
        for (size_t verb = 0; verb < VERB_TOTAL; verb++) {
            if (flag->verbs >> verb & 1) {
                printf("%s%s", VERB_TABLE[verb].name, flag->verbs >> verb > 1 ? ", " : ": ");
            }
        }
        puts(flag->help);
    }
    puts("\nA number may be written 1000003, 1_000_003, 0xFF, 1e9 or 2^61-1. Without N, or with -,"
         "\nnumbers are read from standard input, one a line or as a JSON array."
         "\nThe exit status is 0 for yes, 1 for \"not prime\" or \"no such prime\", 2 for an "
         "error.");
}
