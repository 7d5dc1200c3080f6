// A circular doubly linked list whose links live inside the items, so that joining and leaving
// take constant time and cannot fail. A list's head is a link that belongs to no item.
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct list {
    struct list *previous, *next;
};

// The struct of that type whose `member` is at `pointer`.
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

static inline void list_init(struct list *link) {
    link->previous = link->next = link;
}

// For a head: the list is empty. For an item: it is in no list.
static inline bool list_empty(const struct list *link) {
    return link->next == link;
}

// Harmless for an item that is in no list.
static inline void list_remove(struct list *link) {
    link->previous->next = link->next;
    link->next->previous = link->previous;
    list_init(link);
}

// Moves the item from whichever list holds it to the end of this one.
static inline void list_append(struct list *head, struct list *link) {
    list_remove(link);
    link->previous = head->previous;
    link->next = head;
    head->previous->next = link;
    head->previous = link;
}
