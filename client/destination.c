#include "client/destination.h"

#include <inttypes.h>
#include <stdlib.h>

#include "client/error.h"
#include "client/publication.h"
#include "client/request.h"
#include "client/subscription.h"

#define UDP_PREFIX "aeron:udp?"
#define HASH_PRIME UINT64_C(0x100000001b3)

/* What the driver tells destinations apart by. IPC and spy channels go by their whole text. */
struct identity {
    struct rj_text parts[3];
};

struct destination {
    struct rj_holding holding; /* its entry is in client->by_channel */
    struct rj_client_entry id_entry;
    int64_t id;
    struct identity identity;
};

static const struct rj_holding_kind send_kind = {
    .add_command = RJ_COMMAND_ADD_SEND_DESTINATION,
    .remove_command = RJ_COMMAND_REMOVE_SEND_DESTINATION,
    .reply = RJ_EVENT_SUCCESS,
    .size = sizeof(struct destination),
};

static const struct rj_holding_kind receive_kind = {
    .add_command = RJ_COMMAND_ADD_RECEIVE_DESTINATION,
    .remove_command = RJ_COMMAND_REMOVE_RECEIVE_DESTINATION,
    .reply = RJ_EVENT_SUCCESS,
    .size = sizeof(struct destination),
};

static bool skip_prefix(struct rj_text *text, struct rj_text prefix)
{
    if (text->length < prefix.length ||
        memcmp(text->bytes, prefix.bytes, (size_t)prefix.length) != 0) {
        return false;
    }
    *text = (struct rj_text){text->bytes + prefix.length, text->length - prefix.length};
    return true;
}

static struct identity identity_of(struct rj_text channel)
{
    struct identity identity = {{{"", 0}, {"", 0}, {"", 0}}};
    struct rj_text rest = channel;
    bool is_udp = skip_prefix(&rest, rj_text_of(UDP_PREFIX));
    while (is_udp && rest.length > 0) {
        const char *bar = memchr(rest.bytes, '|', (size_t)rest.length);
        struct rj_text value = {rest.bytes,
                                bar != NULL ? (int32_t)(bar - rest.bytes) : rest.length};
        int32_t step = value.length + (bar != NULL);
        rest = (struct rj_text){rest.bytes + step, rest.length - step};
        if (skip_prefix(&value, rj_text_of("endpoint="))) {
            identity.parts[0] = value;
        } else if (skip_prefix(&value, rj_text_of("control="))) {
            identity.parts[1] = value;
        } else if (skip_prefix(&value, rj_text_of("interface="))) {
            identity.parts[2] = value;
        }
    }
    if (identity.parts[0].length == 0 && identity.parts[1].length == 0) {
        identity.parts[0] = channel;
    }
    return identity;
}

static int64_t key_of(const struct rj_holding *owner, const struct identity *identity)
{
    uint64_t hash = (uintptr_t)owner;
    for (size_t part = 0; part < RJ_COUNT_OF(identity->parts); part++) {
        for (int32_t at = 0; at < identity->parts[part].length; at++) {
            hash = (hash ^ (uint8_t)identity->parts[part].bytes[at]) * HASH_PRIME;
        }
    }
    return (int64_t)hash;
}

static bool is_same(const struct identity *one, const struct identity *other)
{
    for (size_t part = 0; part < RJ_COUNT_OF(one->parts); part++) {
        struct rj_text text = one->parts[part];
        if (!skip_prefix(&text, other->parts[part]) || text.length != 0) {
            return false;
        }
    }
    return true;
}

void rj_destination_index(struct rj_holding *holding)
{
    struct destination *destination = (struct destination *)holding;
    struct rj_client *client = holding->client;
    rj_client_index_insert(&client->by_channel, &holding->entry,
                           key_of(holding->owner, &destination->identity));
    rj_client_index_insert(&client->by_own_id, &destination->id_entry, destination->id);
}

void rj_destination_unindex(struct rj_holding *holding)
{
    struct destination *destination = (struct destination *)holding;
    rj_client_index_remove(&holding->client->by_channel, &holding->entry);
    rj_client_index_remove(&holding->client->by_own_id, &destination->id_entry);
}

void rj_destination_forget_twin(const struct rj_holding *holding)
{
    const struct identity *identity = &((const struct destination *)holding)->identity;
    RJ_LIST_EACH (twin, &holding->owner->destinations, struct rj_holding, link) {
        bool is_held = twin->presence == RJ_HOLDING_HELD ||
                       (twin->presence == RJ_HOLDING_LEAVING && twin->is_confirmed);
        if (is_held && is_same(&((struct destination *)twin)->identity, identity)) {
            twin->presence = RJ_HOLDING_ABSENT;
            rj_holding_forget(twin);
            return;
        }
    }
}

int64_t rj_destination_id(const struct rj_holding *holding)
{
    return ((const struct destination *)holding)->id;
}

int64_t rj_destination_id_of(const struct rj_holding *owner, int64_t registration_id)
{
    RJ_LIST_EACH (holding, &owner->destinations, struct rj_holding, link) {
        if (registration_id != RJ_NULL_ID && holding->registration_id == registration_id) {
            return rj_destination_id(holding);
        }
    }
    return RJ_NULL_ID;
}

static struct rj_holding *new_destination(struct rj_holding *owner, struct rj_text channel,
                                          struct rj_error *error)
{
    bool is_receiving = owner->kind->reply == RJ_EVENT_SUBSCRIPTION_READY;
    struct rj_holding *holding =
        rj_holding_new(owner->client, is_receiving ? &receive_kind : &send_kind, channel, error);
    if (holding != NULL) {
        struct destination *destination = (struct destination *)holding;
        holding->owner = rj_holding_retain(owner);
        holding->stream_id = owner->stream_id;
        destination->id = owner->client->next_destination_id++;
        destination->identity = identity_of(holding->text);
    }
    return holding;
}

static struct rj_request *add(struct rj_holding *owner, const char *channel,
                              enum rj_request_manner manner, struct rj_error *error)
{
    struct rj_text text;
    if (!rj_holding_check_channel(channel, &text, error)) {
        return NULL;
    }
    struct rj_request *request = NULL;
    rj_client_lock(owner->client);
    struct rj_holding *holding = new_destination(owner, text, error);
    if (holding != NULL) {
        rj_destination_index(holding);
        request = rj_request_add(holding, manner, error);
    }
    rj_client_unlock(owner->client);
    return request;
}

static struct rj_holding *find(const struct rj_holding *owner, struct rj_text channel)
{
    struct identity identity = identity_of(channel);
    int64_t key = key_of(owner, &identity);
    struct rj_client_entry *entry = NULL;
    while ((entry = rj_client_index_find(&owner->client->by_channel, key, entry)) != NULL) {
        struct destination *destination = RJ_CONTAINER(entry, struct destination, holding.entry);
        if (destination->holding.owner == owner && is_same(&destination->identity, &identity)) {
            return &destination->holding;
        }
    }
    return NULL;
}

/* The driver may hold a destination that was added through another handle on the same channel. */
static struct rj_request *remove_stranger(struct rj_holding *owner, struct rj_text channel,
                                          struct rj_error *error)
{
    struct rj_client *client = owner->client;
    if (client->state == RJ_CLIENT_ATTACHED &&
        !rj_request_admit(client, RJ_REQUEST_REMOVE, RJ_REQUEST_ASYNC, error)) {
        return NULL;
    }
    struct rj_holding *holding = new_destination(owner, channel, error);
    if (holding == NULL) {
        return NULL;
    }
    /* Its name must fit as well as that of an add. */
    struct rj_request trial = {
        .client = client,
        .role = RJ_REQUEST_REMOVE,
        .type = holding->kind->remove_command,
        .holding = holding,
    };
    struct rj_request *request = NULL;
    holding->presence = RJ_HOLDING_HELD;
    holding->is_closed = true;
    holding->is_forgotten = true;
    if (client->attachment == NULL || rj_request_fits(&trial, error)) {
        request = rj_request_remove(holding, 0, 0, error);
    }
    rj_holding_release(holding);
    return request;
}

static struct rj_request *remove_by_channel(struct rj_holding *owner, const char *channel,
                                            struct rj_error *error)
{
    struct rj_client *client = owner->client;
    struct rj_text text;
    if (!rj_holding_check_channel(channel, &text, error)) {
        return NULL;
    }
    struct rj_request *request = NULL;
    rj_client_lock(client);
    if (rj_client_is_closed(client)) {
        rj_error_closing(error);
    } else {
        struct rj_holding *holding = find(owner, text);
        request = holding != NULL ? rj_request_remove(holding, 0, 0, error)
                                  : remove_stranger(owner, text, error);
    }
    rj_client_unlock(client);
    return request;
}

static int64_t add_and_wait(struct rj_holding *owner, const char *channel, int64_t timeout_ns,
                            struct rj_error *error)
{
    int64_t id = RJ_NULL_ID;
    rj_request_finish(add(owner, channel, RJ_REQUEST_BLOCKING, error), timeout_ns, &id, error);
    return id;
}

static size_t change_set(struct rj_holding *owner, bool is_adding, const char *const *channels,
                         size_t count, int64_t timeout_ns, struct rj_error *results)
{
    int64_t deadline_ns = rj_after(rj_client_now(owner->client), rj_max(0, timeout_ns));
    struct rj_request **requests = calloc(count + 1, sizeof(struct rj_request *));
    for (size_t at = 0; at < count; at++) {
        struct rj_error *result = results != NULL ? &results[at] : NULL;
        rj_error_set(result, RJ_ERROR_NONE, "%s", "");
        if (requests == NULL) {
            rj_error_no_memory(result);
        } else {
            requests[at] = is_adding ? add(owner, channels[at], RJ_REQUEST_BLOCKING, result)
                                     : remove_by_channel(owner, channels[at], result);
        }
    }
    size_t done = 0;
    for (size_t at = 0; requests != NULL && at < count; at++) {
        done += rj_request_finish(requests[at], deadline_ns - rj_client_now(owner->client), NULL,
                                  results != NULL ? &results[at] : NULL);
    }
    free(requests);
    return done;
}

static enum rj_destination_state state_of(const struct rj_holding *holding)
{
    if (holding->is_closed) {
        return RJ_DESTINATION_REMOVING;
    }
    if (holding->presence == RJ_HOLDING_HELD) {
        return RJ_DESTINATION_ACTIVE;
    }
    return holding->is_confirmed ? RJ_DESTINATION_RESTORING : RJ_DESTINATION_ADDING;
}

static int list(struct rj_holding *owner, rj_destination_visitor *visitor, void *context)
{
    size_t count = 0;
    size_t size = 0;
    rj_client_lock(owner->client);
    RJ_LIST_EACH (holding, &owner->destinations, struct rj_holding, link) {
        count++;
        size += sizeof(struct rj_destination) + (size_t)holding->text.length + 1;
    }
    bool wants_copy = visitor != NULL && count > 0;
    struct rj_destination *copy = wants_copy ? calloc(1, size) : NULL;
    if (copy != NULL) {
        struct rj_destination *next = copy;
        char *text = (char *)(copy + count);
        RJ_LIST_EACH (holding, &owner->destinations, struct rj_holding, link) {
            *next++ = (struct rj_destination){rj_destination_id(holding), text, state_of(holding)};
            text = mempcpy(text, holding->text.bytes, (size_t)holding->text.length + 1);
        }
    }
    rj_client_unlock(owner->client);
    for (size_t at = 0; copy != NULL && at < count; at++) {
        visitor(context, &copy[at]);
    }
    int result = wants_copy && copy == NULL ? -1 : (int)count;
    free(copy);
    return result;
}

int64_t rj_publication_add_destination(struct rj_publication *publication, const char *channel,
                                       int64_t timeout_ns, struct rj_error *error)
{
    return add_and_wait(&publication->holding, channel, timeout_ns, error);
}

int64_t rj_subscription_add_destination(struct rj_subscription *subscription, const char *channel,
                                        int64_t timeout_ns, struct rj_error *error)
{
    return add_and_wait(&subscription->holding, channel, timeout_ns, error);
}

struct rj_request *rj_publication_add_destination_async(struct rj_publication *publication,
                                                        const char *channel, struct rj_error *error)
{
    return add(&publication->holding, channel, RJ_REQUEST_ASYNC, error);
}

struct rj_request *rj_subscription_add_destination_async(struct rj_subscription *subscription,
                                                         const char *channel,
                                                         struct rj_error *error)
{
    return add(&subscription->holding, channel, RJ_REQUEST_ASYNC, error);
}

bool rj_publication_remove_destination(struct rj_publication *publication, const char *channel,
                                       int64_t timeout_ns, struct rj_error *error)
{
    return rj_request_finish(remove_by_channel(&publication->holding, channel, error), timeout_ns,
                             NULL, error);
}

bool rj_subscription_remove_destination(struct rj_subscription *subscription, const char *channel,
                                        int64_t timeout_ns, struct rj_error *error)
{
    return rj_request_finish(remove_by_channel(&subscription->holding, channel, error), timeout_ns,
                             NULL, error);
}

struct rj_request *rj_publication_remove_destination_async(struct rj_publication *publication,
                                                           const char *channel,
                                                           struct rj_error *error)
{
    return remove_by_channel(&publication->holding, channel, error);
}

struct rj_request *rj_subscription_remove_destination_async(struct rj_subscription *subscription,
                                                            const char *channel,
                                                            struct rj_error *error)
{
    return remove_by_channel(&subscription->holding, channel, error);
}

struct rj_request *rj_publication_remove_destination_by_id_async(struct rj_publication *publication,
                                                                 int64_t id, struct rj_error *error)
{
    struct rj_client *client = publication->holding.client;
    struct rj_request *request = NULL;
    rj_client_lock(client);
    struct rj_client_entry *entry = rj_client_index_find(&client->by_own_id, id, NULL);
    struct rj_holding *holding =
        entry != NULL ? &RJ_CONTAINER(entry, struct destination, id_entry)->holding : NULL;
    if (rj_client_is_closed(client)) {
        rj_error_closing(error);
    } else if (holding != NULL && holding->owner == &publication->holding) {
        request = rj_request_remove(holding, RJ_COMMAND_REMOVE_SEND_DESTINATION_BY_ID, 0, error);
    } else if (rj_request_admit(client, RJ_REQUEST_ASK, RJ_REQUEST_BLOCKING, error)) {
        rj_error_set(
            error, RJ_ERROR_INVALID_ARGUMENT,
            "the publication has no destination %" PRId64 ", or its removal has begun already", id);
    }
    rj_client_unlock(client);
    return request;
}

bool rj_publication_remove_destination_by_id(struct rj_publication *publication, int64_t id,
                                             int64_t timeout_ns, struct rj_error *error)
{
    return rj_request_finish(rj_publication_remove_destination_by_id_async(publication, id, error),
                             timeout_ns, NULL, error);
}

size_t rj_publication_add_destinations(struct rj_publication *publication,
                                       const char *const *channels, size_t count,
                                       int64_t timeout_ns, struct rj_error *results)
{
    return change_set(&publication->holding, true, channels, count, timeout_ns, results);
}

size_t rj_publication_remove_destinations(struct rj_publication *publication,
                                          const char *const *channels, size_t count,
                                          int64_t timeout_ns, struct rj_error *results)
{
    return change_set(&publication->holding, false, channels, count, timeout_ns, results);
}

size_t rj_subscription_add_destinations(struct rj_subscription *subscription,
                                        const char *const *channels, size_t count,
                                        int64_t timeout_ns, struct rj_error *results)
{
    return change_set(&subscription->holding, true, channels, count, timeout_ns, results);
}

size_t rj_subscription_remove_destinations(struct rj_subscription *subscription,
                                           const char *const *channels, size_t count,
                                           int64_t timeout_ns, struct rj_error *results)
{
    return change_set(&subscription->holding, false, channels, count, timeout_ns, results);
}

int rj_publication_destinations(struct rj_publication *publication, rj_destination_visitor *visitor,
                                void *context)
{
    return list(&publication->holding, visitor, context);
}

int rj_subscription_destinations(struct rj_subscription *subscription,
                                 rj_destination_visitor *visitor, void *context)
{
    return list(&subscription->holding, visitor, context);
}
