#include "daemon/api/tables.h"

#define FOR(kind) (UINT32_C(1) << QUERY_##kind)
#define WITH(option) (UINT32_C(1) << OPTION_##option)
#define COUNTING (FOR(NTH) | FOR(PI) | FOR(COUNT))
#define SELECTING (FOR(NEXT) | FOR(PREVIOUS) | FOR(COUNT) | FOR(PRIMES) | FOR(SUM))

// clang-format off
const struct query_row PRIMED_QUERIES[QUERY_KINDS] = {
    [QUERY_IS_PRIME] = {"isprime", false, SHAPE_TRUTH, "is_prime", "97",
        "whether N is prime"},
    [QUERY_NTH] = {"nth", false, SHAPE_NUMBER, "prime", "100000",
        "the Nth prime; the first is 2"},
    [QUERY_PI] = {"pi", false, SHAPE_NUMBER, "count", "100",
        "how many primes are at most N"},
    [QUERY_NEXT] = {"next", false, SHAPE_NUMBER, "prime", "97",
        "the least prime above N"},
    [QUERY_PREVIOUS] = {"prev", false, SHAPE_NUMBER, "prime", "97",
        "the greatest prime below N"},
    [QUERY_FACTOR] = {"factor", false, SHAPE_FACTORS, "factors", "12",
        "the prime factors of N"},
    [QUERY_COUNT] = {"count", true, SHAPE_NUMBER, "count", "10/20",
        "how many primes there are from LO to HI"},
    [QUERY_PRIMES] = {"primes", true, SHAPE_LIST, "primes", "10/14",
        "the primes from LO to HI, in order"},
    [QUERY_SUM] = {"sum", true, SHAPE_NUMBER, "sum", "10/20",
        "the sum of the primes from LO to HI"},
    [QUERY_GAPS] = {"gaps", true, SHAPE_GAPS, "gaps", "0/10",
        "each gap from LO to HI that is longer than all before it"},
    [QUERY_RANDOM] = {"random", true, SHAPE_LIST, "primes", "8/12",
        "uniform draws from the primes from LO to HI; not for keys"},
};

const struct option_row PRIMED_OPTIONS[OPTION_KINDS] = {
    [OPTION_FORMAT] = {"format", VALUE_WORD, "FORMAT", {"json", "text", "binary"},
        .min = FORMAT_JSON, .max = FORMAT_BINARY, .defaults_to_min = true,
        .queries = FOR(KINDS) - 1, .example = "json",
        .help = "json, text, or for a list, binary: little-endian uint64"},
    [OPTION_AFTER] = {"after", VALUE_NUMBER, "X", .max = UINT64_MAX,
        .queries = FOR(NTH), .excludes = WITH(BEFORE), .example = "1e12",
        .help = "count upwards from X, leaving X out"},
    [OPTION_BEFORE] = {"before", VALUE_NUMBER, "X", .max = UINT64_MAX,
        .queries = FOR(NTH), .excludes = WITH(AFTER), .example = "2^63",
        .help = "count downwards from X, leaving X out"},
    [OPTION_MOD] = {"mod", VALUE_NUMBER, "M", .min = 1, .max = UINT64_MAX,
        .queries = SELECTING, .needs = WITH(REM), .excludes = WITH(TUPLET), .example = "4",
        .help = "only primes that are R modulo M"},
    [OPTION_REM] = {"rem", VALUE_NUMBER, "R", .max = UINT64_MAX,
        .queries = SELECTING, .needs = WITH(MOD), .example = "1",
        .help = "the remainder that goes with mod"},
    [OPTION_TUPLET] = {"tuplet", VALUE_NUMBER, "K", .min = 2, .max = MAX_TUPLET,
        .queries = FOR(COUNT) | FOR(PRIMES), .excludes = WITH(MOD), .example = "2",
        .help = "twins (2) to sextuplets (6) wholly inside the range"},
    [OPTION_LIMIT] = {"limit", VALUE_NUMBER, "N", .min = 1, .max = UINT64_MAX,
        .queries = FOR(PRIMES), .example = "100",
        .help = "stop after N items"},
    [OPTION_METHOD] = {"method", VALUE_WORD, "METHOD", {"sieve", "formula"},
        .min = METHOD_SIEVE, .max = METHOD_FORMULA, .computes_afresh = true,
        .queries = COUNTING, .example = "sieve",
        .help = "compute afresh, by sieve or formula"},
    [OPTION_VERIFY] = {"verify", VALUE_SWITCH, .max = 1, .defaults_to_min = true,
        .computes_afresh = true, .queries = COUNTING, .example = "1",
        .help = "compute twice by independent means"},
    [OPTION_COUNT] = {"count", VALUE_NUMBER, "N", .min = 1, .max = MAX_DRAWS,
        .defaults_to_min = true, .queries = FOR(RANDOM), .example = "5",
        .help = "draw N primes"},
    [OPTION_SEED] = {"seed", VALUE_NUMBER, "S", .max = UINT64_MAX,
        .queries = FOR(RANDOM), .example = "7",
        .help = "the same seed gives the same draws on any daemon"},
};
// clang-format on
