/* What waits, in order, for room somewhere else: events, messages, jobs, and things to be freed.
 * The items are their owner's, with the link embedded. */
#pragma once

#include "shm/atomic.h"
#include "shm/list.h"

#define RJ_BACKLOG_ITEMS_PER_CYCLE 32

struct rj_backlog {
    struct rj_list items;
    int64_t given; /* ever, whether or not they had to wait */
    int64_t passed;
};

/* Passes an item on, and may free it. False if there is still no room. */
typedef bool rj_backlog_pass(void *context, struct rj_list *item);

static inline void rj_backlog_init(struct rj_backlog *backlog)
{
    *backlog = (struct rj_backlog){0};
    rj_list_init(&backlog->items);
}

static inline int64_t rj_backlog_length(const struct rj_backlog *backlog)
{
    return backlog->given - backlog->passed;
}

static inline bool rj_backlog_is_empty(const struct rj_backlog *backlog)
{
    return backlog->given == backlog->passed;
}

/* Counts an item that went straight through, which only an empty backlog allows. */
static inline void rj_backlog_count_passed(struct rj_backlog *backlog)
{
    backlog->given++;
    backlog->passed++;
}

static inline void rj_backlog_add(struct rj_backlog *backlog, struct rj_list *item)
{
    backlog->given++;
    rj_list_append(&backlog->items, item);
}

/* Passes on the oldest few, and returns how many. */
static inline int rj_backlog_work(struct rj_backlog *backlog, rj_backlog_pass *pass, void *context)
{
    int count = 0;
    for (; count < RJ_BACKLOG_ITEMS_PER_CYCLE && !rj_backlog_is_empty(backlog); count++) {
        struct rj_list *item = backlog->items.next;
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): an item that was freed had left the list. */
        rj_list_remove(item);
        if (!pass(context, item)) {
            rj_list_append(backlog->items.next, item);
            break;
        }
        backlog->passed++;
    }
    return count;
}
