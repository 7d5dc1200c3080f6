// bench_client URL [HI]: prints, as one JSON object, what a library call costs beside a bare
// libcurl request on a kept connection, and how fast the iterator yields the primes up to HI.
#include <curl/curl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernels/math/monotonic.h"
#include "primed.h"

enum { ROUNDS = 21, CALLS = 1000 };

// NOLINTNEXTLINE(readability-non-const-parameter): libcurl fixes the type
static size_t discard(char *bytes, const size_t size, const size_t count, void *context) {
    (void)bytes;
    (void)context;
    return size * count;
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median_microseconds(double seconds[ROUNDS]) {
    qsort(seconds, ROUNDS, sizeof *seconds, compare);
    return seconds[ROUNDS / 2] / CALLS * 1e6;
}

// The two take turns, so that both meet the same load.
static bool time_calls(primed_client *client, const char *base, double *library, double *bare) {
    char url[512];
    snprintf(url, sizeof url, "%s/isprime/1000003", base);
    CURL *curl = curl_easy_init();
    bool good = curl && curl_easy_setopt(curl, CURLOPT_URL, url) == CURLE_OK &&
                curl_easy_setopt(curl, CURLOPT_PROXY, "") == CURLE_OK &&
                curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L) == CURLE_OK &&
                curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L) == CURLE_OK &&
                curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, discard) == CURLE_OK;
    double library_seconds[ROUNDS], bare_seconds[ROUNDS];
    for (size_t round = 0; round < ROUNDS; round++) {
        const double start = monotonic_seconds();
        for (size_t call = 0; good && call < CALLS; call++) {
            bool is_prime;
            good = primed_is_prime(client, 1000003, &is_prime) == PRIMED_OK && is_prime;
        }
        const double middle = monotonic_seconds();
        for (size_t call = 0; good && call < CALLS; call++) {
            good = curl_easy_perform(curl) == CURLE_OK;
        }
        library_seconds[round] = middle - start;
        bare_seconds[round] = monotonic_seconds() - middle;
    }
    curl_easy_cleanup(curl);
    *library = median_microseconds(library_seconds);
    *bare = median_microseconds(bare_seconds);
    return good;
}

static bool time_iterator(primed_client *client, const uint64_t hi, uint64_t *count,
                          double *seconds) {
    const double start = monotonic_seconds();
    primed_iterator *iterator;
    primed_status status = primed_iterator_open(client, 0, hi, NULL, &iterator);
    uint64_t prime;
    *count = 0;
    while (status == PRIMED_OK && (status = primed_iterator_next(iterator, &prime)) == PRIMED_OK) {
        ++*count;
    }
    primed_iterator_close(iterator);
    *seconds = monotonic_seconds() - start;
    uint64_t pi;
    return status == PRIMED_END && primed_pi(client, hi, NULL, &pi) == PRIMED_OK && pi == *count;
}

int main(const int argc, char **argv) {
    primed_client *client;
    const uint64_t hi = argc > 2 ? strtoull(argv[2], NULL, 10) : 10000000000;
    if (argc < 2 || primed_open(argv[1], &client) != PRIMED_OK) {
        fputs("usage: bench_client http://HOST:PORT [HI, in plain decimal]\n", stderr);
        return 2;
    }
    double library, bare, seconds;
    uint64_t count;
    const bool good =
        time_calls(client, argv[1], &library, &bare) && time_iterator(client, hi, &count, &seconds);
    if (good) {
        printf("{\"call_microseconds\":%.2f,\"bare_curl_microseconds\":%.2f,\"call_ratio\":%.3f,"
               "\"iterator_primes\":%" PRIu64 ",\"iterator_seconds\":%.4f,"
               "\"iterator_primes_per_second\":%.0f}\n",
               library, bare, library / bare, count, seconds, (double)count / seconds);
    } else {
        fprintf(stderr, "a call failed or gave a wrong answer: %s\n", primed_message(client));
    }
    primed_close(client);
    return !good;
}
