/* The public calls on destinations. */
#include <inttypes.h>
#include <stdlib.h>

#include "client/call.h"
#include "client/link/error.h"
#include "client/resources/destination.h"
#include "client/resources/publication.h"

static struct rj_request *add(struct rj_resource *owner, const char *channel,
                              enum rj_call_manner manner, struct rj_error *error)
{
    rj_link_lock(owner->all->link);
    struct rj_request *request =
        rj_call_add(rj_destination_new(owner, channel, error), manner, error);
    rj_link_unlock(owner->all->link);
    return request;
}

/* The driver may hold a destination that was added through another handle on the same channel. */
static struct rj_request *remove_stranger(struct rj_resource *owner, const char *channel,
                                          struct rj_error *error)
{
    struct rj_client *client = owner->all->link->client;
    struct rj_resource *stranger = rj_destination_new(owner, channel, error);
    if (stranger == NULL) {
        return NULL;
    }
    stranger->presence = RJ_RESOURCE_HELD;
    stranger->is_closed = true;
    stranger->is_forgotten = true;
    struct rj_request *request = NULL;
    if (client->link.state == RJ_LINK_DETACHED) {
        request = rj_call_remove(stranger, 0, 0, error);
    } else if (rj_call_admit(client, RJ_REQUEST_REMOVE, RJ_CALL_ASYNC, error)) {
        request = rj_call_start(
            rj_request_new_removal(&client->requests, stranger, stranger->kind->remove_command),
            error);
    }
    rj_resource_release(stranger);
    return request;
}

static struct rj_request *remove_by_channel(struct rj_resource *owner, const char *channel,
                                            struct rj_error *error)
{
    struct rj_link *link = owner->all->link;
    rj_link_lock(link);
    struct rj_resource *known =
        channel != NULL && !rj_link_is_closed(link) ? rj_destination_find(owner, channel) : NULL;
    struct rj_request *request =
        known != NULL ? rj_call_remove(known, 0, 0, error) : remove_stranger(owner, channel, error);
    rj_link_unlock(link);
    return request;
}

static int64_t add_and_wait(struct rj_resource *owner, const char *channel, int64_t timeout_ns,
                            struct rj_error *error)
{
    int64_t id = RJ_NULL_ID;
    rj_call_finish(add(owner, channel, RJ_CALL_BLOCKING, error), timeout_ns, &id, error);
    return id;
}

static size_t change_set(struct rj_resource *owner, bool is_adding, const char *const *channels,
                         size_t count, int64_t timeout_ns, struct rj_error *results)
{
    int64_t deadline_ns = rj_after(rj_link_now(owner->all->link), rj_max(0, timeout_ns));
    struct rj_request **requests = calloc(count + 1, sizeof(struct rj_request *));
    for (size_t at = 0; at < count; at++) {
        struct rj_error *result = results != NULL ? &results[at] : NULL;
        rj_error_set(result, RJ_ERROR_NONE, "%s", "");
        if (requests == NULL) {
            rj_error_no_memory(result);
        } else {
            requests[at] = is_adding ? add(owner, channels[at], RJ_CALL_BLOCKING, result)
                                     : remove_by_channel(owner, channels[at], result);
        }
    }
    size_t done = 0;
    for (size_t at = 0; requests != NULL && at < count; at++) {
        done += rj_call_finish(requests[at], deadline_ns - rj_link_now(owner->all->link), NULL,
                               results != NULL ? &results[at] : NULL);
    }
    free(requests);
    return done;
}

int64_t rj_publication_add_destination(struct rj_publication *publication, const char *channel,
                                       int64_t timeout_ns, struct rj_error *error)
{
    return add_and_wait(rj_publication_resource(publication), channel, timeout_ns, error);
}

int64_t rj_subscription_add_destination(struct rj_subscription *subscription, const char *channel,
                                        int64_t timeout_ns, struct rj_error *error)
{
    return add_and_wait(rj_subscription_resource(subscription), channel, timeout_ns, error);
}

struct rj_request *rj_publication_add_destination_async(struct rj_publication *publication,
                                                        const char *channel, struct rj_error *error)
{
    return add(rj_publication_resource(publication), channel, RJ_CALL_ASYNC, error);
}

struct rj_request *rj_subscription_add_destination_async(struct rj_subscription *subscription,
                                                         const char *channel,
                                                         struct rj_error *error)
{
    return add(rj_subscription_resource(subscription), channel, RJ_CALL_ASYNC, error);
}

bool rj_publication_remove_destination(struct rj_publication *publication, const char *channel,
                                       int64_t timeout_ns, struct rj_error *error)
{
    return rj_call_finish(remove_by_channel(rj_publication_resource(publication), channel, error),
                          timeout_ns, NULL, error);
}

bool rj_subscription_remove_destination(struct rj_subscription *subscription, const char *channel,
                                        int64_t timeout_ns, struct rj_error *error)
{
    return rj_call_finish(remove_by_channel(rj_subscription_resource(subscription), channel, error),
                          timeout_ns, NULL, error);
}

struct rj_request *rj_publication_remove_destination_async(struct rj_publication *publication,
                                                           const char *channel,
                                                           struct rj_error *error)
{
    return remove_by_channel(rj_publication_resource(publication), channel, error);
}

struct rj_request *rj_subscription_remove_destination_async(struct rj_subscription *subscription,
                                                            const char *channel,
                                                            struct rj_error *error)
{
    return remove_by_channel(rj_subscription_resource(subscription), channel, error);
}

struct rj_request *rj_publication_remove_destination_by_id_async(struct rj_publication *publication,
                                                                 int64_t id, struct rj_error *error)
{
    struct rj_resource *owner = rj_publication_resource(publication);
    struct rj_link *link = owner->all->link;
    struct rj_request *request = NULL;
    rj_link_lock(link);
    struct rj_resource *destination = rj_destination_find_id(owner, id);
    if (destination != NULL && !rj_link_is_closed(link)) {
        request = rj_call_remove(destination, RJ_COMMAND_REMOVE_SEND_DESTINATION_BY_ID, 0, error);
    } else if (rj_link_is_attached(link, error)) {
        rj_error_set(
            error, RJ_ERROR_INVALID_ARGUMENT,
            "the publication has no destination %" PRId64 ", or its removal has begun already", id);
    }
    rj_link_unlock(link);
    return request;
}

bool rj_publication_remove_destination_by_id(struct rj_publication *publication, int64_t id,
                                             int64_t timeout_ns, struct rj_error *error)
{
    return rj_call_finish(rj_publication_remove_destination_by_id_async(publication, id, error),
                          timeout_ns, NULL, error);
}

size_t rj_publication_add_destinations(struct rj_publication *publication,
                                       const char *const *channels, size_t count,
                                       int64_t timeout_ns, struct rj_error *results)
{
    return change_set(rj_publication_resource(publication), true, channels, count, timeout_ns,
                      results);
}

size_t rj_publication_remove_destinations(struct rj_publication *publication,
                                          const char *const *channels, size_t count,
                                          int64_t timeout_ns, struct rj_error *results)
{
    return change_set(rj_publication_resource(publication), false, channels, count, timeout_ns,
                      results);
}

size_t rj_subscription_add_destinations(struct rj_subscription *subscription,
                                        const char *const *channels, size_t count,
                                        int64_t timeout_ns, struct rj_error *results)
{
    return change_set(rj_subscription_resource(subscription), true, channels, count, timeout_ns,
                      results);
}

size_t rj_subscription_remove_destinations(struct rj_subscription *subscription,
                                           const char *const *channels, size_t count,
                                           int64_t timeout_ns, struct rj_error *results)
{
    return change_set(rj_subscription_resource(subscription), false, channels, count, timeout_ns,
                      results);
}

int rj_publication_destinations(struct rj_publication *publication, rj_destination_visitor *visitor,
                                void *context)
{
    return rj_destinations_visit(rj_publication_resource(publication), visitor, context);
}

int rj_subscription_destinations(struct rj_subscription *subscription,
                                 rj_destination_visitor *visitor, void *context)
{
    return rj_destinations_visit(rj_subscription_resource(subscription), visitor, context);
}
