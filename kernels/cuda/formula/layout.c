#include "kernels/cuda/formula/layout.h"

#include "kernels/formula/partition.h"

#define LIST_END (UINT64_C(1) << 32)

enum {
    WINDOW_PAGES = 1 << 15, // so many hold fewer than 2^32 numbers and 2^28 primes
    MIN_WINDOW_PAGES = 3,   // the primes of one page of B lie in two
    BATCH_LEVELS = 1 << 18,
    CAPPED_BATCH_LEVELS = 40,
    // Up to here memory comes from the pool, and without asking the driver what is free.
    MODEST_BYTES = 96 << 20,
};

// Of the free memory. The rest is for other queries, and for the counts that check this one.
#define MEMORY_SHARE 0.85

// Where long segments take over, so many waves of short ones make a launch worth its while.
#define PAUSED_WAVES 4

// Model seconds, fitted to an H100.
#define LEVEL_SECONDS 2e-10
#define COFACTOR_SECONDS 2e-11
#define PHI0_SECONDS 2e-11
#define COMPOSITE_SECONDS 3e-13
#define EASY_LEAF_SECONDS 9e-13
#define B_PRIME_SECONDS 2e-11
#define CHECK_SECONDS 1e-3
#define RANK_PAGE_SECONDS 1.5e-8
#define SUM_SLOWDOWN 3.0 // of a leaf, a prime or a page that is read

// Measured on an H100. The optimum is flat, and z matters more than y. From 2e20 most of B lies
// beyond the resident bitmap, and a greater y spares its sieve.
static struct formula_tuning tuning_for(const uint128_t x) {
    const double scale = pow(wide_to_double(x), 0.1);
    return wide_to_double(x) < 2e20 ? (struct formula_tuning){fmax(1.5, scale / 4.8), 3}
                                    : (struct formula_tuning){scale / 2.9, 2.3};
}

static bool is_wanted(const struct formula_layout *layout, const enum formula_term term) {
    return layout->parts[term].lo < layout->parts[term].hi;
}

static void set_parts(struct formula_layout *layout, const struct formula_record *records) {
    const struct formula_plan *plan = &layout->run.plan;
    layout->is_whole = records == NULL;
    for (enum formula_term term = 0; term < FORMULA_TERMS; term++) {
        const struct formula_part part =
            layout->is_whole ? formula_whole_term(plan, term) : records[term].part;
        layout->parts[term] = part.lo < part.hi ? part : (struct formula_part){term, 0, 0};
    }
    if (layout->is_whole) {
        const uint64_t quad = 4 * WORD32_NUMBERS;
        layout->parts[TERM_EASY].hi = plan->sqrt + 1;
        layout->parts[TERM_HARD].hi = (hard_last_argument(plan) / quad + 1) * quad;
    }
}

// The greatest cofactor that the parts read.
static uint64_t last_cofactor(const struct formula_layout *layout) {
    const struct formula_plan *plan = &layout->run.plan;
    const uint64_t own = min_u64(layout->parts[TERM_COFACTORS].hi, plan->z);
    return is_wanted(layout, TERM_HARD)
               ? quotient_within(plan->x / FORMULA_K_PRIME, layout->parts[TERM_HARD].lo,
                                 max_u64(own, 1), plan->z)
               : own;
}

// Fills in all that follows from the plan, but for the memory.
static void arrange(struct formula_layout *layout, const struct sieve_source *source,
                    const struct formula_record *records, const bool is_capped) {
    struct gpu_run *run = &layout->run;
    const struct formula_plan *plan = &run->plan;
    set_parts(layout, records);
    const struct formula_part easy = layout->parts[TERM_EASY], b = layout->parts[TERM_B];
    layout->is_windowed = is_capped || exceeds_64_bits(plan->x);
    run->has_long_numbers = is_capped || plan->z > INT32_MAX;
    // No q passes y, or the root of x / p.
    layout->last_long_prime = is_capped             ? plan->root4
                              : plan->y > INT32_MAX ? (uint32_t)(plan->x >> 62)
                                                    : 0;
    layout->cofactor_slots = long_wheel_bits_through(last_cofactor(layout));
    layout->batch_levels = is_capped ? CAPPED_BATCH_LEVELS : BATCH_LEVELS;
    layout->batch_numbers = (is_capped ? 2 : EASY_BATCH_PAGES) * (uint64_t)PAGE_NUMBERS;
    // A sum's tallies are four times as large, so the workspace holds fewer levels.
    const uint32_t waves = plan->weight == WEIGHT_SUM ? 1 : layout->is_windowed ? PAUSED_WAVES : 0;
    layout->paused_segments =
        is_wanted(layout, TERM_HARD) ? waves * term_d_shape(source->gpu, plan->weight).warps : 0;

    const uint64_t list_end = is_capped ? 0 : LIST_END;
    layout->easy_listed_end =
        easy.hi <= list_end ? list_end : list_end / PAGE_NUMBERS * PAGE_NUMBERS;
    layout->b_listed_end = list_end;
    const uint64_t table_reach = is_wanted(layout, TERM_COFACTORS)                     ? plan->z
                                 : is_wanted(layout, TERM_LEVELS) || easy.lo < easy.hi ? plan->y
                                                                                       : 0;
    layout->table_end = table_reach != 0 ? table_reach + 1 : 0;
    layout->has_own_table = layout->table_end > list_end;

    const uint64_t greatest = b.lo < b.hi ? b_last_prime_reaching(plan, b.lo) : 0;
    const uint64_t least = b.lo < b.hi ? b_last_prime_reaching(plan, b.hi) : 0;
    const uint64_t easy_reach = easy.lo < layout->easy_listed_end && easy.hi != 0 ? easy.hi - 1 : 0;
    const uint64_t reach =
        max_u64(max_u64(layout->has_own_table ? plan->cbrt : table_reach, easy_reach),
                least < list_end ? greatest : 0);
    layout->listed_through = (uint32_t)min_u64(max_u64(reach, plan->x_star), UINT32_MAX);

    const uint64_t ranked = max_u64(easy.hi > layout->easy_listed_end ? easy.hi - easy.lo : 0,
                                    greatest >= list_end ? greatest - least : 0);
    const uint64_t most =
        is_capped ? max_u64(source->window_pages, MIN_WINDOW_PAGES) : WINDOW_PAGES;
    const uint64_t pages = ranked == 0 ? 0 : ranked / PAGE_NUMBERS + MIN_WINDOW_PAGES;
    layout->window_numbers = min_u64(pages, min_u64(most, WINDOW_PAGES)) * PAGE_NUMBERS;
}

// Memory.

// Takes `bytes` from a block of memory, and keeps what follows aligned. Without a block it only
// measures.
static void *carve(uint8_t *block, size_t *used, const size_t bytes) {
    const size_t alignment = COFACTOR_ALIGNMENT * sizeof(uint16_t);
    void *part = block == NULL ? NULL : block + *used;
    *used += divide_up(bytes, alignment) * alignment;
    return part;
}

// Dusart's bound holds from 60,184 on, and the constant covers what it misses below.
static size_t most_primes_to(const uint64_t n) {
    return (size_t)((double)n / (log((double)n + 20) - 1.1)) + 256;
}

static size_t rank_bytes(const uint64_t numbers) {
    return divide_up(numbers, PAGE_NUMBERS) * (PAGE_NUMBERS / WORD32_NUMBERS) *
           sizeof(struct rank_entry);
}

static size_t lay_out(struct formula_layout *layout, const struct sieve_source *source,
                      uint8_t *block) {
    struct gpu_run *run = &layout->run;
    const size_t levels = most_primes_to(run->plan.root4);
    const size_t batch = min_u64(most_primes_to(run->plan.cbrt), layout->batch_levels);
    const size_t groups = batch / EASY_GROUP_LEVELS + 2;
    size_t used = 0;
    run->sums = carve(block, &used, sizeof *run->sums);
    run->plain_primes = carve(block, &used, levels * sizeof *run->plain_primes);
    run->level_primes = carve(block, &used, levels * sizeof *run->level_primes);
    run->hard_levels = carve(block, &used, levels * sizeof *run->hard_levels);
    run->hard_tallies = carve(block, &used, levels * sizeof *run->hard_tallies);
    run->tiles_before = carve(block, &used, (groups + 1) * sizeof *run->tiles_before);
    run->easy_levels = carve(block, &used, batch * sizeof *run->easy_levels);
    run->easy_groups = carve(block, &used, groups * sizeof *run->easy_groups);
    run->cofactors = carve(block, &used, layout->cofactor_slots * sizeof *run->cofactors);
    layout->window_entries = carve(block, &used, rank_bytes(layout->window_numbers));
    run->paused_segments = carve(block, &used,
                                 (size_t)layout->paused_segments * sizeof(uint32_t) *
                                     term_d_shape(source->gpu, run->plan.weight).max_words);
    if (run->plan.weight == WEIGHT_SUM) {
        // A sum takes as many bytes as its entry.
        const uint64_t stretch = min_u64(layout->batch_numbers, layout->parts[TERM_EASY].hi);
        run->table_sums = carve(block, &used, rank_bytes(layout->table_end));
        layout->batch_sums = carve(block, &used, rank_bytes(stretch));
        run->page_sums = carve(block, &used, (MAX_WEIGHED_PAGES + 1) * sizeof *run->page_sums);
    }
    run->table = run->list = source->list;
    run->start_shift = layout->has_own_table ? LONG_START_SHIFT : 0;
    if (layout->has_own_table) {
        const size_t primes = most_primes_to(run->plan.y);
        run->table.ranks = carve(block, &used, rank_bytes(layout->table_end));
        run->table.low_bits = carve(block, &used, primes * sizeof(uint16_t));
        run->table.group_starts =
            carve(block, &used, (primes / PRIME_GROUP + 1) * sizeof(uint32_t));
    }
    return used;
}

// Shrinks y and z, where it may, until the layout fits. Returns its bytes.
static size_t fit(struct formula_layout *layout, const struct sieve_source *source,
                  const double room, const bool is_capped) {
    size_t bytes = lay_out(layout, source, NULL);
    while ((double)bytes > room && formula_plan_shrink(&layout->run.plan)) {
        arrange(layout, source, NULL, is_capped);
        bytes = lay_out(layout, source, NULL);
    }
    return bytes;
}

bool layout_choose(struct formula_layout *layout, struct sieve_source *source,
                   const struct formula_spec *spec, const bool is_check) {
    const bool is_capped = source->capped && !is_check;
    if (spec->records != NULL) {
        layout->run.plan = spec->records->plan;
    } else if (!formula_plan_choose(&layout->run.plan, spec, tuning_for(spec->x))) {
        gpu_fail(source->gpu, BACKEND_FAILED, "x is too %s for the formula",
                 spec->x > formula_max_x(spec->weight) ? "large" : "small");
        return false;
    }
    layout->resident_pages = spec->second_opinion ? 0 : source->resident_pages;
    arrange(layout, source, spec->records, is_capped);
    size_t bytes = lay_out(layout, source, NULL);
    if (bytes <= MODEST_BYTES) {
        return true;
    }
    const double room = MEMORY_SHARE * (double)gpu_free_bytes(source->gpu);
    if (spec->records == NULL && spec->y == 0 && spec->z == 0) {
        bytes = fit(layout, source, room, is_capped);
    }
    if ((double)bytes > room) {
        gpu_fail(source->gpu, BACKEND_NO_MEMORY,
                 "this %s needs %.0f MB of free GPU memory, and there is %.0f MB",
                 layout->run.plan.weight == WEIGHT_SUM ? "sum" : "count",
                 ceil((double)bytes / MEMORY_SHARE / 1e6), floor(room / MEMORY_SHARE / 1e6));
    }
    return gpu_ok(source->gpu);
}

struct gpu_memory layout_allocate(struct formula_layout *layout, struct sieve_source *source) {
    const size_t bytes = lay_out(layout, source, NULL);
    const struct gpu_memory memory =
        gpu_allocate(source->gpu, bytes <= MODEST_BYTES ? MEMORY_POOLED : MEMORY_LASTING, bytes,
                     "allocating the formula's tables");
    lay_out(layout, source, memory.start);
    return memory;
}

struct hard_sweep layout_sweep(const struct formula_layout *layout,
                               const struct sieve_source *source) {
    const struct formula_part part = layout->parts[TERM_HARD];
    return (struct hard_sweep){.plan = &layout->run.plan,
                               .shape = term_d_shape(source->gpu, layout->run.plan.weight),
                               .first_word = part.lo / WORD32_NUMBERS,
                               .end_word = part.hi / WORD32_NUMBERS,
                               .paused_segments = layout->paused_segments,
                               .most_levels = layout->batch_levels,
                               .workspace_bytes = source->workspace.bytes};
}

// Time.

static double slowdown_of(const struct formula_plan *plan) {
    return plan->weight == WEIGHT_SUM ? SUM_SLOWDOWN : 1;
}

double layout_slots_cost(const struct formula_layout *layout, const uint64_t from,
                         const uint64_t to) {
    const struct formula_part part = layout->parts[TERM_COFACTORS];
    const double first_slot = (double)max_u64(from, long_wheel_bits_through(part.lo));
    const double summed =
        fmax((double)min_u64(to, long_wheel_bits_through(part.hi)) - first_slot, 0);
    // The levels between these two have easy leaves with a composite m.
    const double m = (first_slot + summed / 2 + 1) * WHEEL / 8;
    const double last = sqrt(m);
    const double first = fmin(cbrt(wide_to_double(layout->run.plan.x) / m), last);
    const double composite = (primes_about(last) - primes_about(first)) * log(last / first);
    return (double)(to - from) * COFACTOR_SECONDS +
           summed * (PHI0_SECONDS + composite * COMPOSITE_SECONDS) * slowdown_of(&layout->run.plan);
}

double b_prime_seconds(const struct formula_plan *plan) {
    return B_PRIME_SECONDS * slowdown_of(plan);
}

// Where arguments are far greater than the primes, neighbouring leaves share no line of the table.
double easy_tile_seconds(const struct formula_plan *plan, const uint64_t lo) {
    const double spread = (double)lo * sqrt((double)lo / wide_to_double(plan->x));
    return EASY_GROUP_LEVELS * EASY_TILE_PRIMES * EASY_LEAF_SECONDS * slowdown_of(plan) *
           fmin(1 + spread / 200, 4);
}

// Of having the bitmap of some pages at hand.
static double bitmap_cost(const struct formula_layout *layout, const struct sieve_source *source,
                          const uint64_t first_page, const uint64_t end_page) {
    const uint64_t first = max_u64(first_page, layout->resident_pages);
    if (first >= end_page) {
        return 0;
    }
    const double pages = (double)(end_page - first);
    return source_read_cost(pages) +
           source_sieve_cost(source, (first + end_page) / 2 * PAGE_NUMBERS + PAGE_NUMBERS, pages);
}

double layout_window_cost(const struct formula_layout *layout, const struct sieve_source *source,
                          const uint64_t lo, const uint64_t hi) {
    if (lo >= hi) {
        return 0;
    }
    const double pages = (double)(hi - lo) / PAGE_NUMBERS;
    return bitmap_cost(layout, source, lo / PAGE_NUMBERS, hi / PAGE_NUMBERS) +
           pages * (RANK_PAGE_SECONDS + CHECK_SECONDS / WINDOW_PAGES);
}

double layout_b_cost(const struct formula_layout *layout, const struct sieve_source *source,
                     const uint64_t first_page, const uint64_t end_page) {
    const struct formula_plan *plan = &layout->run.plan;
    const uint64_t high = b_last_prime_reaching(plan, first_page * PAGE_NUMBERS);
    const uint64_t low = b_last_prime_reaching(plan, end_page * PAGE_NUMBERS);
    return bitmap_cost(layout, source, first_page, end_page) +
           source_read_cost((double)(end_page - first_page)) * slowdown_of(plan) +
           (primes_about((double)high) - primes_about((double)low)) * b_prime_seconds(plan);
}

static double easy_cost(const struct formula_layout *layout, const struct sieve_source *source) {
    const struct formula_plan *plan = &layout->run.plan;
    const struct formula_part part = layout->parts[TERM_EASY];
    const struct formula_part whole = {TERM_EASY, 0, plan->sqrt + 1};
    const double share = part.lo == 0 && part.hi >= whole.hi
                             ? 1
                             : formula_part_cost(plan, part) / formula_part_cost(plan, whole);
    return share * 1.7 * pow(primes_about(plan->cbrt), 2) * EASY_LEAF_SECONDS * slowdown_of(plan) +
           layout_window_cost(layout, source, max_u64(part.lo, layout->easy_listed_end), part.hi);
}

void layout_costs(const struct formula_layout *layout, const struct sieve_source *source,
                  double costs[FORMULA_TERMS]) {
    const struct formula_part *parts = layout->parts;
    const struct hard_sweep sweep = layout_sweep(layout, source);
    costs[TERM_LEVELS] =
        primes_about((double)(parts[TERM_LEVELS].hi - parts[TERM_LEVELS].lo)) * LEVEL_SECONDS;
    costs[TERM_COFACTORS] = layout_slots_cost(layout, 0, layout->cofactor_slots);
    costs[TERM_EASY] = is_wanted(layout, TERM_EASY) ? easy_cost(layout, source) : 0;
    costs[TERM_B] = layout_b_cost(layout, source, parts[TERM_B].lo / PAGE_NUMBERS,
                                  parts[TERM_B].hi / PAGE_NUMBERS);
    costs[TERM_HARD] = hard_sweep_cost(&sweep);
}

// It does not count on the resident bitmap, which a second opinion leaves unread.
double layout_estimate(const struct sieve_source *source, const enum formula_weight weight,
                       const uint128_t x, const uint32_t parts) {
    struct formula_layout layout = {0};
    if (!formula_plan_choose(&layout.run.plan, &(struct formula_spec){.x = x, .weight = weight},
                             tuning_for(x))) {
        return 0;
    }
    arrange(&layout, source, NULL, false);
    fit(&layout, source, MEMORY_SHARE * source_likely_free_bytes(source), false);
    double costs[FORMULA_TERMS];
    layout_costs(&layout, source, costs);
    // Nearly every part classifies all the cofactors.
    double total = 1e-4 + (parts - 1) * (double)layout.cofactor_slots * COFACTOR_SECONDS;
    for (size_t term = 0; term < FORMULA_TERMS; term++) {
        total += costs[term];
    }
    return total / parts;
}
