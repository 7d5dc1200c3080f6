#include "daemon/engine/cache.h"

#include <stdatomic.h>
#include <stdlib.h>

// A sequence lock: the version is odd during a write, and a reader that sees it change has missed.
struct slot {
    _Atomic uint64_t version;
    _Atomic uint64_t page_plus_one; // 0 while empty
};

struct bitmap_cache {
    uint64_t pinned_pages;
    uint64_t *pinned_words;
    uint16_t *line_ranks;
    uint64_t slot_count; // each page has one slot where it may be
    struct slot *slots;
    _Atomic uint64_t *slot_words;
    _Atomic uint64_t filled_slots;
};

enum {
    PINNED_PAGE_BYTES = PAGE_BYTES + PAGE_LINES * sizeof(uint16_t),
    SLOT_BYTES = PAGE_BYTES + sizeof(struct slot),
};

struct bitmap_cache *cache_open(struct budget *memory, const uint64_t bytes, const uint64_t pages) {
    struct bitmap_cache *cache = calloc(1, sizeof *cache);
    if (cache == NULL) {
        return NULL;
    }
    // Five eighths of the default 256 MiB pin all of 32 bits.
    const bool all_fit = pages <= bytes / PINNED_PAGE_BYTES;
    const uint64_t pinned = all_fit ? pages : bytes / 8 * 5 / PINNED_PAGE_BYTES;
    const uint64_t slots =
        min_u64(pages - pinned, (bytes - pinned * PINNED_PAGE_BYTES) / SLOT_BYTES);
    cache->pinned_pages = pinned;
    cache->slot_count = slots;
    if (pinned != 0) {
        cache->pinned_words = budget_allocate(memory, pinned, PAGE_BYTES);
        cache->line_ranks = budget_allocate(memory, pinned, PAGE_LINES * sizeof(uint16_t));
    }
    if (slots != 0) {
        cache->slots = budget_allocate(memory, slots, sizeof(struct slot));
        cache->slot_words = budget_allocate(memory, slots, PAGE_BYTES);
    }
    if ((pinned != 0 && (cache->pinned_words == NULL || cache->line_ranks == NULL)) ||
        (slots != 0 && (cache->slots == NULL || cache->slot_words == NULL))) {
        cache_close(cache);
        return NULL;
    }
    // Touched now, since a page fault would cost a request as much as the copy that it saves.
    for (uint64_t slot = 0; slot < slots; slot++) {
        atomic_store_explicit(&cache->slot_words[slot * PAGE_WORDS], 0, memory_order_relaxed);
    }
    return cache;
}

void cache_close(struct bitmap_cache *cache) {
    if (cache != NULL) {
        budget_free(cache->pinned_words);
        budget_free(cache->line_ranks);
        budget_free(cache->slots);
        budget_free((void *)cache->slot_words);
        free(cache);
    }
}

uint64_t cache_pinned_pages(const struct bitmap_cache *cache) {
    return cache->pinned_pages;
}

uint64_t *cache_pinned_words(struct bitmap_cache *cache, const uint64_t page) {
    return cache->pinned_words + page * PAGE_WORDS;
}

uint32_t cache_seal_page(struct bitmap_cache *cache, const uint64_t page) {
    return page_index_lines(cache_pinned_words(cache, page), cache->line_ranks + page * PAGE_LINES);
}

static bool read_recent(const struct bitmap_cache *cache, const uint64_t page, const uint32_t first,
                        const uint32_t count, uint64_t *words) {
    if (cache->slot_count == 0) {
        return false;
    }
    const uint64_t index = page % cache->slot_count;
    struct slot *slot = &cache->slots[index];
    const uint64_t version = atomic_load(&slot->version);
    if (version % 2 != 0 || atomic_load(&slot->page_plus_one) != page + 1) {
        return false;
    }
    _Atomic uint64_t *source = cache->slot_words + index * PAGE_WORDS + first;
    for (uint32_t i = 0; i < count; i++) {
        words[i] = atomic_load_explicit(&source[i], memory_order_acquire);
    }
    return atomic_load(&slot->version) == version;
}

bool cache_find_word(const struct bitmap_cache *cache, const uint64_t word_index, uint64_t *word) {
    if (word_index / PAGE_WORDS < cache->pinned_pages) {
        *word = cache->pinned_words[word_index];
        return true;
    }
    return read_recent(cache, word_index / PAGE_WORDS, word_index % PAGE_WORDS, 1, word);
}

bool cache_find_page(const struct bitmap_cache *cache, const uint64_t page,
                     uint64_t spare[PAGE_WORDS], struct page_view *view) {
    if (page < cache->pinned_pages) {
        *view = (struct page_view){cache->pinned_words + page * PAGE_WORDS,
                                   cache->line_ranks + page * PAGE_LINES};
        return true;
    }
    *view = (struct page_view){spare, NULL};
    return read_recent(cache, page, 0, PAGE_WORDS, spare);
}

void cache_expect_page(const struct bitmap_cache *cache, const uint64_t page) {
    if (cache->slot_count == 0) {
        return;
    }
    const _Atomic uint64_t *target = cache->slot_words + page % cache->slot_count * PAGE_WORDS;
    for (size_t line = 0; line < PAGE_LINES; line++) {
        __builtin_prefetch(target + line * LINE_WORDS, 0, 2);
    }
}

void cache_keep_page(struct bitmap_cache *cache, const uint64_t page,
                     const uint64_t words[PAGE_WORDS]) {
    if (cache->slot_count == 0) {
        return;
    }
    const uint64_t index = page % cache->slot_count;
    struct slot *slot = &cache->slots[index];
    uint64_t version = atomic_load(&slot->version);
    if (version % 2 != 0 ||
        !atomic_compare_exchange_strong(&slot->version, &version, version + 1)) {
        return;
    }
    if (atomic_exchange(&slot->page_plus_one, page + 1) == 0) {
        atomic_fetch_add(&cache->filled_slots, 1);
    }
    _Atomic uint64_t *target = cache->slot_words + index * PAGE_WORDS;
    for (uint32_t i = 0; i < PAGE_WORDS; i++) {
        atomic_store_explicit(&target[i], words[i], memory_order_release);
    }
    atomic_store(&slot->version, version + 2);
}

struct cache_usage cache_usage(const struct bitmap_cache *cache) {
    const uint64_t filled = atomic_load(&cache->filled_slots);
    return (struct cache_usage){cache->pinned_pages * PINNED_PAGE_BYTES + filled * SLOT_BYTES,
                                filled};
}
