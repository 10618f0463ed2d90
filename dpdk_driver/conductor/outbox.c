#include "dpdk_driver/conductor/outbox.h"

#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"

#define EVENTS_PER_FLUSH 32
/* The share of the buffer that may be written at once, ahead of the pace. */
#define BURST_DIVISOR 8
#define DEFAULT_PACE_DIVISOR 4

struct waiting_event {
    struct rj_list link;
    int32_t type;
    int32_t length;
    uint8_t message[];
};

void rj_outbox_init(struct rj_outbox *outbox, const struct rj_cnc *cnc,
                    const struct rj_statistics *statistics, int64_t pace, int64_t lag_ns)
{
    *outbox = (struct rj_outbox){
        .buffer = cnc->events,
        .client_table = cnc->client_table,
        .statistics = statistics->driver,
        .slowest = -1,
        .lag_ns = lag_ns,
        .pace = pace > 0 ? pace : cnc->events.capacity / DEFAULT_PACE_DIVISOR,
    };
    rj_list_init(&outbox->backlog);
}

void rj_outbox_destroy(struct rj_outbox *outbox)
{
    RJ_LIST_EACH (event, &outbox->backlog, struct waiting_event, link) {
        free(event);
    }
}

/* The position of the slowest seated client that is alive and has not been overtaken already. */
static int64_t slowest_reader(const struct rj_outbox *outbox)
{
    int64_t slowest = outbox->tail;
    int32_t extent = rj_client_table_extent(outbox->client_table);
    for (int32_t index = 0; index < extent; index++) {
        const struct rj_client_slot *slot = &outbox->client_table->slots[index];
        if (rj_load_acquire(&slot->client_id) == 0 || rj_client_slot_departed(slot) != 0) {
            continue;
        }
        /* Pairs with the client's release, after it has copied the events before it. */
        int64_t position = rj_load_acquire(&slot->event_position);
        if (position > outbox->tail - outbox->buffer.capacity) {
            slowest = rj_min(slowest, position);
        }
    }
    return slowest;
}

static bool readers_allow(struct rj_outbox *outbox, int64_t end, int64_t now_ns)
{
    if (end < outbox->free_until) {
        return true;
    }
    int64_t capacity = outbox->buffer.capacity;
    int64_t slowest = slowest_reader(outbox);
    /* A client may be taking a slot just now, so the client table is read a few times in each lap.
     */
    outbox->free_until = rj_min(slowest + capacity, end + capacity / 4);
    if (end < outbox->free_until) {
        return true;
    }
    if (slowest != outbox->slowest) {
        outbox->slowest = slowest;
        outbox->slowest_since_ns = now_ns;
    }
    if (now_ns - outbox->slowest_since_ns < outbox->lag_ns) {
        return false;
    }
    rj_counter_add(&outbox->statistics[RJ_DRIVER_CLIENTS_LAPPED], 1);
    return true;
}

static int64_t time_for(const struct rj_outbox *outbox, int64_t bytes)
{
    return bytes * RJ_SECOND / outbox->pace;
}

static bool try_write(struct rj_outbox *outbox, int32_t type, const void *message, int32_t length,
                      int64_t now_ns)
{
    bool is_paced = outbox->stock_clients > 0;
    if (is_paced && outbox->paid_until_ns - now_ns >
                        time_for(outbox, outbox->buffer.capacity / BURST_DIVISOR)) {
        return false;
    }
    int64_t end = rj_broadcast_tail_after(&outbox->buffer, outbox->tail, length);
    if (!readers_allow(outbox, end, now_ns)) {
        return false;
    }
    if (is_paced) {
        outbox->paid_until_ns =
            rj_max(outbox->paid_until_ns, now_ns) + time_for(outbox, end - outbox->tail);
    }
    outbox->tail = rj_broadcast_write(&outbox->buffer, outbox->tail, type, message, length);
    outbox->written++;
    return true;
}

void rj_outbox_post(struct rj_outbox *outbox, const struct rj_event *event, int64_t now_ns)
{
    if (outbox->is_closed) {
        return;
    }
    int64_t most = rj_min(RJ_EVENT_MAX, rj_broadcast_max_message(&outbox->buffer));
    struct rj_event cut = *event;
    int64_t length = rj_event_length(&cut);
    while (length > most && cut.text.length > 0) {
        cut.text.length = (int32_t)rj_max(0, cut.text.length - (length - most));
        length = rj_event_length(&cut);
    }
    uint8_t message[RJ_EVENT_MAX];
    rj_event_encode(&cut, message);

    bool was_behind = rj_outbox_is_behind(outbox);
    outbox->posted++;
    if (!was_behind && try_write(outbox, cut.type, message, (int32_t)length, now_ns)) {
        return;
    }
    rj_counter_add(&outbox->statistics[RJ_DRIVER_EVENT_WAITS], !was_behind);
    struct waiting_event *waiting = rj_allocate(sizeof(*waiting) + (size_t)length);
    waiting->type = cut.type;
    waiting->length = (int32_t)length;
    memcpy(waiting->message, message, (size_t)length);
    rj_list_append(&outbox->backlog, &waiting->link);
}

int rj_outbox_flush(struct rj_outbox *outbox, int64_t now_ns)
{
    int count = 0;
    RJ_LIST_EACH (event, &outbox->backlog, struct waiting_event, link) {
        if (count == EVENTS_PER_FLUSH ||
            !try_write(outbox, event->type, event->message, event->length, now_ns)) {
            break;
        }
        rj_list_remove(&event->link);
        free(event);
        count++;
    }
    return count;
}
