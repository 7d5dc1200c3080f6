// Rank and select within one page of the bitmap, in host memory.
#pragma once

#include "kernels/math/wheel.h"

enum { LINE_WORDS = 8, PAGE_LINES = PAGE_WORDS / LINE_WORDS };

struct page_view {
    const uint64_t *words;
    const uint16_t *line_ranks; // bits set before each cache line; NULL to count from the start
};

// Fills `line_ranks` and returns how many bits the page has set.
uint32_t page_index_lines(const uint64_t words[PAGE_WORDS], uint16_t line_ranks[PAGE_LINES]);

// How many set bits stand for numbers at most `offset` past the page's start.
uint32_t page_rank(struct page_view page, uint32_t offset);

// The offset of the set bit that has `rank` others before it, or PAGE_NUMBERS if there is none.
uint32_t page_select(struct page_view page, uint32_t rank);
