// The tuned sieve. Each block sieves one tile in shared memory, and a prime's size decides how:
//
//   pattern primes  copied in from periodic tables
//   warp primes     a warp each, a class to a lane
//   class primes    a thread each, class by class, neighbouring lanes in different banks
//   wheel primes    a thread each, from multiple to multiple; they hit a tile only a few times
//   far primes      would mostly miss it, so far_primes.cu marks them in device memory beforehand
#pragma once

#include "kernels/cuda/page_window.h"
#include "kernels/cuda/prime_list.h"

BEGIN_C_LINKAGE

enum {
    ROW_BYTES = 128, // a word in each bank of shared memory
    PATTERNS = 3,
    PATTERN_PRIMES_END = 13, // the patterns hold 7 to 41
};

struct tile_sieve {
    uint32_t rows; // in a tile
    // Indexes in the prime list at which each kind ends.
    uint32_t warp_end, class_end, wheel_end;
    uint32_t launch_tiles; // the most for which the kernel's short arithmetic is exact
    uint32_t far_pages;    // marked at once by the far primes: what stays in the L2 cache
    struct gpu_memory patterns[PATTERNS];
    struct gpu_memory starts; // where each prime stands at the start of a launch
};

// `host_primes` is the host's copy of the first SMALL_PRIMES.
void tile_sieve_open(struct tile_sieve *sieve, struct gpu *gpu, const uint32_t *host_primes,
                     const struct prime_list *primes);
void tile_sieve_close(struct tile_sieve *sieve, struct gpu *gpu);

void tile_sieve_run(const struct tile_sieve *sieve, struct gpu *gpu,
                    const struct prime_list *primes, const struct sieve_order *order);

// Overwrites the window with the planar marks of the primes with indexes in [from, to).
void far_primes_mark(struct gpu *gpu, const struct prime_list *primes, uint32_t from, uint32_t to,
                     const struct window *window);

END_C_LINKAGE
