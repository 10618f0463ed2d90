#include "dpdk_driver/protocol/flow_control.h"

#include "shm/invariant.h"

#define NO_HOLD INT64_MAX

bool rj_flow_control_store_init(struct rj_flow_control_store *store, int32_t capacity,
                                uint64_t seed)
{
    *store = (struct rj_flow_control_store){.by_id = rj_table_create(capacity, seed)};
    return store->by_id != NULL &&
           rj_pool_init(&store->pool, sizeof(struct rj_flow_control_receiver), capacity);
}

void rj_flow_control_store_destroy(struct rj_flow_control_store *store)
{
    rj_receiver_rows_destroy(&store->rows);
    rj_pool_destroy(&store->pool);
    rj_table_destroy(store->by_id);
}

void rj_flow_control_init(struct rj_flow_control *control,
                          const struct rj_flow_control_options *options, int64_t live_timeout_ns,
                          int64_t position, struct rj_flow_control_store *store)
{
    *control = (struct rj_flow_control){
        .limit = position,
        .options = *options,
        .live_timeout_ns = live_timeout_ns,
        .hold = NO_HOLD,
        .store = store,
    };
    rj_list_init(&control->receivers);
}

/* Merges two heaps, either of which may be NULL, and hangs the result at `link` under `parent`. */
static void merge_heaps(struct rj_flow_control_receiver **link,
                        struct rj_flow_control_receiver *parent,
                        struct rj_flow_control_receiver *one,
                        struct rj_flow_control_receiver *other)
{
    while (one != NULL || other != NULL) {
        bool is_one_nearer = other == NULL || (one != NULL && one->edge <= other->edge);
        struct rj_flow_control_receiver *top = is_one_nearer ? one : other;
        other = is_one_nearer ? other : one;
        *link = top;
        top->parent = parent;
        if (other == NULL) {
            return;
        }
        one = top->right;
        top->right = top->left;
        link = &top->left;
        parent = top;
    }
    *link = NULL;
}

static void track(struct rj_flow_control *control, struct rj_flow_control_receiver *receiver)
{
    RJ_ASSERT(!receiver->is_tracked);
    receiver->is_tracked = true;
    receiver->left = NULL;
    receiver->right = NULL;
    control->tracked_count++;
    merge_heaps(&control->nearest, NULL, control->nearest, receiver);
}

static void untrack(struct rj_flow_control *control, struct rj_flow_control_receiver *receiver)
{
    if (!receiver->is_tracked) {
        return;
    }
    struct rj_flow_control_receiver *parent = receiver->parent;
    struct rj_flow_control_receiver **link = &control->nearest;
    if (parent != NULL) {
        link = parent->left == receiver ? &parent->left : &parent->right;
    }
    RJ_ASSERT(*link == receiver);
    merge_heaps(link, parent, receiver->left, receiver->right);
    receiver->is_tracked = false;
    control->tracked_count--;
}

static void set_live(struct rj_flow_control *control, struct rj_flow_control_receiver *receiver,
                     bool is_live)
{
    control->live_count += is_live - receiver->is_live;
    receiver->is_live = is_live;
}

static struct rj_key key_of(const struct rj_flow_control *control, int64_t receiver_id)
{
    return (struct rj_key){(int64_t)((uintptr_t)control / sizeof(*control)), receiver_id};
}

static struct rj_flow_control_receiver *find(const struct rj_flow_control *control,
                                             int64_t receiver_id)
{
    return rj_table_get(control->store->by_id, key_of(control, receiver_id));
}

/* Finds or adds a receiver that has just spoken. NULL if the store is full. */
static struct rj_flow_control_receiver *
hear(struct rj_flow_control *control, const struct rj_flow_control_report *report, int64_t now_ns)
{
    struct rj_flow_control_receiver *receiver = find(control, report->receiver_id);
    if (receiver == NULL) {
        receiver = rj_pool_take(&control->store->pool);
        if (receiver == NULL) {
            return NULL;
        }
        receiver->id = report->receiver_id;
        if (report->source != NULL) {
            receiver->address = *report->source;
        }
        rj_list_init(&receiver->link);
        rj_table_put(control->store->by_id, key_of(control, receiver->id), receiver);
    }
    receiver->heard_ns = now_ns;
    rj_list_move_to_end(&control->receivers, &receiver->link);
    return receiver;
}

static void save(struct rj_flow_control *control, struct rj_flow_control_receiver *receiver)
{
    int32_t flags = (receiver->is_live ? RJ_RECEIVER_IS_LIVE : 0) |
                    (receiver->is_tracked ? RJ_RECEIVER_IS_TRACKED : 0);
    if (rj_unlikely(flags != receiver->saved_flags)) {
        struct rj_saved_receiver row = control->row;
        row.receiver_id = receiver->id;
        row.address = receiver->address;
        row.flags = receiver->saved_flags = flags;
        rj_receiver_rows_save(&control->store->rows, &receiver->row, row);
    }
}

static void forget(struct rj_flow_control *control, struct rj_flow_control_receiver *receiver)
{
    untrack(control, receiver);
    set_live(control, receiver, false);
    save(control, receiver);
    if (control->furthest == receiver) {
        control->furthest = NULL;
    }
    rj_list_remove(&receiver->link);
    rj_table_remove(control->store->by_id, key_of(control, receiver->id));
    rj_pool_give(&control->store->pool, receiver);
}

void rj_flow_control_clear(struct rj_flow_control *control)
{
    RJ_LIST_EACH (receiver, &control->receivers, struct rj_flow_control_receiver, link) {
        forget(control, receiver);
    }
    RJ_ASSERT(control->live_count == 0 && control->nearest == NULL);
}

static int64_t nearest_edge(const struct rj_flow_control *control)
{
    RJ_ASSERT(control->nearest != NULL);
    return rj_min(control->hold, control->nearest->edge);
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

/* All who are live have reported `position`, and none of them began before `first_position`. */
static void note_received(struct rj_flow_control *control, int64_t first_position, int64_t position)
{
    if (first_position > control->received) {
        control->missed = first_position;
    }
    control->received = rj_max(control->received, position);
}

bool rj_flow_control_on_status(struct rj_flow_control *control,
                               const struct rj_flow_control_report *report, int64_t now_ns)
{
    int64_t edge = report->position + report->window;
    if (report->is_leaving) {
        if (control->live_count == 1 && rj_flow_control_is_live(control, report->receiver_id)) {
            note_received(control, find(control, report->receiver_id)->first_position,
                          report->position);
        }
        rj_flow_control_drop(control, report->receiver_id);
        return true;
    }
    struct rj_flow_control_receiver *receiver = hear(control, report, now_ns);
    if (receiver == NULL) {
        return false;
    }
    bool was_tracked = receiver->is_tracked;
    bool is_admitted = !was_tracked && may_admit(control, report);
    if (is_admitted) {
        control->hold = NO_HOLD;
    }
    untrack(control, receiver);
    receiver->edge = edge;
    receiver->is_joining = false;
    receiver->position = report->position;
    if (!receiver->is_live) {
        receiver->first_position = report->position;
    }
    set_live(control, receiver, true);
    control->widest_window = (int32_t)rj_max(control->widest_window, report->window);
    if (control->live_count == 1) {
        note_received(control, receiver->first_position, report->position);
    }
    if (was_tracked || is_admitted) {
        track(control, receiver);
    }
    save(control, receiver);

    bool has_no_quorum_to_wait_for =
        control->tracked_count == 0 && control->options.group_size == 0;
    if (control->options.strategy == RJ_FLOW_CONTROL_MAX || has_no_quorum_to_wait_for) {
        if (edge > control->limit || control->furthest == NULL) {
            control->furthest = receiver;
        }
        control->limit = rj_max(control->limit, edge);
    } else {
        follow_tracked(control);
    }
    return true;
}

void rj_flow_control_on_join(struct rj_flow_control *control,
                             const struct rj_flow_control_report *report, int64_t now_ns)
{
    if (!is_eligible(control, report) || control->tracked_count == 0) {
        return;
    }
    /* Asking does not keep a receiver live or tracked: it may have lost its image. */
    struct rj_flow_control_receiver *receiver = find(control, report->receiver_id);
    if (receiver == NULL || !(receiver->is_live || receiver->is_tracked)) {
        receiver = hear(control, report, now_ns);
    }
    if (receiver == NULL || receiver->is_joining) {
        return;
    }
    receiver->is_joining = true;
    if (control->hold == NO_HOLD) {
        control->hold = control->limit;
        control->hold_until_ns = rj_after(now_ns, control->options.receiver_timeout_ns);
    }
}

bool rj_flow_control_restore(struct rj_flow_control *control, struct rj_saved_receiver *row,
                             const struct rj_saved_receiver *copy, int64_t now_ns)
{
    struct rj_flow_control_report report = {copy->receiver_id, .source = &copy->address};
    struct rj_flow_control_receiver *receiver =
        find(control, copy->receiver_id) == NULL ? hear(control, &report, now_ns) : NULL;
    if (receiver == NULL) {
        return false;
    }
    receiver->row = row;
    receiver->saved_flags = copy->flags;
    receiver->edge = control->limit;
    set_live(control, receiver, (copy->flags & RJ_RECEIVER_IS_LIVE) != 0);
    if ((copy->flags & RJ_RECEIVER_IS_TRACKED) != 0 &&
        control->options.strategy != RJ_FLOW_CONTROL_MAX) {
        track(control, receiver);
    }
    return true;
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
        forget(control, receiver);
        follow_tracked(control);
    }
}

const struct rj_flow_control_receiver *
rj_flow_control_pacemaker(const struct rj_flow_control *control)
{
    const struct rj_flow_control_receiver *receiver =
        control->nearest != NULL ? control->nearest : control->furthest;
    return receiver != NULL && receiver->edge == control->limit ? receiver : NULL;
}

/* It stops at the first receiver that has not moved on, so a quiet stream costs one step. */
static void follow_slowest(struct rj_flow_control *control)
{
    int64_t slowest = INT64_MAX;
    int64_t first = INT64_MAX;
    RJ_LIST_EACH (receiver, &control->receivers, struct rj_flow_control_receiver, link) {
        if (receiver->is_live) {
            slowest = rj_min(slowest, receiver->position);
            first = rj_min(first, receiver->first_position);
        }
        if (slowest <= control->received) {
            return;
        }
    }
    if (control->live_count > 0) {
        note_received(control, first, slowest);
    }
}

void rj_flow_control_expire(struct rj_flow_control *control, int64_t now_ns)
{
    if (now_ns > control->hold_until_ns) {
        control->hold = NO_HOLD;
    }
    RJ_LIST_EACH (receiver, &control->receivers, struct rj_flow_control_receiver, link) {
        int64_t silence = now_ns - receiver->heard_ns;
        bool may_be_live = silence <= control->live_timeout_ns;
        bool may_be_tracked = silence <= control->options.receiver_timeout_ns;
        if (may_be_live && may_be_tracked) {
            break;
        }
        set_live(control, receiver, receiver->is_live && may_be_live);
        if (!may_be_tracked) {
            untrack(control, receiver);
        }
        save(control, receiver);
        if (!receiver->is_live && !receiver->is_tracked &&
            !(receiver->is_joining && (may_be_live || may_be_tracked))) {
            forget(control, receiver);
        }
    }
    follow_tracked(control);
    follow_slowest(control);
}
