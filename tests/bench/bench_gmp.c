// Times GMP's own primality test: for each argument, a line with its verdict and the seconds.

#include <stdio.h>
#include <time.h>

#include <gmp.h>

// Up to this many rounds, GMP runs Baillie-PSW and nothing more.
enum { BAILLIE_PSW_ALONE = 24 };

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + ((double)time.tv_nsec / 1e9);
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        mpz_t n;
        if (mpz_init_set_str(n, argv[i], 10) != 0) {
            fprintf(stderr, "usage: bench_gmp DECIMAL...\n");
            return 2;
        }
        const double started = now();
        const int verdict = mpz_probab_prime_p(n, BAILLIE_PSW_ALONE);
        printf("%s %.9f\n", verdict != 0 ? "true" : "false", now() - started);
        mpz_clear(n);
    }
    return 0;
}
