#include "client/resources/resource.h"

#include <stdlib.h>

#include "client/link/error.h"
#include "client/resources/uri.h"
#include "shm/invariant.h"

struct rj_resource *rj_resource_new(struct rj_resources *all, const struct rj_resource_kind *kind,
                                    const char *text, struct rj_error *error)
{
    size_t text_size = strlen(text) + 1;
    struct rj_resource *resource = malloc(kind->size + text_size);
    if (resource == NULL) {
        rj_error_no_memory(error);
        return NULL;
    }
    memset(resource, 0, kind->size);
    resource->kind = kind;
    resource->all = all;
    resource->references = 1;
    resource->text = memcpy((char *)resource + kind->size, text, text_size);
    resource->registration_id = RJ_NULL_ID;
    resource->destination_id = RJ_NULL_ID;
    resource->status_counter_id = RJ_NO_COUNTER;
    rj_list_init(&resource->node);
    rj_list_init(&resource->destinations);
    return resource;
}

static bool check_channel(const char *channel, struct rj_error *error)
{
    if (channel == NULL || channel[0] == '\0') {
        return rj_error_fail(error, RJ_ERROR_INVALID_ARGUMENT,
                             "the channel is missing. Give one such as aeron:ipc or "
                             "aeron:udp?endpoint=host:port");
    }
    if (strlen(channel) > RJ_CHANNEL_MAX) {
        return rj_error_too_long(error, "channel", strlen(channel), RJ_CHANNEL_MAX);
    }
    return rj_uri_value(channel, "reconnect").length == 0 ||
           rj_uri_says(channel, "reconnect", "true") ||
           rj_uri_says(channel, "reconnect", "false") ||
           rj_error_fail(error, RJ_ERROR_INVALID_ARGUMENT, "reconnect must be true or false in %s",
                         channel);
}

struct rj_resource *rj_resource_new_channel(struct rj_resources *all,
                                            const struct rj_resource_kind *kind,
                                            const char *channel, int32_t stream_id,
                                            struct rj_error *error)
{
    struct rj_resource *resource =
        check_channel(channel, error) ? rj_resource_new(all, kind, channel, error) : NULL;
    if (resource != NULL) {
        resource->stream_id = stream_id;
    }
    return resource;
}

void rj_resource_release(struct rj_resource *resource)
{
    while (resource != NULL && --resource->references == 0) {
        RJ_ASSERT(resource->is_forgotten && resource->twins.next == NULL);
        struct rj_resource *owner = resource->owner;
        if (resource->kind->destroy != NULL) {
            resource->kind->destroy(resource);
        }
        free(resource->translation);
        free(resource);
        resource = owner;
    }
}

bool rj_resource_index(struct rj_resource *resource, struct rj_key key, struct rj_error *error)
{
    RJ_ASSERT(resource->twins.next == NULL);
    struct rj_table **index = &resource->all->index;
    struct rj_resource *oldest = rj_table_get(*index, key);
    if (oldest != NULL) {
        rj_list_append(&oldest->twins, &resource->twins);
    } else if (rj_table_make_room(index) && rj_table_put(*index, key, resource)) {
        rj_list_init(&resource->twins);
    } else {
        return rj_error_no_memory(error);
    }
    resource->key = key;
    return true;
}

struct rj_resource *rj_resource_find(const struct rj_resources *all, struct rj_key key,
                                     const struct rj_resource *after)
{
    struct rj_resource *oldest = rj_table_get(all->index, key);
    return after == NULL ? oldest : RJ_LIST_NEXT(&oldest->twins, after, struct rj_resource, twins);
}

static void unindex(struct rj_resource *resource)
{
    struct rj_table *index = resource->all->index;
    if (rj_list_is_empty(&resource->twins)) {
        rj_table_remove(index, resource->key);
    } else if (rj_table_get(index, resource->key) == resource) {
        rj_table_put(index, resource->key,
                     RJ_CONTAINER(resource->twins.next, struct rj_resource, twins));
    }
    rj_list_remove(&resource->twins);
    resource->twins = (struct rj_list){NULL, NULL};
}

void rj_resource_unbind(struct rj_resource *resource)
{
    if (resource->twins.next != NULL) {
        unindex(resource);
    }
    if (resource->kind->unbind != NULL) {
        resource->kind->unbind(resource);
    }
}

void rj_resource_close(struct rj_resource *resource)
{
    if (!resource->is_closed) {
        resource->is_closed = true;
        rj_resource_unbind(resource);
    }
}

void rj_resource_forget(struct rj_resource *resource)
{
    if (resource->is_forgotten) {
        return;
    }
    resource->is_forgotten = true;
    rj_resource_close(resource);
    rj_list_remove(&resource->node);
    RJ_LIST_EACH (destination, &resource->destinations, struct rj_resource, node) {
        rj_resource_forget(destination);
    }
    for (int naming = 0; naming < RJ_NAMINGS; naming++) {
        rj_resource_release(resource->named[naming]);
        resource->named[naming] = NULL;
    }
    rj_resource_release(resource);
}

static enum rj_client_channel_status status_of(const struct rj_resource *resource)
{
    const struct rj_link *link = resource->all->link;
    if (link->state != RJ_LINK_ATTACHED || resource->presence != RJ_RESOURCE_HELD) {
        return RJ_CLIENT_CHANNEL_DETACHED;
    }
    const struct rj_counter *counter =
        rj_connection_counter(link->connection, resource->status_counter_id);
    int64_t status = counter != NULL ? rj_counter_get(counter) : RJ_ENDPOINT_ACTIVE;
    return status >= RJ_ENDPOINT_ERRORED && status <= RJ_ENDPOINT_CLOSING
               ? (enum rj_client_channel_status)status
               : RJ_CLIENT_CHANNEL_ERRORED;
}

enum rj_client_channel_status rj_resource_channel_status(const struct rj_resource *resource)
{
    rj_link_lock(resource->all->link);
    enum rj_client_channel_status status = status_of(resource);
    rj_link_unlock(resource->all->link);
    return status;
}

static bool read_address(const struct rj_counters *counters, int32_t id, int32_t status_counter_id,
                         struct rj_client_address *address)
{
    const struct rj_counter_metadata *metadata = &counters->metadata[id];
    const struct rj_address_counter_key *key = &metadata->key.address;
    if (metadata->type != RJ_COUNTER_TYPE_LOCAL_ADDRESS ||
        key->status_counter_id != status_counter_id ||
        rj_counter_get(&counters->values[id]) != RJ_ENDPOINT_ACTIVE) {
        return false;
    }
    int32_t length = rj_load_relaxed(&key->address_length);
    if (length <= 0 || (size_t)length >= sizeof(address->text)) {
        return false;
    }
    memcpy(address->text, key->address, (size_t)length);
    address->text[length] = '\0';
    /* The driver may have freed the counter meanwhile. */
    rj_fence_acquire();
    return rj_load_acquire(&metadata->state) == RJ_COUNTER_ALLOCATED &&
           rj_load_relaxed(&key->status_counter_id) == status_counter_id;
}

int rj_resource_local_addresses(const struct rj_resource *resource,
                                struct rj_client_address *addresses, int capacity)
{
    struct rj_link *link = resource->all->link;
    int count = 0;
    rj_link_lock(link);
    if (status_of(resource) == RJ_CLIENT_CHANNEL_ACTIVE &&
        resource->status_counter_id != RJ_NO_COUNTER) {
        const struct rj_counters *counters = &link->connection->cnc.counters;
        int32_t id = RJ_NO_COUNTER;
        while ((id = rj_counters_next(counters, id)) != RJ_NO_COUNTER) {
            struct rj_client_address address;
            if (read_address(counters, id, resource->status_counter_id, &address) &&
                count++ < capacity) {
                addresses[count - 1] = address;
            }
        }
    }
    rj_link_unlock(link);
    return count;
}
