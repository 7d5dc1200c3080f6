// Calls every function of libprimed 1.0, and prints all that is promised of the results.
// It stands for programs that users have already built, so it uses nothing newer.
#include <inttypes.h>
#include <primed.h>
#include <stdio.h>
#include <string.h>

#define WITH(...) (&(const primed_options){__VA_ARGS__})
#define SHOW(call) show(#call, call, NULL, 0)
#define SHOW_VALUE(call) show(#call, call, &value, 1)
#define SHOW_ROWS(call) show_rows(#call, call, values)
#define SHOW_LIST(lo, hi, options) show_list(#lo " to " #hi ", " #options, lo, hi, options)

enum { ROWS = 6, LONG_BATCH = 260000 };

static const uint64_t INPUTS[ROWS] = {97, 0, 2, 1, 360, 1000003};
static const uint64_t TRILLION = UINT64_C(1000000000000);
static primed_client *client;

// Prints the values too, if they count, and returns whether they do.
static bool show(const char *call, const primed_status status, const uint64_t *values,
                 const size_t count) {
    const bool counts = status == PRIMED_OK || status == PRIMED_PARTIAL;
    printf("%s: %s", call, primed_status_name(status));
    for (size_t i = 0; counts && i < count; i++) {
        printf(" %" PRIu64, values[i]);
    }
    puts(status > PRIMED_PARTIAL && *primed_message(client) ? ", with a message" : "");
    return counts;
}

static void show_rows(const char *call, const primed_status status, const uint64_t *values) {
    show(call, status, values, values ? ROWS : 0);
    for (size_t row = 0; status == PRIMED_PARTIAL && row < ROWS; row++) {
        const char *message = NULL;
        const primed_status fared = primed_row_status(client, row, &message);
        printf("  %s %d %d\n", primed_status_name(fared), fared != PRIMED_OK && *message,
               fared == primed_row_status(client, row, NULL));
    }
}

static void show_factors(const primed_factors *factors) {
    for (uint8_t i = 0; i < factors->count; i++) {
        printf("  %" PRIu64 "^%d", factors->primes[i], factors->exponents[i]);
    }
    puts(".");
}

static uint64_t digest(const uint64_t so_far, const uint64_t value) {
    return so_far * 1000003 + value;
}

// Takes two primes one by one, asks something else, and takes the rest in blocks.
static void show_list(const char *name, const uint64_t lo, const uint64_t hi,
                      const primed_options *options) {
    primed_iterator *iterator = NULL;
    uint64_t value = 0, seen = 0, total = 0;
    primed_status status = primed_iterator_open(client, lo, hi, options, &iterator);
    if (show(name, status, NULL, 0)) {
        SHOW_VALUE(primed_iterator_next(iterator, &value));
        SHOW_VALUE(primed_iterator_next(iterator, &value));
        SHOW_VALUE(primed_pi(client, 100, NULL, &value));
        const uint64_t *block = NULL;
        size_t count = 0;
        while ((status = primed_iterator_read(iterator, &block, &count)) == PRIMED_OK) {
            for (size_t i = 0; i < count; i++, total++) {
                seen = digest(seen, block[i]);
            }
        }
        printf("  %" PRIu64 " more, %" PRIx64 ", %s\n", total, seen, primed_status_name(status));
        SHOW_VALUE(primed_iterator_next(iterator, &value));
    }
    primed_iterator_close(iterator);
}

static void constants(void) {
    for (int status = PRIMED_OK; status <= PRIMED_NO_MEMORY; status++) {
        printf("%d %s\n", status, primed_status_name((primed_status)status));
    }
    printf("%.2s %s %d %d\n", primed_version(), PRIMED_DEFAULT_URL, PRIMED_MOST_FACTORS,
           PRIMED_MOST_GAPS);
    printf("%zu %zu %zu %zu\n", sizeof(primed_options), sizeof(primed_factors),
           sizeof(primed_total), sizeof(primed_gap_list));
}

static void points(void) {
    const uint64_t numbers[] = {0, 1, 97, 614889782588491410, UINT64_MAX - 58, UINT64_MAX};
    uint64_t value = 0;
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        bool is_prime = false;
        primed_factors factors;
        SHOW(primed_is_prime(client, numbers[i], &is_prime));
        printf("  %d\n", is_prime);
        SHOW_VALUE(primed_next(client, numbers[i], NULL, &value));
        SHOW_VALUE(primed_prev(client, numbers[i], WITH(0), &value));
        if (SHOW(primed_factor(client, numbers[i], &factors))) {
            show_factors(&factors);
        }
    }
    SHOW_VALUE(primed_nth(client, 100000, NULL, &value));
    SHOW_VALUE(primed_nth(client, 0, NULL, &value));
    SHOW_VALUE(primed_nth(client, UINT64_MAX, NULL, &value));
    SHOW_VALUE(primed_nth(client, 10, WITH(.from = 1000), &value));
    SHOW_VALUE(primed_nth(client, 10, WITH(.origin = PRIMED_AFTER, .from = TRILLION), &value));
    SHOW_VALUE(primed_nth(client, 10, WITH(.origin = PRIMED_BEFORE, .from = 1000), &value));
    SHOW_VALUE(primed_nth(client, 1, WITH(.origin = PRIMED_BEFORE), &value));
    SHOW_VALUE(primed_pi(client, 10000000, WITH(.method = PRIMED_SIEVE), &value));
    SHOW_VALUE(primed_pi(client, 10000000, WITH(.method = PRIMED_FORMULA, .verify = true), &value));
    SHOW_VALUE(primed_pi(client, UINT64_MAX, WITH(.method = PRIMED_SIEVE), &value));
    SHOW_VALUE(primed_pi(client, 100, WITH(.limit = 1), &value));
    SHOW_VALUE(primed_next(client, 990000000, WITH(.mod = 1 << 23, .rem = 1), &value));
    SHOW_VALUE(primed_next(client, 100, WITH(.rem = 1), &value));
    SHOW_VALUE(primed_prev(client, 100, WITH(.mod = 5), &value));
}

static void ranges(void) {
    uint64_t value = 0, draws[ROWS];
    SHOW_VALUE(primed_count(client, 10, TRILLION / 1000, NULL, &value));
    SHOW_VALUE(primed_count(client, 0, 1000000, WITH(.tuplet = 3), &value));
    SHOW_VALUE(primed_count(client, 0, 1000000, WITH(.mod = 4, .rem = 3, .verify = true), &value));
    SHOW_VALUE(primed_count(client, 0, 100, WITH(.tuplet = 7), &value));
    SHOW_VALUE(primed_count(client, 9, 1, NULL, &value));

    primed_total sum;
    if (SHOW(primed_sum(client, UINT64_MAX - 999, UINT64_MAX, WITH(.mod = 4, .rem = 1), &sum))) {
        printf("  %" PRIu64 " %" PRIu64 " %s\n", sum.high, sum.low, sum.decimal);
    }
    static primed_gap_list gaps;
    SHOW(primed_gaps(client, 0, 1000000, &gaps));
    for (size_t i = 0; i < gaps.count; i++) {
        printf("  %" PRIu64 " %" PRIu32 "\n", gaps.primes[i], gaps.gaps[i]);
    }
    const uint64_t seed = 0;
    show("seeded", primed_random(client, 0, UINT64_MAX, &seed, ROWS, draws), draws, ROWS);
    SHOW_VALUE(primed_random(client, 8, 12, NULL, 1, &value));
    SHOW_VALUE(primed_random(client, 24, 28, NULL, 1, &value));
    SHOW_VALUE(primed_random(client, 0, 100, NULL, 0, &value));

    SHOW_LIST(0, 5000000, NULL);
    SHOW_LIST(24, 28, NULL);
    SHOW_LIST(9, 1, NULL);
    SHOW_LIST(0, 1000000, WITH(.tuplet = 4));
    SHOW_LIST(TRILLION, 2 * TRILLION, WITH(.mod = 10, .rem = 7, .limit = 50));
}

static void batches(void) {
    uint64_t values[ROWS];
    SHOW_ROWS(primed_nth_batch(client, INPUTS, ROWS, NULL, values));
    SHOW_ROWS(primed_nth_batch(client, INPUTS, ROWS, WITH(.from = 1000), values));
    SHOW_ROWS(primed_pi_batch(client, INPUTS, ROWS, WITH(.verify = true), values));
    SHOW_ROWS(primed_pi_batch(client, INPUTS, ROWS, WITH(.limit = 1), values));
    SHOW_ROWS(primed_next_batch(client, INPUTS, ROWS, WITH(.mod = 4, .rem = 3), values));
    SHOW_ROWS(primed_prev_batch(client, INPUTS, ROWS, NULL, values));
    SHOW(primed_pi_batch(client, NULL, 0, NULL, NULL));

    primed_factors factors[ROWS];
    memset(factors, 1, sizeof factors);
    show_rows("factors", primed_factor_batch(client, INPUTS, ROWS, factors), NULL);
    for (size_t row = 0; row < ROWS; row++) {
        show_factors(&factors[row]);
    }

    static uint64_t inputs[LONG_BATCH];
    static bool is_prime[LONG_BATCH];
    uint64_t seen = 0;
    for (size_t i = 0; i < LONG_BATCH; i++) {
        inputs[i] = i;
    }
    SHOW(primed_is_prime_batch(client, inputs, LONG_BATCH, is_prime));
    for (size_t i = 0; i < LONG_BATCH; i++) {
        seen = digest(seen, is_prime[i]);
    }
    printf("  %" PRIx64 "\n", seen);
}

static bool cancel(void *context, const double done) {
    *(bool *)context = done >= 0 && done <= 1;
    return false;
}

static void settings(void) {
    const char *json = "";
    SHOW(primed_set_token(client, "sesame"));
    SHOW(primed_set_token(client, "two\r\nlines"));
    SHOW(primed_set_token(client, NULL));
    SHOW(primed_set_ca_file(client, "authorities.pem"));
    SHOW(primed_set_ca_file(client, NULL));
    SHOW(primed_describe(client, &json));
    printf("  %d\n", strstr(json, "\"ready\":true") != NULL);

    // Both of these would take seconds.
    uint64_t value = 0;
    bool called = false;
    primed_set_progress(client, cancel, &called);
    SHOW_VALUE(primed_pi(client, TRILLION / 5, WITH(.method = PRIMED_SIEVE), &value));
    printf("  %d\n", called);
    primed_set_progress(client, NULL, NULL);
    primed_set_timeout(client, 0.01);
    SHOW_VALUE(primed_pi(client, TRILLION / 5, WITH(.method = PRIMED_SIEVE), &value));
    primed_set_timeout(client, 0);
    SHOW_VALUE(primed_pi(client, 100, NULL, &value));
}

static void addresses(const char *url) {
    const char *const urls[] = {NULL, url + strlen("http://"), "unix:absent", "ftp://", "unix:"};
    for (size_t i = 0; i < sizeof urls / sizeof *urls; i++) {
        uint64_t value = 0;
        printf("address %zu: %s\n", i, primed_status_name(primed_open(urls[i], &client)));
        if (client != NULL) {
            primed_set_retry(client, 0);
            SHOW_VALUE(primed_pi(client, 100, NULL, &value));
        }
        primed_close(client);
    }
}

int main(const int argc, char **argv) {
    if (argc != 2 || primed_open(argv[1], &client) != PRIMED_OK) {
        fputs("usage: every_call http://HOST:PORT\n", stderr);
        return 2;
    }
    constants();
    points();
    ranges();
    batches();
    settings();
    primed_close(client);
    addresses(argv[1]);
    return 0;
}
