/* Which streams to look at in a duty cycle, so that a thousand idle ones do not slow a busy one.
 *
 * Stock publishers and subscribers never signal the driver, so every stream has to be polled. A
 * stream that has had work lately is hot, and is visited in every pass. The cold ones take turns.
 */
#pragma once

#include "shm/atomic.h"
#include "shm/list.h"

#define RJ_POLL_SET_COOLING_NS (20 * RJ_MILLISECOND)
/* So few cold streams stay in the cache, and one is visited in every pass that finds no work. */
#define RJ_POLL_SET_FEW 16
/* A pass that finds work gives cold streams this fraction of their turns. */
#define RJ_POLL_SET_BUSY_SHARE 4
#define RJ_POLL_SET_MOST_COLD_VISITS 256
/* However many cold streams there are, an idle pass gets round them in this time. */
#define RJ_POLL_SET_ROUND_NS (UINT64_C(1) << 25)

/* A cycle that is short finds the next packet sooner, so what no message waits for is done seldom.
 * Both go by time, so that a driver which sleeps between cycles still gets round every stream. */
struct rj_poll_set_pace {
    int64_t pass_ns;       /* the least time between passes */
    int64_t cold_visit_ns; /* one cold stream is visited for each of these */
};

struct rj_poll_set_entry {
    struct rj_list link;
    int64_t hot_until_ns; /* 0 while cold */
};

struct rj_poll_set {
    struct rj_list hot;
    struct rj_list cold;
    int32_t cold_count;
    int64_t next_pass_ns;
    int64_t last_cold_ns;
};

/* Does one stream's work and returns how much there was. It must not take any entry off the poll
 * set, apart from its own, in which case it returns RJ_POLL_SET_REMOVED. */
typedef int rj_poll_set_visitor(void *context, struct rj_poll_set_entry *entry);
#define RJ_POLL_SET_REMOVED (-1)

static inline void rj_poll_set_init(struct rj_poll_set *poll_set)
{
    *poll_set = (struct rj_poll_set){0};
    rj_list_init(&poll_set->hot);
    rj_list_init(&poll_set->cold);
}

static inline void rj_poll_set_add(struct rj_poll_set *poll_set, struct rj_poll_set_entry *entry,
                                   int64_t now_ns)
{
    rj_list_append(&poll_set->hot, &entry->link);
    entry->hot_until_ns = now_ns + RJ_POLL_SET_COOLING_NS;
}

static inline void rj_poll_set_remove(struct rj_poll_set *poll_set, struct rj_poll_set_entry *entry)
{
    poll_set->cold_count -= entry->hot_until_ns == 0;
    rj_list_remove(&entry->link);
}

/* It stays hot, or cold. */
static inline void rj_poll_set_move(struct rj_poll_set *from, struct rj_poll_set *to,
                                    struct rj_poll_set_entry *entry)
{
    rj_poll_set_remove(from, entry);
    to->cold_count += entry->hot_until_ns == 0;
    rj_list_append(entry->hot_until_ns == 0 ? &to->cold : &to->hot, &entry->link);
}

static inline void rj_poll_set_heat(struct rj_poll_set *poll_set, struct rj_poll_set_entry *entry,
                                    int64_t now_ns)
{
    if (entry->hot_until_ns == 0) {
        poll_set->cold_count--;
        rj_list_move_to_end(&poll_set->hot, &entry->link);
    }
    entry->hot_until_ns = now_ns + RJ_POLL_SET_COOLING_NS;
}

/* For a visitor: whether the entry turns cold if this visit finds no work. */
static inline bool rj_poll_set_is_cooling(const struct rj_poll_set_entry *entry, int64_t now_ns)
{
    return now_ns > entry->hot_until_ns && entry->hot_until_ns != 0;
}

static inline bool rj_poll_set_is_due(const struct rj_poll_set *poll_set, int64_t now_ns)
{
    return now_ns >= poll_set->next_pass_ns;
}

/* Makes the next pass due, whatever the pace. */
static inline void rj_poll_set_hasten(struct rj_poll_set *poll_set)
{
    poll_set->next_pass_ns = 0;
}

static inline bool rj_poll_set_is_hastened(const struct rj_poll_set *poll_set)
{
    return poll_set->next_pass_ns == 0;
}

static inline int64_t rj_poll_set_cold_turns(const struct rj_poll_set *poll_set,
                                             struct rj_poll_set_pace pace, int64_t now_ns,
                                             bool is_busy)
{
    uint64_t elapsed_ns = (uint64_t)rj_min(now_ns - poll_set->last_cold_ns, RJ_SECOND);
    int64_t earned =
        rj_max((int64_t)(elapsed_ns / (uint64_t)pace.cold_visit_ns),
               (int64_t)(elapsed_ns * (uint64_t)poll_set->cold_count / RJ_POLL_SET_ROUND_NS));
    if (is_busy) {
        earned /= RJ_POLL_SET_BUSY_SHARE;
    } else if (earned == 0) {
        return poll_set->cold_count <= RJ_POLL_SET_FEW || rj_list_is_empty(&poll_set->hot);
    }
    return rj_min(rj_min(earned, RJ_POLL_SET_MOST_COLD_VISITS), poll_set->cold_count);
}

/* The cold stream whose turn it is. The cache misses of the next two then overlap other work. */
static inline struct rj_poll_set_entry *rj_poll_set_take_turn(struct rj_poll_set *poll_set)
{
    struct rj_poll_set_entry *entry =
        RJ_CONTAINER(poll_set->cold.next, struct rj_poll_set_entry, link);
    rj_list_move_to_end(&poll_set->cold, &entry->link);
    const struct rj_poll_set_entry *next =
        RJ_CONTAINER(poll_set->cold.next, struct rj_poll_set_entry, link);
    __builtin_prefetch(next->link.next);
    return entry;
}

/* One pass. Returns the work done. Inlined, so that `visit` is too and `pace` is constant. */
RJ_INLINE int rj_poll_set_pass(struct rj_poll_set *poll_set, struct rj_poll_set_pace pace,
                               int64_t now_ns, rj_poll_set_visitor *visit, void *context)
{
    int total = 0;
    poll_set->next_pass_ns = now_ns + pace.pass_ns;
    RJ_LIST_EACH (entry, &poll_set->hot, struct rj_poll_set_entry, link) {
        int work = visit(context, entry);
        if (work > 0) {
            total += work;
            entry->hot_until_ns = now_ns + RJ_POLL_SET_COOLING_NS;
        } else if (work == 0 && now_ns > entry->hot_until_ns) {
            entry->hot_until_ns = 0;
            rj_list_move_to_end(&poll_set->cold, &entry->link);
            poll_set->cold_count++;
        }
    }
    if (poll_set->cold_count == 0) {
        return total;
    }
    for (int64_t turns = rj_poll_set_cold_turns(poll_set, pace, now_ns, total > 0);
         turns > 0 && poll_set->cold_count > 0; turns--) {
        poll_set->last_cold_ns = now_ns;
        struct rj_poll_set_entry *entry = rj_poll_set_take_turn(poll_set);
        int work = visit(context, entry);
        if (work > 0) {
            total += work;
            rj_poll_set_heat(poll_set, entry, now_ns);
        }
    }
    return total;
}
