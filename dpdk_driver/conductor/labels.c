#include "dpdk_driver/conductor/labels.h"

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

static struct rj_counter *allocate_for_stream(struct rj_conductor *conductor,
                                              struct rj_counter_description *description,
                                              const struct rj_log *log, const char *name,
                                              const char *channel, const char *suffix)
{
    struct rj_stream_counter_key key = {
        .registration_id = description->registration_id,
        .session_id = log->session_id,
        .stream_id = log->stream_id,
    };
    key.channel_length = copy_cut(key.channel, sizeof(key.channel), channel);
    label_text label;
    snprintf(label, sizeof(label), "%s: %" PRId64 " %d %d %s%s", name, description->registration_id,
             log->session_id, log->stream_id, channel, suffix);
    struct rj_counter_description whole = *description;
    whole.key = &key;
    whole.key_length = sizeof(key);
    whole.label = rj_text_of(label);
    return rj_counter_store_allocate(conductor->counters, &whole);
}

struct rj_counter *rj_stream_counter(struct rj_conductor *conductor, const struct rj_stream *stream,
                                     int32_t type, const char *name, int64_t owner_id,
                                     int64_t value)
{
    struct rj_counter_description description = {
        .type = type, .registration_id = stream->id, .owner_id = owner_id, .value = value};
    return allocate_for_stream(conductor, &description, &stream->log, name, stream->channel, "");
}

struct rj_counter *rj_reader_counter(struct rj_conductor *conductor, const struct rj_stream *stream,
                                     const struct rj_interest *interest, int64_t position)
{
    struct rj_counter_description description = {
        .type = RJ_COUNTER_TYPE_SUBSCRIBER_POSITION,
        .registration_id = interest->subscriber->id,
        .owner_id = interest->subscriber->client_id,
        .reference_id = stream->id,
        .value = position,
    };
    char suffix[32];
    snprintf(suffix, sizeof(suffix), " @%" PRId64, position);
    return allocate_for_stream(conductor, &description, &stream->log, "sub-pos", interest->channel,
                               suffix);
}

static struct rj_address_text shown_address(const struct rj_socket *socket)
{
    return rj_address_format(rj_address_is_set(&socket->source) ? &socket->source : &socket->local);
}

struct rj_counter *rj_channel_counter(struct rj_conductor *conductor,
                                      const struct rj_endpoint *endpoint, int32_t type,
                                      const struct rj_command_header *creator,
                                      const struct rj_socket *bound)
{
    bool is_status = type != RJ_COUNTER_TYPE_DESTINATIONS;
    const char *name = !is_status             ? "mdc-num-dest"
                       : endpoint->is_sending ? "snd-channel"
                                              : "rcv-channel";
    struct rj_channel_counter_key key = {0};
    key.channel_length = copy_cut(key.channel, sizeof(key.channel), endpoint->uri);
    struct rj_address_text address =
        bound != NULL ? shown_address(bound) : (struct rj_address_text){""};
    label_text label;
    snprintf(label, sizeof(label), "%s: %s%s%s", name, endpoint->uri, bound != NULL ? " " : "",
             address.text);
    return rj_counter_store_allocate(conductor->counters,
                                     &(struct rj_counter_description){
                                         .type = type,
                                         .key = &key,
                                         .key_length = sizeof(key),
                                         .label = rj_text_of(label),
                                         .registration_id = creator->correlation_id,
                                         .owner_id = creator->client_id,
                                         .value = is_status ? RJ_ENDPOINT_ACTIVE : 0,
                                     });
}

struct rj_counter *rj_address_counter(struct rj_conductor *conductor,
                                      const struct rj_endpoint *endpoint,
                                      const struct rj_command_header *owner,
                                      const struct rj_socket *socket)
{
    struct rj_address_counter_key key = {.status_counter_id =
                                             rj_id_of_counter(conductor, endpoint->status)};
    struct rj_address_text address = shown_address(socket);
    key.address_length = copy_cut(key.address, sizeof(address.text), address.text);
    /* The path is there for operators: it shows whether a channel bypasses the kernel. */
    label_text label;
    struct rj_text_buffer text_buffer = rj_text_buffer_on(label, sizeof(label));
    rj_text_buffer_text(&text_buffer,
                        endpoint->is_sending ? "snd-local-sockaddr: " : "rcv-local-sockaddr: ");
    rj_text_buffer_number(&text_buffer, (uint32_t)key.status_counter_id);
    rj_text_buffer_character(&text_buffer, ' ');
    rj_text_buffer_text(&text_buffer, address.text);
    rj_text_buffer_text(&text_buffer,
                        socket->path == RJ_PATH_KERNEL ? " path=kernel" : " path=port");
    if (socket->path != RJ_PATH_KERNEL) {
        rj_text_buffer_number(&text_buffer, (uint32_t)socket->path);
    }
    return rj_counter_store_allocate(conductor->counters,
                                     &(struct rj_counter_description){
                                         .type = RJ_COUNTER_TYPE_LOCAL_ADDRESS,
                                         .key = &key,
                                         .key_length = sizeof(key),
                                         .label = rj_text_of(label),
                                         .registration_id = owner->correlation_id,
                                         .owner_id = owner->client_id,
                                         .value = RJ_ENDPOINT_ACTIVE,
                                     });
}

void rj_free_counter(struct rj_conductor *conductor, struct rj_counter *counter)
{
    rj_counter_store_free(conductor->counters, counter, conductor->now.ns,
                          rj_epoch_ms(conductor->now));
}

static void release_counter(struct rj_conductor *conductor, void *counter)
{
    rj_free_counter(conductor, counter);
}

void rj_retire_counter(struct rj_conductor *conductor, struct rj_counter *counter)
{
    if (rj_outbox_is_behind(&conductor->outbox)) {
        rj_retire(conductor, release_counter, counter);
    } else {
        rj_free_counter(conductor, counter);
    }
}
