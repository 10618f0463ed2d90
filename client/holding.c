#include "client/holding.h"

#include <stdlib.h>

#include "client/attachment.h"
#include "client/destination.h"
#include "client/error.h"
#include "client/publication.h"
#include "client/subscription.h"

struct rj_holding *rj_holding_new(struct rj_client *client, const struct rj_holding_kind *kind,
                                  struct rj_text text, struct rj_error *error)
{
    struct rj_holding *holding = malloc(kind->size + (size_t)text.length + 1);
    if (holding == NULL) {
        rj_error_no_memory(error);
        return NULL;
    }
    char *copy = (char *)holding + kind->size;
    memset(holding, 0, kind->size);
    memcpy(copy, text.bytes, (size_t)text.length);
    copy[text.length] = '\0';
    holding->kind = kind;
    holding->client = client;
    holding->references = 1;
    holding->registration_id = RJ_NULL_ID;
    holding->status_counter_id = RJ_NO_COUNTER;
    holding->text = (struct rj_text){copy, text.length};
    rj_list_init(&holding->link);
    rj_list_init(&holding->destinations);
    return holding;
}

bool rj_holding_check_channel(const char *channel, struct rj_text *text, struct rj_error *error)
{
    if (channel == NULL || channel[0] == '\0') {
        return rj_error_fail(error, RJ_ERROR_INVALID_ARGUMENT,
                             "the channel is missing. Give one such as aeron:ipc or "
                             "aeron:udp?endpoint=host:port");
    }
    size_t length = strlen(channel);
    if (length > RJ_CHANNEL_MAX) {
        rj_error_too_long(error, "channel", length, RJ_CHANNEL_MAX);
        return false;
    }
    *text = (struct rj_text){channel, (int32_t)length};
    return true;
}

void rj_holding_release(struct rj_holding *holding)
{
    while (holding != NULL && --holding->references == 0) {
        struct rj_holding *owner = holding->owner;
        if (holding->kind->destroy != NULL) {
            holding->kind->destroy(holding);
        }
        free(holding);
        holding = owner;
    }
}

void rj_holding_unbind(struct rj_holding *holding)
{
    if (holding->kind->unbind != NULL) {
        holding->kind->unbind(holding);
    }
}

void rj_holding_close(struct rj_holding *holding)
{
    if (holding->is_closed) {
        return;
    }
    holding->is_closed = true;
    if (holding->owner != NULL) {
        rj_destination_unindex(holding);
    }
    rj_holding_unbind(holding);
}

void rj_holding_forget(struct rj_holding *holding)
{
    if (holding->is_forgotten) {
        return;
    }
    holding->is_forgotten = true;
    rj_holding_close(holding);
    rj_list_remove(&holding->link);
    RJ_LIST_EACH (destination, &holding->destinations, struct rj_holding, link) {
        rj_holding_forget(destination);
    }
    rj_holding_release(holding);
}

static enum rj_client_channel_status status_of(const struct rj_holding *holding)
{
    const struct rj_client *client = holding->client;
    if (client->state != RJ_CLIENT_ATTACHED || holding->presence != RJ_HOLDING_HELD) {
        return RJ_CLIENT_CHANNEL_DETACHED;
    }
    const struct rj_counter *counter =
        rj_attachment_counter(client->attachment, holding->status_counter_id);
    int64_t status = counter != NULL ? rj_counter_get(counter) : RJ_ENDPOINT_ACTIVE;
    return status >= RJ_ENDPOINT_ERRORED && status <= RJ_ENDPOINT_CLOSING
               ? (enum rj_client_channel_status)status
               : RJ_CLIENT_CHANNEL_ERRORED;
}

static enum rj_client_channel_status channel_status(const struct rj_holding *holding)
{
    rj_client_lock(holding->client);
    enum rj_client_channel_status status = status_of(holding);
    rj_client_unlock(holding->client);
    return status;
}

enum rj_client_channel_status rj_publication_channel_status(struct rj_publication *publication)
{
    return channel_status(&publication->holding);
}

enum rj_client_channel_status rj_subscription_channel_status(struct rj_subscription *subscription)
{
    return channel_status(&subscription->holding);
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

static int local_addresses(const struct rj_holding *holding, struct rj_client_address *addresses,
                           int capacity)
{
    struct rj_client *client = holding->client;
    int count = 0;
    rj_client_lock(client);
    if (status_of(holding) == RJ_CLIENT_CHANNEL_ACTIVE &&
        holding->status_counter_id != RJ_NO_COUNTER) {
        const struct rj_counters *counters = &client->attachment->cnc.counters;
        int32_t id = RJ_NO_COUNTER;
        while ((id = rj_counters_next(counters, id)) != RJ_NO_COUNTER) {
            struct rj_client_address address;
            if (read_address(counters, id, holding->status_counter_id, &address) &&
                count++ < capacity) {
                addresses[count - 1] = address;
            }
        }
    }
    rj_client_unlock(client);
    return count;
}

int rj_publication_local_addresses(struct rj_publication *publication,
                                   struct rj_client_address *addresses, int capacity)
{
    return local_addresses(&publication->holding, addresses, capacity);
}

int rj_subscription_local_addresses(struct rj_subscription *subscription,
                                    struct rj_client_address *addresses, int capacity)
{
    return local_addresses(&subscription->holding, addresses, capacity);
}
