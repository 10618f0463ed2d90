#include "tests/unit/client/mock_driver.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "shm/presence.h"
#include "shm/system_counters.h"
#include "tests/unit/client/mock_platform.h"

#define MOST_ITEMS 16384
#define COUNTERS 8192
#define EVENT_CAPACITY (256 * 1024)

static void *keep(struct mock *mock, int64_t size)
{
    void **allocations =
        realloc(mock->allocations, (size_t)(mock->allocation_count + 1) * sizeof(void *));
    if (allocations == NULL) {
        abort();
    }
    mock->allocations = allocations;
    return allocations[mock->allocation_count++] = calloc(1, (size_t)size);
}

static int64_t epoch_ms(struct mock *mock)
{
    return mock->platform.epoch_ms(mock);
}

struct mock *mock_new(void)
{
    struct mock *mock = calloc(1, sizeof(*mock));
    mock->platform = mock_platform(mock);
    mock->items = keep(mock, MOST_ITEMS * sizeof(struct mock_item));
    mock->now_ns = RJ_SECOND;
    return mock;
}

void mock_free(struct mock *mock)
{
    for (int at = 0; at < mock->allocation_count; at++) {
        free(mock->allocations[at]);
    }
    free(mock->allocations);
    free(mock);
}

void mock_start(struct mock *mock)
{
    struct rj_cnc_plan plan = {MOCK_RING, EVENT_CAPACITY, COUNTERS * sizeof(struct rj_counter), 0,
                               10 * RJ_SECOND};
    if (mock->file.memory != NULL) {
        mock->cnc.commands.trailer->heartbeat_epoch_ms = RJ_HEARTBEAT_SHUT_DOWN;
    }
    mock->file.length = rj_cnc_length(&plan, RJ_PAGE_MIN);
    mock->file.memory = keep(mock, mock->file.length);
    rj_cnc_format(&mock->cnc, mock->file.memory, &plan, RJ_PAGE_MIN, MOCK_PID, epoch_ms(mock));
    mock->cnc.client_table->held_command_limit = MOCK_HELD_LIMIT;
    if (mock->is_stock) {
        memset(mock->cnc.client_table, 0, sizeof(*mock->cnc.client_table));
    }
    rj_counter_store_init(&mock->store, &mock->cnc.counters,
                          keep(mock, COUNTERS * sizeof(struct rj_counter_rest)), INT64_MAX);
    rj_statistics_allocate(&mock->store);
    mock->reader = (struct rj_command_reader){.ring = mock->cnc.commands};
    mock->event_tail = 0;
    mock->item_count = 0;
    mock->heartbeat_count = 0;
    mock->is_alive = true;
    mock->is_stopped = false;
    rj_cnc_publish(&mock->cnc, epoch_ms(mock));
}

void mock_emit(struct mock *mock, struct rj_event event)
{
    _Alignas(8) uint8_t message[RJ_EVENT_MAX] = {0};
    event.text.bytes = event.text.bytes != NULL ? event.text.bytes : "";
    event.source.bytes = event.source.bytes != NULL ? event.source.bytes : "";
    rj_event_encode(&event, message);
    mock->event_tail = rj_broadcast_write(&mock->cnc.events, mock->event_tail, event.type, message,
                                          (int32_t)rj_event_length(&event));
}

static struct rj_counter *new_counter(struct mock *mock, struct rj_counter_description description)
{
    struct rj_counter *counter = rj_counter_store_allocate(&mock->store, &description);
    if (counter == NULL) {
        abort();
    }
    return counter;
}

static int32_t id_of(const struct mock *mock, const struct rj_counter *counter)
{
    return rj_counter_id(&mock->cnc.counters, counter);
}

static struct mock_item *add_item(struct mock *mock, enum mock_kind kind,
                                  const struct rj_command *command)
{
    struct mock_item *item = &mock->items[mock->item_count++];
    *item = (struct mock_item){kind, command->correlation_id, command->client_id,
                               command->target_id, command->stream_id};
    snprintf(item->text, sizeof(item->text), "%.*s", RJ_TEXT_ARGUMENTS(command->text));
    return item;
}

static struct mock_item *find_item(struct mock *mock, enum mock_kind kind, int64_t id)
{
    for (int at = 0; at < mock->item_count; at++) {
        if (mock->items[at].kind == kind && mock->items[at].id == id) {
            return &mock->items[at];
        }
    }
    return NULL;
}

/* Drops the item with this id, all that depends on it, or all that this client has. */
static void drop(struct mock *mock, int64_t id)
{
    int kept = 0;
    for (int at = 0; at < mock->item_count; at++) {
        struct mock_item *item = &mock->items[at];
        if (item->id != id && item->parent_id != id && item->client_id != id) {
            mock->items[kept++] = *item;
        } else if (item->kind == MOCK_IMAGE && item->id == id) {
            rj_store_release(&item->log.metadata->end_position,
                             rj_log_publisher_position(&item->log));
            mock_emit(mock, (struct rj_event){RJ_EVENT_UNAVAILABLE_IMAGE, id, item->parent_id});
        }
    }
    mock->item_count = kept;
}

static void link_image(struct mock *mock, const struct mock_item *publication,
                       const struct mock_item *subscription)
{
    char path[32];
    struct mock_item *image = &mock->items[mock->item_count++];
    *image = (struct mock_item){MOCK_IMAGE, publication->id, subscription->client_id,
                                subscription->id, .log = publication->log};
    image->counter = new_counter(
        mock, (struct rj_counter_description){.value = rj_log_publisher_position(&image->log)});
    snprintf(path, sizeof(path), "%" PRIxPTR, (uintptr_t)image->log.terms);
    mock_emit(mock, (struct rj_event){RJ_EVENT_AVAILABLE_IMAGE, image->id, subscription->id,
                                      image->log.session_id, subscription->stream_id,
                                      id_of(mock, image->counter), .text = rj_text_of(path),
                                      .source = rj_text_of("aeron:ipc")});
}

static void link_images(struct mock *mock, const struct mock_item *added)
{
    for (int at = 0, count = mock->item_count; at < count; at++) {
        const struct mock_item *other = &mock->items[at];
        if (other->stream_id != added->stream_id) {
            continue;
        }
        if (added->kind == MOCK_PUBLICATION && other->kind == MOCK_SUBSCRIPTION) {
            link_image(mock, added, other);
        } else if (added->kind == MOCK_SUBSCRIPTION && other->kind == MOCK_PUBLICATION) {
            link_image(mock, other, added);
        }
    }
}

static void add_publication(struct mock *mock, const struct rj_command *command)
{
    struct mock_item *item = add_item(mock, MOCK_PUBLICATION, command);
    int64_t length = rj_log_file_length(MOCK_TERM, RJ_PAGE_MIN);
    struct rj_log_metadata metadata = {
        .initial_term_id = INT32_MAX - 2, /* so that term ids wrap */
        .mtu = MOCK_MTU,
        .term_length = MOCK_TERM,
        .default_header = {.session_id = mock->allocation_count, .stream_id = item->stream_id},
    };
    int64_t start = strstr(item->text, "last-term") != NULL ? (int64_t)INT32_MAX * MOCK_TERM : 0;
    rj_log_format(&item->log, keep(mock, length), length, &metadata, start);
    item->cleaned = start;
    item->counter = new_counter(mock, (struct rj_counter_description){.value = start});
    char path[32];
    snprintf(path, sizeof(path), "%" PRIxPTR, (uintptr_t)item->log.terms);
    mock_emit(mock, (struct rj_event){command->type == RJ_COMMAND_ADD_PUBLICATION
                                          ? RJ_EVENT_PUBLICATION_READY
                                          : RJ_EVENT_EXCLUSIVE_PUBLICATION_READY,
                                      item->id, item->id, item->log.session_id, item->stream_id,
                                      id_of(mock, item->counter), RJ_NO_COUNTER,
                                      .text = rj_text_of(path)});
    link_images(mock, item);
}

static void add_subscription(struct mock *mock, const struct rj_command *command)
{
    struct mock_item *item = add_item(mock, MOCK_SUBSCRIPTION, command);
    item->parent_id = 0;
    if (strstr(item->text, ":0") != NULL) {
        struct rj_counter_description status = {.value = RJ_ENDPOINT_ACTIVE};
        item->counter = new_counter(mock, status);
        struct rj_address_counter_key key = {id_of(mock, item->counter), 13, "10.0.0.1:4567"};
        status = (struct rj_counter_description){RJ_COUNTER_TYPE_LOCAL_ADDRESS, &key, sizeof(key),
                                                 .value = RJ_ENDPOINT_ACTIVE};
        new_counter(mock, status);
    }
    mock_emit(mock, (struct rj_event){RJ_EVENT_SUBSCRIPTION_READY, item->id,
                                      .status_counter_id = id_of(mock, item->counter)});
    link_images(mock, item);
}

static void add_counter(struct mock *mock, const struct rj_command *command)
{
    bool is_static = command->type == RJ_COMMAND_ADD_STATIC_COUNTER;
    struct rj_counter *counter = new_counter(
        mock, (struct rj_counter_description){
                  command->counter_type, command->key.bytes, command->key.length, command->text,
                  is_static ? command->target_id : command->correlation_id});
    if (!is_static) {
        add_item(mock, MOCK_COUNTER, command)->counter = counter;
    }
    mock_emit(mock, (struct rj_event){is_static ? RJ_EVENT_STATIC_COUNTER : RJ_EVENT_COUNTER_READY,
                                      command->correlation_id, .counter_id = id_of(mock, counter)});
}

static struct mock_item *find_destination(struct mock *mock, const struct rj_command *command)
{
    for (int at = 0; at < mock->item_count; at++) {
        struct mock_item *item = &mock->items[at];
        if (item->kind == MOCK_DESTINATION && item->parent_id == command->target_id &&
            strlen(item->text) == (size_t)command->text.length &&
            memcmp(item->text, command->text.bytes, strlen(item->text)) == 0) {
            return item;
        }
    }
    return NULL;
}

static struct rj_counter **heartbeat_of(struct mock *mock, int64_t client_id)
{
    for (int at = 0; at < mock->heartbeat_count; at++) {
        if (mock->heartbeats[at]->registration_id == client_id) {
            return &mock->heartbeats[at];
        }
    }
    return NULL;
}

static void register_client(struct mock *mock, int64_t client_id)
{
    if (heartbeat_of(mock, client_id) == NULL) {
        struct rj_counter *counter = mock->heartbeats[mock->heartbeat_count++] =
            new_counter(mock, (struct rj_counter_description){
                                  RJ_COUNTER_TYPE_CLIENT_HEARTBEAT, &client_id, sizeof(client_id),
                                  rj_text_of("heartbeat"), client_id, .value = epoch_ms(mock)});
        mock_emit(mock, (struct rj_event){RJ_EVENT_COUNTER_READY, client_id,
                                          .counter_id = id_of(mock, counter)});
    }
}

static void forget_client(struct mock *mock, int64_t client_id)
{
    struct rj_counter **heartbeat = heartbeat_of(mock, client_id);
    if (heartbeat != NULL) {
        rj_store_release(&mock->cnc.counters.metadata[id_of(mock, *heartbeat)].state,
                         RJ_COUNTER_RECLAIMED);
        *heartbeat = mock->heartbeats[--mock->heartbeat_count];
    }
    drop(mock, client_id);
}

void mock_time_out(struct mock *mock, int64_t client_id)
{
    mock_emit(mock, (struct rj_event){RJ_EVENT_CLIENT_TIMEOUT, client_id});
    forget_client(mock, client_id);
}

/* Returns Aeron's error code, or 0 for success. */
static int32_t change(struct mock *mock, const struct rj_command *command)
{
    struct mock_item *item = find_destination(mock, command);
    switch (command->type) {
    case RJ_COMMAND_ADD_RECEIVE_DESTINATION:
    case RJ_COMMAND_ADD_SEND_DESTINATION: {
        bool is_sending = command->type == RJ_COMMAND_ADD_SEND_DESTINATION;
        if (!find_item(mock, is_sending ? MOCK_PUBLICATION : MOCK_SUBSCRIPTION,
                       command->target_id) ||
            (item != NULL && !is_sending)) {
            return RJ_FAULT_GENERIC;
        }
        add_item(mock, MOCK_DESTINATION, command);
        return 0;
    }
    case RJ_COMMAND_REMOVE_SEND_DESTINATION:
    case RJ_COMMAND_REMOVE_RECEIVE_DESTINATION:
        drop(mock, item != NULL ? item->id : INT64_MIN);
        return 0;
    case RJ_COMMAND_REMOVE_SEND_DESTINATION_BY_ID:
        drop(mock, command->argument);
        return 0;
    case RJ_COMMAND_REJECT_IMAGE:
        mock_emit(mock, (struct rj_event){RJ_EVENT_PUBLICATION_ERROR, command->target_id, -1,
                                          .code = RJ_FAULT_IMAGE_REJECTED, .text = command->text,
                                          .reporter = {7, -1, RJ_REPORTER_IPV4, 9, {10, 0, 0, 2}}});
        return 0;
    default:
        item = find_item(mock, MOCK_PUBLICATION, command->target_id);
        if (item != NULL && command->argument == RJ_REMOVE_FLAG_REVOKE) {
            rj_store_release(&item->log.metadata->is_revoked, 1);
        }
        drop(mock, command->target_id);
        return 0;
    }
}

static void carry_out(struct mock *mock, const struct rj_command *command)
{
    int32_t type = command->type;
    int32_t code = 0;
    mock->command_counts[type]++;
    if (type == RJ_COMMAND_KEEPALIVE || type == RJ_COMMAND_TERMINATE_DRIVER) {
        return;
    }
    if (type == RJ_COMMAND_CLOSE_CLIENT) {
        forget_client(mock, command->client_id);
        return;
    }
    if (mock->history_count < (int)RJ_COUNT_OF(mock->history)) {
        mock->history[mock->history_count++] = command->stream_id;
    }
    register_client(mock, command->client_id);
    if (type == mock->refused_type ||
        memmem(command->text.bytes, (size_t)command->text.length, "bad", 3) != NULL) {
        code = RJ_FAULT_INVALID_CHANNEL;
    } else if (type == RJ_COMMAND_ADD_PUBLICATION || type == RJ_COMMAND_ADD_EXCLUSIVE_PUBLICATION) {
        add_publication(mock, command);
    } else if (type == RJ_COMMAND_ADD_SUBSCRIPTION) {
        add_subscription(mock, command);
    } else if (type == RJ_COMMAND_ADD_COUNTER || type == RJ_COMMAND_ADD_STATIC_COUNTER) {
        add_counter(mock, command);
    } else if (type == RJ_COMMAND_NEXT_SESSION_ID) {
        mock_emit(mock, (struct rj_event){RJ_EVENT_NEXT_SESSION_ID, command->correlation_id,
                                          .session_id = -command->stream_id});
    } else if ((code = change(mock, command)) == 0) {
        mock_emit(mock, (struct rj_event){RJ_EVENT_SUCCESS, command->correlation_id});
    }
    if (code != 0) {
        mock_emit(mock, (struct rj_event){RJ_EVENT_ERROR, command->correlation_id, .code = code,
                                          .text = rj_text_of("the mock says no")});
    }
}

static void move_limit(struct mock *mock, struct mock_item *publication)
{
    int64_t slowest = INT64_MAX;
    for (int at = 0; at < mock->item_count; at++) {
        if (mock->items[at].kind == MOCK_IMAGE && mock->items[at].id == publication->id) {
            slowest = rj_min(slowest, rj_counter_get(mock->items[at].counter));
        }
    }
    rj_store_release(&publication->log.metadata->is_connected, slowest != INT64_MAX);
    if (slowest != INT64_MAX) {
        while (publication->cleaned < slowest) {
            publication->cleaned =
                rj_log_clean(&publication->log, publication->cleaned, slowest, MOCK_TERM);
        }
        rj_counter_set(publication->counter, slowest + MOCK_TERM / 2);
    }
}

/* Frees the slots of clients that have left, and tells whether the others have room for events. */
static bool tend_slots(struct mock *mock)
{
    bool has_room = true;
    for (int32_t at = 0; at < rj_client_table_extent(mock->cnc.client_table); at++) {
        struct rj_client_slot *slot = &mock->cnc.client_table->slots[at];
        int64_t client_id = rj_load_acquire(&slot->client_id);
        if (client_id != 0 && rj_load_acquire(&mock->slot_locks[RJ_PRESENCE_SLOT(at)]) != NULL) {
            has_room &=
                mock->event_tail - rj_load_acquire(&slot->event_position) < EVENT_CAPACITY / 2;
        } else if (client_id != 0 && rj_command_ring_used(&mock->cnc.commands) == 0) {
            forget_client(mock, client_id);
            rj_store_release(&slot->client_id, 0);
        }
    }
    return has_room;
}

int mock_work(void *context)
{
    struct mock *mock = context;
    if (mock->is_stopped || !mock->is_alive) {
        return 0;
    }
    rj_store_release(&mock->cnc.commands.trailer->heartbeat_epoch_ms, epoch_ms(mock));
    int work = 0;
    struct rj_command_view view;
    enum rj_command_peek peek;
    while (!mock->is_deaf && tend_slots(mock) &&
           (peek = rj_command_reader_peek(&mock->reader, &view)) != RJ_PEEK_NOTHING) {
        struct rj_command command;
        if (peek == RJ_PEEK_COMMAND) {
            if (!rj_command_decode(&command, view.type, view.message, view.length)) {
                abort();
            }
            carry_out(mock, &command);
        }
        rj_command_reader_advance(&mock->reader, view.end);
        work++;
    }
    for (int at = 0; at < mock->item_count; at++) {
        if (mock->items[at].kind == MOCK_PUBLICATION) {
            move_limit(mock, &mock->items[at]);
        }
    }
    return work;
}

void mock_fill_ring(struct mock *mock, bool leaves_headroom)
{
    struct rj_command_writer writer = {.ring = &mock->cnc.commands};
    void *message;
    while ((message = rj_command_ring_claim(&writer, RJ_COMMAND_KEEPALIVE,
                                            sizeof(struct rj_command_header),
                                            leaves_headroom ? MOCK_RING / 8 : 0)) != NULL) {
        rj_command_ring_commit(message);
    }
}

int mock_count(struct mock *mock, enum mock_kind kind)
{
    int count = 0;
    for (int at = 0; at < mock->item_count; at++) {
        count += mock->items[at].kind == kind;
    }
    return count;
}

struct mock_item *mock_first(struct mock *mock, enum mock_kind kind)
{
    for (int at = 0; at < mock->item_count; at++) {
        if (mock->items[at].kind == kind) {
            return &mock->items[at];
        }
    }
    abort();
}
