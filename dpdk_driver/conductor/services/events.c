#include "dpdk_driver/conductor/services/events.h"

#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"

/* The share of the buffer that may be written at once, ahead of the pace. */
#define BURST_DIVISOR 8
#define DEFAULT_PACE_DIVISOR 4

struct waiting_event {
    struct rj_list link;
    int32_t type;
    int32_t length;
    uint8_t message[];
};

void rj_events_init(struct rj_events *events, const struct rj_now *now, const struct rj_cnc *cnc,
                    const struct rj_statistics *statistics, int64_t pace, int64_t lag_ns)
{
    *events = (struct rj_events){
        .now = now,
        .buffer = cnc->events,
        .client_table = cnc->client_table,
        .statistics = statistics->driver,
        .slowest = -1,
        .lag_ns = lag_ns,
        .pace = pace > 0 ? pace : cnc->events.capacity / DEFAULT_PACE_DIVISOR,
    };
    rj_backlog_init(&events->backlog);
}

void rj_events_destroy(struct rj_events *events)
{
    RJ_LIST_EACH (event, &events->backlog.items, struct waiting_event, link) {
        free(event);
    }
}

/* The position of the slowest libramjet client that is alive and has not been overtaken already. */
static int64_t slowest_client(const struct rj_events *events)
{
    int64_t slowest = events->tail;
    int32_t extent = rj_client_table_extent(events->client_table);
    for (int32_t index = 0; index < extent; index++) {
        const struct rj_client_slot *slot = &events->client_table->slots[index];
        if (rj_load_acquire(&slot->client_id) == 0 || rj_client_slot_departed(slot) != 0) {
            continue;
        }
        /* Pairs with the client's release, after it has copied the events before it. */
        int64_t position = rj_load_acquire(&slot->event_position);
        if (position > events->tail - events->buffer.capacity) {
            slowest = rj_min(slowest, position);
        }
    }
    return slowest;
}

static bool clients_allow(struct rj_events *events, int64_t end)
{
    if (end < events->free_until) {
        return true;
    }
    int64_t capacity = events->buffer.capacity;
    int64_t slowest = slowest_client(events);
    /* A client may be taking a slot just now, so the table is read a few times in each lap. */
    events->free_until = rj_min(slowest + capacity, end + capacity / 4);
    if (end < events->free_until) {
        return true;
    }
    if (slowest != events->slowest) {
        events->slowest = slowest;
        events->slowest_since_ns = events->now->ns;
    }
    if (events->now->ns - events->slowest_since_ns < events->lag_ns) {
        return false;
    }
    rj_counter_add(&events->statistics[RJ_DRIVER_CLIENTS_LAPPED], 1);
    return true;
}

static int64_t time_for(const struct rj_events *events, int64_t bytes)
{
    return bytes * RJ_SECOND / events->pace;
}

static bool try_write(struct rj_events *events, int32_t type, const void *message, int32_t length)
{
    int64_t now_ns = events->now->ns;
    int64_t end = rj_broadcast_tail_after(&events->buffer, events->tail, length);
    bool is_paced = events->stock_clients > 0;
    bool is_early = is_paced && events->paid_until_ns - now_ns >
                                    time_for(events, events->buffer.capacity / BURST_DIVISOR);
    if (!events->is_hurried && (is_early || !clients_allow(events, end))) {
        return false;
    }
    if (is_paced) {
        events->paid_until_ns =
            rj_max(events->paid_until_ns, now_ns) + time_for(events, end - events->tail);
    }
    events->tail = rj_broadcast_write(&events->buffer, events->tail, type, message, length);
    return true;
}

static bool pass(void *events, struct rj_list *item)
{
    struct waiting_event *event = RJ_CONTAINER(item, struct waiting_event, link);
    if (!try_write(events, event->type, event->message, event->length)) {
        return false;
    }
    free(event);
    return true;
}

int rj_events_work(struct rj_events *events)
{
    return rj_backlog_work(&events->backlog, pass, events);
}

/* A client that this overtakes knows it, where one whose event was dropped would not. */
static void write_all_now(struct rj_events *events, int32_t type, const void *message,
                          int32_t length)
{
    events->is_hurried = true;
    while (rj_events_work(events) > 0) {
    }
    try_write(events, type, message, length);
    rj_backlog_count_passed(&events->backlog);
    events->is_hurried = false;
}

void rj_events_post(struct rj_events *events, const struct rj_event *event)
{
    if (events->is_closed) {
        return;
    }
    int64_t most = rj_min(RJ_EVENT_MAX, rj_broadcast_max_message(&events->buffer));
    struct rj_event cut = *event;
    int64_t length = rj_event_length(&cut);
    while (length > most && cut.text.length > 0) {
        cut.text.length = (int32_t)rj_max(0, cut.text.length - (length - most));
        length = rj_event_length(&cut);
    }
    uint8_t message[RJ_EVENT_MAX];
    rj_event_encode(&cut, message);

    bool was_behind = rj_events_are_behind(events);
    if (!was_behind && try_write(events, cut.type, message, (int32_t)length)) {
        rj_backlog_count_passed(&events->backlog);
        return;
    }
    rj_counter_add(&events->statistics[RJ_DRIVER_EVENT_WAITS], !was_behind);
    struct waiting_event *waiting = rj_allocate(sizeof(*waiting) + (size_t)length);
    if (waiting == NULL) {
        write_all_now(events, cut.type, message, (int32_t)length);
        return;
    }
    waiting->type = cut.type;
    waiting->length = (int32_t)length;
    memcpy(waiting->message, message, (size_t)length);
    rj_backlog_add(&events->backlog, &waiting->link);
}
