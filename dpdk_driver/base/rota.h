/* Which streams to look at in a duty cycle, so that a thousand idle ones do not slow a busy one.
 *
 * Publishers and subscribers never signal the driver, so every stream has to be polled. A stream
 * that has had work lately is hot, and is visited in every cycle. The cold ones take turns. */
#pragma once

#include "shm/atomic.h"
#include "shm/list.h"

#define RJ_ROTA_COOLING_NS (20 * RJ_MILLISECOND)
/* One more cold stream is visited for each of these since the last cycle, so that a driver which
 * sleeps between cycles still gets round them all. */
#define RJ_ROTA_NS_PER_COLD_VISIT 256
#define RJ_ROTA_MOST_COLD_VISITS 256

struct rj_rota_entry {
    struct rj_list link;
    int64_t hot_until_ns; /* 0 while cold */
};

struct rj_rota {
    struct rj_list hot;
    struct rj_list cold;
    int32_t cold_count;
    int64_t last_cycle_ns;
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

/* One duty cycle. Returns the work done. Inlined, so that `visit` is too. */
static inline __attribute__((always_inline)) int
rj_rota_cycle(struct rj_rota *rota, int64_t now_ns, rj_rota_visitor *visit, void *context)
{
    int total = 0;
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
    int64_t earned = 1 + (now_ns - rota->last_cycle_ns) / RJ_ROTA_NS_PER_COLD_VISIT;
    /* A cycle that was long because it was busy earns nothing. */
    int64_t visits =
        rj_min(total > 0 ? 1 : rj_min(earned, RJ_ROTA_MOST_COLD_VISITS), rota->cold_count);
    rota->last_cycle_ns = now_ns;
    for (; visits > 0 && rota->cold_count > 0; visits--) {
        struct rj_rota_entry *entry = RJ_CONTAINER(rota->cold.next, struct rj_rota_entry, link);
        rj_list_move_to_end(&rota->cold, &entry->link);
        int work = visit(context, entry);
        if (work > 0) {
            total += work;
            rj_rota_heat(rota, entry, now_ns);
        }
    }
    return total;
}
