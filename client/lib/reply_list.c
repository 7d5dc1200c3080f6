// Reads binary lists of primes. The format has no framing of its own, so order and range are what
// tell primes from a stream that has slipped or is something else altogether.
#include <endian.h>

#include "client/lib/reply_parser.h"

static inline bool convert_items(struct list_reader *reader, uint64_t *words, const size_t items,
                                 const size_t width) {
    const uint64_t least = reader->asked.lo > 2 ? reader->asked.lo : 2;
    const uint64_t most = reader->asked.hi;
    uint64_t last = reader->last;
    bool rising = true;
    bool in_range = true;
    for (size_t item = 0; item < items; item++) {
        uint64_t *members = words + item * width;
        uint64_t before = last;
        for (size_t i = 0; i < width; i++) {
            const uint64_t prime = le64toh(members[i]);
            rising &= prime > before;
            in_range &= (prime >= least) & (prime <= most);
            members[i] = before = prime;
        }
        last = members[0];
    }
    reader->last = last;
    return in_range && (rising || reader->asked.kind == ASK_RANDOM);
}

primed_status primed_parse_list(struct list_reader *reader, uint64_t *words, const size_t size,
                                size_t *count, char message[MESSAGE_SIZE]) {
    const primed_options *options = &reader->asked.options;
    const size_t width = options->tuplet ? options->tuplet : 1;
    const size_t items = size / sizeof *words / width;
    // A constant width gives plain primes a tight loop of their own.
    const bool possible = width == 1 ? convert_items(reader, words, items, 1)
                                     : convert_items(reader, words, items, width);
    reader->items += items;

    *count = 0;
    if (!possible) {
        return malformed(message, "its primes are out of order or out of range");
    }
    if (options->limit && reader->items > options->limit) {
        return malformed(message, "it holds more primes than were asked for");
    }
    *count = items * width;
    return PRIMED_OK;
}
