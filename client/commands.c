/* The public calls that add and close handles, and the commands that have no handle. */
#include "client/call.h"
#include "client/link/error.h"
#include "client/resources/counter.h"
#include "client/resources/publication.h"
#include "client/work.h"

/* NULL is passed on. */
static struct rj_request *start_add(struct rj_client *client, struct rj_resource *resource,
                                    enum rj_call_manner manner, struct rj_error *error)
{
    rj_link_lock(&client->link);
    struct rj_request *request = rj_call_add(resource, manner, error);
    rj_link_unlock(&client->link);
    return request;
}

static struct rj_request *add(struct rj_client *client, const struct rj_resource_kind *kind,
                              const char *channel, int32_t stream_id, enum rj_call_manner manner,
                              struct rj_error *error)
{
    return start_add(client,
                     rj_resource_new_channel(&client->resources, kind, channel, stream_id, error),
                     manner, error);
}

static bool is_own(const struct rj_resource *resource, struct rj_error *error)
{
    return !resource->is_lent ||
           rj_error_fail(
               error, RJ_ERROR_INVALID_ARGUMENT,
               "a response publication ends with its requester. Reject the image instead");
}

static struct rj_request *close_handle(struct rj_resource *resource, int64_t flags,
                                       struct rj_error *error)
{
    if (resource == NULL) {
        rj_error_set(error, RJ_ERROR_INVALID_ARGUMENT, "there is no handle to close");
        return NULL;
    }
    struct rj_link *link = resource->all->link;
    rj_link_lock(link);
    /* A plain close frees the handle whatever happens, even if this driver is an older one. */
    if (resource->close_flags != 0 && link->state == RJ_LINK_ATTACHED &&
        rj_connection_supports(link->connection, resource->kind->remove_command,
                               resource->close_flags, NULL)) {
        flags = resource->close_flags;
    }
    bool is_possible =
        is_own(resource, error) &&
        (link->connection == NULL ||
         rj_connection_supports(link->connection, resource->kind->remove_command, flags, error));
    struct rj_request *request = is_possible ? rj_call_remove(resource, 0, flags, error) : NULL;
    rj_link_unlock(link);
    return request;
}

struct rj_publication *rj_client_add_publication(struct rj_client *client, const char *channel,
                                                 int32_t stream_id, int64_t timeout_ns,
                                                 struct rj_error *error)
{
    return rj_call_finish_add(
        add(client, &rj_shared_publication_kind, channel, stream_id, RJ_CALL_BLOCKING, error),
        timeout_ns, error);
}

struct rj_request *rj_client_add_publication_async(struct rj_client *client, const char *channel,
                                                   int32_t stream_id, struct rj_error *error)
{
    return add(client, &rj_shared_publication_kind, channel, stream_id, RJ_CALL_ASYNC, error);
}

struct rj_publication *rj_client_add_exclusive_publication(struct rj_client *client,
                                                           const char *channel, int32_t stream_id,
                                                           int64_t timeout_ns,
                                                           struct rj_error *error)
{
    return rj_call_finish_add(
        add(client, &rj_exclusive_publication_kind, channel, stream_id, RJ_CALL_BLOCKING, error),
        timeout_ns, error);
}

struct rj_request *rj_client_add_exclusive_publication_async(struct rj_client *client,
                                                             const char *channel, int32_t stream_id,
                                                             struct rj_error *error)
{
    return add(client, &rj_exclusive_publication_kind, channel, stream_id, RJ_CALL_ASYNC, error);
}

struct rj_request *rj_publication_close_async(struct rj_publication *publication,
                                              struct rj_error *error)
{
    return close_handle(rj_publication_resource(publication), 0, error);
}

bool rj_publication_close(struct rj_publication *publication, int64_t timeout_ns,
                          struct rj_error *error)
{
    return publication == NULL ||
           rj_call_finish(rj_publication_close_async(publication, error), timeout_ns, NULL, error);
}

static bool is_revocable(const struct rj_resource *resource, struct rj_error *error)
{
    return resource->kind == &rj_exclusive_publication_kind ||
           rj_error_fail(error, RJ_ERROR_INVALID_ARGUMENT,
                         "only an exclusive publication can be revoked. Close this one instead");
}

struct rj_request *rj_publication_revoke_async(struct rj_publication *publication,
                                               struct rj_error *error)
{
    struct rj_resource *resource = rj_publication_resource(publication);
    return is_revocable(resource, error) ? close_handle(resource, RJ_REMOVE_FLAG_REVOKE, error)
                                         : NULL;
}

bool rj_publication_revoke_on_close(struct rj_publication *publication, struct rj_error *error)
{
    struct rj_resource *resource = rj_publication_resource(publication);
    struct rj_link *link = resource->all->link;
    rj_link_lock(link);
    bool is_possible = is_own(resource, error) && is_revocable(resource, error) &&
                       rj_link_is_attached(link, error) &&
                       rj_connection_supports(link->connection, resource->kind->remove_command,
                                              RJ_REMOVE_FLAG_REVOKE, error);
    if (is_possible) {
        resource->close_flags = RJ_REMOVE_FLAG_REVOKE;
    }
    rj_link_unlock(link);
    return is_possible;
}

bool rj_publication_revoke(struct rj_publication *publication, int64_t timeout_ns,
                           struct rj_error *error)
{
    return rj_call_finish(rj_publication_revoke_async(publication, error), timeout_ns, NULL, error);
}

static struct rj_request *subscribe(struct rj_client *client, const char *channel,
                                    int32_t stream_id, rj_client_notice_handler *on_notice,
                                    void *context, enum rj_call_manner manner,
                                    struct rj_error *error)
{
    struct rj_resource *resource =
        rj_subscription_new(&client->subscriptions, channel, stream_id, error);
    if (resource != NULL) {
        resource->on_notice = on_notice;
        resource->notice_context = context;
    }
    return start_add(client, resource, manner, error);
}

struct rj_subscription *rj_client_add_subscription(struct rj_client *client, const char *channel,
                                                   int32_t stream_id, int64_t timeout_ns,
                                                   struct rj_error *error)
{
    return rj_client_add_subscription_with_handler(client, channel, stream_id, NULL, NULL,
                                                   timeout_ns, error);
}

struct rj_request *rj_client_add_subscription_async(struct rj_client *client, const char *channel,
                                                    int32_t stream_id, struct rj_error *error)
{
    return subscribe(client, channel, stream_id, NULL, NULL, RJ_CALL_ASYNC, error);
}

struct rj_subscription *
rj_client_add_subscription_with_handler(struct rj_client *client, const char *channel,
                                        int32_t stream_id, rj_client_notice_handler *on_notice,
                                        void *context, int64_t timeout_ns, struct rj_error *error)
{
    return rj_call_finish_add(
        subscribe(client, channel, stream_id, on_notice, context, RJ_CALL_BLOCKING, error),
        timeout_ns, error);
}

struct rj_request *rj_client_add_subscription_with_handler_async(
    struct rj_client *client, const char *channel, int32_t stream_id,
    rj_client_notice_handler *on_notice, void *context, struct rj_error *error)
{
    return subscribe(client, channel, stream_id, on_notice, context, RJ_CALL_ASYNC, error);
}

struct rj_request *rj_subscription_close_async(struct rj_subscription *subscription,
                                               struct rj_error *error)
{
    return close_handle(rj_subscription_resource(subscription), 0, error);
}

/* `resource` may have been freed: a running handler would have kept it. */
static bool is_handled_elsewhere(struct rj_client *client, const struct rj_resource *resource)
{
    rj_link_lock(&client->link);
    bool is_running = client->notices.handling == resource &&
                      !pthread_equal(client->notices.deliverer, pthread_self());
    rj_link_unlock(&client->link);
    return is_running;
}

bool rj_subscription_close(struct rj_subscription *subscription, int64_t timeout_ns,
                           struct rj_error *error)
{
    if (subscription == NULL) {
        return true;
    }
    const struct rj_resource *resource = rj_subscription_resource(subscription);
    struct rj_client *client = resource->all->link->client;
    int64_t deadline_ns = rj_after(rj_link_now(&client->link), timeout_ns);
    struct rj_request *request = rj_subscription_close_async(subscription, error);
    struct rj_client_wait wait = {.timeout_ns = timeout_ns};
    while (is_handled_elsewhere(client, resource)) {
        if (!rj_client_keep_waiting(&client->link, &wait, 0)) {
            rj_request_release(request);
            return rj_error_fail(error, RJ_ERROR_TIMED_OUT,
                                 "the subscription is closed, but its notice handler is still "
                                 "running. Keep that handler's context");
        }
    }
    return rj_call_finish(request, rj_max(deadline_ns - rj_link_now(&client->link), 0), NULL,
                          error);
}

static struct rj_request *add_counter(struct rj_client *client,
                                      struct rj_counter_description description,
                                      enum rj_call_manner manner, struct rj_error *error)
{
    return start_add(client, rj_client_counter_new(&client->resources, description, error), manner,
                     error);
}

struct rj_client_counter *rj_client_add_counter(struct rj_client *client, int32_t type,
                                                const void *key, size_t key_length,
                                                const char *label, int64_t timeout_ns,
                                                struct rj_error *error)
{
    struct rj_counter_description description = {type, NULL, key, key_length, label};
    return rj_call_finish_add(add_counter(client, description, RJ_CALL_BLOCKING, error), timeout_ns,
                              error);
}

struct rj_request *rj_client_add_counter_async(struct rj_client *client, int32_t type,
                                               const void *key, size_t key_length,
                                               const char *label, struct rj_error *error)
{
    struct rj_counter_description description = {type, NULL, key, key_length, label};
    return add_counter(client, description, RJ_CALL_ASYNC, error);
}

struct rj_client_counter *rj_client_add_static_counter(struct rj_client *client, int32_t type,
                                                       int64_t registration_id, const void *key,
                                                       size_t key_length, const char *label,
                                                       int64_t timeout_ns, struct rj_error *error)
{
    struct rj_counter_description description = {type, &registration_id, key, key_length, label};
    return rj_call_finish_add(add_counter(client, description, RJ_CALL_BLOCKING, error), timeout_ns,
                              error);
}

struct rj_request *rj_client_add_static_counter_async(struct rj_client *client, int32_t type,
                                                      int64_t registration_id, const void *key,
                                                      size_t key_length, const char *label,
                                                      struct rj_error *error)
{
    struct rj_counter_description description = {type, &registration_id, key, key_length, label};
    return add_counter(client, description, RJ_CALL_ASYNC, error);
}

struct rj_request *rj_client_counter_close_async(struct rj_client_counter *counter,
                                                 struct rj_error *error)
{
    return close_handle((struct rj_resource *)counter, 0, error);
}

bool rj_client_counter_close(struct rj_client_counter *counter, int64_t timeout_ns,
                             struct rj_error *error)
{
    return counter == NULL ||
           rj_call_finish(rj_client_counter_close_async(counter, error), timeout_ns, NULL, error);
}

struct rj_request *rj_image_reject_async(struct rj_image *image, const char *reason,
                                         struct rj_error *error)
{
    size_t length = reason != NULL ? strlen(reason) : 0;
    if (length > RJ_REJECT_REASON_MAX) {
        rj_error_too_long(error, "reason", length, RJ_REJECT_REASON_MAX);
        return NULL;
    }
    struct rj_command command = {
        .type = RJ_COMMAND_REJECT_IMAGE,
        .target_id = rj_image_log(image)->id,
        .argument = rj_image_position(image),
        .stream_id = image->log.stream_id,
        .text = {reason, (int32_t)length},
    };
    struct rj_link *link = rj_image_link(image);
    rj_link_lock(link);
    /* To a later driver, the id means something else. */
    bool is_possible =
        rj_call_admit(link->client, RJ_REQUEST_TELL, RJ_CALL_ASYNC, error) &&
        (rj_image_log(image)->generation == link->generation ||
         rj_error_fail(error, RJ_ERROR_INVALID_ARGUMENT,
                       "the image ended with an earlier driver, so there is nothing to reject"));
    struct rj_request *request =
        is_possible
            ? rj_call_start(rj_request_new(&link->client->requests, RJ_REQUEST_TELL, NULL, command),
                            error)
            : NULL;
    rj_link_unlock(link);
    return request;
}

bool rj_image_reject(struct rj_image *image, const char *reason, int64_t timeout_ns,
                     struct rj_error *error)
{
    return rj_call_finish(rj_image_reject_async(image, reason, error), timeout_ns, NULL, error);
}

static struct rj_request *ask(struct rj_client *client, struct rj_command command,
                              enum rj_call_manner manner, struct rj_error *error)
{
    rj_link_lock(&client->link);
    struct rj_request *request =
        rj_call_admit(client, RJ_REQUEST_ASK, manner, error)
            ? rj_call_start(rj_request_new(&client->requests, RJ_REQUEST_ASK, NULL, command), error)
            : NULL;
    rj_link_unlock(&client->link);
    return request;
}

bool rj_client_next_session_id(struct rj_client *client, int32_t stream_id, int32_t *session_id,
                               int64_t timeout_ns, struct rj_error *error)
{
    struct rj_command command = {.type = RJ_COMMAND_NEXT_SESSION_ID, .stream_id = stream_id};
    int64_t value = 0;
    if (!rj_call_finish(ask(client, command, RJ_CALL_BLOCKING, error), timeout_ns, &value, error)) {
        return false;
    }
    *session_id = (int32_t)value;
    return true;
}

struct rj_request *rj_client_next_session_id_async(struct rj_client *client, int32_t stream_id,
                                                   struct rj_error *error)
{
    struct rj_command command = {.type = RJ_COMMAND_NEXT_SESSION_ID, .stream_id = stream_id};
    return ask(client, command, RJ_CALL_ASYNC, error);
}

static struct rj_request *terminate(struct rj_client *client, const void *token, size_t length,
                                    enum rj_call_manner manner, struct rj_error *error)
{
    if (length > RJ_TERMINATE_TOKEN_MAX) {
        rj_error_too_long(error, "token", length, RJ_TERMINATE_TOKEN_MAX);
        return NULL;
    }
    struct rj_command command = {
        .type = RJ_COMMAND_TERMINATE_DRIVER,
        .text = {token, token != NULL ? (int32_t)length : 0},
    };
    return ask(client, command, manner, error);
}

bool rj_client_terminate_driver(struct rj_client *client, const void *token, size_t length,
                                int64_t timeout_ns, struct rj_error *error)
{
    return rj_call_finish(terminate(client, token, length, RJ_CALL_BLOCKING, error), timeout_ns,
                          NULL, error);
}

struct rj_request *rj_client_terminate_driver_async(struct rj_client *client, const void *token,
                                                    size_t length, struct rj_error *error)
{
    return terminate(client, token, length, RJ_CALL_ASYNC, error);
}
