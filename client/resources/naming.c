#include "client/resources/naming.h"

#include <inttypes.h>
#include <stdlib.h>

#include "client/link/error.h"
#include "client/resources/uri.h"
#include "shm/invariant.h"

#define RESPONSE_ID "response-correlation-id"
#define SESSION_ID "session-id"
#define SESSION_TAG "tag:"
#define HIGHEST_RESERVED_SESSION 1000 /* by default no driver chooses one from 0 up to this */

static int64_t number_of(const struct rj_resource *resource, const char *key)
{
    return rj_uri_number(rj_uri_value(resource->text, key));
}

static bool has(const struct rj_resource *resource, const char *key)
{
    return rj_uri_value(resource->text, key).length > 0;
}

static bool is_publication(const struct rj_resource *resource)
{
    return resource->kind->class == RJ_RESOURCE_PUBLICATION;
}

static bool is_stale(const struct rj_resource *resource, int64_t id)
{
    return id >= 0 && id < resource->all->link->first_id;
}

/* Whether its tag leads it to another's endpoint, as it names none itself. */
static bool follows_tag(const struct rj_resource *resource)
{
    return number_of(resource, "tags") != -1 &&
           (rj_uri_is(resource->text, RJ_URI_SPY) ||
            (rj_uri_is(resource->text, RJ_URI_UDP) && !has(resource, "endpoint") &&
             !has(resource, "control") && !has(resource, "control-mode")));
}

static bool answers_to(const struct rj_resource *other, const struct rj_resource *resource,
                       enum rj_resource_naming naming, int64_t number)
{
    struct rj_text tags = rj_uri_value(other->text, "tags");
    const char *comma = memchr(tags.bytes, ',', (size_t)tags.length);
    bool wants_publication = is_publication(resource) || rj_uri_is(resource->text, RJ_URI_SPY);
    switch (naming) {
    case RJ_NAMED_BY_RESPONSE_ID:
        return !is_publication(other) && other->registration_id == number;
    case RJ_NAMED_BY_SESSION_ID:
        return is_publication(other) && other->stream_id == resource->stream_id &&
               other->session_id == number;
    case RJ_NAMED_BY_ENTITY_TAG:
        return is_publication(other) && comma != NULL && strtoll(comma + 1, NULL, 0) == number;
    default:
        return is_publication(other) == wants_publication && rj_uri_number(tags) == number &&
               rj_uri_is(other->text, RJ_URI_UDP) && !follows_tag(other);
    }
}

/* A publication names only what was added before it, so there is never a circle. */
static bool find_named(struct rj_resource *resource, enum rj_resource_naming naming, int64_t number)
{
    RJ_LIST_EACH (other, &resource->all->list, struct rj_resource, node) {
        if (other == resource && is_publication(resource)) {
            break;
        }
        if (other->kind->class != RJ_RESOURCE_COUNTER && other->is_confirmed && !other->is_closed &&
            !other->has_ended && answers_to(other, resource, naming, number)) {
            resource->named[naming] = rj_resource_retain(other);
            return true;
        }
    }
    return false;
}

static const char *review_session(struct rj_resource *resource)
{
    const char *value = rj_uri_value(resource->text, SESSION_ID).bytes;
    bool is_udp = rj_uri_is(resource->text, RJ_URI_UDP);
    if (rj_uri_is(value, SESSION_TAG)) {
        return find_named(resource, RJ_NAMED_BY_ENTITY_TAG,
                          strtoll(value + strlen(SESSION_TAG), NULL, 0))
                   ? NULL
                   : "its session-id is the tag of a publication that this client does not have";
    }
    if (is_publication(resource)) {
        return is_udp ? "its subscribers would take a new stream with the same session-id for the "
                        "old one, and drop its messages"
                      : NULL;
    }
    /* A session of another host, or one that the application chose, is as good as before. */
    int64_t session_id = number_of(resource, SESSION_ID);
    bool is_chosen = session_id >= 0 && session_id <= HIGHEST_RESERVED_SESSION;
    return is_chosen || find_named(resource, RJ_NAMED_BY_SESSION_ID, session_id) || is_udp
               ? NULL
               : "its session-id is that of another client's publication on the lost driver";
}

static const char *review_channel(struct rj_resource *resource)
{
    if (rj_uri_says(resource->text, "reconnect", "false")) {
        return "its channel says reconnect=false";
    }
    int64_t id = is_publication(resource) ? number_of(resource, RESPONSE_ID) : -1;
    if (id >= 0 && rj_uri_says(resource->text, "control-mode", "response")) {
        return "its " RESPONSE_ID " names an image that ended with the driver";
    }
    if (id >= 0 && !find_named(resource, RJ_NAMED_BY_RESPONSE_ID, id)) {
        return "its " RESPONSE_ID " names a subscription that this client does not have";
    }
    if (rj_uri_says(resource->text, "reconnect", "true")) {
        return NULL;
    }
    int64_t tag = number_of(resource, "tags");
    if (follows_tag(resource) && !find_named(resource, RJ_NAMED_BY_CHANNEL_TAG, tag) &&
        is_stale(resource, tag)) {
        return "it goes by a tag that this client did not set, and that the next driver may give "
               "to another";
    }
    return has(resource, SESSION_ID) ? review_session(resource) : NULL;
}

const char *rj_naming_review(struct rj_resource *resource)
{
    if (!resource->is_reviewed && resource->kind->class != RJ_RESOURCE_COUNTER) {
        resource->is_reviewed = true;
        return review_channel(resource);
    }
    for (int naming = 0; naming < RJ_NAMINGS; naming++) {
        const struct rj_resource *named = resource->named[naming];
        if (named != NULL && (named->is_closed || named->has_ended)) {
            return "the publication or subscription that it names has been closed, or has ended";
        }
    }
    return NULL;
}

static bool translate(struct rj_resource *resource, const char *key, int64_t number,
                      struct rj_error *error)
{
    free(resource->translation);
    resource->translation = rj_uri_with_number(resource->text, key, number);
    return resource->translation != NULL || rj_error_no_memory(error);
}

bool rj_naming_translate(struct rj_resource *resource, struct rj_error *error)
{
    const struct rj_resource *subscription = resource->named[RJ_NAMED_BY_RESPONSE_ID];
    const struct rj_resource *publication = resource->named[RJ_NAMED_BY_SESSION_ID];
    RJ_ASSERT(subscription == NULL || publication == NULL);
    if (subscription != NULL) {
        return translate(resource, RESPONSE_ID, subscription->registration_id, error);
    }
    return publication == NULL || translate(resource, SESSION_ID, publication->session_id, error);
}

bool rj_naming_admit(struct rj_resource *resource, struct rj_error *error)
{
    int64_t id = is_publication(resource) ? number_of(resource, RESPONSE_ID) : -1;
    if (is_stale(resource, id)) {
        return rj_error_fail(error, RJ_ERROR_INVALID_ARGUMENT,
                             RESPONSE_ID "=%" PRId64 " dates from before the client reconnected. "
                                         "Take it from a present image or subscription",
                             id);
    }
    const struct rj_client_log *log = id >= 0 ? rj_client_log_find(&resource->all->logs, id) : NULL;
    return log == NULL || log->id == id || translate(resource, RESPONSE_ID, log->id, error);
}
