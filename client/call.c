#include "client/call.h"

#include "client/link/error.h"
#include "client/requests/queue.h"
#include "client/resources/destination.h"
#include "client/resources/naming.h"
#include "client/work.h"

bool rj_call_admit(struct rj_client *client, enum rj_request_role role, enum rj_call_manner manner,
                   struct rj_error *error)
{
    /* What is never given up has a share of its own. Its blocking form counts too, as it stays. */
    bool stays = rj_request_is_urgent(role);
    int64_t limit = (int64_t)client->link.options.queue_limit * (stays ? 2 : 1);
    if (client->requests.queued_count < limit || (manner == RJ_CALL_BLOCKING && !stays)) {
        return rj_link_is_attached(&client->link, error);
    }
    rj_client_take_turn(client, false);
    if (!rj_link_is_attached(&client->link, error)) {
        return false;
    }
    if (client->requests.queued_count < limit) {
        return true;
    }
    rj_requests_diagnose(&client->requests, false, error);
    rj_error_prefix(error, "%d commands fill the local queue", client->requests.queued_count);
    return false;
}

struct rj_request *rj_call_start(struct rj_request *request, struct rj_error *error)
{
    if (request == NULL) {
        rj_error_no_memory(error);
        return NULL;
    }
    if (!rj_request_is_possible(request, error)) {
        rj_request_label(request, error);
        rj_request_free(request);
        return NULL;
    }
    request->is_owned = true;
    rj_request_enqueue(request);
    rj_requests_flush(request->all);
    return request;
}

struct rj_request *rj_call_add(struct rj_resource *resource, enum rj_call_manner manner,
                               struct rj_error *error)
{
    if (resource == NULL) {
        return NULL;
    }
    struct rj_client *client = resource->all->link->client;
    struct rj_resource *owner = resource->owner;
    struct rj_request *request = NULL;
    if (rj_call_admit(client, RJ_REQUEST_ADD, manner, error) && rj_naming_admit(resource, error) &&
        (owner == NULL || rj_destination_index(resource, error))) {
        struct rj_command command = {resource->kind->add_command};
        rj_list_append(owner != NULL ? &owner->destinations : &resource->all->list,
                       &resource->node);
        request = rj_call_start(
            rj_request_new(&client->requests, RJ_REQUEST_ADD, resource, command), error);
    }
    if (request == NULL) {
        rj_resource_forget(resource);
    }
    return request;
}

struct rj_request *rj_call_remove(struct rj_resource *resource, int32_t type, int64_t flags,
                                  struct rj_error *error)
{
    struct rj_client *client = resource->all->link->client;
    struct rj_request *request = rj_request_new_removal(
        &client->requests, resource, type != 0 ? type : resource->kind->remove_command);
    if (request == NULL) {
        rj_error_no_memory(error);
        return NULL;
    }
    request->is_owned = true;
    request->command.argument = flags;
    if (client->link.state == RJ_LINK_ATTACHED) {
        rj_request_enqueue(request);
        rj_requests_flush(&client->requests);
    } else {
        /* Closing the client has removed it, but not revoked it. Reconnecting will leave it out. */
        bool is_done =
            rj_link_is_closed(&client->link) ? flags == 0 : client->link.options.reconnect;
        struct rj_error cause;
        rj_link_is_attached(&client->link, &cause);
        rj_resource_forget(resource);
        rj_request_end(request, is_done ? NULL : &cause);
    }
    return request;
}

static void let_go(struct rj_request *request, bool keeps_destination)
{
    struct rj_client *client = request->all->link->client;
    struct rj_resource *resource = request->resource;
    bool is_kept =
        resource != NULL && resource->owner != NULL && (keeps_destination || request->is_seen);
    bool is_given_up = request->role == RJ_REQUEST_ASK ||
                       (request->role == RJ_REQUEST_ADD && resource != NULL && !is_kept);
    bool is_pending = request->state == RJ_REQUEST_PENDING;
    request->is_owned = false;
    if (is_given_up && resource != NULL) {
        if (is_pending && !request->is_written) {
            resource->presence = RJ_RESOURCE_ABSENT;
        }
        rj_requests_undo(request->all, resource);
    }
    if (!is_pending) {
        rj_request_free(request);
    } else if (is_given_up && !request->is_written) {
        rj_request_end(request, NULL);
    }
    if (is_given_up) {
        rj_requests_flush(&client->requests);
    }
}

void rj_request_release(struct rj_request *request)
{
    if (request != NULL) {
        struct rj_client *client = request->all->link->client;
        rj_link_lock(&client->link);
        let_go(request, false);
        rj_link_unlock(&client->link);
    }
}

/* The state, with the error if it is FAILED. It needs no lock. */
static enum rj_request_state observe(struct rj_request *request, struct rj_error *error)
{
    /* Pairs with the release in rj_request_end(). */
    enum rj_request_state state = rj_load_acquire(&request->state);
    if (state != RJ_REQUEST_PENDING) {
        request->is_seen = true;
    }
    if (state == RJ_REQUEST_FAILED && request->error != NULL) {
        rj_error_copy(error, request->error);
    } else if (state == RJ_REQUEST_FAILED) {
        rj_error_no_memory(error);
    }
    return state;
}

void rj_request_detach(struct rj_request *request)
{
    if (request == NULL) {
        return;
    }
    struct rj_client *client = request->all->link->client;
    rj_link_lock(&client->link);
    if (request->state == RJ_REQUEST_FAILED && !request->is_seen && request->error != NULL) {
        rj_notices_add(&client->notices, NULL, RJ_NOTICE(RJ_NOTICE_ERROR, .error = request->error));
    }
    let_go(request, true);
    rj_link_unlock(&client->link);
}

enum rj_request_state rj_request_poll(struct rj_request *request, struct rj_error *error)
{
    if (rj_load_relaxed(&request->state) == RJ_REQUEST_PENDING) {
        rj_client_work(request->all->link->client);
    }
    return observe(request, error);
}

/* Returns with the lock held. */
static enum rj_request_state await(struct rj_request *request, int64_t timeout_ns,
                                   struct rj_error *error)
{
    struct rj_client *client = request->all->link->client;
    struct rj_client_wait wait = {.timeout_ns = timeout_ns};
    while (rj_load_relaxed(&request->state) == RJ_REQUEST_PENDING &&
           rj_client_keep_waiting(&client->link, &wait, rj_client_work(client))) {
    }
    rj_link_lock(&client->link);
    if (request->state == RJ_REQUEST_PENDING) {
        /* The cause may be one that the timed duties have yet to find. */
        rj_client_take_turn(client, true);
    }
    if (request->state == RJ_REQUEST_PENDING) {
        rj_requests_diagnose(request->all, request->is_written, error);
        rj_request_label(request, error);
    }
    return observe(request, error);
}

enum rj_request_state rj_request_wait(struct rj_request *request, int64_t timeout_ns,
                                      struct rj_error *error)
{
    enum rj_request_state state = await(request, timeout_ns, error);
    rj_link_unlock(request->all->link);
    return state;
}

bool rj_call_finish(struct rj_request *request, int64_t timeout_ns, int64_t *value,
                    struct rj_error *error)
{
    if (request == NULL) {
        return false;
    }
    struct rj_client *client = request->all->link->client;
    bool is_done = await(request, timeout_ns, error) == RJ_REQUEST_DONE;
    if (is_done && value != NULL) {
        *value = request->value;
    }
    let_go(request, false);
    rj_link_unlock(&client->link);
    return is_done;
}

/* The resource's first reference keeps it until the application closes it. */
static void *take_handle(struct rj_request *request)
{
    struct rj_resource *resource = request->resource;
    request->resource = NULL;
    resource->references--;
    return rj_resource_handle(resource);
}

void *rj_call_finish_add(struct rj_request *request, int64_t timeout_ns, struct rj_error *error)
{
    if (request == NULL) {
        return NULL;
    }
    struct rj_client *client = request->all->link->client;
    void *handle =
        await(request, timeout_ns, error) == RJ_REQUEST_DONE ? take_handle(request) : NULL;
    let_go(request, false);
    rj_link_unlock(&client->link);
    return handle;
}

static void *take_handle_of(struct rj_request *request, enum rj_resource_class class)
{
    void *handle = NULL;
    rj_link_lock(request->all->link);
    if (request->state == RJ_REQUEST_DONE && request->resource != NULL &&
        request->resource->kind->class == class) {
        handle = take_handle(request);
    }
    rj_link_unlock(request->all->link);
    return handle;
}

struct rj_publication *rj_request_publication(struct rj_request *request)
{
    return take_handle_of(request, RJ_RESOURCE_PUBLICATION);
}

struct rj_subscription *rj_request_subscription(struct rj_request *request)
{
    return take_handle_of(request, RJ_RESOURCE_SUBSCRIPTION);
}

struct rj_client_counter *rj_request_counter(struct rj_request *request)
{
    return take_handle_of(request, RJ_RESOURCE_COUNTER);
}

int64_t rj_request_value(struct rj_request *request)
{
    return observe(request, NULL) == RJ_REQUEST_DONE ? request->value : RJ_NULL_ID;
}
