#include "dpdk_driver/protocol/repairs.h"

void rj_repairs_init(struct rj_repairs *repairs, const struct rj_repair_policy *policy,
                     struct rj_pool *pool)
{
    *repairs = (struct rj_repairs){.policy = *policy, .pool = pool};
    rj_list_init(&repairs->list);
}

static bool is_lingering(const struct rj_repair *repair)
{
    return repair->next == INT64_MAX;
}

static void forget(struct rj_repairs *repairs, struct rj_repair *repair)
{
    repairs->count--;
    repairs->unsent_count -= !is_lingering(repair);
    rj_list_remove(&repair->link);
    rj_pool_give(repairs->pool, repair);
}

void rj_repairs_clear(struct rj_repairs *repairs)
{
    RJ_LIST_EACH (repair, &repairs->list, struct rj_repair, link) {
        forget(repairs, repair);
    }
}

void rj_repairs_expire(struct rj_repairs *repairs, int64_t now_ns)
{
    RJ_LIST_EACH (repair, &repairs->list, struct rj_repair, link) {
        if (is_lingering(repair) && now_ns >= repair->deadline_ns) {
            forget(repairs, repair);
        }
    }
}

enum rj_repair_outcome rj_repairs_request(struct rj_repairs *repairs, int64_t start, int64_t end,
                                          int64_t now_ns)
{
    rj_repairs_expire(repairs, now_ns);
    RJ_LIST_EACH (repair, &repairs->list, struct rj_repair, link) {
        if (start >= repair->start && start < repair->end) {
            return RJ_REPAIR_REPEATED;
        }
    }
    struct rj_repair *oldest = RJ_LIST_FIRST(&repairs->list, struct rj_repair, link);
    if (repairs->count >= repairs->policy.slots && !repairs->policy.is_group && oldest != NULL &&
        is_lingering(oldest)) {
        forget(repairs, oldest);
    }
    struct rj_repair *repair =
        repairs->count < repairs->policy.slots ? rj_pool_take(repairs->pool) : NULL;
    if (repair == NULL) {
        return RJ_REPAIR_NO_SLOT;
    }
    repair->start = start;
    repair->next = start;
    repair->end = end;
    repair->deadline_ns = rj_after(now_ns, repairs->policy.delay_ns);
    rj_list_append(&repairs->list, &repair->link);
    repairs->count++;
    repairs->unsent_count++;
    return RJ_REPAIR_TAKEN;
}

struct rj_repair *rj_repairs_due(const struct rj_repairs *repairs, int64_t now_ns)
{
    RJ_LIST_EACH (repair, &repairs->list, struct rj_repair, link) {
        if (!is_lingering(repair)) {
            return now_ns >= repair->deadline_ns ? repair : NULL;
        }
    }
    return NULL;
}

void rj_repairs_finish(struct rj_repairs *repairs, struct rj_repair *repair, int64_t now_ns)
{
    /* What was cut short has not been sent, so a NAK for that part must not be ignored. */
    repair->end = rj_max(repair->next, repair->start + 1);
    repair->next = INT64_MAX;
    repair->deadline_ns = rj_after(now_ns, repairs->policy.linger_ns);
    repairs->unsent_count--;
}
