#include "daemon/engine/page.h"

uint32_t page_index_lines(const uint64_t words[PAGE_WORDS], uint16_t line_ranks[PAGE_LINES]) {
    uint32_t bits = 0;
    for (uint32_t line = 0; line < PAGE_LINES; line++) {
        line_ranks[line] = (uint16_t)bits;
        for (uint32_t word = 0; word < LINE_WORDS; word++) {
            bits += popcount64(words[line * LINE_WORDS + word]);
        }
    }
    return bits;
}

uint32_t page_rank(const struct page_view page, const uint32_t offset) {
    const uint32_t last = offset / WORD_NUMBERS;
    const uint32_t line = page.line_ranks != NULL ? last / LINE_WORDS : 0;
    uint32_t rank = line != 0 ? page.line_ranks[line] : 0;
    for (uint32_t word = line * LINE_WORDS; word < last; word++) {
        rank += popcount64(page.words[word]);
    }
    return rank + popcount64(page.words[last] & word_mask_through(offset % WORD_NUMBERS));
}

uint32_t page_select(const struct page_view page, uint32_t rank) {
    uint32_t line = 0;
    if (page.line_ranks != NULL) {
        for (uint32_t stride = PAGE_LINES / 2; stride != 0; stride /= 2) {
            line += page.line_ranks[line + stride] <= rank ? stride : 0;
        }
        rank -= page.line_ranks[line];
    }
    for (uint32_t word = line * LINE_WORDS; word < PAGE_WORDS; word++) {
        uint64_t bits = page.words[word];
        if (rank < popcount64(bits)) {
            for (; rank != 0; rank--) {
                bits &= bits - 1;
            }
            return wheel_number(word * 64 + lowest_bit(bits));
        }
        rank -= popcount64(bits);
    }
    return PAGE_NUMBERS;
}
