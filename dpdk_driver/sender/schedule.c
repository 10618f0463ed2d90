#include "dpdk_driver/sender/schedule.h"

#include "dpdk_driver/sender/poll.h"

#define PLAIN_LEVEL (0 - RJ_PRIORITY_LOW)
#define CROWDED_NS RJ_SECOND

void rj_tx_schedule_init(struct rj_tx_schedule *schedule, struct rj_tx_publications *publications)
{
    *schedule = (struct rj_tx_schedule){.publications = publications};
    for (int level = 0; level < RJ_PRIORITY_LEVELS; level++) {
        rj_poll_set_init(&schedule->poll_sets[level]);
    }
}

static void count(struct rj_tx_schedule *schedule, const struct rj_poll_set *poll_set, int change)
{
    if (poll_set != &schedule->publications->poll_set) {
        ptrdiff_t level = poll_set - schedule->poll_sets;
        schedule->counts[level] += change;
        schedule->levels &= ~(1U << level);
        schedule->levels |= (unsigned)(schedule->counts[level] > 0) << level;
    }
}

static void move(struct rj_tx_schedule *schedule, struct rj_tx_publication *publication,
                 struct rj_poll_set *to)
{
    if (to != publication->polled_in) {
        count(schedule, publication->polled_in, -1);
        count(schedule, to, 1);
        rj_poll_set_move(publication->polled_in, to, &publication->poll_set);
        publication->polled_in = to;
    }
}

static void place(struct rj_tx_schedule *schedule, struct rj_tx_publication *publication)
{
    const struct rj_traffic_class *traffic = &publication->traffic;
    move(schedule, publication,
         schedule->has_plain || !rj_traffic_is_plain(traffic)
             ? &schedule->poll_sets[rj_traffic_level(traffic)]
             : &schedule->publications->poll_set);
}

static void place_plain(struct rj_tx_schedule *schedule)
{
    const struct rj_tx_publications *publications = schedule->publications;
    /* Two poll sets could not take fair turns at a port that is full. */
    bool is_crowded = schedule->classed_count > 0 && publications->waited_ns != 0 &&
                      publications->context->now.ns - publications->waited_ns < CROWDED_NS;
    bool has_plain = schedule->ranked_count > 0 || schedule->has_line_rate || is_crowded;
    if (has_plain == schedule->has_plain) {
        return;
    }
    schedule->has_plain = has_plain;
    struct rj_poll_set *from =
        has_plain ? &schedule->publications->poll_set : &schedule->poll_sets[PLAIN_LEVEL];
    RJ_LIST_EACH (publication, &from->hot, struct rj_tx_publication, poll_set.link) {
        place(schedule, publication);
    }
    RJ_LIST_EACH (publication, &from->cold, struct rj_tx_publication, poll_set.link) {
        place(schedule, publication);
    }
}

static void count_class(struct rj_tx_schedule *schedule, const struct rj_traffic_class *traffic,
                        int change)
{
    schedule->classed_count += rj_traffic_is_plain(traffic) ? 0 : change;
    schedule->ranked_count += rj_traffic_level(traffic) == PLAIN_LEVEL ? 0 : change;
}

void rj_tx_schedule_set_class(struct rj_tx_schedule *schedule,
                              struct rj_tx_publication *publication,
                              const struct rj_traffic_class *traffic)
{
    count_class(schedule, &publication->traffic, -1);
    count_class(schedule, traffic, 1);
    publication->traffic = *traffic;
    rj_pacer_set_rate(&publication->pacer, traffic->values[RJ_TRAFFIC_MAX_RATE]);
    publication->pacer.due_ns = schedule->publications->context->now.ns;
    place(schedule, publication);
    place_plain(schedule);
}

void rj_tx_schedule_forget(struct rj_tx_schedule *schedule, struct rj_tx_publication *publication)
{
    rj_tx_schedule_set_class(schedule, publication, &(struct rj_traffic_class){0});
    move(schedule, publication, &schedule->publications->poll_set);
}

void rj_tx_schedule_set_lines(struct rj_tx_schedule *schedule, const struct rj_lines_config *lines)
{
    rj_net_set_lines(schedule->publications->context->agent, lines);
    schedule->has_line_rate = false;
    for (int path = 0; path < RJ_PATH_COUNT; path++) {
        schedule->has_line_rate |= lines->rates[path] > 0;
    }
    place_plain(schedule);
}

static int visit(void *owner, struct rj_poll_set_entry *entry)
{
    struct rj_tx_schedule *schedule = owner;
    struct rj_tx_publication *publication = RJ_CONTAINER(entry, struct rj_tx_publication, poll_set);
    const struct rj_tx_context *context = schedule->publications->context;
    int64_t bytes_sent = context->bytes_sent;
    rj_net_use_class(context->agent, &publication->traffic);
    int work = rj_tx_poll_classed(schedule->publications, publication);
    if (work > 0 && context->bytes_sent > bytes_sent &&
        schedule->served_count < RJ_TX_MOST_SERVED) {
        schedule->served[schedule->served_count++] = publication;
    }
    /* The message that matters is the first after a silence. */
    if (publication->traffic.values[RJ_TRAFFIC_PRIORITY] > 0 &&
        schedule->counts[rj_traffic_level(&publication->traffic)] <= RJ_POLL_SET_FEW) {
        rj_tx_publication_wake(schedule->publications, publication);
    }
    return work;
}

static int serve(struct rj_tx_schedule *schedule, struct rj_poll_set *poll_set)
{
    const struct rj_tx_context *context = schedule->publications->context;
    int64_t bytes_sent = context->bytes_sent;
    int work = rj_poll_set_pass(poll_set, RJ_TX_POLL_PACE, context->now.ns, visit, schedule);
    for (int index = 0; index < schedule->served_count; index++) {
        rj_list_move_to_end(&poll_set->hot, &schedule->served[index]->poll_set.link);
    }
    schedule->served_count = 0;
    /* Its packets do not wait while those of lower priorities are written. */
    return context->bytes_sent > bytes_sent ? work + rj_net_flush(context->agent, context->now)
                                            : work;
}

int rj_tx_schedule_work(struct rj_tx_schedule *schedule)
{
    struct rj_net_agent *agent = schedule->publications->context->agent;
    int work = 0;
    rj_net_begin_classes(agent);
    for (unsigned rest = schedule->levels; rest != 0;) {
        int highest = 31 - __builtin_clz(rest);
        rest &= ~(1U << highest);
        work += serve(schedule, &schedule->poll_sets[highest]);
    }
    rj_net_end_classes(agent);
    place_plain(schedule);
    return work;
}
