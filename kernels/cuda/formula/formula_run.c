#include "kernels/cuda/formula/formula_run.h"

enum {
    SLICE_LEVELS = 1 << 20,
    B_CLAIM_PAGES = 1 << 24, // sieving so many takes a hundred times as long as their check
};

static struct sieve_source *source_of(const struct formula_run *run) {
    return run->formula->source;
}

static struct gpu *gpu_of(const struct formula_run *run) {
    return run->formula->source->gpu;
}

static bool is_sum(const struct formula_run *run) {
    return run->layout.run.plan.weight == WEIGHT_SUM;
}

static uint32_t primes_below(const struct formula_run *run, const uint64_t n) {
    return n == 0 ? 0 : source_primes_to(source_of(run), (uint32_t)(n - 1));
}

// `lo` is a multiple of 120.
static struct rank_window stretch_of(const struct rank_window *window, const uint64_t lo,
                                     const uint64_t hi, uint64_t *sums) {
    return (struct rank_window){window->entries + (lo - window->lo) / WORD32_NUMBERS, lo, hi, sums};
}

void run_open(struct formula_run *run, struct gpu_formula *formula, struct gpu_task *task,
              const struct formula_spec *spec, const bool is_check) {
    struct formula_layout *layout = &run->layout;
    run->formula = formula;
    run->task = task;
    run->windows = (struct windows){.source = formula->source, .layout = layout};
    run->table_sum = WHEEL_PRIMES_SUM;
    if (layout_choose(layout, formula->source, spec, is_check)) {
        run->memory = layout_allocate(layout, formula->source);
        layout->run.tables = formula->tables.start;
        layout_costs(layout, formula->source, run->costs);
        windows_begin(&run->windows, layout->run.table.ranks, 0,
                      layout->has_own_table ? layout->table_end : 0);
    }
}

// True if the run's tables of primes are ready. If not, it takes one slice toward that.
static bool make_tables(struct formula_run *run) {
    struct formula_layout *layout = &run->layout;
    struct gpu_run *device = &layout->run;
    if (!source_lists_through(source_of(run), layout->listed_through) ||
        !windows_ranked(&run->windows)) {
        return false;
    }
    if (is_sum(run) && run->weighed < layout->table_end) {
        const uint64_t lo = run->weighed;
        run->weighed = min_u64(lo + layout->batch_numbers, layout->table_end);
        const struct rank_window stretch =
            stretch_of(&(struct rank_window){.entries = device->table.ranks}, lo, run->weighed,
                       device->table_sums + lo / WORD32_NUMBERS);
        run->table_sum = rank_window_weigh(gpu_of(run), device, &stretch, run->table_sum);
        if (run->weighed < layout->table_end) {
            return false;
        }
    }
    windows_begin(&run->windows, NULL, 0, 0);
    device->root4_primes = source_primes_to(source_of(run), device->plan.root4);
    run_begin(gpu_of(run), device);
    return true;
}

// Each of these takes one slice of a part that is not empty, and returns true if it was the last.

static uint32_t table_primes_below(const struct formula_run *run, const uint64_t n) {
    if (n <= run->layout.listed_through + UINT64_C(1)) {
        return primes_below(run, n);
    }
    struct rank_entry entry;
    gpu_download(gpu_of(run), &entry, run->layout.run.table.ranks + (n - 1) / WORD32_NUMBERS,
                 sizeof entry);
    return rank_within(entry, rank_mask((uint32_t)((n - 1) % WORD32_NUMBERS)));
}

static bool sum_levels(struct formula_run *run, const struct formula_part part) {
    const struct gpu_run *device = &run->layout.run;
    const uint64_t hi = min_u64(part.hi, sigma_last_prime(&device->plan) + 1);
    const uint64_t first = max_u64(table_primes_below(run, min_u64(part.lo, hi)), FORMULA_K);
    const uint64_t end = max_u64(table_primes_below(run, hi), first);
    const uint64_t from = first + run->position;
    const uint64_t to = min_u64(from + SLICE_LEVELS, end);
    term_levels(gpu_of(run), device, (uint32_t)from, (uint32_t)to,
                part.lo == 0 && run->position == 0);
    run->position += SLICE_LEVELS;
    return to == end;
}

// D needs the codes too, so this runs for an empty part as well.
static bool sum_cofactors(struct formula_run *run, const struct formula_part part) {
    struct gpu *gpu = gpu_of(run);
    struct pace *pace = &run->formula->cofactor_pace;
    const struct formula_layout *layout = &run->layout;
    const uint64_t from = run->position;
    const double budget = pace_begin(pace, gpu);
    uint64_t slots = min_u64(layout->cofactor_slots - from, INT32_MAX);
    while (slots > 8 && layout_slots_cost(layout, from, from + slots) > budget) {
        slots = slots * 3 / 4;
    }
    const uint64_t to = min_u64(from + divide_up(slots, 8) * 8, layout->cofactor_slots);
    cofactors_classify(gpu, &layout->run, from, to);
    const uint64_t first = max_u64(from, long_wheel_bits_through(part.lo));
    const uint64_t end = min_u64(to, long_wheel_bits_through(part.hi));
    if (first < end) {
        term_phi0(gpu, &layout->run, first, end);
        term_c_composites(gpu, &layout->run, first, end);
    }
    const double cost = layout_slots_cost(layout, from, to);
    pace_end(pace, gpu, cost);
    run->cost_done += cost;
    run->position = to;
    return to == layout->cofactor_slots;
}

// Takes the window of arguments that starts at `lo`, or else one slice toward it.
static bool has_easy_window(struct formula_run *run, const uint64_t lo, const uint64_t end) {
    const struct formula_layout *layout = &run->layout;
    struct easy_progress *easy = &run->easy;
    if (lo < layout->easy_listed_end) {
        const uint64_t hi = min_u64(end, layout->easy_listed_end);
        easy->window = (struct rank_window){layout->run.list.ranks, 0, hi, NULL};
        if (!is_sum(run)) {
            easy->batch.base = 0 - (uint128_t)primes_below(run, lo);
            const bool is_wanted = hi < end || !layout->is_whole;
            easy->found = is_wanted ? easy->batch.base + primes_below(run, hi) : 0;
        }
        return true;
    }
    const uint64_t hi = min_u64(end, lo + layout->window_numbers);
    if (run->windows.ranked.hi <= lo) {
        windows_begin(&run->windows, layout->window_entries, lo, hi);
    }
    if (!windows_ranked(&run->windows)) {
        return false;
    }
    easy->window = run->windows.ranked;
    if (!is_sum(run)) {
        easy->batch.base = easy->found;
        easy->found += run->windows.primes;
    }
    run->cost_done += layout_window_cost(layout, source_of(run), lo, hi);
    return true;
}

// Moves on to the next levels, and after the last of them to the next arguments. False if it could
// only take a slice toward their window.
static bool has_easy_batch(struct formula_run *run, const struct formula_part part) {
    struct sieve_source *source = source_of(run);
    const struct formula_layout *layout = &run->layout;
    const struct formula_plan *plan = &layout->run.plan;
    struct easy_progress *easy = &run->easy;
    struct easy_batch *batch = &easy->batch;
    if (batch->last == easy->last_level) {
        const uint64_t lo = max_u64(batch->window.hi, part.lo);
        if (lo >= easy->window.hi && !has_easy_window(run, lo, part.hi)) {
            return false;
        }
        const uint64_t hi = min_u64(min_u64(part.hi, easy->window.hi), lo + layout->batch_numbers);
        batch->window = stretch_of(&easy->window, lo, hi, layout->batch_sums);
        if (is_sum(run)) {
            batch->base = easy->found;
            easy->found += rank_window_weigh(source->gpu, &layout->run, &batch->window,
                                             lo == 0 ? WHEEL_PRIMES_SUM : 0);
        }
        batch->last = FORMULA_K;
        easy->long_levels = source_primes_to(source, layout->last_long_prime);
        easy->last_level =
            (uint32_t)max_u64(source_primes_to(source, easy_last_prime(plan, lo)), FORMULA_K);
    }
    batch->first = batch->last;
    batch->last = (uint32_t)min_u64(batch->first + layout->batch_levels, easy->last_level);
    batch->has_long_primes = batch->first < easy->long_levels;
    if (batch->has_long_primes) {
        batch->last = (uint32_t)min_u64(batch->last, easy->long_levels);
    }
    const uint32_t last_of_c = source_primes_to(source, plan->x_star);
    batch->last_of_c = (uint32_t)min_u64(max_u64(last_of_c, batch->first), batch->last);
    easy->tiles = term_ac_plan(source->gpu, &layout->run, batch);
    easy->tile = 0;
    return true;
}

static bool sum_easy_leaves(struct formula_run *run, const struct formula_part part) {
    struct gpu *gpu = gpu_of(run);
    struct pace *pace = &run->formula->easy_pace;
    const struct gpu_run *device = &run->layout.run;
    struct easy_progress *easy = &run->easy;
    const struct easy_batch *batch = &easy->batch;
    if (easy->tile == easy->tiles && !has_easy_batch(run, part)) {
        return false;
    }
    const double each = easy_tile_seconds(&device->plan, batch->window.lo);
    const uint32_t count =
        (uint32_t)items_within(pace_begin(pace, gpu), each, easy->tiles - easy->tile);
    term_ac_tiles(gpu, device, batch, easy->tile, count);
    pace_end(pace, gpu, count * each);
    run->cost_done += count * each;
    easy->tile += count;
    return easy->tile == easy->tiles && batch->last == easy->last_level &&
           batch->window.hi == part.hi;
}

// The greatest p whose x / p lies in or after a page.
static uint64_t b_prime_at(const struct formula_plan *plan, const uint64_t page) {
    return b_last_prime_reaching(plan, page * PAGE_NUMBERS);
}

// The primes from `least` on serve the pages before this one.
static uint64_t b_end_page(const struct formula_plan *plan, const uint64_t least,
                           const uint64_t end) {
    return least <= b_prime_at(plan, end) + 1 ? end
                                              : formula_quotient(plan->x, least - 1) / PAGE_NUMBERS;
}

// Finds the primes whose x / p lies in the next page, or else takes one slice toward them. They
// fall as the pages rise, so a window of them ends at the greatest that is still wanted.
static bool has_b_primes(struct formula_run *run, const uint64_t end, struct rank_window *primes) {
    const struct formula_layout *layout = &run->layout;
    const struct formula_plan *plan = &layout->run.plan;
    const struct rank_window *ranked = &run->windows.ranked;
    const uint64_t greatest = b_prime_at(plan, run->position);
    const uint64_t least = b_prime_at(plan, end) + 1;
    if (greatest < layout->b_listed_end || greatest < least) {
        *primes = (struct rank_window){layout->run.list.ranks, 0, greatest + 1, NULL};
        return true;
    }
    if (greatest >= ranked->hi || b_end_page(plan, ranked->lo, end) <= run->position) {
        const uint64_t hi = (greatest / PAGE_NUMBERS + 1) * PAGE_NUMBERS;
        const uint64_t lo = max_u64(hi - min_u64(hi, layout->window_numbers), least);
        windows_begin(&run->windows, layout->window_entries, lo / PAGE_NUMBERS * PAGE_NUMBERS, hi);
    }
    *primes = *ranked;
    return windows_ranked(&run->windows);
}

static uint64_t resident_rank(struct sieve_source *source, const uint64_t page) {
    uint64_t rank = 0;
    gpu_download(source->gpu, &rank, source->resident_ranks + page, sizeof rank);
    return rank;
}

static void begin_b(struct formula_run *run, const struct formula_part part) {
    struct b_progress *b = &run->b;
    run->position = part.lo / PAGE_NUMBERS;
    if (part.lo == 0) {
        b->base_rank = WHEEL_PRIMES;
        b->sum = WHEEL_PRIMES_SUM;
    } else if (run->position < run->layout.resident_pages) {
        b->rank = resident_rank(source_of(run), run->position);
        b->base_rank = 0 - b->rank;
    }
    b->range = (struct scan_spec){.lo = part.lo, .hi = part.hi - 1};
    b->sieve = source_plan(source_of(run), run->task, &b->range);
    b->claimed = (struct claim){part.lo, part.lo, 0};
}

// Answers the arguments in a bitmap, and moves past it.
static void answer_b(struct formula_run *run, const struct gpu_window bitmap, const uint64_t end,
                     const struct rank_window *primes) {
    struct sieve_source *source = source_of(run);
    const struct formula_layout *layout = &run->layout;
    struct b_progress *b = &run->b;
    const uint64_t first = bitmap.first_page, rank_before = b->rank;
    const bool is_resident = first < layout->resident_pages;
    const struct b_window window = {
        bitmap, is_resident ? source->resident_ranks + first : source->window_ranks.start,
        layout->run.page_sums, is_sum(run) ? b->sum : b->base_rank};
    run->position += bitmap.pages;
    if (!is_resident) {
        b->rank = windows_rank_pages(&run->windows, bitmap, b->rank);
    } else if (layout->is_windowed || !layout->is_whole || is_sum(run) ||
               end > layout->resident_pages) {
        b->rank = resident_rank(source, run->position);
    }
    if (is_sum(run)) {
        b->sum += (uint128_t)first * PAGE_NUMBERS * (b->rank - rank_before) +
                  bitmap_weigh(source->gpu, &layout->run, &bitmap);
    }
    term_b(source->gpu, &layout->run, &window, primes);
    const double cost = layout_b_cost(layout, source, first, run->position);
    if (is_resident) {
        pace_end(&source->read_pace, source->gpu, cost);
    }
    run->cost_done += cost;
}

static bool sum_b(struct formula_run *run, const struct formula_part part) {
    struct sieve_source *source = source_of(run);
    const struct formula_plan *plan = &run->layout.run.plan;
    struct b_progress *b = &run->b;
    if (b->sieve.task == NULL) {
        begin_b(run, part);
    }
    const uint64_t first = run->position, end = part.hi / PAGE_NUMBERS;
    struct rank_window primes;
    if ((first >= run->layout.resident_pages && !source_prepare(source, &b->sieve, first)) ||
        !has_b_primes(run, end, &primes)) {
        return false;
    }
    // Most primes land in the first few pages, so a slice is bounded by its primes too.
    const double high = (double)b_prime_at(plan, first);
    const double span =
        pace_begin(&source->read_pace, source->gpu) / b_prime_seconds(plan) * log(high);
    const uint64_t least = max_u64((uint64_t)fmax(high - span, 0), primes.lo);
    const uint64_t pages = max_u64(b_end_page(plan, least, end), first + 1) - first;
    const struct gpu_window bitmap = windows_bitmap(
        &run->windows, first, is_sum(run) ? min_u64(pages, MAX_WEIGHED_PAGES) : pages);
    if (bitmap.pages == 0) {
        return false;
    }
    answer_b(run, bitmap, end, &primes);
    const struct claim all = {part.lo, run->position * PAGE_NUMBERS, b->rank + b->base_rank};
    if (all.hi == part.hi || (all.hi - b->claimed.hi) / PAGE_NUMBERS >= B_CLAIM_PAGES) {
        run->windows.claim = (struct claim){b->claimed.hi, all.hi, all.primes - b->claimed.primes};
        b->claimed = all;
    }
    return all.hi == part.hi;
}

static uint32_t hard_levels_to(const struct formula_run *run, const uint32_t prime) {
    return (uint32_t)max_u64(source_primes_to(source_of(run), prime), FORMULA_K) - FORMULA_K;
}

// False if no level has a leaf from here on.
static bool next_hard_slice(struct formula_run *run, const struct hard_sweep *sweep,
                            const double budget) {
    const struct formula_plan *plan = sweep->plan;
    struct hard_slice *slice = &run->slice;
    const uint64_t word = max_u64(run->position, sweep->first_word), lo = word * WORD32_NUMBERS;
    const uint32_t last_with_leaves = hard_last_prime(plan, lo);
    const uint32_t later = hard_levels_to(run, last_with_leaves);
    if (later == 0) {
        return false;
    }
    run->position = hard_slice_take(slice, sweep, word, budget, later);
    const uint32_t last = lo <= plan->root4
                              ? plan->root4
                              : hard_last_sieving_prime(plan, lo, run->position * WORD32_NUMBERS);
    const uint32_t long_prime = slice->bands[0].long_prime;
    slice->later_levels = later;
    slice->levels =
        last >= last_with_leaves ? later : (uint32_t)min_u64(hard_levels_to(run, last) + 1, later);
    slice->short_levels =
        long_prime == 0 ? slice->levels
                        : (uint32_t)min_u64(hard_levels_to(run, long_prime) + 1, slice->levels);
    return true;
}

static bool sum_hard_leaves(struct formula_run *run, const struct formula_part part) {
    struct sieve_source *source = source_of(run);
    struct pace *pace = &run->formula->hard_pace;
    const struct hard_sweep sweep = layout_sweep(&run->layout, source);
    struct hard_slice *slice = &run->slice;
    const double budget = pace_begin(pace, source->gpu);
    double cost = 0;
    bool is_last = false;
    // Room for tallies, or for paused segments, may keep a launch far below the budget.
    for (uint32_t launches = 0; launches < 4 && !is_last && cost < budget / 2; launches++) {
        is_last = slice->to == slice->levels && !next_hard_slice(run, &sweep, budget);
        if (!is_last) {
            cost += hard_slice_next_levels(slice, &sweep, budget);
            term_d(source->gpu, &run->layout.run, slice, source->workspace.start);
            is_last = slice->to == slice->levels && run->position * WORD32_NUMBERS == part.hi;
        }
    }
    pace_end(pace, source->gpu, cost);
    run->cost_done += cost;
    return is_last;
}

static bool has_work(const struct formula_run *run) {
    const struct formula_part part = run->layout.parts[run->term];
    return run->term == TERM_COFACTORS ? run->layout.cofactor_slots != 0 : part.lo < part.hi;
}

static void slice_term(struct formula_run *run) {
    static bool (*const terms[FORMULA_TERMS])(struct formula_run * run, struct formula_part) = {
        sum_levels, sum_cofactors, sum_easy_leaves, sum_b, sum_hard_leaves};
    while (!run_is_done(run) && !has_work(run)) {
        run->term++;
    }
    if (!run_is_done(run) && terms[run->term](run, run->layout.parts[run->term])) {
        run->term++;
        run->cost_done = 0;
        run->position = 0;
        windows_begin(&run->windows, NULL, 0, 0);
    }
}

void run_take_slice(struct formula_run *run) {
    run->has_tables = run->has_tables || make_tables(run);
    if (run->has_tables) {
        // A whole count's levels are too little work for a step of their own.
        const bool is_brief = run->term == TERM_LEVELS && run->layout.is_whole;
        slice_term(run);
        if (is_brief && run->term == TERM_COFACTORS) {
            slice_term(run);
        }
    }
}

double run_cost_before(const struct formula_run *run, const enum formula_term term) {
    double cost = 0;
    for (enum formula_term earlier = 0; earlier < term; earlier++) {
        cost += run->costs[earlier];
    }
    return cost;
}

double run_cost_done(const struct formula_run *run) {
    return run_cost_before(run, run->term) +
           (run_is_done(run) ? 0 : fmin(run->cost_done, run->costs[run->term]));
}

static struct formula_sums download_sums(const struct formula_run *run) {
    struct formula_sums sums;
    gpu_download(gpu_of(run), &sums, run->layout.run.sums, sizeof sums);
    return sums;
}

// The rule of formula_records_total, for parts that all begin at 0.
void run_get_result(const struct formula_run *run, struct formula_result *result) {
    const struct formula_plan *plan = &run->layout.run.plan;
    const struct formula_sums sums = download_sums(run);
    *result = (struct formula_result){0};
    for (enum formula_term term = 0; term < FORMULA_TERMS; term++) {
        formula_sums_add(result, &sums.terms[term]);
    }
    result->sigma += sigma_of_root(sums.weight_to_y + sums.b_leaves);
    if (gpu_ok(gpu_of(run)) && !formula_lift(result, plan->weight, plan->x)) {
        gpu_fail(gpu_of(run), BACKEND_FAILED, "the formula's result lies outside its proven bound");
    }
}

void run_fill_records(const struct formula_run *run, struct formula_record records[FORMULA_TERMS]) {
    const struct formula_sums sums = download_sums(run);
    struct formula_record *hard = &records[TERM_HARD];
    for (enum formula_term term = 0; term < FORMULA_TERMS; term++) {
        records[term].sums = sums.terms[term];
    }
    records[TERM_LEVELS].tallies[0].found = sums.weight_to_y;
    records[TERM_EASY].tallies[TALLY_OF_A] = (struct formula_tally){run->easy.found, sums.a_leaves};
    records[TERM_EASY].tallies[TALLY_OF_C] = (struct formula_tally){run->easy.found, sums.c_leaves};
    records[TERM_B].tallies[0] = (struct formula_tally){
        is_sum(run) ? run->b.sum : run->b.rank + run->b.base_rank, sums.b_leaves};
    if (hard->part.lo < hard->part.hi && hard->tally_count > FORMULA_K) {
        gpu_download(gpu_of(run), hard->tallies + FORMULA_K, run->layout.run.hard_tallies,
                     (hard->tally_count - FORMULA_K) * sizeof *hard->tallies);
        for (uint32_t i = hard->carried; i < hard->tally_count; i++) {
            hard->tallies[i].found = 0;
        }
    }
    for (enum formula_term term = 0; term < FORMULA_TERMS; term++) {
        formula_record_wrap(&records[term]);
    }
}
