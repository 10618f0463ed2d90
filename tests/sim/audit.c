#include "tests/sim/audit.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "shm/commands.h"

#define MOST_IDS (1 << 22)
#define LONGEST_TRACED_TEXT 300

struct sim_audit_entry {
    int64_t client_id;
    bool is_asked;
    bool is_answered;
    bool is_client;
    bool is_gone;   /* of a client */
    int32_t images; /* of a subscription: announced, and not yet withdrawn */
};

static struct sim_audit_entry *entry_of(struct sim_audit *audit, int64_t id)
{
    SIM_REQUIRE(audit->world, id >= 0 && id < MOST_IDS, "%s: the id %" PRId64 " was never drawn",
                audit->name, id);
    if (id >= audit->entry_count) {
        int64_t count = 2 * (id + 1);
        struct sim_audit_entry *entries =
            reallocarray(audit->entries, (size_t)count, sizeof(*entries));
        SIM_REQUIRE(audit->world, entries != NULL, "out of memory");
        memset(&entries[audit->entry_count], 0,
               (size_t)(count - audit->entry_count) * sizeof(*entries));
        audit->entries = entries;
        audit->entry_count = count;
    }
    return &audit->entries[id];
}

static const char *or_empty(const char *text)
{
    return text != NULL ? text : "";
}

static void note_command(struct sim_audit *audit, const struct rj_record *record)
{
    struct rj_command command;
    if (rj_command_name(record->type) == NULL ||
        !rj_command_decode(&command, record->type, record + 1, record->length - RJ_RECORD_HEADER)) {
        return;
    }
    SIM_TRACE(audit->world,
              "%s: client %" PRId64 " asks #%" PRId64 " %s of %" PRId64 " stream %d %.*s",
              audit->name, command.client_id, command.correlation_id, rj_command_name(command.type),
              command.target_id, command.stream_id,
              (int)rj_min(command.text.length, LONGEST_TRACED_TEXT), or_empty(command.text.bytes));
    entry_of(audit, command.client_id)->is_client = true;
    if (command.type == RJ_COMMAND_CLOSE_CLIENT) {
        sim_audit_forget_client(audit, command.client_id);
    } else if (command.type != RJ_COMMAND_KEEPALIVE &&
               command.type != RJ_COMMAND_TERMINATE_DRIVER) {
        struct sim_audit_entry *entry = entry_of(audit, command.correlation_id);
        SIM_REQUIRE(audit->world, !entry->is_asked, "%s: command %" PRId64 " is written twice",
                    audit->name, command.correlation_id);
        *entry = (struct sim_audit_entry){.client_id = command.client_id, .is_asked = true};
    }
}

void sim_audit_commands(struct sim_audit *audit)
{
    const struct rj_command_ring *ring = &audit->cnc->commands;
    while (!audit->is_off && audit->command_cursor < ring->trailer->tail) {
        const struct rj_record *record = rj_command_ring_at(ring, audit->command_cursor);
        SIM_REQUIRE(audit->world, record->length != 0, "%s: a hole in the ring", audit->name);
        if (record->length > 0) {
            note_command(audit, record);
        }
        audit->command_cursor += rj_align(abs(record->length), RJ_RECORD_ALIGNMENT);
    }
}

bool sim_event_is_answer(const struct rj_event *event)
{
    return event->type != RJ_EVENT_AVAILABLE_IMAGE && event->type != RJ_EVENT_UNAVAILABLE_IMAGE &&
           event->type != RJ_EVENT_UNAVAILABLE_COUNTER && event->type != RJ_EVENT_CLIENT_TIMEOUT &&
           event->type != RJ_EVENT_PUBLICATION_ERROR;
}

/* A client would miss an image that came before its subscription, and keep one that went first. */
static void note_image(struct sim_audit *audit, const struct rj_event *event)
{
    struct sim_audit_entry *subscription = entry_of(audit, event->other_id);
    if (audit->entries[subscription->client_id].is_gone) {
        return;
    }
    subscription->images += event->type == RJ_EVENT_AVAILABLE_IMAGE ? 1 : -1;
    SIM_REQUIRE(audit->world, subscription->is_answered && subscription->images >= 0,
                "%s: \"%s\" for subscription %" PRId64 " is out of order", audit->name,
                rj_event_name(event->type), event->other_id);
}

static void note_event(struct sim_audit *audit, const struct rj_event *event)
{
    SIM_TRACE(audit->world, "%s: %s #%" PRId64 " (%" PRId64 ") session %d %.*s", audit->name,
              rj_event_name(event->type), event->id, event->other_id, event->session_id,
              (int)rj_min(event->text.length, LONGEST_TRACED_TEXT), or_empty(event->text.bytes));
    if (event->type == RJ_EVENT_CLIENT_TIMEOUT) {
        sim_audit_forget_client(audit, event->id);
    }
    if (audit->is_off) {
        return;
    }
    if (event->type == RJ_EVENT_AVAILABLE_IMAGE || event->type == RJ_EVENT_UNAVAILABLE_IMAGE) {
        note_image(audit, event);
    }
    if (!sim_event_is_answer(event)) {
        return;
    }
    struct sim_audit_entry *entry = entry_of(audit, event->id);
    if (!entry->is_client) {
        SIM_REQUIRE(audit->world, !entry->is_answered, "%s: command %" PRId64 " is answered twice",
                    audit->name, event->id);
        entry->is_answered = true;
    }
}

static bool is_for_all(const struct rj_event *event)
{
    return event->type == RJ_EVENT_COUNTER_READY || event->type == RJ_EVENT_UNAVAILABLE_COUNTER ||
           event->type == RJ_EVENT_PUBLICATION_ERROR;
}

static void check_addressee(struct sim_audit *audit, const struct rj_event *event,
                            int64_t client_id)
{
    bool is_image =
        event->type == RJ_EVENT_AVAILABLE_IMAGE || event->type == RJ_EVENT_UNAVAILABLE_IMAGE;
    SIM_REQUIRE(audit->world,
                audit->is_off ||
                    entry_of(audit, is_image ? event->other_id : event->id)->client_id ==
                        client_id ||
                    event->id == client_id,
                "%s: client %" PRId64 " is sent another's \"%s\"", audit->name, client_id,
                rj_event_name(event->type));
}

/* `slot` is NULL for the broadcast buffer. */
static void read_events(struct sim_audit *audit, struct rj_broadcast buffer, int64_t *cursor,
                        const struct rj_client_slot *slot)
{
    while (*cursor != buffer.trailer->tail) {
        _Alignas(int64_t) uint8_t message[RJ_EVENT_MAX];
        struct rj_record header;
        struct rj_event event;
        enum rj_broadcast_result result =
            rj_broadcast_read(&buffer, cursor, &header, message, sizeof(message));
        if (result == RJ_BROADCAST_LAPPED && slot != NULL) {
            sim_audit_forget_client(audit, slot->client_id);
            *cursor = buffer.trailer->tail;
            return;
        }
        SIM_REQUIRE(audit->world,
                    result == RJ_BROADCAST_EVENT &&
                        rj_event_decode(&event, header.type, message, header.length),
                    "%s: events that no client could read", audit->name);
        sim_record(audit->world, &event.id, sizeof(event.id));
        if (slot != NULL && !is_for_all(&event)) {
            check_addressee(audit, &event, slot->client_id);
        }
        if (slot == NULL || !is_for_all(&event)) {
            note_event(audit, &event);
        }
    }
}

void sim_audit_events(struct sim_audit *audit)
{
    const struct rj_cnc *cnc = audit->cnc;
    if (audit->is_blind) {
        return;
    }
    for (int32_t slot = 0; slot < rj_min(cnc->event_ring_count, cnc->client_table->slots_used);
         slot++) {
        read_events(audit, rj_cnc_event_ring(cnc, slot), &audit->ring_cursors[slot],
                    &cnc->client_table->slots[slot]);
    }
    read_events(audit, cnc->events, &audit->event_cursor, NULL);
}

int64_t sim_audit_unanswered(const struct sim_audit *audit)
{
    for (int64_t id = 0; !audit->is_off && id < audit->entry_count; id++) {
        const struct sim_audit_entry *entry = &audit->entries[id];
        if (entry->is_asked && !entry->is_answered && !audit->entries[entry->client_id].is_gone) {
            return id;
        }
    }
    return -1;
}

void sim_audit_forget_client(struct sim_audit *audit, int64_t client_id)
{
    if (!audit->is_off) {
        entry_of(audit, client_id)->is_gone = true;
    }
}

void sim_audit_end(struct sim_audit *audit)
{
    free(audit->entries);
    *audit = (struct sim_audit){0};
}
