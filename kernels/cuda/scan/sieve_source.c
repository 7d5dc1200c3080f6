#include "kernels/cuda/scan/sieve_source.h"

#include "kernels/cuda/sieve/sieves.h"
#include "kernels/math/roots.h"
#include "kernels/math/wide/primality.h"

enum {
    PRIMES_BELOW_2_32 = 203280221,
    LIST_PAGES = UINT32_MAX / PAGE_NUMBERS + 1,
    LIST_GROUPS = PRIMES_BELOW_2_32 / PRIME_GROUP + 1,
    SEED_GROUPS = SMALL_PRIMES / PRIME_GROUP + 1,
    USUAL_LIST_CAPACITY = 100000, // for estimates: a list's window is no longer than its buffer
    MAX_LIST_MARKED_PAGES = 8192, // a list may pause for long, so it keeps less
    MARKED_SHARE = 4,             // of the free memory, for one scan's marks
};

#define MIN_WORKSPACE (UINT64_C(16) << 20)
#define MAX_WORKSPACE (UINT64_C(232) << 20)

// The primes below 2^16 come from the host. They can sieve all the others.
static void seed_list(struct sieve_source *source) {
    const size_t rank_bytes = (size_t)LIST_PAGES * PAGE_BYTES * 2;
    const size_t group_bytes = LIST_GROUPS * sizeof(uint32_t);
    const size_t low_bytes = (size_t)LIST_GROUPS * PRIME_GROUP * sizeof(uint16_t);
    source->list_memory =
        gpu_allocate(source->gpu, MEMORY_LASTING,
                     rank_bytes + group_bytes + sizeof source->small_primes + low_bytes,
                     "allocating the primes below 2^32");
    if (!gpu_ok(source->gpu)) {
        return;
    }
    struct prime_list *list = &source->list;
    list->ranks = source->list_memory.start;
    list->low_bits = (uint16_t *)(list->ranks + rank_bytes / sizeof *list->ranks);
    list->group_starts = (uint32_t *)(list->low_bits + low_bytes / sizeof *list->low_bits);
    list->small = list->group_starts + LIST_GROUPS;

    uint16_t low_bits[SMALL_PRIMES];
    uint32_t group_starts[SEED_GROUPS];
    const struct prime_list seed = {.low_bits = low_bits, .group_starts = group_starts};
    for (uint32_t i = 0, prime = 2; i < SMALL_PRIMES; i++, prime = (uint32_t)next_prime(prime)) {
        source->small_primes[i] = prime;
        prime_put(&seed, i, prime);
    }
    gpu_upload(source->gpu, list->small, source->small_primes, sizeof source->small_primes);
    gpu_upload(source->gpu, list->low_bits, low_bits, sizeof low_bits);
    gpu_upload(source->gpu, list->group_starts, group_starts, sizeof group_starts);
    source->listed_primes = WHEEL_PRIMES;
}

void source_open(struct sieve_source *source, struct gpu *gpu,
                 const struct backend_config *config) {
    source->gpu = gpu;
    source->simple = config->simple_kernel;
    pace_init(&source->sieve_pace, gpu);
    pace_init(&source->read_pace, gpu);
    pace_init(&source->huge_pace, gpu);

    const uint64_t share =
        min_u64(max_u64(gpu->info.memory_free / 32, MIN_WORKSPACE), MAX_WORKSPACE);
    const uint64_t pages = share / PAGE_BYTES;
    source->workspace =
        gpu_allocate(gpu, MEMORY_LASTING, pages * PAGE_BYTES, "allocating the workspace");
    // A scan for gaps keeps its table there too.
    source->window_ranks = gpu_allocate(
        gpu, MEMORY_LASTING, max_u64(pages + 1, GAP_SLOTS) * sizeof(uint64_t), "allocating ranks");
    source->capped = config->window_bytes != 0;
    source->window_pages =
        (uint32_t)(source->capped ? min_u64(divide_up(config->window_bytes, PAGE_BYTES), pages)
                                  : pages);
    source->list_reach = UINT32_MAX;
    seed_list(source);
    tile_sieve_open(&source->tiles, gpu, source->small_primes, &source->list);
}

void source_close(struct sieve_source *source, struct gpu *gpu) {
    tile_sieve_close(&source->tiles, gpu);
    gpu_release(gpu, &source->workspace);
    gpu_release(gpu, &source->window_ranks);
    gpu_release(gpu, &source->list_memory);
    gpu_release(gpu, &source->resident);
}

bool source_lists_through(struct sieve_source *source, const uint64_t n) {
    const uint64_t listed = source->listed_pages;
    if (n / PAGE_NUMBERS < listed) {
        return true;
    }
    const uint64_t wanted = min_u64(max_u64(n / PAGE_NUMBERS + 1, 2 * listed), LIST_PAGES);
    const struct gpu_window window = source_sieve(source, listed, wanted - listed, NULL);
    const struct selection all = all_primes_of(window);
    uint64_t *ranks = source->window_ranks.start;
    rank_pages(source->gpu, &all, source->listed_primes, ranks);
    enter_primes(source->gpu, &window, ranks, &source->list);
    uint64_t primes = 0;
    gpu_download(source->gpu, &primes, ranks + window.pages, sizeof primes);
    if (gpu_ok(source->gpu)) {
        source->listed_pages += window.pages;
        source->listed_primes = primes;
    }
    return false;
}

// The last page's end lies past 2^64.
static uint64_t last_number_of_pages(const uint64_t first_page, const uint64_t pages) {
    return add_saturating((first_page + pages - 1) * PAGE_NUMBERS, PAGE_NUMBERS - 1);
}

bool source_can_sieve(struct sieve_source *source, const uint64_t last_page) {
    const uint64_t root = square_root(last_number_of_pages(last_page, 1));
    return root <= SMALL_PRIMES_REACH || source_lists_through(source, root);
}

uint32_t source_primes_to(struct sieve_source *source, const uint32_t n) {
    if (n <= SMALL_PRIMES_REACH) {
        return small_primes_to(source->small_primes, n);
    }
    struct rank_entry entry;
    gpu_download(source->gpu, &entry, source->list.ranks + n / WORD32_NUMBERS, sizeof entry);
    return rank_within(entry, rank_mask(n % WORD32_NUMBERS));
}

// The cost model, in seconds on an H100.

#define TILE_PAGE_SECONDS 1.1e-8    // for all but the wheel and far primes
#define WHEEL_VISIT_SECONDS 1.5e-12 // a wheel prime, in one tile
#define FAR_HIT_SECONDS 3e-12
#define FAR_VISIT_SECONDS 6e-12
#define FAR_PASS_SECONDS 5e-5
#define HUGE_HIT_SECONDS 4.5e-11
#define HUGE_VISIT_SECONDS 7e-12
#define SIMPLE_PAGE_SECONDS 3e-6
#define SIMPLE_VISIT_SECONDS 1.6e-11
#define TEST_BIT_SECONDS 4.5e-12    // a test to base 2, for each bit of the number
#define WIDE_TEST_BIT_SECONDS 6e-12 // the same past 2^64
#define LOAN_BYTE_SECONDS 1e-12     // to take memory from the driver and give it back

// What decides the cost of a window.
struct sieve_work {
    double depth;  // of its listed sieving primes
    double tested; // the height of its numbers, or 0 if the sieve leaves nothing to test
};

double source_read_cost(const double pages) {
    return pages * 2.5e-9;
}

static double test_cost(const double height) {
    return log2(height) * (height <= 0x1p64 ? TEST_BIT_SECONDS : WIDE_TEST_BIT_SECONDS);
}

// By Mertens's theorem, 0.56 / ln(depth) of all numbers survive.
static double survivors_per_page(const double depth) {
    return PAGE_NUMBERS * 0.5615 / log(depth);
}

static double page_test_cost(const struct sieve_work work) {
    if (work.tested == 0) {
        return 0;
    }
    // What a prime costs besides, in tests to base 2.
    const double confirming = work.tested <= 0x1p64                     ? 4
                              : work.tested < (double)MAX_PROVED_NUMBER ? 24
                                                                        : 2.5;
    return test_cost(work.tested) *
           (survivors_per_page(work.depth) + confirming * PAGE_NUMBERS / log(work.tested));
}

static uint64_t pages_of_tiles(const struct sieve_source *source, const uint64_t tiles) {
    return max_u64(tiles * source->tiles.rows * ROW_BYTES / PAGE_BYTES, 1);
}

// So many pages give each multiprocessor a tile.
static uint64_t wave_pages(const struct sieve_source *source) {
    return source->simple ? 1 : pages_of_tiles(source, source->gpu->multiprocessors);
}

// So that no multiprocessor idles through the last wave.
static uint64_t whole_waves(const struct sieve_source *source, const uint64_t pages) {
    const uint64_t wave = wave_pages(source);
    return wave > 1 && pages > wave ? pages / wave * wave : pages;
}

static double hit_bytes(const struct sieve_source *source, const double depth) {
    return source->simple ? 0 : tile_sieve_hit_bytes(&source->tiles, depth);
}

static double page_hit_cost(const struct sieve_source *source, const double depth) {
    return hit_bytes(source, depth) / sizeof(uint32_t) * FAR_HIT_SECONDS;
}

static double page_tile_cost(const struct sieve_source *source, const double depth) {
    const double primes = primes_about(depth);
    if (source->simple) {
        return SIMPLE_PAGE_SECONDS + primes * SIMPLE_VISIT_SECONDS;
    }
    const double tiles = (double)PAGE_BYTES / ROW_BYTES / source->tiles.rows;
    const double near = hit_bytes(source, depth) == 0 ? primes : source->tiles.wheel_end;
    return TILE_PAGE_SECONDS + tiles * near * WHEEL_VISIT_SECONDS;
}

// The part that does not shrink with the window.
static double far_pass_cost(const struct sieve_source *source, const double depth) {
    return hit_bytes(source, depth) == 0
               ? 0
               : FAR_PASS_SECONDS + primes_about(depth) * FAR_VISIT_SECONDS;
}

// Less than a wave takes as long as a whole one, and the last tests leave most of the card idle.
static double window_cost(const struct sieve_source *source, const struct sieve_work work,
                          const double pages) {
    const double idle_pages = fmin(pages + 8, 48);
    return fmax(pages, (double)wave_pages(source)) * page_tile_cost(source, work.depth) +
           pages * page_hit_cost(source, work.depth) + far_pass_cost(source, work.depth) +
           (pages + idle_pages) * page_test_cost(work);
}

// For the huge primes in (from, to] to mark so many pages, not counting their own sieve.
static double huge_cost(const struct sieve_source *source, const double from, const double to,
                        const double pages) {
    const double visit = source->simple ? 4 * SIMPLE_VISIT_SECONDS : HUGE_VISIT_SECONDS;
    const double hits = pages * PAGE_NUMBERS * FAR_HIT_SHARE * log(log(to) / log(from));
    return (to - from) / log(to) * visit + hits * HUGE_HIT_SECONDS;
}

// The most pages whose hits fit: beside them in the workspace, or else in the loan.
static uint64_t far_pages(const struct sieve_source *source, const double hit_bytes,
                          const double loan_bytes) {
    const double pages =
        fmax((double)source->workspace.bytes / (PAGE_BYTES + hit_bytes), loan_bytes / hit_bytes);
    return min_u64((uint64_t)fmin(pages, source->window_pages),
                   pages_of_tiles(source, source->tiles.far_tiles));
}

// The loan at which taking more would cost as much as the passes that it saves, or 0.
static double loan_wanted(const struct sieve_source *source, const struct scan_spec *spec,
                          const double depth, const double pages) {
    const double each = hit_bytes(source, depth);
    if (each == 0 || spec->goal == SCAN_LIST || spec->partial) {
        return 0;
    }
    const double best = sqrt(far_pass_cost(source, depth) * pages * each / LOAN_BYTE_SECONDS);
    const double bytes = fmin(best, each * fmin(pages, (double)far_pages(source, each, INFINITY)));
    return bytes > 1.5 * (double)source->workspace.bytes ? bytes + each : 0;
}

// The most pages that a window can have, of those that are wanted.
static uint32_t slice_pages(const struct sieve_source *source, const struct sieve_work work,
                            const double budget, const double loan_bytes, const uint64_t wanted) {
    const double each = hit_bytes(source, work.depth);
    const double page_cost = page_tile_cost(source, work.depth) + page_hit_cost(source, work.depth);
    uint64_t pages = items_within(budget, page_cost, UINT32_MAX);
    pages = items_within(budget, page_test_cost(work), max_u64(pages, wave_pages(source)));
    if (each != 0) {
        pages = min_u64(pages, far_pages(source, each, loan_bytes));
    }
    return (uint32_t)(pages < wanted ? whole_waves(source, pages) : wanted);
}

static uint64_t root_through(const struct scan_spec *spec, const uint64_t first_page,
                             const uint64_t pages) {
    return wide_square_root(spec->base +
                            min_u64(last_number_of_pages(first_page, pages), spec->hi));
}

static double height_of(const struct scan_spec *spec) {
    return (double)(spec->base + spec->hi);
}

static uint64_t pages_of(const struct scan_spec *spec) {
    return spec->hi / PAGE_NUMBERS + 1 - spec->lo / PAGE_NUMBERS;
}

// The most that a window of the scan is likely to be asked for.
static uint64_t usual_pages(const struct scan_spec *spec) {
    const double listed = USUAL_LIST_CAPACITY * log(height_of(spec)) / PAGE_NUMBERS;
    const bool is_short = spec->goal == SCAN_LIST && scan_is_plain(spec);
    return min_u64(pages_of(spec), is_short                  ? (uint64_t)listed
                                   : spec->goal == SCAN_LIST ? MAX_LIST_PAGES
                                                             : MAX_WINDOW_PAGES);
}

// A prime p strikes one in p of a window's survivors, so it pays until testing those would cost
// less than its visit.
static uint64_t depth_of(const struct sieve_source *source, const struct scan_spec *spec) {
    const uint64_t root = wide_square_root(spec->base + spec->hi);
    if (!spec->partial) {
        return root;
    }
    const struct sieve_work usual = {1e8, height_of(spec)};
    const double pages = fmin((double)usual_pages(spec), SLICE_SECONDS / page_test_cost(usual));
    const double saved = survivors_per_page(usual.depth) * test_cost(usual.tested);
    const double depth =
        source->simple ? saved / SIMPLE_VISIT_SECONDS : pages * saved / FAR_VISIT_SECONDS;
    return min_u64((uint64_t)fmin(fmax(depth, SMALL_PRIMES_REACH), source->list_reach), root);
}

static struct sieve_work work_of(const struct sieve_source *source, const struct scan_spec *spec,
                                 const uint64_t depth, const uint64_t root) {
    return (struct sieve_work){(double)min_u64(min_u64(depth, root), source->list_reach),
                               depth < root ? height_of(spec) : 0};
}

static uint64_t max_marked_pages(const struct sieve_source *source, const struct scan_spec *spec) {
    const uint64_t most = source->capped            ? source->window_pages
                          : spec->goal == SCAN_LIST ? MAX_LIST_MARKED_PAGES
                                                    : MAX_MARKED_PAGES;
    return pages_of(spec) <= most ? pages_of(spec) : whole_waves(source, most);
}

double source_likely_free_bytes(const struct sieve_source *source) {
    const uint64_t held =
        source->workspace.bytes + source->list_memory.bytes + source->resident_pages * PAGE_BYTES;
    return fmax((double)source->gpu->info.memory_free - (double)held, 0);
}

// Of the listed primes and the tests.
static double listed_cost(const struct sieve_source *source, const struct scan_spec *spec,
                          const double pages) {
    const struct sieve_work work =
        work_of(source, spec, depth_of(source, spec), wide_square_root(spec->base + spec->hi));
    const double loan = fmin(loan_wanted(source, spec, work.depth, pages),
                             source_likely_free_bytes(source) / LOAN_SHARE);
    const double window =
        fmin(pages, slice_pages(source, work, SLICE_SECONDS, loan, usual_pages(spec)));
    return pages / window * window_cost(source, work, window) + loan * LOAN_BYTE_SECONDS;
}

double source_sieve_cost(const struct sieve_source *source, const uint64_t hi, const double pages) {
    return listed_cost(source, &(struct scan_spec){.hi = hi}, pages);
}

// Of the huge primes up to `depth`, for one marked window.
static double marking_cost(const struct sieve_source *source, const uint64_t depth,
                           const double pages) {
    if (depth <= source->list_reach) {
        return 0;
    }
    const uint64_t at_hand = max_u64(source->resident_pages * PAGE_NUMBERS, source->list_reach);
    const double fresh_pages = depth > at_hand ? (double)(depth - at_hand) / PAGE_NUMBERS : 0;
    return huge_cost(source, source->list_reach, (double)depth, pages) +
           (fresh_pages == 0 ? 0 : source_sieve_cost(source, depth, fresh_pages));
}

double source_scan_cost(const struct sieve_source *source, const struct scan_spec *spec) {
    const double pages = (double)pages_of(spec);
    const double share = source_likely_free_bytes(source) / MARKED_SHARE / PAGE_BYTES + 1;
    const double windows = ceil(pages / fmin((double)max_marked_pages(source, spec), share));
    return listed_cost(source, spec, pages) +
           windows * marking_cost(source, depth_of(source, spec), pages / windows);
}

// Sieving.

static struct gpu_window resident_window(const struct sieve_source *source,
                                         const uint64_t first_page, const uint64_t pages) {
    return (struct gpu_window){first_page, (uint32_t)pages,
                               (uint64_t *)source->resident.start + first_page * PAGE_WORDS};
}

// `order` comes with its first page, and with whatever else the caller has to say.
static struct gpu_window run_sieve(struct sieve_source *source, const struct scan_spec *spec,
                                   const uint64_t depth, struct sieve_order order,
                                   const uint64_t wanted) {
    struct gpu *gpu = source->gpu;
    struct gpu_window *window = &order.window;
    struct window_totals *totals = order.count;
    uint64_t limit = min_u64(wanted, MAX_WINDOW_PAGES);
    struct sieve_work work =
        work_of(source, spec, depth, root_through(spec, window->first_page, limit));
    const bool counts_in_tiles = totals != NULL && !source->simple && work.tested == 0;
    const bool in_workspace = window->words == NULL;
    const bool needs_words =
        !counts_in_tiles || order.huge_marks != NULL || hit_bytes(source, work.depth) != 0;
    if ((source->capped || (in_workspace && needs_words)) && limit > source->window_pages) {
        limit = whole_waves(source, source->window_pages);
    }
    const double budget = pace_begin(&source->sieve_pace, gpu);
    window->pages = slice_pages(source, work, budget, (double)gpu->loan.bytes, limit);
    work = work_of(source, spec, depth, root_through(spec, window->first_page, window->pages));

    const size_t taken = in_workspace && needs_words ? (size_t)window->pages * PAGE_BYTES : 0;
    const bool has_loan = gpu->loan.bytes > source->workspace.bytes - taken;
    window->words = in_workspace ? source->workspace.start : window->words;
    order.room = has_loan ? gpu->loan.start : (uint8_t *)source->workspace.start + taken;
    order.room_bytes = has_loan ? gpu->loan.bytes : source->workspace.bytes - taken;
    order.base = spec->base;
    order.lo = spec->lo;
    order.hi = spec->hi;
    order.count = counts_in_tiles ? totals : NULL;
    order.primes = source_primes_to(source, (uint32_t)work.depth);
    if (source->simple) {
        simple_sieve_run(gpu, &source->list, &order);
    } else {
        tile_sieve_run(&source->tiles, gpu, &source->list, &order);
    }
    if (work.tested != 0) {
        survivors_test(gpu, window, spec);
    }
    if (totals != NULL && !counts_in_tiles) {
        reduce_totals(gpu, &(struct selection){*window, *spec, 0}, totals);
    }
    pace_end(&source->sieve_pace, gpu, window_cost(source, work, window->pages));
    return *window;
}

struct gpu_window source_sieve(struct sieve_source *source, const uint64_t first_page,
                               const uint64_t pages, uint64_t *words) {
    return run_sieve(source, &(struct scan_spec){.hi = UINT64_MAX}, UINT32_MAX,
                     (struct sieve_order){.window = {first_page, 0, words}}, pages);
}

static uint64_t end_of(const struct gpu_window *window) {
    return window->first_page + window->pages;
}

struct gpu_window source_scan(struct sieve_source *source, const struct sieve_plan *plan,
                              const uint64_t first_page, uint64_t pages,
                              struct window_totals *totals) {
    const struct gpu_window *marked = &plan->marked;
    struct sieve_order order = {.window = {first_page, 0, NULL}, .count = totals};
    if (marked->pages != 0) {
        order.huge_marks = marked->words + (first_page - marked->first_page) * PAGE_WORDS;
        pages = min_u64(pages, end_of(marked) - first_page);
    }
    return run_sieve(source, plan->spec, plan->depth, order, pages);
}

struct sieve_plan source_plan(const struct sieve_source *source, struct gpu_task *task,
                              const struct scan_spec *spec) {
    return (struct sieve_plan){.task = task, .spec = spec, .depth = depth_of(source, spec)};
}

static void begin_marking(struct sieve_source *source, struct sieve_plan *plan,
                          const uint64_t page) {
    struct gpu *gpu = source->gpu;
    struct gpu_memory *memory = &plan->task->memory;
    if (memory->start == NULL) {
        const uint64_t share = gpu_free_bytes(gpu) / MARKED_SHARE / PAGE_BYTES + 1;
        const uint64_t pages = min_u64(max_marked_pages(source, plan->spec), share);
        *memory = gpu_allocate(gpu, MEMORY_LASTING, pages * PAGE_BYTES,
                               "allocating a window for the primes past 2^32");
    }
    if (gpu_ok(gpu)) {
        const uint64_t pages =
            min_u64(memory->bytes / PAGE_BYTES, plan->spec->hi / PAGE_NUMBERS + 1 - page);
        plan->marked = (struct gpu_window){page, (uint32_t)pages, memory->start};
        plan->marked_depth = root_through(plan->spec, page, pages);
        plan->marked_through = source->list_reach;
        gpu_fill(gpu, memory->start, source->simple ? 0xFF : 0, pages * PAGE_BYTES);
    }
}

// One slice of the huge primes, from the resident bitmap as far as that goes.
static void mark_huge_primes(struct sieve_source *source, struct sieve_plan *plan) {
    struct gpu *gpu = source->gpu;
    const uint64_t least = plan->marked_through + 1;
    const uint64_t first = least / PAGE_NUMBERS;
    const double each =
        huge_cost(source, (double)least, (double)(least + PAGE_NUMBERS), plan->marked.pages);
    const uint64_t wanted =
        items_within(pace_begin(&source->huge_pace, gpu), each,
                     min_u64(plan->marked_depth / PAGE_NUMBERS + 1 - first, MAX_WINDOW_PAGES));
    const struct gpu_window primes =
        first < source->resident_pages
            ? resident_window(source, first, min_u64(wanted, source->resident_pages - first))
            : source_sieve(source, first, wanted, NULL);
    plan->marked_through = min_u64(end_of(&primes) * PAGE_NUMBERS - 1, plan->marked_depth);
    const struct huge_order order = {plan->spec->base, plan->marked, primes, least,
                                     plan->marked_through};
    pace_begin(&source->huge_pace, gpu);
    if (source->simple) {
        simple_sieve_huge(gpu, &order);
    } else {
        huge_primes_mark(gpu, &order);
    }
    pace_end(&source->huge_pace, gpu,
             huge_cost(source, (double)least, (double)order.greatest, plan->marked.pages));
}

bool source_prepare(struct sieve_source *source, struct sieve_plan *plan, const uint64_t page) {
    const uint64_t listed = min_u64(plan->depth, source->list_reach);
    if (listed > SMALL_PRIMES_REACH && !source_lists_through(source, listed)) {
        return false;
    }
    if (plan->depth > listed && page >= end_of(&plan->marked)) {
        begin_marking(source, plan, page);
    }
    if (plan->marked_through < plan->marked_depth) {
        mark_huge_primes(source, plan);
    }
    if (plan->marked_through < plan->marked_depth) {
        return false;
    }
    if (!plan->has_asked_for_loan) {
        const double bytes =
            loan_wanted(source, plan->spec, (double)listed, (double)pages_of(plan->spec));
        if (bytes != 0) {
            gpu_task_borrow(plan->task, (uint64_t)bytes);
        }
        plan->has_asked_for_loan = true;
    }
    return gpu_ok(source->gpu);
}

double source_pages_ahead(const struct sieve_source *source, const struct sieve_plan *plan,
                          const uint64_t page) {
    const struct gpu_window *marked = &plan->marked;
    if (page >= end_of(marked)) {
        return 0;
    }
    const double whole = marking_cost(source, plan->marked_depth, marked->pages) +
                         listed_cost(source, plan->spec, marked->pages);
    return (double)(end_of(marked) - page) *
           marking_cost(source, plan->marked_through, marked->pages) / whole;
}

struct gpu_window source_read(struct sieve_source *source, const uint64_t first_page,
                              const uint64_t pages) {
    const uint64_t limit = min_u64(pages, source->capped ? source->window_pages : MAX_WINDOW_PAGES);
    const double budget = pace_begin(&source->read_pace, source->gpu);
    return resident_window(source, first_page, items_within(budget, source_read_cost(1), limit));
}
