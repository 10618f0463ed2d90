/* Reading the broadcast, in which every client sees every event. */
#include "client/error.h"
#include "client/notice.h"
#include "client/publication.h"
#include "client/request.h"
#include "client/subscription.h"
#include "client/work.h"

static void answer(struct rj_client *client, const struct rj_event *event)
{
    struct rj_client_entry *entry = rj_client_index_find(&client->commands.by_id, event->id, NULL);
    if (entry != NULL) {
        rj_request_answer(RJ_CONTAINER(entry, struct rj_request, entry), event);
    }
}

/* Old drivers name a failed channel by its status counter, where others put a correlation id. */
static void report_channel_error(struct rj_client *client, const struct rj_event *event)
{
    RJ_LIST_EACH (holding, &client->holdings, struct rj_holding, link) {
        if (holding->presence == RJ_HOLDING_HELD && holding->status_counter_id == event->id) {
            struct rj_error error;
            rj_error_set(&error, RJ_ERROR_REFUSED, "the channel %.200s has failed: %.*s",
                         holding->text.bytes, RJ_TEXT_ARGUMENTS(event->text));
            error.driver_code = event->code;
            rj_client_post_error(client, holding, &error);
        }
    }
}

static void announce_counter(struct rj_client *client, enum rj_client_notice_kind kind,
                             const struct rj_event *event)
{
    struct rj_client_notice notice = rj_client_notice_of(kind, NULL);
    notice.counter_id = event->counter_id;
    notice.registration_id = event->id;
    rj_client_post(client, NULL, notice);
}

static void be_timed_out(struct rj_client *client)
{
    struct rj_error error;
    rj_attachment_timed_out(client, client->attachment, &error);
    rj_client_give_up(client, &error);
}

static void dispatch(struct rj_client *client, const struct rj_event *event)
{
    bool is_about_client = event->id == client->attachment->client_id;
    switch (event->type) {
    case RJ_EVENT_AVAILABLE_IMAGE:
    case RJ_EVENT_UNAVAILABLE_IMAGE:
        rj_subscription_on_image(client, event);
        break;
    case RJ_EVENT_PUBLICATION_ERROR:
        rj_publication_on_error(client, event);
        break;
    case RJ_EVENT_CLIENT_TIMEOUT:
        if (is_about_client) {
            be_timed_out(client);
        }
        break;
    case RJ_EVENT_COUNTER_READY:
        if (is_about_client) {
            rj_attachment_adopt_heartbeat(client, client->attachment, event->counter_id);
        }
        answer(client, event);
        announce_counter(client, RJ_NOTICE_COUNTER_AVAILABLE, event);
        break;
    case RJ_EVENT_UNAVAILABLE_COUNTER:
        announce_counter(client, RJ_NOTICE_COUNTER_UNAVAILABLE, event);
        break;
    default:
        if (event->type == RJ_EVENT_ERROR && event->code == RJ_FAULT_CHANNEL_ENDPOINT) {
            report_channel_error(client, event);
        } else {
            answer(client, event);
        }
    }
}

static void be_lapped(struct rj_client *client)
{
    struct rj_error error;
    /* If the client was timed out as well, that is the better explanation. */
    if (rj_attachment_beat(client, client->attachment, &error)) {
        rj_error_set(&error, RJ_ERROR_EVENTS_LOST,
                     "the driver's events overtook this client, which no longer knows what the "
                     "driver holds. %s, or give the driver a larger aeron.clients.buffer.length",
                     client->options.is_application_driven ? "Call rj_client_do_work() more often"
                                                           : "Keep the process running");
        rj_attachment_describe(client, client->attachment, &error);
    }
    rj_client_give_up(client, &error);
}

/* Faulting in a large log is slow, and a run of them must not hold up the heartbeat. */
static bool maps_log(int32_t type)
{
    return type == RJ_EVENT_AVAILABLE_IMAGE || type == RJ_EVENT_PUBLICATION_READY ||
           type == RJ_EVENT_EXCLUSIVE_PUBLICATION_READY;
}

int rj_client_read_events(struct rj_client *client)
{
    struct rj_attachment *attachment = client->attachment;
    int64_t cursor = client->watch.event_cursor;
    int count = 0;
    bool is_tick_due = false;
    for (; count < RJ_CLIENT_EVENT_BATCH && client->cause.code == RJ_ERROR_NONE && !is_tick_due;
         count++) {
        struct rj_record header;
        struct rj_event event;
        enum rj_broadcast_result result = rj_broadcast_read(
            &attachment->cnc.events, &cursor, &header, client->event, sizeof(client->event));
        if (result != RJ_BROADCAST_EVENT) {
            if (result == RJ_BROADCAST_LAPPED) {
                be_lapped(client);
            }
            break;
        }
        /* An error whose text is too long for the buffer is an answer all the same. */
        if (rj_event_decode(&event, header.type, client->event, header.length) ||
            (header.type == RJ_EVENT_ERROR && header.length == sizeof(client->event))) {
            dispatch(client, &event);
        }
        is_tick_due =
            maps_log(header.type) && rj_client_coarse_now(client) >= client->watch.tick_ns;
    }
    if (count > 0) {
        rj_store_relaxed(&client->watch.event_cursor, cursor);
        if (attachment->slot != NULL) {
            rj_store_release(&attachment->slot->event_position, cursor);
        }
    }
    return count;
}
