// Primes above 2^20 seldom hit a tile, and near 2^64 there are 203 million of them: too many to
// keep a position for each. They stream past a window of many tiles instead, and one division tells
// each where it first hits. That pass costs the same for any window, so a longer one is cheaper.
//
// A window is larger than the caches, and a scattered store to main memory takes 10 ns. So each
// worker sorts its hits into bins by region of the window, and strikes a region only when it has
// thousands.
#pragma once

#include "kernels/cpu/sieve/segment_sieve.h"

enum { MAX_WINDOW_BYTES = 128 << 20 }; // so that the offset of a number in it fits 32 bits

struct hit_bins {
    struct bitmap_span window;
    uint32_t workers, regions;
    uint32_t capacity; // of one worker's bin for one region
    struct hit_bin *bins;
    uint32_t *hits;
};

uint32_t hit_bins_regions(uint64_t window_words);

// The memory that the bins for a window need, in words: about half as much as the window.
uint64_t hit_bins_words(uint64_t window_words, uint32_t workers);

// Lays out empty bins in that memory.
void hit_bins_start(struct hit_bins *bins, struct bitmap_span window, uint32_t workers,
                    uint64_t *memory);

// Touches the share of that memory that matches `count` words of the window from its word `first`.
// The first hits would otherwise have the kernel supply all of it within one step.
void hit_bins_touch(const struct hit_bins *bins, uint64_t first, uint64_t count);

// Strikes a region with all that is left for it, once every worker has finished adding.
void hit_bins_drain(const struct hit_bins *bins, uint32_t region);

enum { MIN_LARGE_PRIME = 1 << 20 };

// Adds to the bins the multiples, in their window above 2^39, of each prime set in `primes`:
// `count` words of the bitmap from word `first`, all below 2^40. Multiples of 7 and 11 are left
// out.
void strike_large_primes(const struct hit_bins *bins, uint32_t worker, uint64_t first,
                         uint64_t count, const uint64_t *primes);
