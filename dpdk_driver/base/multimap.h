/* Several items under one key of an rj_table, oldest first. The links are embedded in the items,
 * and form a ring whose oldest link is the table's value. It never allocates. */
#pragma once

#include "shm/invariant.h"
#include "shm/list.h"
#include "shm/table.h"

/* The table must have room for one more key. */
static inline void rj_multimap_add(struct rj_table *table, struct rj_key key, struct rj_list *link)
{
    struct rj_list *oldest = rj_table_get(table, key);
    if (oldest != NULL) {
        rj_list_append(oldest, link);
    } else {
        rj_list_init(link);
        RJ_ASSERT(rj_table_put(table, key, link));
    }
}

static inline void rj_multimap_remove(struct rj_table *table, struct rj_key key,
                                      struct rj_list *link)
{
    if (link->next == link) {
        rj_table_remove(table, key);
    } else if (rj_table_get(table, key) == link) {
        rj_table_put(table, key, link->next);
    }
    rj_list_remove(link);
}

/* The item after the one that holds `link` at `offset`, or the oldest if `link` is NULL. */
static inline void *rj_multimap_next(const struct rj_table *table, struct rj_key key,
                                     const struct rj_list *link, size_t offset)
{
    struct rj_list *oldest = rj_table_get(table, key);
    struct rj_list *next = link == NULL ? oldest : link->next != oldest ? link->next : NULL;
    return next != NULL ? (char *)next - offset : NULL;
}

/* Declares `item` and runs it over a key's items. The body may remove `item`, and no other. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `type` and `item` make a declaration. */
#define RJ_MULTIMAP_EACH(item, table, key, type, member)                                        \
    for (type *item = rj_multimap_next(table, key, NULL, offsetof(type, member)), *item##_next; \
         item != NULL &&                                                                        \
         (item##_next = rj_multimap_next(table, key, &item->member, offsetof(type, member)),    \
         true);                                                                                 \
         item = item##_next)
/* NOLINTEND(bugprone-macro-parentheses) */
