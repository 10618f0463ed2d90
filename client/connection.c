/* Gaining a driver, losing it, coming back to one, and leaving for good. */
#include "client/error.h"
#include "client/logs.h"
#include "client/notice.h"
#include "client/request.h"
#include "client/work.h"

#define RECONNECT_INTERVAL_NS (50 * RJ_MILLISECOND)
#define RESTORE_INTERVAL_NS RJ_SECOND

void rj_client_begin(struct rj_client *client, struct rj_attachment *attachment)
{
    client->attachment = attachment;
    client->id = attachment->client_id;
    client->state = RJ_CLIENT_ATTACHED;
    client->cause.code = RJ_ERROR_NONE;
    /* Read after the slot was taken: from then on the driver does not lap this position. */
    int64_t tail = rj_broadcast_tail(&attachment->cnc.events);
    if (attachment->slot != NULL) {
        rj_store_release(&attachment->slot->event_position, tail);
    }
    rj_store_relaxed(&client->watch.event_cursor, tail);
    rj_store_release(&client->watch.event_tail, &attachment->cnc.events.trailer->tail);
}

void rj_client_give_up(struct rj_client *client, const struct rj_error *cause)
{
    if (client->state == RJ_CLIENT_ATTACHED && client->cause.code == RJ_ERROR_NONE) {
        client->cause = *cause;
        rj_store_relaxed(&client->watch.tick_ns, INT64_MIN);
    }
}

static void end_requests(struct rj_list *requests, const struct rj_error *cause,
                         bool removals_succeed)
{
    RJ_LIST_EACH (request, requests, struct rj_request, link) {
        struct rj_holding *holding = request->holding;
        bool is_removal = request->role == RJ_REQUEST_REMOVE;
        if (holding != NULL && !request->is_restore) {
            rj_holding_forget(holding);
        }
        rj_request_end(request, is_removal && removals_succeed ? NULL : cause);
    }
}

static void end_attachment(struct rj_client *client, const struct rj_error *cause, bool may_return)
{
    end_requests(&client->commands.written, cause, may_return);
    end_requests(&client->commands.queued, cause, may_return);
    RJ_LIST_EACH (holding, &client->holdings, struct rj_holding, link) {
        holding->presence = RJ_HOLDING_ABSENT;
        rj_holding_unbind(holding);
        RJ_LIST_EACH (destination, &holding->destinations, struct rj_holding, link) {
            destination->presence = RJ_HOLDING_ABSENT;
            if (!may_return) {
                rj_holding_forget(destination);
            }
        }
    }
    client->is_reconnecting = false;
    rj_store_release(&client->watch.event_tail, &client->watch.event_cursor);
    rj_store_relaxed(&client->watch.retry_ns, 0);
    if (client->attachment != NULL) {
        rj_client_logs_forget_ids(client);
        rj_attachment_end(client, client->attachment);
        rj_list_append(&client->old_attachments, &client->attachment->link);
        client->attachment = NULL;
    }
}

void rj_client_detach(struct rj_client *client)
{
    /* The driver may be alive after all, and should then let go of what the client held. */
    if (client->cause.code != RJ_ERROR_DRIVER_SHUT_DOWN) {
        rj_request_write_close(client);
    }
    client->state = RJ_CLIENT_DETACHED;
    client->reconnect_ns = rj_client_coarse_now(client) + RECONNECT_INTERVAL_NS;
    rj_client_post(client, NULL, rj_client_notice_of(RJ_NOTICE_DISCONNECTED, &client->cause));
    end_attachment(client, &client->cause, client->options.reconnect);
}

static void restore_one(struct rj_holding *holding)
{
    if (holding->presence == RJ_HOLDING_ABSENT && holding->is_confirmed && !holding->is_closed &&
        !rj_request_restore(holding)) {
        holding->client->has_unrestored = true;
    }
}

/* Destinations come last, so that waiting for their owners' answers costs one round trip in all. */
static void restore(struct rj_client *client, int64_t now_ns)
{
    client->has_unrestored = false;
    client->reconnect_ns = now_ns + RESTORE_INTERVAL_NS;
    RJ_LIST_EACH (holding, &client->holdings, struct rj_holding, link) {
        restore_one(holding);
    }
    RJ_LIST_EACH (holding, &client->holdings, struct rj_holding, link) {
        RJ_LIST_EACH (destination, &holding->destinations, struct rj_holding, link) {
            restore_one(destination);
        }
    }
}

static void reconnect(struct rj_client *client, int64_t now_ns)
{
    client->reconnect_ns = now_ns + RECONNECT_INTERVAL_NS;
    struct rj_error error;
    struct rj_attachment *attachment = rj_attachment_open(client, &error);
    if (attachment != NULL) {
        rj_client_begin(client, attachment);
        client->is_reconnecting = true;
        restore(client, now_ns);
    } else if (error.code != client->cause.code &&
               (error.code == RJ_ERROR_NO_PERMISSION || error.code == RJ_ERROR_INCOMPATIBLE)) {
        /* A new driver is there, and waiting will not help. */
        client->cause = error;
        rj_client_post_error(client, NULL, &error);
    }
}

void rj_client_tend_connection(struct rj_client *client, int64_t now_ns)
{
    struct rj_error error;
    bool is_due = now_ns >= client->reconnect_ns;
    if (client->attachment == NULL) {
        if (client->options.reconnect && is_due) {
            reconnect(client, now_ns);
        }
    } else if (!rj_attachment_driver_lives(client, client->attachment, &error) ||
               !rj_attachment_beat(client, client->attachment, &error)) {
        rj_client_give_up(client, &error);
    } else if (client->has_unrestored && is_due) {
        restore(client, now_ns);
    }
}

/* Closing the client removes its handles. It does not revoke, reject, or remove a destination from
 * a channel that another client shares. */
static bool outlasts_close(const struct rj_request *request)
{
    return request->role == RJ_REQUEST_TELL ||
           (request->role == RJ_REQUEST_REMOVE &&
            (request->holding->owner != NULL || request->argument != 0));
}

static void drop_needless_requests(struct rj_client *client, const struct rj_error *closing)
{
    RJ_LIST_EACH (request, &client->commands.queued, struct rj_request, link) {
        if (request->role == RJ_REQUEST_ADD) {
            request->holding->presence = RJ_HOLDING_ABSENT;
        }
        if (!outlasts_close(request)) {
            rj_request_end(request, closing);
        }
    }
    RJ_LIST_EACH (request, &client->commands.written, struct rj_request, link) {
        if (request->role == RJ_REQUEST_ADD && request->holding->owner != NULL) {
            rj_request_undo(request->holding);
        }
        rj_request_end(request, closing);
    }
}

static void say_farewell(struct rj_client *client)
{
    struct rj_client_wait wait = {.timeout_ns = client->options.close_timeout_ns};
    bool may_wait = true;
    while (may_wait && rj_attachment_driver_lives(client, client->attachment, NULL)) {
        int written = rj_request_flush(client);
        /* Giving up a slot says the same, so it is not worth waiting for room. */
        if (client->commands.queued_count == 0 &&
            (rj_request_write_close(client) || client->attachment->slot != NULL)) {
            return;
        }
        if (client->attachment->slot != NULL) {
            /* Nobody reads the answers any more, and the driver must not wait for that. */
            rj_store_release(&client->attachment->slot->event_position,
                             rj_broadcast_tail(&client->attachment->cnc.events));
        }
        rj_client_unlock(client);
        may_wait = rj_client_keep_waiting(client, &wait, written);
        rj_client_lock(client);
    }
}

void rj_client_close(struct rj_client *client)
{
    struct rj_error closing;
    rj_error_closing(&closing);
    rj_client_lock(client);
    if (!rj_client_is_closed(client)) {
        client->state = RJ_CLIENT_CLOSING;
        rj_store_release(&client->watch.event_tail, &client->watch.event_cursor);
        rj_store_relaxed(&client->watch.tick_ns, INT64_MAX);
        rj_client_discard_notices(client);
        RJ_LIST_EACH (holding, &client->holdings, struct rj_holding, link) {
            rj_holding_unbind(holding);
        }
        if (client->attachment != NULL) {
            drop_needless_requests(client, &closing);
            say_farewell(client);
        }
        end_attachment(client, &closing, false);
        client->state = RJ_CLIENT_CLOSED;
        pthread_cond_broadcast(&client->notices.has_arrived);
        pthread_cond_broadcast(&client->has_closed);
    }
    rj_client_unlock(client);
}
