// The host cache: rank and select against counting bit by bit, its size bound, and readers that
// race with writers.
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "daemon/engine/cache.h"
#include "tests/oracle/oracle.h"
#include "tests/oracle/seeded.h"

// Any two pages differ in every word, so a mixture of them shows.
static void fill_page(uint64_t seed, uint64_t words[PAGE_WORDS]) {
    for (uint32_t i = 0; i < PAGE_WORDS; i++) {
        words[i] = seeded_next(&seed);
    }
}

static void check_rank_and_select(const uint64_t words[PAGE_WORDS]) {
    uint16_t line_ranks[PAGE_LINES];
    const uint32_t total = page_index_lines(words, line_ranks);
    const struct page_view views[] = {{words, line_ranks}, {words, NULL}};
    for (size_t i = 0; i < 2; i++) {
        uint32_t rank = 0;
        uint32_t bit = 0;
        for (uint32_t n = 0; n < PAGE_NUMBERS; n++) {
            if (n % 2 != 0 && n % 3 != 0 && n % 5 != 0) {
                if (words[bit / 64] >> bit % 64 & 1) {
                    require(page_select(views[i], rank++) == n, "select at %u", n);
                }
                bit++;
            }
            require(page_rank(views[i], n) == rank, "rank at %u", n);
        }
        cr_assert_eq(rank, total);
        cr_assert_eq(page_select(views[i], total), PAGE_NUMBERS);
    }
}

Test(page_view, random_sparse_empty_and_full_pages) {
    uint64_t words[PAGE_WORDS] = {0};
    check_rank_and_select(words);
    words[100] = 1;
    words[PAGE_WORDS - 1] = (uint64_t)1 << 63;
    check_rank_and_select(words);
    fill_page(1, words);
    check_rank_and_select(words);
    memset(words, 0xFF, sizeof words);
    check_rank_and_select(words);
}

Test(bitmap_cache, stays_within_its_size_and_serves_only_what_it_was_given) {
    enum { PAGES = 300 };
    const uint64_t sizes[] = {0, 100, 5000, 9000, 100000, 1 << 20, 1 << 21};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        struct bitmap_cache *cache = cache_open(NULL, sizes[i], PAGES);
        const uint64_t pinned = cache_pinned_pages(cache);
        uint64_t words[PAGE_WORDS];
        uint64_t spare[PAGE_WORDS];
        struct page_view view;
        for (uint64_t page = 0; page < PAGES; page++) {
            fill_page(page, page < pinned ? cache_pinned_words(cache, page) : words);
            if (page < pinned) {
                cache_seal_page(cache, page);
            } else {
                cr_assert_not(cache_find_page(cache, page, spare, &view));
                cache_keep_page(cache, page, words);
                cr_assert_eq(cache_find_page(cache, page, spare, &view), sizes[i] >= 5000);
            }
        }
        uint64_t found = 0;
        for (uint64_t page = 0; page < PAGES + 10; page++) {
            uint64_t word = 0;
            fill_page(page, words);
            if (cache_find_page(cache, page, spare, &view)) {
                found++;
                cr_assert_arr_eq(view.words, words, PAGE_BYTES);
                cr_assert(cache_find_word(cache, page * PAGE_WORDS + 77, &word));
                cr_assert_eq(word, words[77]);
            }
        }
        const struct cache_usage usage = cache_usage(cache);
        cr_assert_eq(found, pinned + usage.recent_pages);
        cr_assert_geq(usage.used_bytes, found * PAGE_BYTES);
        cr_assert_leq(usage.used_bytes, sizes[i]);
        cache_close(cache);
    }
}

Test(bitmap_cache, the_default_size_pins_32_bits) {
    struct bitmap_cache *cache = cache_open(NULL, 256 << 20, 1000000000000 / PAGE_NUMBERS);
    cr_assert_gt(cache_pinned_pages(cache) * PAGE_NUMBERS, UINT32_MAX);
    cache_close(cache);
}

struct race {
    struct bitmap_cache *cache;
    uint64_t pages[2][PAGE_WORDS];
    _Atomic uint64_t threads, hits, torn;
};

static void *read_and_write(void *opaque) {
    struct race *race = opaque;
    uint64_t seed = race->threads++;
    for (uint32_t round = 0; round < 100000; round++) {
        const uint64_t page = seeded_next(&seed) % 2;
        uint64_t spare[PAGE_WORDS];
        struct page_view view;
        if (cache_find_page(race->cache, page, spare, &view)) {
            race->hits++;
            race->torn += memcmp(view.words, race->pages[page], PAGE_BYTES) != 0;
        } else {
            cache_keep_page(race->cache, page, race->pages[page]);
        }
    }
    return NULL;
}

Test(bitmap_cache, two_pages_that_fight_for_one_slot_are_never_mixed) {
    enum { THREADS = 4 };
    static struct race race;
    race.cache = cache_open(NULL, 5000, 2);
    fill_page(0, race.pages[0]);
    fill_page(1, race.pages[1]);
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        cr_assert_eq(pthread_create(&threads[i], NULL, read_and_write, &race), 0);
    }
    for (size_t i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
    cr_assert(race.hits > 0 && race.torn == 0);
    cache_close(race.cache);
}
