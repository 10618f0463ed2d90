#include "client/reconnect.h"

#include "client/link/error.h"
#include "client/resources/naming.h"

#define RECONNECT_INTERVAL_NS (50 * RJ_MILLISECOND)
#define RESTORE_INTERVAL_NS RJ_SECOND

static void end_requests(struct rj_list *requests, const struct rj_error *cause,
                         bool removals_succeed)
{
    RJ_LIST_EACH (request, requests, struct rj_request, node) {
        if (request->resource != NULL && !request->is_restore) {
            rj_resource_forget(request->resource);
        }
        rj_request_end(request,
                       request->role == RJ_REQUEST_REMOVE && removals_succeed ? NULL : cause);
    }
}

static void forget_destinations(struct rj_resource *owner)
{
    RJ_LIST_EACH (destination, &owner->destinations, struct rj_resource, node) {
        rj_resource_forget(destination);
    }
}

void rj_client_leave(struct rj_client *client, const struct rj_error *cause, bool may_return)
{
    end_requests(&client->requests.written, cause, may_return);
    end_requests(&client->requests.queued, cause, may_return);
    rj_store_relaxed(&client->requests.retry_ns, 0);
    RJ_LIST_EACH (resource, &client->resources.list, struct rj_resource, node) {
        resource->presence = RJ_RESOURCE_ABSENT;
        rj_resource_unbind(resource);
        RJ_LIST_EACH (destination, &resource->destinations, struct rj_resource, node) {
            destination->presence = RJ_RESOURCE_ABSENT;
        }
        if (!may_return) {
            forget_destinations(resource);
        }
    }
    client->is_reconnecting = false;
    rj_link_leave(&client->link);
}

/* Whether it awaits restoration. One that can never be restored ends here, with a notice. */
static bool review(struct rj_client *client, struct rj_resource *resource)
{
    if (resource->presence != RJ_RESOURCE_ABSENT || !resource->is_confirmed ||
        resource->is_closed || resource->has_ended) {
        return false;
    }
    const char *reason = rj_naming_review(resource);
    if (reason == NULL) {
        return true;
    }
    struct rj_error error;
    rj_error_set(
        &error, RJ_ERROR_NOT_RESTORED, "%.400s, stream %d, has ended with its driver: %s. %s",
        resource->text, resource->stream_id, reason,
        resource->owner != NULL ? "Add another destination" : "Close the handle, and add another");
    struct rj_client_notice notice = RJ_NOTICE(RJ_NOTICE_ERROR, .error = &error);
    notice.destination_id = resource->destination_id;
    rj_notices_add(&client->notices, resource, notice);
    resource->has_ended = true;
    rj_resource_unbind(resource);
    forget_destinations(resource);
    if (resource->owner != NULL) {
        rj_resource_forget(resource);
    }
    return false;
}

/* What it names is queued before it, since the queue waits only for earlier answers. */
static bool restore(struct rj_client *client, struct rj_resource *resource)
{
    for (int naming = 0; naming < RJ_NAMINGS; naming++) {
        if (resource->named[naming] != NULL) {
            restore(client, resource->named[naming]);
        }
    }
    if (!review(client, resource)) {
        return false;
    }
    struct rj_request *request = rj_request_new(&client->requests, RJ_REQUEST_ADD, resource,
                                                (struct rj_command){resource->kind->add_command});
    if (request != NULL) {
        request->is_restore = true;
        rj_request_enqueue(request);
    }
    client->requests.has_unrestored |= request == NULL;
    return request != NULL;
}

/* Destinations come last, so that waiting for their owners' answers costs one round trip in all. */
static void visit_all(struct rj_client *client,
                      bool (*visit)(struct rj_client *, struct rj_resource *))
{
    RJ_LIST_EACH (resource, &client->resources.list, struct rj_resource, node) {
        visit(client, resource);
    }
    RJ_LIST_EACH (resource, &client->resources.list, struct rj_resource, node) {
        RJ_LIST_EACH (destination, &resource->destinations, struct rj_resource, node) {
            visit(client, destination);
        }
    }
}

void rj_client_detach(struct rj_client *client)
{
    struct rj_link *link = &client->link;
    /* The driver may be alive after all, and should then let go of what the client held. */
    if (link->cause.code != RJ_ERROR_DRIVER_SHUT_DOWN) {
        rj_connection_write(link->connection, (struct rj_command){RJ_COMMAND_CLOSE_CLIENT}, true);
    }
    link->state = RJ_LINK_DETACHED;
    client->reconnect_ns = rj_link_coarse_now(link) + RECONNECT_INTERVAL_NS;
    rj_notices_add(&client->notices, NULL,
                   RJ_NOTICE(RJ_NOTICE_DISCONNECTED, .error = &link->cause));
    rj_client_leave(client, &link->cause, link->options.reconnect);
    if (link->options.reconnect) {
        visit_all(client, review);
    }
}

static void reconnect(struct rj_client *client, int64_t now_ns)
{
    struct rj_error error;
    if (rj_link_attach(&client->link, &error)) {
        client->is_reconnecting = true;
        client->requests.has_unrestored = true;
        return;
    }
    client->reconnect_ns = now_ns + RECONNECT_INTERVAL_NS;
    if (error.code != client->link.cause.code &&
        (error.code == RJ_ERROR_NO_PERMISSION || error.code == RJ_ERROR_INCOMPATIBLE)) {
        /* A new driver is there, and waiting will not help. */
        client->link.cause = error;
        rj_notices_add(&client->notices, NULL, RJ_NOTICE(RJ_NOTICE_ERROR, .error = &error));
    }
}

void rj_client_tend_link(struct rj_client *client, int64_t now_ns)
{
    struct rj_link *link = &client->link;
    struct rj_error error;
    if (link->connection == NULL) {
        if (link->options.reconnect && now_ns >= client->reconnect_ns) {
            reconnect(client, now_ns);
        }
    } else if (!rj_connection_driver_lives(link->connection, &error) ||
               !rj_connection_beat(link->connection, &error)) {
        rj_link_give_up(link, &error);
    } else if (rj_connection_take_resumption(link->connection)) {
        rj_notices_add(&client->notices, NULL, RJ_NOTICE(RJ_NOTICE_RESUMED));
    }
    if (link->connection != NULL && client->requests.has_unrestored &&
        now_ns >= client->reconnect_ns) {
        client->requests.has_unrestored = false;
        client->reconnect_ns = now_ns + RESTORE_INTERVAL_NS;
        visit_all(client, restore);
    }
}
