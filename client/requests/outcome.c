#include "client/requests/outcome.h"

#include "client/link/error.h"
#include "client/resources/destination.h"

void rj_request_succeed(struct rj_request *request)
{
    struct rj_resource *resource = request->resource;
    if (request->role == RJ_REQUEST_REMOVE) {
        if (request->names_channel && resource->is_forgotten) {
            rj_destination_forget_twin(resource);
        }
        resource->presence = RJ_RESOURCE_ABSENT;
        rj_resource_forget(resource);
    }
    rj_request_end(request, NULL);
}

/* Returns whether the failure is news to the application. */
static bool fail_add(struct rj_request *request)
{
    struct rj_resource *resource = request->resource;
    bool is_wanted = !resource->is_closed;
    resource->presence = RJ_RESOURCE_ABSENT;
    if (!request->is_restore || !is_wanted) {
        rj_resource_forget(resource);
        return is_wanted;
    }
    bool is_first = !resource->has_failed_to_restore;
    resource->has_failed_to_restore = true;
    request->all->has_unrestored = true;
    return is_first;
}

static void fail_removal(struct rj_request *request)
{
    struct rj_resource *resource = request->resource;
    if (resource->owner != NULL && !resource->is_forgotten) {
        resource->presence = RJ_RESOURCE_HELD;
        resource->is_closed = false;
        /* Without memory for this, a later removal goes as that of a stranger. */
        rj_destination_index(resource, NULL);
    } else {
        resource->presence = RJ_RESOURCE_ABSENT;
        rj_resource_forget(resource);
    }
}

static void report_if_unowned(const struct rj_request *request, const struct rj_error *cause)
{
    if (!request->is_owned) {
        struct rj_error error = *cause;
        rj_request_label(request, &error);
        rj_notices_add(request->all->notices, request->resource,
                       RJ_NOTICE(RJ_NOTICE_ERROR, .error = &error));
    }
}

void rj_request_fail(struct rj_request *request, const struct rj_error *cause)
{
    bool is_news = request->role != RJ_REQUEST_ASK;
    if (request->role == RJ_REQUEST_ADD) {
        is_news = fail_add(request);
    } else if (request->role == RJ_REQUEST_REMOVE) {
        fail_removal(request);
    }
    if (is_news) {
        report_if_unowned(request, cause);
    }
    rj_request_end(request, cause);
}

/* The driver has carried out the add, but the client cannot use what it made. */
static void give_back(struct rj_request *request, const struct rj_error *cause)
{
    struct rj_resource *resource = request->resource;
    report_if_unowned(request, cause);
    if (!request->is_restore) {
        rj_requests_undo(request->all, resource);
    } else {
        /* The handle is the application's, and stays open. */
        struct rj_command command = {resource->kind->remove_command,
                                     .target_id = resource->registration_id};
        struct rj_request *removal =
            command.type != 0 ? rj_request_new(request->all, RJ_REQUEST_TELL, NULL, command) : NULL;
        if (removal != NULL) {
            rj_request_enqueue(removal);
        }
        fail_add(request);
    }
    rj_request_end(request, cause);
}

/* `error` has a code if the log could not be mapped. */
static void confirm_add(struct rj_request *request, const struct rj_event *event,
                        struct rj_error *error)
{
    struct rj_resource *resource = request->resource;
    if (resource->presence == RJ_RESOURCE_WRITTEN) {
        resource->presence = RJ_RESOURCE_HELD;
    }
    if (!resource->is_closed && resource->kind->bind != NULL &&
        (error->code != RJ_ERROR_NONE || !resource->kind->bind(resource, event, error))) {
        give_back(request, error);
        return;
    }
    resource->is_confirmed = true;
    resource->has_failed_to_restore = false;
    if (resource->owner != NULL) {
        request->value = resource->destination_id;
    } else if (request->is_restore) {
        rj_notices_add(request->all->notices, resource, RJ_NOTICE(RJ_NOTICE_RESTORED));
    }
    rj_request_end(request, NULL);
}

static void answer_add(struct rj_request *request, const struct rj_event *event)
{
    struct rj_requests *all = request->all;
    struct rj_client_logs *logs = &request->resource->all->logs;
    struct rj_client_log *log = NULL;
    struct rj_error error;
    error.code = RJ_ERROR_NONE;
    if (request->resource->kind->class == RJ_RESOURCE_PUBLICATION &&
        !request->resource->is_closed) {
        log = rj_client_log_open(logs, event->other_id, event->text, &error);
        request = rj_table_get(all->by_id, rj_id_key(event->id)); /* it may have ended meanwhile */
    }
    if (request != NULL) {
        confirm_add(request, event, &error);
    }
    rj_client_log_release(logs, log);
}

static void refuse(struct rj_request *request, const struct rj_event *event)
{
    struct rj_error error;
    rj_error_set(&error, RJ_ERROR_REFUSED, "the driver refused (%s): %.*s",
                 rj_fault_name(event->code), RJ_TEXT_ARGUMENTS(event->text));
    error.driver_code = event->code;
    rj_connection_describe(request->all->link->connection, &error);
    rj_request_fail(request, &error);
}

void rj_requests_answer(struct rj_requests *all, const struct rj_event *event)
{
    struct rj_request *request = rj_table_get(all->by_id, rj_id_key(event->id));
    if (request == NULL) {
        return;
    }
    if (event->type == RJ_EVENT_ERROR) {
        refuse(request, event);
    } else if (request->role == RJ_REQUEST_ADD) {
        if (event->type == request->resource->kind->reply) {
            answer_add(request, event);
        }
    } else if (event->type == RJ_EVENT_SUCCESS || event->type == RJ_EVENT_NEXT_SESSION_ID) {
        request->value = event->session_id;
        rj_request_succeed(request);
    }
}
