#include "dpdk_driver/protocol/repairs.h"

#include "shm/invariant.h"

/* Each request looks at every slot. */
#define MOST_SLOTS 256
#define FEWEST_ASKERS_FOR_ALL 4
#define MOST_ASKERS_FOR_ALL (MOST_SLOTS / 2)
#define LINGER_HALVINGS 6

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

/* What the repairs in hand mean for a new request. */
struct survey {
    bool is_repeated;
    int32_t repeats;
    int32_t other_askers; /* of the same bytes */
    int32_t to_all;
    struct rj_repair *spare; /* the oldest that need not keep its slot */
};

static bool may_repeat(const struct rj_repairs *repairs, const struct rj_repair *repair,
                       struct rj_repair_request request, int64_t now_ns)
{
    int64_t linger_ns = repairs->policy.linger_ns;
    return request.is_stalled && !repairs->policy.is_group && request.destination_count == 1 &&
           is_lingering(repair) && repair->repeats < LINGER_HALVINGS &&
           now_ns >=
               repair->deadline_ns - linger_ns + (linger_ns >> (LINGER_HALVINGS - repair->repeats));
}

static struct survey survey_for(const struct rj_repairs *repairs, struct rj_repair_request request,
                                int64_t now_ns)
{
    struct survey survey = {0};
    RJ_LIST_EACH (repair, &repairs->list, struct rj_repair, link) {
        bool is_to_all = repair->destination_id == RJ_REPAIR_TO_ALL;
        if (request.start >= repair->start && request.start < repair->end) {
            if (may_repeat(repairs, repair, request, now_ns)) {
                survey.repeats = (int32_t)rj_max(survey.repeats, repair->repeats + 1);
            } else {
                survey.is_repeated |= is_to_all || repair->destination_id == request.destination_id;
                survey.other_askers++;
            }
        }
        survey.to_all += is_to_all;
        if (survey.spare == NULL && is_lingering(repair) &&
            !(is_to_all && repairs->policy.is_group)) {
            survey.spare = repair;
        }
    }
    return survey;
}

/* A repair to all does the work of the single ones inside it. */
static void forget_within(struct rj_repairs *repairs, struct rj_repair_request request)
{
    RJ_LIST_EACH (repair, &repairs->list, struct rj_repair, link) {
        if (repair->destination_id != RJ_REPAIR_TO_ALL && repair->start >= request.start &&
            repair->end <= request.end) {
            forget(repairs, repair);
        }
    }
}

enum rj_repair_outcome rj_repairs_request(struct rj_repairs *repairs,
                                          struct rj_repair_request request, int64_t now_ns)
{
    RJ_ASSERT(request.start < request.end);
    const struct rj_repair_policy *policy = &repairs->policy;
    rj_repairs_expire(repairs, now_ns);
    struct survey survey = survey_for(repairs, request, now_ns);
    if (survey.is_repeated) {
        return RJ_REPAIR_REPEATED;
    }
    int64_t many =
        rj_min(rj_max(request.destination_count / 4, FEWEST_ASKERS_FOR_ALL), MOST_ASKERS_FOR_ALL);
    bool may_go_to_all = !policy->is_group || survey.to_all < policy->slots;
    if (request.destination_id == RJ_REPAIR_TO_ALL && !may_go_to_all) {
        return RJ_REPAIR_NO_SLOT;
    }
    if (survey.other_askers >= many && may_go_to_all) {
        request.destination_id = RJ_REPAIR_TO_ALL;
        forget_within(repairs, request);
        survey = survey_for(repairs, request, now_ns);
    }
    int64_t slots = rj_min(policy->slots * rj_max(request.destination_count, 1), MOST_SLOTS);
    if (repairs->count >= slots || repairs->pool->in_use == repairs->pool->capacity) {
        if (survey.spare == NULL) {
            return RJ_REPAIR_NO_SLOT;
        }
        forget(repairs, survey.spare);
    }
    struct rj_repair *repair = rj_pool_take(repairs->pool);
    repair->start = request.start;
    repair->next = request.start;
    repair->end = request.end;
    repair->destination_id = request.destination_id;
    repair->repeats = survey.repeats;
    repair->deadline_ns = rj_after(now_ns, policy->delay_ns);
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
