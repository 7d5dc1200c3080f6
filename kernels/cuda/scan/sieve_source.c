#include "kernels/cuda/scan/sieve_source.h"

#include "kernels/cuda/sieve/sieves.h"
#include "kernels/math/roots.h"

enum {
    PRIMES_BELOW_2_32 = 203280221,
    LIST_PAGES = UINT32_MAX / PAGE_NUMBERS + 1,
    LIST_GROUPS = PRIMES_BELOW_2_32 / PRIME_GROUP + 1,
    SEED_GROUPS = SMALL_PRIMES / PRIME_GROUP + 1,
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

double source_read_cost(const double pages) {
    return pages * 2.5e-9;
}

double source_sieve_cost(const struct sieve_source *source, const uint64_t hi, const double pages) {
    const double primes = primes_about(sqrt((double)hi));
    if (source->simple) {
        return pages * (3e-6 + primes * 1.6e-11);
    }
    const struct tile_sieve *tiles = &source->tiles;
    const double near = fmin(primes, tiles->wheel_end);
    const double tile_count = pages * PAGE_BYTES / ROW_BYTES / tiles->rows;
    double seconds = pages * 1.1e-8 + tile_count * near * 1.5e-12;
    if (primes > near) {
        const double marks = pages * PAGE_BYTES * 8 * log(log(primes) / log(near));
        seconds += marks * 7e-12 + ceil(pages / tiles->far_pages) * (primes - near) * 2e-12;
    }
    return seconds;
}

// As many pages as fit the budget, in whole waves of tiles so that no multiprocessor idles.
static uint32_t slice_pages(const struct sieve_source *source, const double budget,
                            const uint64_t first_page, const uint64_t limit) {
    const uint64_t wave_bytes =
        (uint64_t)source->gpu->multiprocessors * source->tiles.rows * ROW_BYTES;
    const uint64_t unit = source->simple ? 1 : divide_up(wave_bytes, PAGE_BYTES);
    const double each =
        source_sieve_cost(source, last_number_of_pages(first_page, limit), (double)unit);
    const uint64_t units = items_within(budget, each, divide_up(limit, unit));
    return (uint32_t)min_u64(units * unit, limit);
}

static struct gpu_window run_sieve(struct sieve_source *source, struct sieve_order order,
                                   const uint64_t wanted) {
    struct gpu_window *window = &order.window;
    uint64_t limit = min_u64(wanted, MAX_WINDOW_PAGES);
    const uint64_t root = square_root(last_number_of_pages(window->first_page, limit));
    // Far primes need room for their marks. This errs on the side of giving it.
    const bool needs_words = source->simple || order.count == NULL ||
                             1.1 * primes_about((double)root) > source->tiles.wheel_end;
    if (source->capped || (window->words == NULL && needs_words)) {
        limit = min_u64(limit, source->window_pages);
    }
    if (window->words == NULL) {
        window->words = source->workspace.start;
    }
    const double budget = pace_begin(&source->sieve_pace, source->gpu);
    window->pages = slice_pages(source, budget, window->first_page, limit);
    const uint64_t last = last_number_of_pages(window->first_page, window->pages);
    order.primes = source_primes_to(source, (uint32_t)square_root(last));

    if (!source->simple) {
        tile_sieve_run(&source->tiles, source->gpu, &source->list, &order);
    } else {
        simple_sieve_run(source->gpu, &source->list, &order);
        if (order.count != NULL) {
            const struct selection range = {*window, {.lo = order.lo, .hi = order.hi}, 0};
            reduce_totals(source->gpu, &range, order.count);
        }
    }
    pace_end(&source->sieve_pace, source->gpu, source_sieve_cost(source, last, window->pages));
    return *window;
}

struct gpu_window source_sieve(struct sieve_source *source, const uint64_t first_page,
                               const uint64_t pages, uint64_t *words) {
    return run_sieve(source, (struct sieve_order){.window = {first_page, 0, words}}, pages);
}

struct gpu_window source_count(struct sieve_source *source, const uint64_t first_page,
                               const uint64_t pages, const uint64_t lo, const uint64_t hi,
                               struct window_totals *totals) {
    const struct sieve_order order = {
        .window = {first_page, 0, NULL}, .count = totals, .lo = lo, .hi = hi};
    return run_sieve(source, order, pages);
}

struct gpu_window source_read(struct sieve_source *source, const uint64_t first_page,
                              const uint64_t pages) {
    const uint64_t limit = min_u64(pages, source->capped ? source->window_pages : MAX_WINDOW_PAGES);
    const double budget = pace_begin(&source->read_pace, source->gpu);
    return (struct gpu_window){first_page,
                               (uint32_t)items_within(budget, source_read_cost(1), limit),
                               (uint64_t *)source->resident.start + first_page * PAGE_WORDS};
}
