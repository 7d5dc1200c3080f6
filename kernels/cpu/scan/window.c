#include "kernels/cpu/scan/window.h"

#include <string.h>

#include "kernels/cpu/runtime/cpu_state.h"
#include "kernels/cpu/sieve/large_primes.h"
#include "kernels/cpu/sieve/plain_sieve.h"
#include "kernels/math/roots.h"

// Measured on one core of a 2.4 GHz server.
static const double TILE_MARK_SECONDS = 0.6e-9;
static const double TILE_PRIME_SECONDS = 5e-9;
static const double WINDOW_MARK_SECONDS = 6e-9;
static const double WINDOW_PRIME_SECONDS = 8e-9;
static const double PLAIN_SLOWDOWN = 16;
static const double PLAIN_WINDOW_SLOWDOWN = 5;

static double primes_below(const double bound) {
    return bound / (log(bound) - 1);
}

// By Mertens' theorem, the marks that the primes between two bounds make in `words` words.
static double marks_between(const double low, const double high, const uint64_t words) {
    return 64 * (double)words * log(log(high) / log(low));
}

double segment_cost(const struct cpu_state *cpu, const uint64_t end, const uint64_t words) {
    const double root = (double)square_root(last_number_before(end));
    const double bound = fmin(fmax(root, 300), MIN_LARGE_PRIME);
    const double tiles = (double)divide_up(words, cpu->piece_words);
    // Presieving costs about what marking from 100 to 300 would.
    return marks_between(100, bound, words) * TILE_MARK_SECONDS *
               (cpu->config.simple_kernel ? PLAIN_SLOWDOWN : 1) +
           tiles * primes_below(bound) * TILE_PRIME_SECONDS;
}

// Striking a window of `words` words with the large primes before word `primes_end`.
static double large_prime_cost(const struct cpu_state *cpu, const uint64_t words,
                               const uint64_t primes_end) {
    const double bound = fmax((double)primes_end * WORD_NUMBERS, MIN_LARGE_PRIME);
    const double seconds =
        marks_between(MIN_LARGE_PRIME, bound, words) * WINDOW_MARK_SECONDS +
        (primes_below(bound) - primes_below(MIN_LARGE_PRIME)) * WINDOW_PRIME_SECONDS;
    return seconds * (cpu->config.simple_kernel ? PLAIN_WINDOW_SLOWDOWN : 1);
}

double reduce_cost(const struct scan_spec *spec, const uint64_t words) {
    const double each_word = spec->goal == SCAN_LIST && scan_is_plain(spec)    ? 25e-9
                             : spec->goal == SCAN_COUNT && scan_is_plain(spec) ? 0.8e-9
                                                                               : 6e-9;
    return each_word * (double)words;
}

enum {
    ASSURED_WORDS = (1 << 20) / 8, // what a scan gets however many are open
    FIRST_LARGE_WORD = MIN_LARGE_PRIME / WORD_NUMBERS,
    ROOT_NUMBERS_PER_WORD = 32, // so that a pass over the large primes costs less than their marks
    PIECES_PER_WORKER = 4,
    PIECE_REGIONS = 8,
};

static const double PIECE_SECONDS = 0.001;

// The end of the words that hold the large primes needed before word `end`.
static uint64_t large_primes_end(const uint64_t end) {
    const uint64_t root = square_root(last_number_before(end));
    return root < MIN_LARGE_PRIME ? FIRST_LARGE_WORD : root / WORD_NUMBERS + 1;
}

// What all windows together may hold. With their bins they leave a quarter of the free memory.
static uint64_t shared_words(const struct cpu_state *cpu) {
    const uint64_t without_windows = budget_room(&cpu->memory) / 8 + cpu->window_words * 3 / 2;
    return min_u64(without_windows / 2, 2 * MAX_WINDOW_BYTES / 8);
}

// A scan takes at most half of what the others leave.
static uint64_t allowed_words(const struct cpu_state *cpu, const uint64_t others) {
    const uint64_t shared = shared_words(cpu);
    return max_u64((shared - min_u64(others, shared)) / 2, ASSURED_WORDS);
}

uint64_t window_wanted_words(const struct cpu_state *cpu, const uint64_t left, const uint64_t end) {
    const uint64_t for_workers = cpu->piece_words * cpu->config.threads * PIECES_PER_WORKER;
    const uint64_t for_primes = square_root(last_number_before(end)) / ROOT_NUMBERS_PER_WORD;
    uint64_t limit = min_u64(max_u64(for_workers, for_primes), allowed_words(cpu, 0));
    if (cpu->config.window_bytes != 0) {
        limit = min_u64(limit, divide_up(cpu->config.window_bytes, 8));
    }
    return min_u64(limit, left);
}

double window_cost(const struct cpu_state *cpu, const uint64_t words, const uint64_t end) {
    return segment_cost(cpu, end, words) + large_prime_cost(cpu, words, large_primes_end(end));
}

static void sieve_tile(void *context, const uint32_t worker, const uint64_t first,
                       const uint64_t count) {
    const struct cpu_window *window = context;
    memcpy(window->span.words + (first - window->span.first),
           cpu_sieve_piece(window->cpu, &window->cpu->scan_sieve, worker, first, count),
           count * sizeof(uint64_t));
    if (window->primes.next < window->primes.end) {
        hit_bins_touch(&window->bins, first - window->span.first, count);
    }
}

// The first and last word hold a few primes that need not strike, and do no harm.
static void strike_with_primes(void *context, const uint32_t worker, const uint64_t first,
                               const uint64_t count) {
    const struct cpu_window *window = context;
    const struct cpu_state *cpu = window->cpu;
    const uint64_t *primes = cpu_resident_covers(cpu, first + count)
                                 ? cpu->resident + first
                                 : cpu_sieve_piece(cpu, &cpu->scan_sieve, worker, first, count);
    if (cpu->config.simple_kernel) {
        plain_strike_large_primes(&window->span, first, count, primes);
    } else {
        strike_large_primes(&window->bins, worker, first, count, primes);
    }
}

static void drain_regions(void *context, const uint32_t worker, const uint64_t first,
                          const uint64_t count) {
    (void)worker;
    for (uint64_t region = first; region < first + count; region++) {
        hit_bins_drain(context, (uint32_t)region);
    }
}

static size_t bytes_with_bins(const struct cpu_state *cpu, const uint64_t room) {
    return (room + hit_bins_words(room, cpu->config.threads)) * 8;
}

void window_release(struct cpu_window *window) {
    cpu_free(window->cpu, window->span.words, bytes_with_bins(window->cpu, window->room));
    window->cpu->window_words -= window->room;
    window->span.words = NULL;
    window->room = 0;
}

static bool grow_to(struct cpu_window *window, const uint64_t room) {
    if (room > window->room) {
        window_release(window);
        window->span.words = cpu_allocate(window->cpu, bytes_with_bins(window->cpu, room));
        window->room = window->span.words == NULL ? 0 : room;
        window->cpu->window_words += window->room;
    }
    return window->room > 0;
}

// A scan that began in a crowd gets more room as the others end.
static bool make_room(struct cpu_window *window, const uint64_t wanted) {
    const uint64_t allowed = allowed_words(window->cpu, window->cpu->window_words - window->room);
    // The budget is shared, so the room that it showed may be gone by now.
    return grow_to(window, min_u64(wanted, allowed)) ||
           grow_to(window, min_u64(wanted, ASSURED_WORDS));
}

static void start_bins(struct cpu_window *window) {
    hit_bins_start(&window->bins, window->span, window->cpu->config.threads,
                   window->span.words + window->room);
    window->regions =
        (struct sweep){0, window->bins.regions, PIECE_REGIONS, drain_regions, &window->bins};
}

enum backend_status window_start(struct cpu_window *window, const uint64_t first,
                                 const uint64_t end) {
    const struct cpu_state *cpu = window->cpu;
    if (!make_room(window, window_wanted_words(cpu, end - first, end))) {
        return cpu_out_of_memory();
    }
    const uint64_t stop = min_u64(first + window->room, end);
    window->span.first = first;
    window->span.count = stop - first;
    window->tiles = (struct sweep){first, stop, cpu->piece_words, sieve_tile, window};
    window->primes =
        (struct sweep){FIRST_LARGE_WORD, large_primes_end(stop), 1, strike_with_primes, window};
    start_bins(window);
    return BACKEND_OK;
}

bool window_is_crowded(const struct cpu_window *window, const uint64_t first, const uint64_t end) {
    const struct cpu_state *cpu = window->cpu;
    return allowed_words(cpu, cpu->window_words - window->room) <
           window_wanted_words(cpu, end - first, end);
}

void window_trim(struct cpu_window *window, const uint64_t first) {
    struct cpu_state *cpu = window->cpu;
    struct bitmap_span *span = &window->span;
    if (window->room <= ASSURED_WORDS) {
        return;
    }
    const uint64_t count = min_u64(span->first + span->count - first, ASSURED_WORDS);
    drain_regions(&window->bins, 0, 0, hit_bins_regions(count));
    memmove(span->words, span->words + (first - span->first), count * 8);
    *span = (struct bitmap_span){first, count, span->words};
    cpu_shrink(cpu, span->words, bytes_with_bins(cpu, window->room),
               bytes_with_bins(cpu, ASSURED_WORDS));
    cpu->window_words -= window->room - ASSURED_WORDS;
    window->room = ASSURED_WORDS;
    window->tiles.end = first + count;
    window->tiles.next = min_u64(window->tiles.next, window->tiles.end);
    start_bins(window);
}

// Later primes strike less often, so a piece sized for the next word is short enough for all.
static uint64_t prime_piece_words(const struct cpu_window *window) {
    const struct cpu_state *cpu = window->cpu;
    const uint64_t next = window->primes.next + 1;
    const double each_word = large_prime_cost(cpu, window->span.count, next + 1) -
                             large_prime_cost(cpu, window->span.count, next);
    return min_u64((uint64_t)(PIECE_SECONDS / each_word) + 1, cpu->piece_words);
}

bool window_step(struct cpu_window *window) {
    if (window->tiles.next < window->tiles.end) {
        sweep_step(&window->tiles, window->cpu->pool);
    } else if (window->primes.next < window->primes.end) {
        window->primes.piece = prime_piece_words(window);
        sweep_step(&window->primes, window->cpu->pool);
    } else {
        return sweep_step(&window->regions, window->cpu->pool);
    }
    return false;
}

double window_progress(const struct cpu_window *window) {
    const struct cpu_state *cpu = window->cpu;
    const uint64_t words = window->span.count;
    const uint64_t end = window->tiles.end;
    return (segment_cost(cpu, end, window->tiles.next - window->span.first) +
            large_prime_cost(cpu, words, window->primes.next)) /
           window_cost(cpu, words, end);
}
