// A stretch of finished bitmap, built over several steps. Scans need one to list in order, and
// wherever primes above MIN_LARGE_PRIME must strike.
#pragma once

#include "kernels/cpu/runtime/cpu_state.h"
#include "kernels/cpu/runtime/workers.h"
#include "kernels/cpu/sieve/large_primes.h"

struct cpu_window {
    struct cpu_state *cpu;
    struct bitmap_span span;
    uint64_t room; // words allocated for the span; the bins follow them
    struct hit_bins bins;
    struct sweep tiles;   // over the span
    struct sweep primes;  // over the words of the bitmap that hold the large primes
    struct sweep regions; // over the bins
};

// The words that a window would like for a scan with `left` words to go before word `end`.
uint64_t window_wanted_words(const struct cpu_state *cpu, uint64_t left, uint64_t end);

// One core's seconds for such a window.
double window_cost(const struct cpu_state *cpu, uint64_t words, uint64_t end);

// Starts on as many of the words in [first, end) as fit. A new window is zeros but for `cpu`.
enum backend_status window_start(struct cpu_window *window, uint64_t first, uint64_t end);

// Returns whether the span is finished.
bool window_step(struct cpu_window *window);

// From 0 to 1.
double window_progress(const struct cpu_window *window);

// Whether other windows keep this one from the length that it would like for [first, end).
bool window_is_crowded(const struct cpu_window *window, uint64_t first, uint64_t end);

// Frees all but the least that any scan gets, and keeps the work done on the words from `first`.
// That is the span's first word until it is finished.
void window_trim(struct cpu_window *window, uint64_t first);

void window_release(struct cpu_window *window);

// What sieving costs one core, in seconds. It sizes pieces, weighs progress and feeds the planner.

// Sieving `words` words that end before word `end`, by the primes below MIN_LARGE_PRIME.
double segment_cost(const struct cpu_state *cpu, uint64_t end, uint64_t words);

// Reducing `words` finished words of a scan.
double reduce_cost(const struct scan_spec *spec, uint64_t words);
