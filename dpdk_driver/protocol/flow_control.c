#include "dpdk_driver/protocol/flow_control.h"

#define NO_HOLD INT64_MAX

void rj_flow_control_init(struct rj_flow_control *control,
                          const struct rj_flow_control_options *options, int64_t live_timeout_ns,
                          int64_t position, struct rj_pool *pool)
{
    *control = (struct rj_flow_control){
        .limit = position,
        .options = *options,
        .live_timeout_ns = live_timeout_ns,
        .hold = NO_HOLD,
        .pool = pool,
    };
    rj_list_init(&control->receivers);
}

/* A receiver that is neither live nor tracked is forgotten. */
static void set_state(struct rj_flow_control *control, struct rj_flow_control_receiver *receiver,
                      bool is_live, bool is_tracked)
{
    control->live_count += is_live - receiver->is_live;
    control->tracked_count += is_tracked - receiver->is_tracked;
    receiver->is_live = is_live;
    receiver->is_tracked = is_tracked;
    if (!is_live && !is_tracked) {
        rj_list_remove(&receiver->link);
        rj_pool_give(control->pool, receiver);
    }
}

void rj_flow_control_clear(struct rj_flow_control *control)
{
    RJ_LIST_EACH (receiver, &control->receivers, struct rj_flow_control_receiver, link) {
        set_state(control, receiver, false, false);
    }
}

static struct rj_flow_control_receiver *find(const struct rj_flow_control *control,
                                             int64_t receiver_id)
{
    RJ_LIST_EACH (receiver, &control->receivers, struct rj_flow_control_receiver, link) {
        if (receiver->id == receiver_id) {
            return receiver;
        }
    }
    return NULL;
}

static int64_t nearest_edge(const struct rj_flow_control *control)
{
    int64_t edge = control->hold;
    RJ_LIST_EACH (receiver, &control->receivers, struct rj_flow_control_receiver, link) {
        if (receiver->is_tracked) {
            edge = rj_min(edge, receiver->edge);
        }
    }
    return edge;
}

/* With fewer than the group size the limit stays where it was. */
static void follow_tracked(struct rj_flow_control *control)
{
    if (control->tracked_count >= rj_max(control->options.group_size, 1)) {
        control->limit = nearest_edge(control);
    }
}

static bool is_eligible(const struct rj_flow_control *control,
                        const struct rj_flow_control_report *report)
{
    return control->options.strategy == RJ_FLOW_CONTROL_MIN ||
           (control->options.strategy == RJ_FLOW_CONTROL_TAGGED && report->has_group_tag &&
            report->group_tag == control->options.group_tag);
}

/* A receiver that is far behind is left out, or it would stop the group for data that is gone. */
static bool may_admit(const struct rj_flow_control *control,
                      const struct rj_flow_control_report *report)
{
    return is_eligible(control, report) &&
           (control->tracked_count == 0 || report->is_in_reach ||
            report->position + 2 * (int64_t)report->window >= nearest_edge(control));
}

bool rj_flow_control_on_status(struct rj_flow_control *control,
                               const struct rj_flow_control_report *report, int64_t now_ns)
{
    int64_t edge = report->position + report->window;
    if (report->is_leaving) {
        rj_flow_control_drop(control, report->receiver_id);
        return true;
    }
    struct rj_flow_control_receiver *receiver = find(control, report->receiver_id);
    if (receiver == NULL) {
        receiver = rj_pool_take(control->pool);
        if (receiver == NULL) {
            return false;
        }
        receiver->id = report->receiver_id;
        if (report->source != NULL) {
            receiver->address = *report->source;
        }
        rj_list_append(&control->receivers, &receiver->link);
    }
    bool is_admitted = !receiver->is_tracked && may_admit(control, report);
    if (is_admitted) {
        control->hold = NO_HOLD;
    }
    receiver->edge = edge;
    receiver->heard_ns = now_ns;
    set_state(control, receiver, true, receiver->is_tracked || is_admitted);

    bool has_no_quorum_to_wait_for =
        control->tracked_count == 0 && control->options.group_size == 0;
    if (control->options.strategy == RJ_FLOW_CONTROL_MAX || has_no_quorum_to_wait_for) {
        control->limit = rj_max(control->limit, edge);
    } else {
        follow_tracked(control);
    }
    return true;
}

void rj_flow_control_on_join(struct rj_flow_control *control,
                             const struct rj_flow_control_report *report, int64_t now_ns)
{
    /* A hold is not renewed while it lasts, or one that keeps asking would stop the group for good.
     */
    if (is_eligible(control, report) && control->tracked_count > 0 && control->hold == NO_HOLD) {
        control->hold = control->limit;
        control->hold_until_ns = rj_after(now_ns, control->options.receiver_timeout_ns);
    }
}

bool rj_flow_control_is_live(const struct rj_flow_control *control, int64_t receiver_id)
{
    const struct rj_flow_control_receiver *receiver = find(control, receiver_id);
    return receiver != NULL && receiver->is_live;
}

void rj_flow_control_drop(struct rj_flow_control *control, int64_t receiver_id)
{
    struct rj_flow_control_receiver *receiver = find(control, receiver_id);
    if (receiver != NULL) {
        set_state(control, receiver, false, false);
        follow_tracked(control);
    }
}

const struct rj_flow_control_receiver *
rj_flow_control_pacemaker(const struct rj_flow_control *control)
{
    RJ_LIST_EACH (receiver, &control->receivers, struct rj_flow_control_receiver, link) {
        if (receiver->edge == control->limit &&
            receiver->is_tracked == (control->tracked_count > 0)) {
            return receiver;
        }
    }
    return NULL;
}

void rj_flow_control_expire(struct rj_flow_control *control, int64_t now_ns)
{
    if (now_ns > control->hold_until_ns) {
        control->hold = NO_HOLD;
    }
    RJ_LIST_EACH (receiver, &control->receivers, struct rj_flow_control_receiver, link) {
        int64_t silence = now_ns - receiver->heard_ns;
        set_state(control, receiver, receiver->is_live && silence <= control->live_timeout_ns,
                  receiver->is_tracked && silence <= control->options.receiver_timeout_ns);
    }
    follow_tracked(control);
}
