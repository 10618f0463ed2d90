/* From the local queue to the command ring. */
#include <inttypes.h>
#include <stdlib.h>

#include "client/attachment.h"
#include "client/error.h"
#include "client/request.h"

#define FIRST_BACK_OFF_NS RJ_MICROSECOND
#define LAST_BACK_OFF_NS RJ_MILLISECOND
#define HEADROOM_SHARE 8
#define LONGEST_WITHOUT_TEXT 160 /* a counter with a full key */
#define LABEL_SUBJECT_MAX 200

static struct rj_text subject_of(const struct rj_request *request)
{
    return request->holding != NULL ? request->holding->text
                                    : (struct rj_text){request->text, request->text_length};
}

/* An id is exact where a channel may fit two destinations, and it needs no name look-up. */
static bool removes_by_id(const struct rj_request *request)
{
    const struct rj_attachment *attachment = request->client->attachment;
    int32_t by_id = RJ_COMMAND_REMOVE_SEND_DESTINATION_BY_ID;
    return request->holding->registration_id != RJ_NULL_ID &&
           (request->type == by_id || request->is_undo || attachment->cnc.client_table != NULL) &&
           rj_attachment_supports(attachment, by_id, 0, NULL);
}

/* Ids are looked up now, since an add that was still ahead in the queue had none. */
static struct rj_command command_for(const struct rj_request *request)
{
    const struct rj_holding *holding = request->holding;
    struct rj_command command = {
        .type = request->type,
        .client_id = request->client->attachment->client_id,
        .target_id = request->target_id,
        .argument = request->argument,
        .stream_id = request->stream_id,
        .key = {"", 0},
        .text = subject_of(request),
    };
    if (holding == NULL) {
        return command;
    }
    command.stream_id = holding->stream_id;
    command.target_id =
        holding->owner != NULL ? holding->owner->target_id : holding->registration_id;
    if (request->role == RJ_REQUEST_ADD) {
        if (holding->kind->describe != NULL) {
            holding->kind->describe(holding, &command);
        }
    } else if (holding->kind->remove_command == RJ_COMMAND_REMOVE_SEND_DESTINATION) {
        command.type = removes_by_id(request) ? RJ_COMMAND_REMOVE_SEND_DESTINATION_BY_ID
                                              : RJ_COMMAND_REMOVE_SEND_DESTINATION;
        command.argument = holding->registration_id;
    }
    return command;
}

bool rj_request_fits(const struct rj_request *request, struct rj_error *error)
{
    int64_t most = rj_command_ring_max_message(&request->client->attachment->cnc.commands);
    int32_t text_length = subject_of(request).length;
    if (rj_likely(text_length + LONGEST_WITHOUT_TEXT <= most)) {
        return true;
    }
    struct rj_command command = command_for(request);
    int64_t excess = rj_command_length(&command) - most;
    if (excess <= 0) {
        return true;
    }
    rj_error_too_long(error, "text", (size_t)text_length, rj_max(0, text_length - excess));
    rj_error_append(error, ", as a command may fill an eighth of the ring. Give the driver a "
                           "larger aeron.conductor.buffer.length");
    return false;
}

/* Returns the correlation id, or RJ_NULL_ID if there was no room. */
static int64_t write_command(struct rj_attachment *attachment, struct rj_command *command,
                             int64_t headroom)
{
    void *message = rj_command_ring_claim(&attachment->writer, command->type,
                                          (int32_t)rj_command_length(command), headroom);
    if (message == NULL) {
        return RJ_NULL_ID;
    }
    int64_t id = rj_command_ring_next_id(&attachment->cnc.commands);
    command->correlation_id = command->type == RJ_COMMAND_CLOSE_CLIENT ? RJ_NULL_ID : id;
    rj_command_encode(command, message);
    rj_command_ring_commit(message);
    return id;
}

bool rj_request_write_close(struct rj_client *client)
{
    struct rj_command command = {
        .type = RJ_COMMAND_CLOSE_CLIENT,
        .client_id = client->attachment->client_id,
    };
    return write_command(client->attachment, &command, 0) != RJ_NULL_ID;
}

void rj_request_enqueue(struct rj_request *request)
{
    struct rj_client_commands *commands = &request->client->commands;
    rj_list_append(&commands->queued, &request->link);
    commands->queued_count++;
    if (request->role == RJ_REQUEST_ADD) {
        request->holding->presence = RJ_HOLDING_QUEUED;
    }
}

/* Whether the request must wait for an earlier answer. The driver answers in order, so this delays
 * nothing that it would not delay itself. */
static bool is_held_back(const struct rj_request *request)
{
    const struct rj_client *client = request->client;
    const struct rj_holding *holding = request->holding;
    if (rj_client_is_closed(client)) {
        return false;
    }
    if (client->commands.by_id.count >= client->attachment->window) {
        return true;
    }
    if (holding == NULL) {
        return false;
    }
    if (holding->owner != NULL && holding->owner->presence == RJ_HOLDING_WRITTEN) {
        return true; /* the id to name the owner by comes with that answer */
    }
    /* Undoing an add that turns out to have failed could remove its twin instead. */
    return request->role == RJ_REQUEST_REMOVE && holding->presence == RJ_HOLDING_WRITTEN &&
           (request->is_undo || holding->owner == NULL);
}

/* Ends a request that there is no point in writing. */
static bool end_unwritten(struct rj_request *request)
{
    const struct rj_holding *holding = request->holding;
    bool lacks_owner =
        holding != NULL && holding->owner != NULL && holding->owner->presence != RJ_HOLDING_HELD;
    struct rj_error error;
    if (holding != NULL && request->role == RJ_REQUEST_REMOVE &&
        (lacks_owner || request->type == 0 || holding->presence == RJ_HOLDING_ABSENT ||
         holding->presence == RJ_HOLDING_LEAVING)) {
        rj_request_succeed(request);
        return true;
    }
    if (lacks_owner) {
        rj_error_set(&error, RJ_ERROR_REFUSED,
                     "the driver does not hold %.200s: it is closed, or has not been restored",
                     holding->owner->text.bytes);
    } else if (!request->is_restore ||
               (rj_attachment_supports(request->client->attachment, request->type, 0, &error) &&
                rj_request_fits(request, &error))) {
        return false;
    }
    rj_request_fail(request, &error);
    return true;
}

static bool write_request(struct rj_request *request)
{
    struct rj_client *client = request->client;
    struct rj_client_commands *commands = &client->commands;
    struct rj_command command = command_for(request);
    bool is_urgent = request->role == RJ_REQUEST_REMOVE || request->role == RJ_REQUEST_TELL;
    int64_t headroom = is_urgent ? 0 : client->attachment->cnc.commands.capacity / HEADROOM_SHARE;
    int64_t id = write_command(client->attachment, &command, headroom);
    if (id == RJ_NULL_ID) {
        return false;
    }
    request->is_written = true;
    commands->queued_count--;
    rj_list_move_to_end(&commands->written, &request->link);
    rj_client_index_insert(&commands->by_id, &request->entry, id);
    if (request->role == RJ_REQUEST_ADD) {
        request->holding->presence = RJ_HOLDING_WRITTEN;
        rj_store_relaxed(&request->holding->registration_id, id);
    } else if (request->role == RJ_REQUEST_REMOVE) {
        request->holding->presence = RJ_HOLDING_LEAVING;
        request->names_channel = command.type == RJ_COMMAND_REMOVE_SEND_DESTINATION ||
                                 command.type == RJ_COMMAND_REMOVE_RECEIVE_DESTINATION;
    } else if (request->type == RJ_COMMAND_TERMINATE_DRIVER) {
        rj_request_succeed(request);
    }
    return true;
}

int rj_request_flush(struct rj_client *client)
{
    struct rj_client_commands *commands = &client->commands;
    if (client->attachment == NULL ||
        (client->watch.retry_ns != 0 && rj_client_now(client) < client->watch.retry_ns)) {
        return 0;
    }
    int count = 0;
    int64_t retry_ns = 0;
    struct rj_request *request;
    while ((request = RJ_LIST_FIRST(&commands->queued, struct rj_request, link)) != NULL &&
           !is_held_back(request)) {
        if (!end_unwritten(request) && !write_request(request)) {
            commands->back_off_ns =
                rj_min(rj_max(commands->back_off_ns * 2, FIRST_BACK_OFF_NS), LAST_BACK_OFF_NS);
            retry_ns = rj_client_now(client) + commands->back_off_ns;
            break;
        }
        commands->back_off_ns = 0;
        count++;
    }
    if (retry_ns != client->watch.retry_ns) {
        rj_store_relaxed(&client->watch.retry_ns, retry_ns);
    }
    return count;
}

static void say_why_slow(struct rj_client *client, bool is_written, struct rj_error *error)
{
    const struct rj_request *oldest =
        RJ_LIST_FIRST(&client->commands.written, struct rj_request, link);
    if (!is_written && (client->watch.retry_ns != 0 || oldest == NULL)) {
        rj_error_set(error, RJ_ERROR_RING_FULL, "the command ring is full");
        rj_attachment_describe(client, client->attachment, error);
        rj_error_append(error,
                        " (%" PRId64 " of %" PRId64 " bytes in use), though the driver's heartbeat "
                        "is only %" PRId64 " ms old. Allow more time, send fewer commands, or give "
                        "the driver a larger aeron.conductor.buffer.length",
                        error->ring_used, error->ring_capacity,
                        error->heartbeat_age_ns / RJ_MILLISECOND);
        return;
    }
    rj_error_set(error, is_written ? RJ_ERROR_TIMED_OUT : RJ_ERROR_BACKLOG,
                 "%s, and the driver has yet to answer %zu of this client's commands",
                 is_written ? "it was written" : "it is still queued",
                 client->commands.by_id.count);
    if (oldest != NULL) {
        struct rj_text subject = subject_of(oldest);
        rj_error_append(error, ", first \"%s %.*s\" of %" PRId64 " ms ago",
                        rj_command_name(oldest->type),
                        (int)rj_min(subject.length, LABEL_SUBJECT_MAX), subject.bytes,
                        (rj_client_coarse_now(client) - oldest->started_ns) / RJ_MILLISECOND);
    }
    rj_error_append(error, ". It may be waiting for a host name or for memory. Allow more time");
    rj_attachment_describe(client, client->attachment, error);
}

void rj_request_diagnose(struct rj_client *client, const struct rj_request *request,
                         struct rj_error *error)
{
    if (error == NULL) {
        return;
    }
    bool is_written = request != NULL && request->is_written;
    if (rj_client_is_closed(client)) {
        rj_error_closing(error);
    } else if (rj_attachment_driver_runs(client, client->attachment, error)) {
        say_why_slow(client, is_written, error);
    }
}

void rj_request_label(const struct rj_request *request, struct rj_error *error)
{
    if (error == NULL) {
        return;
    }
    /* A token is a secret. */
    struct rj_text subject = subject_of(request);
    int length = request->holding != NULL ? (int)rj_min(subject.length, LABEL_SUBJECT_MAX) : 0;
    const char *name = rj_command_name(request->type);
    rj_error_prefix(error, "%s%s%.*s", name != NULL ? name : "close", length > 0 ? " " : "", length,
                    subject.bytes);
    error->was_written = request->is_written;
}

static size_t copy_statuses(const struct rj_list *list, int64_t now_ns,
                            struct rj_request_status **statuses, char **text)
{
    size_t size = 0;
    RJ_LIST_EACH (request, list, struct rj_request, link) {
        struct rj_text subject = subject_of(request);
        size_t length = request->type != RJ_COMMAND_TERMINATE_DRIVER ? (size_t)subject.length : 0;
        size += length + 1;
        if (statuses == NULL) {
            continue;
        }
        const struct rj_holding *holding = request->holding;
        const char *name = rj_command_name(request->type);
        *(*statuses)++ = (struct rj_request_status){
            .command = name != NULL ? name : "close",
            .subject = *text,
            .stream_id = holding != NULL ? holding->stream_id : request->stream_id,
            .is_removal = request->role == RJ_REQUEST_REMOVE || request->role == RJ_REQUEST_TELL,
            .was_written = request->is_written,
            .age_ns = now_ns - request->started_ns,
        };
        memcpy(*text, subject.bytes, length);
        (*text)[length] = '\0';
        *text += length + 1;
    }
    return size;
}

int rj_client_pending(struct rj_client *client, rj_request_visitor *visitor, void *context)
{
    const struct rj_client_commands *commands = &client->commands;
    struct rj_request_status *copy = NULL;
    rj_client_lock(client);
    size_t count = commands->by_id.count + (size_t)commands->queued_count;
    bool wants_copy = visitor != NULL && count > 0;
    if (wants_copy) {
        copy = calloc(1, count * sizeof(*copy) + copy_statuses(&commands->written, 0, NULL, NULL) +
                             copy_statuses(&commands->queued, 0, NULL, NULL));
    }
    if (copy != NULL) {
        struct rj_request_status *next = copy;
        char *text = (char *)(copy + count);
        int64_t now_ns = rj_client_coarse_now(client);
        copy_statuses(&commands->written, now_ns, &next, &text);
        copy_statuses(&commands->queued, now_ns, &next, &text);
    }
    rj_client_unlock(client);
    if (copy == NULL) {
        return wants_copy ? -1 : (int)count;
    }
    for (size_t at = 0; at < count; at++) {
        visitor(context, &copy[at]);
    }
    free(copy);
    return (int)count;
}
