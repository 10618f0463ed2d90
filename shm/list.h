/* A circular, doubly linked list whose links are embedded in its items. It never allocates. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Both the head of a list and the link in an item. An item on no list points at itself. */
struct rj_list {
    struct rj_list *next;
    struct rj_list *previous;
};

#define RJ_CONTAINER(pointer, type, member) \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

static inline void rj_list_init(struct rj_list *list)
{
    list->next = list;
    list->previous = list;
}

static inline bool rj_list_is_empty(const struct rj_list *list)
{
    return list->next == list;
}

static inline void rj_list_append(struct rj_list *list, struct rj_list *link)
{
    link->next = list;
    link->previous = list->previous;
    list->previous->next = link;
    list->previous = link;
}

/* Harmless on an initialised link that is on no list. */
static inline void rj_list_remove(struct rj_list *link)
{
    link->previous->next = link->next;
    link->next->previous = link->previous;
    rj_list_init(link);
}

static inline void rj_list_move_to_end(struct rj_list *list, struct rj_list *link)
{
    rj_list_remove(link);
    rj_list_append(list, link);
}

/* The item that holds `link` at `offset`, or NULL if `link` is the head. */
static inline void *rj_list_item(const struct rj_list *list, struct rj_list *link, size_t offset)
{
    return link == list ? NULL : (char *)link - offset;
}

#define RJ_LIST_FIRST(list, type, member) \
    ((type *)rj_list_item((list), (list)->next, offsetof(type, member)))
#define RJ_LIST_NEXT(list, item, type, member) \
    ((type *)rj_list_item((list), (item)->member.next, offsetof(type, member)))

/* Declares `item` and runs it over the list. The body may remove or free `item`, and no other. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `type` and `item` make a declaration. */
#define RJ_LIST_EACH(item, list, type, member)                                         \
    for (type *item = RJ_LIST_FIRST(list, type, member), *item##_next = NULL;          \
         item != NULL && (item##_next = RJ_LIST_NEXT(list, item, type, member), true); \
         item = item##_next)
/* NOLINTEND(bugprone-macro-parentheses) */
