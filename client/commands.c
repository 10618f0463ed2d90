/* The public calls that add and close handles, and the commands that have no handle. */
#include "client/call.h"
#include "client/link/error.h"
#include "client/resources/counter.h"
#include "client/resources/publication.h"

/* A subscription if `kind` is NULL. */
static struct rj_request *add(struct rj_client *client, const struct rj_resource_kind *kind,
                              const char *channel, int32_t stream_id, enum rj_call_manner manner,
                              struct rj_error *error)
{
    struct rj_resource *resource =
        kind != NULL ? rj_resource_new_channel(&client->resources, kind, channel, stream_id, error)
                     : rj_subscription_new(&client->subscriptions, channel, stream_id, error);
    rj_link_lock(&client->link);
    struct rj_request *request = rj_call_add(resource, manner, error);
    rj_link_unlock(&client->link);
    return request;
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
    bool is_possible =
        link->connection == NULL ||
        rj_connection_supports(link->connection, resource->kind->remove_command, flags, error);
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

struct rj_request *rj_publication_revoke_async(struct rj_publication *publication,
                                               struct rj_error *error)
{
    struct rj_resource *resource = rj_publication_resource(publication);
    if (resource->kind != &rj_exclusive_publication_kind) {
        rj_error_set(error, RJ_ERROR_INVALID_ARGUMENT,
                     "only an exclusive publication can be revoked. Close this one instead");
        return NULL;
    }
    return close_handle(resource, RJ_REMOVE_FLAG_REVOKE, error);
}

bool rj_publication_revoke(struct rj_publication *publication, int64_t timeout_ns,
                           struct rj_error *error)
{
    return rj_call_finish(rj_publication_revoke_async(publication, error), timeout_ns, NULL, error);
}

struct rj_subscription *rj_client_add_subscription(struct rj_client *client, const char *channel,
                                                   int32_t stream_id, int64_t timeout_ns,
                                                   struct rj_error *error)
{
    return rj_call_finish_add(add(client, NULL, channel, stream_id, RJ_CALL_BLOCKING, error),
                              timeout_ns, error);
}

struct rj_request *rj_client_add_subscription_async(struct rj_client *client, const char *channel,
                                                    int32_t stream_id, struct rj_error *error)
{
    return add(client, NULL, channel, stream_id, RJ_CALL_ASYNC, error);
}

struct rj_request *rj_subscription_close_async(struct rj_subscription *subscription,
                                               struct rj_error *error)
{
    return close_handle(rj_subscription_resource(subscription), 0, error);
}

bool rj_subscription_close(struct rj_subscription *subscription, int64_t timeout_ns,
                           struct rj_error *error)
{
    return subscription == NULL || rj_call_finish(rj_subscription_close_async(subscription, error),
                                                  timeout_ns, NULL, error);
}

static struct rj_request *add_counter(struct rj_client *client,
                                      struct rj_counter_description description,
                                      enum rj_call_manner manner, struct rj_error *error)
{
    struct rj_resource *resource = rj_client_counter_new(&client->resources, description, error);
    rj_link_lock(&client->link);
    struct rj_request *request = rj_call_add(resource, manner, error);
    rj_link_unlock(&client->link);
    return request;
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
