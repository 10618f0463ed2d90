/* Which streams to look at in a duty cycle, so that a thousand idle ones do not slow a busy one.
 *
 * Publishers and subscribers never signal the driver, so every stream has to be polled. A stream
 * that has had work lately is hot, and is visited in every pass. The cold ones take turns. */
#pragma once

#include "shm/atomic.h"
#include "shm/list.h"

#define RJ_ROTA_COOLING_NS (20 * RJ_MILLISECOND)
/* So few cold streams stay in the cache, and one is visited in every pass that finds no work. */
#define RJ_ROTA_FEW 16
/* A pass that finds work gives cold streams this fraction of their turns. */
#define RJ_ROTA_BUSY_SHARE 4
#define RJ_ROTA_MOST_COLD_VISITS 256

/* A cycle that is short finds the next packet sooner, so what no message waits for is done seldom.
 * Both go by time, so that a driver which sleeps between cycles still gets round every stream. */
struct rj_rota_pace {
    int64_t pass_ns;       /* the least time between passes */
    int64_t cold_visit_ns; /* one cold stream is visited for each of these */
};

struct rj_rota_entry {
    struct rj_list link;
    int64_t hot_until_ns; /* 0 while cold */
    const void *watched;  /* what a visit will read, to be fetched ahead of it; or NULL */
};

struct rj_rota {
    struct rj_list hot;
    struct rj_list cold;
    int32_t cold_count;
    int64_t next_pass_ns;
    int64_t last_cold_ns;
};

/* Does one stream's work and returns how much there was. It must not take any entry off the rota,
 * apart from its own, in which case it returns RJ_ROTA_REMOVED. */
typedef int rj_rota_visitor(void *context, struct rj_rota_entry *entry);
#define RJ_ROTA_REMOVED (-1)

static inline void rj_rota_init(struct rj_rota *rota)
{
    *rota = (struct rj_rota){0};
    rj_list_init(&rota->hot);
    rj_list_init(&rota->cold);
}

static inline void rj_rota_add(struct rj_rota *rota, struct rj_rota_entry *entry, int64_t now_ns)
{
    rj_list_append(&rota->hot, &entry->link);
    entry->hot_until_ns = now_ns + RJ_ROTA_COOLING_NS;
}

static inline void rj_rota_remove(struct rj_rota *rota, struct rj_rota_entry *entry)
{
    rota->cold_count -= entry->hot_until_ns == 0;
    rj_list_remove(&entry->link);
}

static inline void rj_rota_heat(struct rj_rota *rota, struct rj_rota_entry *entry, int64_t now_ns)
{
    if (entry->hot_until_ns == 0) {
        rota->cold_count--;
        rj_list_move_to_end(&rota->hot, &entry->link);
    }
    entry->hot_until_ns = now_ns + RJ_ROTA_COOLING_NS;
}

static inline bool rj_rota_is_due(const struct rj_rota *rota, int64_t now_ns)
{
    return now_ns >= rota->next_pass_ns;
}

/* Makes the next pass due, whatever the pace. */
static inline void rj_rota_hasten(struct rj_rota *rota)
{
    rota->next_pass_ns = 0;
}

static inline bool rj_rota_is_hastened(const struct rj_rota *rota)
{
    return rota->next_pass_ns == 0;
}

static inline int64_t rj_rota_cold_turns(const struct rj_rota *rota, struct rj_rota_pace pace,
                                         int64_t now_ns, bool is_busy)
{
    int64_t earned =
        (int64_t)((uint64_t)(now_ns - rota->last_cold_ns) / (uint64_t)pace.cold_visit_ns);
    if (is_busy) {
        earned /= RJ_ROTA_BUSY_SHARE;
    } else if (earned == 0) {
        return rota->cold_count <= RJ_ROTA_FEW || rj_list_is_empty(&rota->hot);
    }
    return rj_min(rj_min(earned, RJ_ROTA_MOST_COLD_VISITS), rota->cold_count);
}

/* The cold stream whose turn it is. The cache misses of the next two then overlap other work. */
static inline struct rj_rota_entry *rj_rota_take_turn(struct rj_rota *rota)
{
    struct rj_rota_entry *entry = RJ_CONTAINER(rota->cold.next, struct rj_rota_entry, link);
    rj_list_move_to_end(&rota->cold, &entry->link);
    const struct rj_rota_entry *next = RJ_CONTAINER(rota->cold.next, struct rj_rota_entry, link);
    __builtin_prefetch(next->watched);
    __builtin_prefetch(next->link.next);
    return entry;
}

/* One pass. Returns the work done. Inlined, so that `visit` is too and `pace` is constant. */
RJ_INLINE int rj_rota_pass(struct rj_rota *rota, struct rj_rota_pace pace, int64_t now_ns,
                           rj_rota_visitor *visit, void *context)
{
    int total = 0;
    rota->next_pass_ns = now_ns + pace.pass_ns;
    RJ_LIST_EACH (entry, &rota->hot, struct rj_rota_entry, link) {
        int work = visit(context, entry);
        if (work > 0) {
            total += work;
            entry->hot_until_ns = now_ns + RJ_ROTA_COOLING_NS;
        } else if (work == 0 && now_ns > entry->hot_until_ns) {
            entry->hot_until_ns = 0;
            rj_list_move_to_end(&rota->cold, &entry->link);
            rota->cold_count++;
        }
    }
    if (rota->cold_count == 0) {
        return total;
    }
    for (int64_t turns = rj_rota_cold_turns(rota, pace, now_ns, total > 0);
         turns > 0 && rota->cold_count > 0; turns--) {
        rota->last_cold_ns = now_ns;
        struct rj_rota_entry *entry = rj_rota_take_turn(rota);
        int work = visit(context, entry);
        if (work > 0) {
            total += work;
            rj_rota_heat(rota, entry, now_ns);
        }
    }
    return total;
}
