#include "dpdk_driver/conductor/services/events.h"

#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"

/* Sixteenths of the broadcast buffer: what may be written at once, ahead of the pace, and then in
 * each second. */
#define PARTS 16
#define BURST_PARTS 1
#define DEFAULT_PACE_PARTS 7
_Static_assert(BURST_PARTS + 2 * DEFAULT_PACE_PARTS < PARTS, "a stock client can pause for 2 s");
/* Few, since one client's answer goes behind them all. */
#define FEW_WAITING 16

/* A client with a ring may fall behind by so many broadcast buffers, however it reads. */
#define MOST_BUFFERS_BEHIND 4
#define NO_SLOT (-1)

static void init_queue(struct rj_event_queue *queue, struct rj_broadcast buffer, int32_t slot)
{
    *queue = (struct rj_event_queue){.buffer = buffer, .slot = slot, .slowest = -1};
    rj_list_init(&queue->unpublished_link);
    rj_backlog_init(&queue->backlog);
}

void rj_events_init(struct rj_events *events, const struct rj_now *now,
                    const struct rj_conductor_config *config, const struct rj_cnc *cnc,
                    const struct rj_statistics *statistics, struct rj_state *state)
{
    events->state = state;
    rj_list_init(&events->unpublished);
    events->now = now;
    events->config = config;
    events->client_table = cnc->client_table;
    events->statistics = statistics->driver;
    events->pace = config->event_pace > 0 ? config->event_pace
                                          : cnc->events.capacity / PARTS * DEFAULT_PACE_PARTS;
    events->ring_count = cnc->event_ring_count;
    init_queue(&events->shared, cnc->events, NO_SLOT);
    for (int32_t slot = 0; slot < events->ring_count; slot++) {
        init_queue(&events->rings[slot].queue, rj_cnc_event_ring(cnc, slot), slot);
        events->rings[slot].slot = &cnc->client_table->slots[slot];
    }
}

static void discard(struct rj_events *events, struct rj_event_queue *queue)
{
    RJ_LIST_EACH (event, &queue->backlog.items, struct rj_encoded_event, link) {
        rj_state_forget(events->state, &event->saved);
        free(event);
    }
    rj_backlog_init(&queue->backlog);
    queue->waiting_bytes = 0;
}

void rj_events_forget_slot(struct rj_events *events, int32_t slot)
{
    if (slot < events->ring_count) {
        struct rj_event_queue *queue = &events->rings[slot].queue;
        events->rings_behind -= !rj_backlog_is_empty(&queue->backlog);
        queue->free_until = 0;
        queue->slowest = -1;
        discard(events, queue);
    }
}

void rj_events_destroy(struct rj_events *events)
{
    discard(events, &events->shared);
    for (int32_t slot = 0; slot < events->ring_count; slot++) {
        discard(events, &events->rings[slot].queue);
    }
}

static void hold_back(struct rj_events *events, struct rj_event_queue *queue)
{
    if (queue->saved.order == 0) {
        rj_state_enter(events->state, &queue->saved, RJ_SAVED_EVENT_BUFFER);
    }
    rj_state_touch(events->state, &queue->saved);
    rj_list_move_to_end(&events->unpublished, &queue->unpublished_link);
}

static void write_event(struct rj_events *events, struct rj_event_queue *queue,
                        const struct rj_encoded_event *event)
{
    queue->tail =
        rj_broadcast_stage(&queue->buffer, queue->tail, event->type, event->message, event->length);
    queue->latest = queue->tail - rj_record_space(event->length);
    if (rj_state_is_kept(events->state)) {
        hold_back(events, queue);
    } else {
        rj_broadcast_publish(&queue->buffer, queue->latest, queue->tail);
    }
}

void rj_events_publish(struct rj_events *events)
{
    RJ_LIST_EACH (queue, &events->unpublished, struct rj_event_queue, unpublished_link) {
        rj_broadcast_publish(&queue->buffer, queue->latest, queue->tail);
        rj_list_remove(&queue->unpublished_link);
    }
}

static size_t size_of(const struct rj_encoded_event *event)
{
    return offsetof(struct rj_encoded_event, message) + (size_t)event->length;
}

/* False if memory is short. */
static bool keep(struct rj_events *events, struct rj_event_queue *queue, int64_t client_id,
                 const struct rj_encoded_event *event)
{
    struct rj_encoded_event *copy = rj_allocate(size_of(event));
    if (copy != NULL) {
        rj_counter_add(&events->statistics[RJ_DRIVER_EVENT_WAITS],
                       rj_backlog_is_empty(&queue->backlog));
        copy->client_id = client_id;
        copy->slot = queue->slot;
        copy->type = event->type;
        copy->length = event->length;
        memcpy(copy->message, event->message, (size_t)event->length);
        rj_backlog_add(&queue->backlog, &copy->link);
        rj_state_enter(events->state, &copy->saved, RJ_SAVED_EVENT);
        queue->waiting_bytes += (int64_t)size_of(event);
    }
    return copy != NULL;
}

static void let_go(struct rj_events *events, struct rj_event_queue *queue,
                   struct rj_encoded_event *event)
{
    rj_state_forget(events->state, &event->saved);
    queue->waiting_bytes -= (int64_t)size_of(event);
    free(event);
}

/* Whether the client at `position`, which is in the way, has been so for ramjet.events.lag.timeout.
 */
static bool has_stalled(const struct rj_events *events, struct rj_event_queue *queue,
                        int64_t position)
{
    if (position != queue->slowest) {
        queue->slowest = position;
        queue->slowest_since_ns = events->now->ns;
    }
    return events->now->ns - queue->slowest_since_ns >= events->config->event_lag_ns;
}

/* The position of the slowest client with a slot that reads the broadcast buffer, is alive, and has
 * not been overtaken already. */
static int64_t slowest_shared(const struct rj_events *events)
{
    const struct rj_event_queue *shared = &events->shared;
    int64_t slowest = shared->tail;
    int32_t extent = rj_client_table_extent(events->client_table);
    for (int32_t index = 0; index < extent; index++) {
        const struct rj_client_slot *slot = &events->client_table->slots[index];
        int64_t id = rj_load_acquire(&slot->client_id);
        if (id == 0 || rj_client_slot_reads_ring(slot, id) || rj_client_slot_departed(slot) != 0) {
            continue;
        }
        /* Pairs with the client's release, after it has copied the events before it. */
        int64_t position = rj_load_acquire(&slot->event_position);
        if (position > shared->tail - shared->buffer.capacity) {
            slowest = rj_min(slowest, position);
        }
    }
    return slowest;
}

static bool slots_allow(struct rj_events *events, int64_t end)
{
    struct rj_event_queue *shared = &events->shared;
    if (end < shared->free_until) {
        return true;
    }
    int64_t slowest = slowest_shared(events);
    /* A client may be taking a slot just now, so the table is read a few times in each lap. */
    shared->free_until =
        rj_min(slowest + shared->buffer.capacity, end + shared->buffer.capacity / 4);
    if (end < shared->free_until) {
        return true;
    }
    bool overtakes = has_stalled(events, shared, slowest);
    rj_counter_add(&events->statistics[RJ_DRIVER_CLIENTS_LAPPED], overtakes);
    return overtakes;
}

static int64_t time_for(const struct rj_events *events, int64_t bytes)
{
    return (bytes * RJ_SECOND + events->pace - 1) / events->pace;
}

static bool try_shared(struct rj_events *events, const struct rj_encoded_event *event)
{
    struct rj_event_queue *shared = &events->shared;
    int64_t now_ns = events->now->ns;
    int64_t end = rj_broadcast_tail_after(&shared->buffer, shared->tail, event->length);
    bool is_paced = events->stock_clients > 0 || now_ns < events->stock_until_ns;
    bool is_early = is_paced && events->paid_until_ns - now_ns >
                                    time_for(events, shared->buffer.capacity / PARTS * BURST_PARTS);
    if (!events->is_hurried && (is_early || !slots_allow(events, end))) {
        return false;
    }
    if (is_paced) {
        events->paid_until_ns =
            rj_max(events->paid_until_ns, now_ns) + time_for(events, end - shared->tail);
    }
    write_event(events, shared, event);
    return true;
}

static bool pass_shared(void *context, struct rj_list *item)
{
    struct rj_events *events = context;
    struct rj_encoded_event *event = RJ_CONTAINER(item, struct rj_encoded_event, link);
    if (!try_shared(events, event)) {
        return false;
    }
    let_go(events, &events->shared, event);
    return true;
}

static void send_shared(struct rj_events *events, const struct rj_encoded_event *event)
{
    struct rj_backlog *backlog = &events->shared.backlog;
    if (rj_backlog_is_empty(backlog) && try_shared(events, event)) {
        rj_backlog_count_passed(backlog);
    } else if (!keep(events, &events->shared, 0, event)) {
        /* A client that this overtakes knows it, where one whose event was dropped would not. */
        events->is_hurried = true;
        while (rj_backlog_work(backlog, pass_shared, events) > 0) {
        }
        try_shared(events, event);
        rj_backlog_count_passed(backlog);
        events->is_hurried = false;
    }
}

static bool try_ring(struct rj_events *events, struct rj_event_ring *ring,
                     const struct rj_encoded_event *event)
{
    struct rj_event_queue *queue = &ring->queue;
    int64_t end = rj_broadcast_tail_after(&queue->buffer, queue->tail, event->length);
    if (end >= queue->free_until) {
        /* Pairs with the client's release, after it has copied the events before it. */
        queue->free_until = rj_min(rj_load_acquire(&ring->slot->event_position), queue->tail) +
                            queue->buffer.capacity;
    }
    if (end < queue->free_until) {
        write_event(events, queue, event);
        return true;
    }
    return false;
}

static bool pass_ring(void *context, struct rj_list *item)
{
    struct rj_events *events = context;
    struct rj_encoded_event *event = RJ_CONTAINER(item, struct rj_encoded_event, link);
    struct rj_event_ring *ring = &events->rings[event->slot];
    if (!try_ring(events, ring, event)) {
        return false;
    }
    let_go(events, &ring->queue, event);
    return true;
}

static void send_to_ring(struct rj_events *events, int32_t slot, int64_t client_id,
                         const struct rj_encoded_event *event)
{
    struct rj_event_ring *ring = &events->rings[slot];
    struct rj_event_queue *queue = &ring->queue;
    bool was_behind = !rj_backlog_is_empty(&queue->backlog);
    if (ring->overtaken_id == client_id || rj_client_slot_departed(ring->slot) != 0 ||
        (!was_behind && try_ring(events, ring, event))) {
        return;
    }
    int64_t buffers_behind = queue->waiting_bytes / events->shared.buffer.capacity;
    bool is_stalled = has_stalled(events, queue, queue->free_until);
    if (buffers_behind < (is_stalled ? 1 : MOST_BUFFERS_BEHIND) &&
        keep(events, queue, client_id, event)) {
        events->rings_behind += !was_behind;
        return;
    }
    /* A whole lap on, so that the client finds that it has been overtaken. */
    rj_events_forget_slot(events, slot);
    ring->overtaken_id = client_id;
    queue->tail += queue->buffer.capacity;
    write_event(events, queue, event);
    rj_counter_add(&events->statistics[RJ_DRIVER_CLIENTS_LAPPED], 1);
}

int rj_events_work(struct rj_events *events)
{
    int work = rj_backlog_work(&events->shared.backlog, pass_shared, events);
    for (int32_t slot = 0, left = events->rings_behind; left > 0; slot++) {
        struct rj_event_ring *ring = &events->rings[slot];
        if (!rj_backlog_is_empty(&ring->queue.backlog)) {
            left--;
            work += rj_backlog_work(&ring->queue.backlog, pass_ring, events);
            events->rings_behind -= rj_backlog_is_empty(&ring->queue.backlog);
        }
    }
    return work;
}

static bool has_ring(const struct rj_events *events, int32_t slot, int64_t client_id)
{
    return slot != NO_SLOT && slot < events->ring_count &&
           rj_client_slot_reads_ring(events->rings[slot].slot, client_id);
}

bool rj_events_would_queue(const struct rj_events *events, int64_t client_id)
{
    int32_t slot = rj_client_table_find(events->client_table, client_id);
    if (!has_ring(events, slot, client_id)) {
        return rj_events_waiting(events) >= FEW_WAITING;
    }
    return !rj_backlog_is_empty(&events->rings[slot].queue.backlog) ||
           events->shared.backlog.passed < events->rings[slot].shared_events;
}

void rj_events_charge(struct rj_events *events, int64_t client_id)
{
    int32_t slot = rj_client_table_find(events->client_table, client_id);
    if (has_ring(events, slot, client_id)) {
        events->rings[slot].shared_events = events->shared.backlog.given;
    }
}

static void encode(const struct rj_events *events, struct rj_event event,
                   struct rj_encoded_event *encoded)
{
    int64_t most = rj_min(RJ_EVENT_MAX, rj_broadcast_max_message(&events->shared.buffer));
    int64_t length = rj_event_length(&event);
    while (length > most && event.text.length > 0) {
        event.text.length = (int32_t)rj_max(0, event.text.length - (length - most));
        length = rj_event_length(&event);
    }
    encoded->type = event.type;
    encoded->length = (int32_t)length;
    rj_event_encode(&event, encoded->message);
}

static void send_to_all(struct rj_events *events, const struct rj_encoded_event *event)
{
    int32_t extent = rj_client_table_extent(events->client_table);
    for (int32_t slot = 0; slot < extent; slot++) {
        int64_t id = rj_load_acquire(&events->client_table->slots[slot].client_id);
        if (has_ring(events, slot, id)) {
            send_to_ring(events, slot, id, event);
        }
    }
    send_shared(events, event);
}

void rj_events_send(struct rj_events *events, int64_t client_id, const struct rj_event *event)
{
    if (events->is_closed) {
        return;
    }
    struct rj_encoded_event encoded;
    encode(events, *event, &encoded);
    if (client_id == RJ_EVERY_CLIENT) {
        send_to_all(events, &encoded);
        return;
    }
    int32_t slot = rj_client_table_find(events->client_table, client_id);
    if (has_ring(events, slot, client_id)) {
        send_to_ring(events, slot, client_id, &encoded);
        return;
    }
    /* A client whose adds have all failed is not open, and must not be overtaken either. */
    if (slot == NO_SLOT && event->type == RJ_EVENT_ERROR) {
        events->stock_until_ns = rj_after(events->now->ns, events->config->client_liveness_ns);
    }
    send_shared(events, &encoded);
}

static struct rj_event_queue *queue_of(struct rj_events *events, int32_t slot)
{
    if (slot < NO_SLOT || slot >= events->ring_count) {
        return NULL;
    }
    return slot == NO_SLOT ? &events->shared : &events->rings[slot].queue;
}

bool rj_events_restore_buffer(struct rj_events *events, int32_t slot, int64_t latest, int64_t tail,
                              int64_t overtaken_id)
{
    struct rj_event_queue *queue = queue_of(events, slot);
    if (queue != NULL) {
        queue->latest = latest;
        queue->tail = tail;
        hold_back(events, queue);
    }
    if (queue != NULL && slot != NO_SLOT) {
        events->rings[slot].overtaken_id = overtaken_id;
    }
    return queue != NULL;
}

bool rj_events_restore(struct rj_events *events, int32_t slot, int64_t client_id, int32_t type,
                       struct rj_text message)
{
    struct rj_event_queue *queue = queue_of(events, slot);
    if (queue == NULL || message.length > RJ_EVENT_MAX ||
        message.length > rj_broadcast_max_message(&events->shared.buffer)) {
        return false;
    }
    if (slot != NO_SLOT && rj_load_acquire(&events->rings[slot].slot->client_id) != client_id) {
        return true;
    }
    struct rj_encoded_event event = {.type = type, .length = message.length};
    memcpy(event.message, message.bytes, (size_t)message.length);
    bool was_empty = rj_backlog_is_empty(&queue->backlog);
    if (!keep(events, queue, client_id, &event)) {
        return false;
    }
    events->rings_behind += was_empty && slot != NO_SLOT;
    return true;
}
