#include "client/requests/queue.h"

#include <inttypes.h>

#include "client/link/error.h"
#include "client/requests/outcome.h"
#include "client/resources/naming.h"

#define FIRST_BACK_OFF_NS RJ_MICROSECOND
#define LAST_BACK_OFF_NS RJ_MILLISECOND
#define LONGEST_WITHOUT_TEXT 192 /* a counter with a full key, or a channel's translation */
#define SUBJECT_MAX 200

/* An id is exact where a channel may fit two destinations, and it needs no name look-up. */
static bool removes_by_id(const struct rj_request *request)
{
    const struct rj_connection *connection = request->all->link->connection;
    int32_t by_id = RJ_COMMAND_REMOVE_SEND_DESTINATION_BY_ID;
    return request->resource->registration_id != RJ_NULL_ID &&
           (request->command.type == by_id || request->is_undo ||
            connection->cnc.client_table != NULL) &&
           rj_connection_supports(connection, by_id, 0, NULL);
}

/* Ids are looked up now, since an add that was still ahead in the queue had none. */
static struct rj_command command_for(const struct rj_request *request)
{
    const struct rj_resource *resource = request->resource;
    struct rj_command command = request->command;
    if (resource == NULL) {
        return command;
    }
    if (resource->translation != NULL) {
        command.text = rj_text_of(resource->translation);
    }
    command.target_id =
        resource->owner != NULL ? resource->owner->target_id : resource->registration_id;
    if (request->role == RJ_REQUEST_ADD) {
        if (resource->kind->describe != NULL) {
            resource->kind->describe(resource, &command);
        }
    } else if (resource->kind->remove_command == RJ_COMMAND_REMOVE_SEND_DESTINATION) {
        command.type = removes_by_id(request) ? RJ_COMMAND_REMOVE_SEND_DESTINATION_BY_ID
                                              : RJ_COMMAND_REMOVE_SEND_DESTINATION;
        command.argument = resource->registration_id;
    }
    return command;
}

bool rj_request_is_possible(const struct rj_request *request, struct rj_error *error)
{
    const struct rj_connection *connection = request->all->link->connection;
    if (!rj_connection_supports(connection, request->command.type, 0, error)) {
        return false;
    }
    int64_t most = rj_command_ring_max_message(&connection->cnc.commands);
    if (rj_likely(request->command.text.length + LONGEST_WITHOUT_TEXT <= most)) {
        return true;
    }
    struct rj_command command = command_for(request);
    int64_t excess = rj_command_length(&command) - most;
    if (excess > 0) {
        rj_error_too_long(error, "text", (size_t)command.text.length,
                          rj_max(0, command.text.length - excess));
        rj_error_append(error, ", as a command may fill an eighth of the ring. Give the driver a "
                               "larger aeron.conductor.buffer.length");
    }
    return excess <= 0;
}

/* Of the resources whose ids go into the command, the first that the driver does not hold. */
static const struct rj_resource *first_missing(const struct rj_request *request)
{
    const struct rj_resource *resource = request->resource;
    if (resource != NULL && resource->owner != NULL &&
        resource->owner->presence != RJ_RESOURCE_HELD) {
        return resource->owner;
    }
    for (int naming = 0; resource != NULL && request->is_restore && naming < RJ_NAMINGS; naming++) {
        if (resource->named[naming] != NULL &&
            resource->named[naming]->presence != RJ_RESOURCE_HELD) {
            return resource->named[naming];
        }
    }
    return NULL;
}

/* Whether the request must wait for an earlier answer. The driver answers in order, so this delays
 * nothing that it would not delay itself. */
static bool is_held_back(const struct rj_request *request)
{
    const struct rj_link *link = request->all->link;
    const struct rj_resource *missing = first_missing(request);
    if (rj_link_is_closed(link)) {
        return false;
    }
    if (request->all->written_count >= link->connection->window ||
        (missing != NULL && missing->presence == RJ_RESOURCE_WRITTEN)) {
        return true;
    }
    /* Undoing an add that turns out to have failed could remove its twin instead. */
    return request->role == RJ_REQUEST_REMOVE &&
           request->resource->presence == RJ_RESOURCE_WRITTEN &&
           (request->is_undo || request->resource->owner == NULL);
}

/* Ends a request that there is no point in writing. */
static bool end_unwritten(struct rj_request *request)
{
    struct rj_resource *resource = request->resource;
    const struct rj_resource *missing = first_missing(request);
    struct rj_error error;
    if (request->role == RJ_REQUEST_REMOVE &&
        (missing != NULL || request->command.type == 0 ||
         resource->presence == RJ_RESOURCE_ABSENT || resource->presence == RJ_RESOURCE_LEAVING)) {
        rj_request_succeed(request);
        return true;
    }
    if (missing != NULL) {
        rj_error_set(&error, RJ_ERROR_REFUSED,
                     "the driver does not hold %.200s: it is closed, or has not been restored",
                     missing->text);
    } else if (!request->is_restore ||
               (rj_naming_translate(resource, &error) && rj_request_is_possible(request, &error))) {
        return false;
    }
    rj_request_fail(request, &error);
    return true;
}

static bool write_request(struct rj_request *request)
{
    struct rj_requests *all = request->all;
    struct rj_command command = command_for(request);
    int64_t id = rj_table_make_room(&all->by_id)
                     ? rj_connection_write(all->link->connection, command,
                                           rj_request_is_urgent(request->role))
                     : RJ_NULL_ID;
    if (id == RJ_NULL_ID) {
        return false;
    }
    request->is_written = true;
    all->queued_count--;
    all->written_count++;
    rj_list_move_to_end(&all->written, &request->node);
    request->command.correlation_id = id;
    rj_table_put(all->by_id, rj_id_key(id), request);
    if (request->role == RJ_REQUEST_ADD) {
        request->resource->presence = RJ_RESOURCE_WRITTEN;
        rj_store_relaxed(&request->resource->registration_id, id);
    } else if (request->role == RJ_REQUEST_REMOVE) {
        request->resource->presence = RJ_RESOURCE_LEAVING;
        request->names_channel = command.type == RJ_COMMAND_REMOVE_SEND_DESTINATION ||
                                 command.type == RJ_COMMAND_REMOVE_RECEIVE_DESTINATION;
    } else if (request->command.type == RJ_COMMAND_TERMINATE_DRIVER) {
        rj_request_succeed(request);
    }
    return true;
}

int rj_requests_flush(struct rj_requests *all)
{
    if (all->link->connection == NULL ||
        (all->retry_ns != 0 && rj_link_now(all->link) < all->retry_ns)) {
        return 0;
    }
    int count = 0;
    int64_t retry_ns = 0;
    struct rj_request *request;
    while ((request = RJ_LIST_FIRST(&all->queued, struct rj_request, node)) != NULL &&
           !is_held_back(request)) {
        if (!end_unwritten(request) && !write_request(request)) {
            all->back_off_ns =
                rj_min(rj_max(all->back_off_ns * 2, FIRST_BACK_OFF_NS), LAST_BACK_OFF_NS);
            retry_ns = rj_link_now(all->link) + all->back_off_ns;
            break;
        }
        all->back_off_ns = 0;
        count++;
    }
    if (retry_ns != all->retry_ns) {
        rj_store_relaxed(&all->retry_ns, retry_ns);
    }
    return count;
}

static void say_why_slow(const struct rj_requests *all, bool is_written, struct rj_error *error)
{
    const struct rj_request *oldest = RJ_LIST_FIRST(&all->written, struct rj_request, node);
    if (!is_written && (all->retry_ns != 0 || oldest == NULL)) {
        rj_error_set(error, RJ_ERROR_RING_FULL, "the command ring is full");
        rj_connection_describe(all->link->connection, error);
        rj_error_append(error,
                        " (%" PRId64 " of %" PRId64 " bytes in use), though the driver's heartbeat "
                        "is only %" PRId64 " ms old. Allow more time, send fewer commands, or give "
                        "the driver a larger aeron.conductor.buffer.length",
                        error->ring_used, error->ring_capacity,
                        error->heartbeat_age_ns / RJ_MILLISECOND);
        return;
    }
    rj_error_set(error, is_written ? RJ_ERROR_TIMED_OUT : RJ_ERROR_BACKLOG,
                 "%s, and the driver has yet to answer %d of this client's commands",
                 is_written ? "it was written" : "it is still queued", all->written_count);
    if (oldest != NULL) {
        struct rj_text subject = oldest->command.text;
        rj_error_append(error, ", first \"%s %.*s\" of %" PRId64 " ms ago",
                        rj_command_name(oldest->command.type),
                        (int)rj_min(subject.length, SUBJECT_MAX), subject.bytes,
                        (rj_link_coarse_now(all->link) - oldest->started_ns) / RJ_MILLISECOND);
    }
    if (rj_connection_was_overrun(all->link->connection)) {
        rj_error_append(error, ". A stock client has overrun the command ring, which may have "
                               "destroyed that command: see `ramjet errors`, and send it again");
    } else {
        rj_error_append(error,
                        ". It may be waiting for a host name or for memory. Allow more time");
    }
    rj_connection_describe(all->link->connection, error);
}

void rj_requests_diagnose(const struct rj_requests *all, bool is_written, struct rj_error *error)
{
    if (error != NULL && rj_link_is_attached(all->link, error) &&
        rj_connection_driver_runs(all->link->connection, error)) {
        say_why_slow(all, is_written, error);
    }
}
