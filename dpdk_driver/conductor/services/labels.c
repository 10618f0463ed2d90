#include "dpdk_driver/conductor/services/labels.h"

#include <inttypes.h>
#include <stdio.h>

#include "dpdk_driver/base/text_buffer.h"

typedef char label_text[RJ_COUNTER_LABEL_SIZE + 1];

static int32_t copy_cut(char *to, size_t size, const char *from)
{
    size_t length = strnlen(from, size);
    memcpy(to, from, length);
    return (int32_t)length;
}

static struct rj_counter *allocate(struct rj_counter_store *store, int32_t type, struct rj_text key,
                                   const char *label, const struct rj_command_header *owner,
                                   int64_t value)
{
    struct rj_counter_description description = {
        .type = type,
        .key = key.bytes,
        .key_length = key.length,
        .label = rj_text_of(label),
        .registration_id = owner->correlation_id,
        .owner_id = owner->client_id,
        .value = value,
    };
    return rj_counter_store_allocate(store, &description);
}

#define BYTES_OF(key) ((struct rj_text){(const char *)&(key), sizeof(key)})

struct rj_counter *rj_client_counter_create(struct rj_counter_store *store, int64_t client_id,
                                            int32_t type, const char *name, int64_t value)
{
    label_text label;
    snprintf(label, sizeof(label), "%s: id=%" PRId64, name, client_id);
    return allocate(store, type, BYTES_OF(client_id), label,
                    &(struct rj_command_header){client_id, client_id}, value);
}

struct rj_counter *rj_stream_counter_create(struct rj_counter_store *store,
                                            struct rj_counter_description description,
                                            const struct rj_log *log, const char *name,
                                            const char *channel)
{
    struct rj_stream_counter_key key = {
        .registration_id = description.registration_id,
        .session_id = log->session_id,
        .stream_id = log->stream_id,
    };
    key.channel_length = copy_cut(key.channel, sizeof(key.channel), channel);
    char suffix[32] = "";
    if (description.type == RJ_COUNTER_TYPE_SUBSCRIBER_POSITION) {
        snprintf(suffix, sizeof(suffix), " @%" PRId64, description.value);
    }
    label_text label;
    snprintf(label, sizeof(label), "%s: %" PRId64 " %d %d %s%s", name, description.registration_id,
             log->session_id, log->stream_id, channel, suffix);
    description.key = &key;
    description.key_length = sizeof(key);
    description.label = rj_text_of(label);
    return rj_counter_store_allocate(store, &description);
}

static struct rj_address_text shown_address(const struct rj_socket *socket)
{
    return rj_address_format(rj_address_is_set(&socket->source) ? &socket->source : &socket->local);
}

struct rj_counter *rj_channel_counter_create(struct rj_counter_store *store, int32_t type,
                                             const char *uri,
                                             const struct rj_command_header *creator,
                                             const struct rj_socket *bound)
{
    bool is_status = type != RJ_COUNTER_TYPE_DESTINATIONS;
    const char *name = !is_status                             ? "mdc-num-dest"
                       : type == RJ_COUNTER_TYPE_SEND_CHANNEL ? "snd-channel"
                                                              : "rcv-channel";
    struct rj_channel_counter_key key = {0};
    key.channel_length = copy_cut(key.channel, sizeof(key.channel), uri);
    label_text label;
    snprintf(label, sizeof(label), "%s: %s%s%s", name, uri, bound != NULL ? " " : "",
             bound != NULL ? shown_address(bound).text : "");
    return allocate(store, type, BYTES_OF(key), label, creator, is_status ? RJ_ENDPOINT_ACTIVE : 0);
}

struct rj_counter *rj_address_counter_create(struct rj_counter_store *store,
                                             const struct rj_counter *status,
                                             const struct rj_command_header *owner,
                                             const struct rj_socket *socket)
{
    struct rj_address_counter_key key = {.status_counter_id =
                                             rj_counter_id(&store->counters, status)};
    struct rj_address_text address = shown_address(socket);
    key.address_length = copy_cut(key.address, sizeof(address.text), address.text);

    /* The path is there for operators: it shows whether a channel bypasses the kernel. */
    label_text label;
    struct rj_text_buffer buffer = rj_text_buffer_on(label, sizeof(label));
    rj_text_buffer_text(&buffer, socket->agent == RJ_NET_SENDER ? "snd-local-sockaddr: "
                                                                : "rcv-local-sockaddr: ");
    rj_text_buffer_number(&buffer, (uint32_t)key.status_counter_id);
    rj_text_buffer_character(&buffer, ' ');
    rj_text_buffer_text(&buffer, address.text);
    rj_text_buffer_text(&buffer, socket->path == RJ_PATH_KERNEL ? " path=kernel" : " path=port");
    if (socket->path != RJ_PATH_KERNEL) {
        rj_text_buffer_number(&buffer, (uint32_t)socket->path);
    }
    return allocate(store, RJ_COUNTER_TYPE_LOCAL_ADDRESS, BYTES_OF(key), label, owner,
                    RJ_ENDPOINT_ACTIVE);
}
