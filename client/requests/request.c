#include "client/requests/request.h"

#include <stdlib.h>

#include "client/link/error.h"
#include "shm/invariant.h"

struct rj_request *rj_request_new(struct rj_requests *all, enum rj_request_role role,
                                  struct rj_resource *resource, struct rj_command command)
{
    RJ_ASSERT((resource != NULL) == (role == RJ_REQUEST_ADD || role == RJ_REQUEST_REMOVE));
    size_t length = (size_t)command.text.length;
    struct rj_request *request = malloc(sizeof(*request) + length);
    if (request == NULL) {
        return NULL;
    }
    *request = (struct rj_request){
        .all = all, .role = role, .command = command, .started_ns = rj_link_coarse_now(all->link)};
    rj_list_init(&request->node);
    request->command.key = (struct rj_text){"", 0};
    request->command.text.bytes =
        length > 0 ? memcpy(request->text, command.text.bytes, length) : "";
    if (resource != NULL) {
        request->resource = rj_resource_retain(resource);
        request->command.text = rj_text_of(resource->text);
        request->command.stream_id = resource->stream_id;
    }
    return request;
}

struct rj_request *rj_request_new_removal(struct rj_requests *all, struct rj_resource *resource,
                                          int32_t type)
{
    struct rj_request *request =
        rj_request_new(all, RJ_REQUEST_REMOVE, resource, (struct rj_command){type});
    if (request == NULL) {
        struct rj_error error;
        rj_error_no_memory(&error);
        rj_link_give_up(all->link, &error);
        rj_resource_forget(resource);
    } else {
        rj_resource_close(resource);
    }
    return request;
}

void rj_request_enqueue(struct rj_request *request)
{
    RJ_ASSERT(request->all->link->connection != NULL);
    rj_list_append(&request->all->queued, &request->node);
    request->all->queued_count++;
    request->all->restore_count += request->is_restore;
    if (request->role == RJ_REQUEST_ADD) {
        RJ_ASSERT(request->resource->presence == RJ_RESOURCE_ABSENT);
        request->resource->presence = RJ_RESOURCE_QUEUED;
    }
}

void rj_requests_undo(struct rj_requests *all, struct rj_resource *resource)
{
    if (resource->is_closed) {
        return;
    }
    if (all->link->connection == NULL || resource->presence == RJ_RESOURCE_ABSENT) {
        rj_resource_forget(resource);
        return;
    }
    struct rj_request *request =
        rj_request_new_removal(all, resource, resource->kind->remove_command);
    if (request != NULL) {
        request->is_undo = true;
        rj_request_enqueue(request);
    }
}

void rj_request_free(struct rj_request *request)
{
    rj_list_remove(&request->node);
    rj_resource_release(request->resource);
    free(request->error);
    free(request);
}

void rj_request_end(struct rj_request *request, const struct rj_error *cause)
{
    struct rj_requests *all = request->all;
    RJ_ASSERT(request->state == RJ_REQUEST_PENDING);
    if (request->is_written) {
        rj_table_remove(all->by_id, rj_id_key(request->command.correlation_id));
        all->written_count--;
    } else if (!rj_list_is_empty(&request->node)) {
        all->queued_count--;
    }
    all->restore_count -= request->is_restore;
    if (!request->is_owned) {
        rj_request_free(request);
        return;
    }
    if (cause != NULL && (request->error = malloc(sizeof(*cause))) != NULL) {
        *request->error = *cause;
        rj_request_label(request, request->error);
    }
    if (request->role == RJ_REQUEST_REMOVE) {
        rj_resource_release(request->resource);
        request->resource = NULL;
    }
    rj_list_move_to_end(&all->finished, &request->node);
    rj_store_release(&request->state, cause != NULL ? RJ_REQUEST_FAILED : RJ_REQUEST_DONE);
}

static const char *name_of(const struct rj_request *request)
{
    const char *name = rj_command_name(request->command.type);
    return name != NULL ? name : "close";
}

void rj_request_label(const struct rj_request *request, struct rj_error *error)
{
    if (error != NULL) {
        /* The text of a command with no resource may be a token, which is a secret. */
        const char *subject = request->resource != NULL ? request->resource->text : "";
        rj_error_prefix(error, "%s%s%.200s", name_of(request), subject[0] != '\0' ? " " : "",
                        subject);
        error->was_written = request->is_written;
    }
}

/* False without memory. */
static bool copy_statuses(const struct rj_list *list, int64_t now_ns,
                          struct rj_request_status *next)
{
    RJ_LIST_EACH (request, list, struct rj_request, node) {
        const struct rj_command *command = &request->command;
        bool is_secret = command->type == RJ_COMMAND_TERMINATE_DRIVER;
        *next = (struct rj_request_status){
            .command = name_of(request),
            .subject = strndup(command->text.bytes, is_secret ? 0 : (size_t)command->text.length),
            .stream_id = command->stream_id,
            .is_removal = rj_request_is_urgent(request->role),
            .was_written = request->is_written,
            .age_ns = now_ns - request->started_ns,
        };
        if (next++->subject == NULL) {
            return false;
        }
    }
    return true;
}

int rj_requests_visit(struct rj_requests *all, rj_request_visitor *visitor, void *context)
{
    rj_link_lock(all->link);
    int64_t now_ns = rj_link_coarse_now(all->link);
    int count = all->written_count + all->queued_count;
    struct rj_request_status *copy =
        visitor != NULL ? calloc((size_t)count + 1, sizeof(*copy)) : NULL;
    bool is_copied = copy != NULL && copy_statuses(&all->written, now_ns, copy) &&
                     copy_statuses(&all->queued, now_ns, copy + all->written_count);
    rj_link_unlock(all->link);
    for (int at = 0; copy != NULL && at < count; at++) {
        if (is_copied) {
            visitor(context, &copy[at]);
        }
        free((char *)copy[at].subject);
    }
    free(copy);
    return is_copied || visitor == NULL ? count : -1;
}
