#include "client/resources/destination.h"

#include <stdlib.h>

#include "client/link/error.h"
#include "client/resources/uri.h"

#define HASH_PRIME UINT64_C(0x100000001b3)

/* What the driver tells destinations apart by. IPC and spy channels go by their whole text. */
struct identity {
    struct rj_text parts[3];
};

static struct rj_key id_key(int64_t id)
{
    return (struct rj_key){id, RJ_RESOURCE_DESTINATION};
}

static void destroy_destination(struct rj_resource *destination)
{
    rj_table_remove(destination->all->index, id_key(destination->destination_id));
}

static const struct rj_resource_kind send_kind = {
    .class = RJ_RESOURCE_DESTINATION,
    .add_command = RJ_COMMAND_ADD_SEND_DESTINATION,
    .remove_command = RJ_COMMAND_REMOVE_SEND_DESTINATION,
    .reply = RJ_EVENT_SUCCESS,
    .size = sizeof(struct rj_resource),
    .destroy = destroy_destination,
};

static const struct rj_resource_kind receive_kind = {
    .class = RJ_RESOURCE_DESTINATION,
    .add_command = RJ_COMMAND_ADD_RECEIVE_DESTINATION,
    .remove_command = RJ_COMMAND_REMOVE_RECEIVE_DESTINATION,
    .reply = RJ_EVENT_SUCCESS,
    .size = sizeof(struct rj_resource),
};

static struct identity identity_of(const char *channel)
{
    struct identity identity = {{rj_uri_value(channel, "endpoint"),
                                 rj_uri_value(channel, "control"),
                                 rj_uri_value(channel, "interface")}};
    if (!rj_uri_is(channel, RJ_URI_UDP) ||
        identity.parts[0].length + identity.parts[1].length == 0) {
        return (struct identity){{rj_text_of(channel), {"", 0}, {"", 0}}};
    }
    return identity;
}

static struct rj_key key_of(const struct rj_resource *owner, const struct identity *identity)
{
    uint64_t hash = 0;
    for (size_t part = 0; part < RJ_COUNT_OF(identity->parts); part++) {
        for (int32_t at = 0; at < identity->parts[part].length; at++) {
            hash = (hash ^ (uint8_t)identity->parts[part].bytes[at]) * HASH_PRIME;
        }
    }
    return (struct rj_key){(int64_t)hash, (intptr_t)owner};
}

static bool has_identity(const struct rj_resource *destination, const struct identity *identity)
{
    struct identity own = identity_of(destination->text);
    for (size_t part = 0; part < RJ_COUNT_OF(own.parts); part++) {
        struct rj_text text = identity->parts[part];
        if (own.parts[part].length != text.length ||
            memcmp(own.parts[part].bytes, text.bytes, (size_t)text.length) != 0) {
            return false;
        }
    }
    return true;
}

struct rj_resource *rj_destination_new(struct rj_resource *owner, const char *channel,
                                       struct rj_error *error)
{
    bool is_sending = owner->kind->class == RJ_RESOURCE_PUBLICATION;
    struct rj_resource *destination = rj_resource_new_channel(
        owner->all, is_sending ? &send_kind : &receive_kind, channel, owner->stream_id, error);
    if (destination != NULL) {
        destination->owner = rj_resource_retain(owner);
        destination->destination_id = ++owner->all->last_destination_id;
    }
    return destination;
}

bool rj_destination_index(struct rj_resource *destination, struct rj_error *error)
{
    struct rj_table **index = &destination->all->index;
    struct identity identity = identity_of(destination->text);
    if (destination->kind == &send_kind &&
        !(rj_table_make_room(index) &&
          rj_table_put(*index, id_key(destination->destination_id), destination))) {
        return rj_error_no_memory(error);
    }
    return rj_resource_index(destination, key_of(destination->owner, &identity), error);
}

struct rj_resource *rj_destination_find(const struct rj_resource *owner, const char *channel)
{
    struct identity identity = identity_of(channel);
    struct rj_key key = key_of(owner, &identity);
    struct rj_resource *found = NULL;
    while ((found = rj_resource_find(owner->all, key, found)) != NULL &&
           !has_identity(found, &identity)) {
    }
    return found;
}

struct rj_resource *rj_destination_find_id(const struct rj_resource *owner, int64_t id)
{
    struct rj_resource *found = rj_table_get(owner->all->index, id_key(id));
    return found != NULL && found->owner == owner && !found->is_closed ? found : NULL;
}

void rj_destination_forget_twin(const struct rj_resource *destination)
{
    struct identity identity = identity_of(destination->text);
    RJ_LIST_EACH (twin, &destination->owner->destinations, struct rj_resource, node) {
        bool is_held = twin->presence == RJ_RESOURCE_HELD ||
                       (twin->presence == RJ_RESOURCE_LEAVING && twin->is_confirmed);
        if (is_held && has_identity(twin, &identity)) {
            twin->presence = RJ_RESOURCE_ABSENT;
            rj_resource_forget(twin);
            return;
        }
    }
}

static enum rj_destination_state state_of(const struct rj_resource *destination)
{
    if (destination->is_closed) {
        return RJ_DESTINATION_REMOVING;
    }
    if (destination->presence == RJ_RESOURCE_HELD) {
        return RJ_DESTINATION_ACTIVE;
    }
    return destination->is_confirmed ? RJ_DESTINATION_RESTORING : RJ_DESTINATION_ADDING;
}

int rj_destinations_visit(struct rj_resource *owner, rj_destination_visitor *visitor, void *context)
{
    int count = 0;
    size_t size = 1;
    rj_link_lock(owner->all->link);
    RJ_LIST_EACH (destination, &owner->destinations, struct rj_resource, node) {
        count++;
        size += sizeof(struct rj_destination) + strlen(destination->text) + 1;
    }
    struct rj_destination *copy = visitor != NULL ? calloc(1, size) : NULL;
    if (copy != NULL) {
        struct rj_destination *next = copy;
        char *text = (char *)(copy + count);
        RJ_LIST_EACH (destination, &owner->destinations, struct rj_resource, node) {
            *next++ =
                (struct rj_destination){destination->destination_id, text, state_of(destination)};
            text = stpcpy(text, destination->text) + 1;
        }
    }
    rj_link_unlock(owner->all->link);
    for (int at = 0; copy != NULL && at < count; at++) {
        visitor(context, &copy[at]);
    }
    int result = visitor != NULL && copy == NULL ? -1 : count;
    free(copy);
    return result;
}
