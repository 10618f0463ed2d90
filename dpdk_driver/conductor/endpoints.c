#include "dpdk_driver/conductor/endpoints.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/base/text_buffer.h"
#include "dpdk_driver/conductor/labels.h"
#include "dpdk_driver/conductor/needs.h"
#include "dpdk_driver/conductor/report.h"
#include "dpdk_driver/conductor/send_endpoint.h"

/* A name counts as it is written, so that an identity stays the same when the name moves. */
static void write_identity_half(struct rj_text_buffer *text_buffer,
                                const struct rj_host_port *written,
                                const struct rj_address *resolved)
{
    if (written != NULL && rj_host_is_given(written)) {
        rj_text_buffer_text(text_buffer, written->host);
        rj_text_buffer_character(text_buffer, ':');
        rj_text_buffer_number(text_buffer, written->port);
    } else {
        bool is_open = rj_address_is_wildcard(resolved) && resolved->port == 0;
        rj_text_buffer_text(text_buffer, is_open ? "*" : rj_address_format(resolved).text);
    }
    rj_text_buffer_character(text_buffer, '|');
}

enum rj_step rj_need_place(struct rj_conductor *conductor, struct rj_task *task,
                           enum rj_channel_use use, struct rj_place *place)
{
    const struct rj_channel *channel = &place->channel;
    const struct rj_addresses *addresses = &place->addresses;
    RJ_REQUIRE(rj_step_of(rj_channel_parse(&place->channel, task->command.text, use,
                                           &conductor->config.channel, &conductor->fault)));
    if (channel->is_ipc) {
        return RJ_STEP_DONE;
    }
    RJ_REQUIRE(rj_need_addresses(conductor, task, channel, &place->addresses));
    bool is_multicast = rj_address_is_multicast(&addresses->endpoint);
    struct rj_text_buffer text_buffer = rj_text_buffer_on(place->identity, sizeof(place->identity));
    write_identity_half(&text_buffer, is_multicast ? NULL : &channel->control,
                        &addresses->interface);
    write_identity_half(&text_buffer, is_multicast ? NULL : &channel->endpoint,
                        &addresses->endpoint);

    bool has_endpoint = rj_host_is_given(&channel->endpoint);
    bool has_control = rj_host_is_given(&channel->control);
    place->is_unique = !is_multicast && ((!has_endpoint && !has_control) ||
                                         (has_endpoint && channel->endpoint.port == 0) ||
                                         (has_control && channel->control.port == 0));
    return RJ_STEP_DONE;
}

/* A port that the system chose may be given either as 0 or as it turned out. */
static bool is_same_address(const struct rj_address *given, const struct rj_address *held,
                            const struct rj_endpoint *endpoint)
{
    const struct rj_endpoint_socket *first =
        RJ_LIST_FIRST(&endpoint->sockets, struct rj_endpoint_socket, link);
    return rj_address_equal(given, held) ||
           (held->port == 0 && rj_address_same_host(given, held) && first != NULL &&
            given->port == first->socket.local.port);
}

static enum rj_step check_tagged(struct rj_conductor *conductor, const struct rj_place *place,
                                 const struct rj_endpoint *endpoint)
{
    const struct rj_addresses *given = &place->addresses;
    const struct rj_addresses *held = &endpoint->addresses;
    enum rj_control_mode mode = place->channel.control_mode;
    if (mode != RJ_CONTROL_NONE && mode != endpoint->channel.control_mode) {
        return rj_refuse(conductor, RJ_FAULT_GENERIC,
                         "tag %" PRId64
                         " has mismatched control-mode with %s; use the same, or another tag",
                         place->channel.channel_tag, endpoint->uri);
    }
    bool names_address = rj_address_is_set(&given->endpoint) ||
                         rj_address_is_set(&given->control) || rj_address_is_set(&given->interface);
    if (names_address && !(is_same_address(&given->endpoint, &held->endpoint, endpoint) &&
                           is_same_address(&given->control, &held->control, endpoint) &&
                           is_same_address(&given->interface, &held->interface, endpoint))) {
        return rj_refuse(conductor, RJ_FAULT_GENERIC,
                         "tag %" PRId64 " has mismatched endpoint or control with %s; give the "
                         "same addresses, none, or another tag",
                         place->channel.channel_tag, endpoint->uri);
    }
    return RJ_STEP_DONE;
}

enum rj_step rj_endpoint_find(struct rj_conductor *conductor, const struct rj_place *place,
                              bool is_sending, struct rj_endpoint **endpoint)
{
    int64_t tag = place->channel.channel_tag;
    *endpoint = NULL;
    RJ_LIST_EACH (other, &conductor->endpoints, struct rj_endpoint, link) {
        if (other->is_sending != is_sending) {
            continue;
        }
        if (tag != RJ_NO_TAG && other->channel.channel_tag == tag) {
            *endpoint = other;
            return check_tagged(conductor, place, other);
        }
        bool tags_differ = tag != RJ_NO_TAG && other->channel.channel_tag != RJ_NO_TAG;
        if (*endpoint == NULL && !tags_differ && !place->is_unique && other->identity != NULL &&
            strcmp(other->identity, place->identity) == 0) {
            *endpoint = other;
        }
    }
    return rj_step_of(*endpoint != NULL ||
                      rj_check_limit(conductor, conductor->census.endpoints[is_sending],
                                     conductor->limits.sockets, "channel endpoints",
                                     "ramjet.limit.sockets"));
}

enum rj_step rj_route(struct rj_conductor *conductor, struct rj_socket_request *request,
                      const struct rj_address *peer)
{
    const struct rj_host *host = &conductor->errands.host;
    request->path = host->route(host->context, &request->local, peer, &conductor->fault);
    return rj_step_of(request->path >= 0);
}

struct rj_address rj_control_group(const struct rj_address *data_group)
{
    struct rj_address group = *data_group;
    group.bytes[group.family == RJ_FAMILY_IPV6 ? 15 : 3]++;
    return group;
}

struct rj_endpoint *rj_endpoint_create(struct rj_conductor *conductor,
                                       const struct rj_command *command,
                                       const struct rj_place *place, bool is_sending,
                                       const struct rj_socket *first)
{
    struct rj_endpoint *endpoint = RJ_NEW(struct rj_endpoint);
    endpoint->id = conductor->next_serial++;
    endpoint->is_sending = is_sending;
    endpoint->is_multicast = rj_address_is_multicast(&place->addresses.endpoint);
    endpoint->uri = rj_copy_text(command->text);
    endpoint->identity = place->is_unique ? NULL : rj_copy_text(rj_text_of(place->identity));
    endpoint->channel = place->channel;
    endpoint->addresses = place->addresses;
    endpoint->creator = rj_header_of(command);
    endpoint->status = rj_channel_counter(conductor, endpoint,
                                          is_sending ? RJ_COUNTER_TYPE_SEND_CHANNEL
                                                     : RJ_COUNTER_TYPE_RECEIVE_CHANNEL,
                                          &endpoint->creator, first);
    rj_list_init(&endpoint->sockets);
    rj_list_init(&endpoint->targets);
    rj_list_append(&conductor->endpoints, &endpoint->link);
    rj_index_put(conductor, RJ_INDEX_ENDPOINT, endpoint->id, endpoint);
    conductor->census.endpoints[is_sending]++;
    return endpoint;
}

struct rj_endpoint_socket *rj_endpoint_socket_add(struct rj_conductor *conductor,
                                                  struct rj_endpoint *endpoint,
                                                  const struct rj_socket *socket,
                                                  const struct rj_command_header *owner)
{
    struct rj_endpoint_socket *held = RJ_NEW(struct rj_endpoint_socket);
    held->id = conductor->next_serial++;
    held->socket = *socket;
    held->address_counter = rj_address_counter(conductor, endpoint, owner, socket);
    rj_list_append(&endpoint->sockets, &held->link);
    return held;
}

struct rj_endpoint_socket *rj_endpoint_socket_find(const struct rj_endpoint *endpoint, int64_t id)
{
    RJ_LIST_EACH (held, &endpoint->sockets, struct rj_endpoint_socket, link) {
        if (held->id == id) {
            return held;
        }
    }
    return NULL;
}

static void close_socket(struct rj_conductor *conductor, void *thing)
{
    struct rj_endpoint_socket *held = thing;
    if (held->socket.path == RJ_PATH_KERNEL) {
        conductor->kernel_sockets_in_flux--;
        conductor->waiting.retry_ns = 0;
    }
    rj_errand_close_socket(conductor, &held->socket, held->status);
    rj_counter_store_free(conductor->counters, held->address_counter, conductor->now.ns,
                          rj_epoch_ms(conductor->now));
    free(held->uri);
    free(held->identity);
    free(held);
}

void rj_endpoint_socket_remove(struct rj_conductor *conductor, struct rj_endpoint *endpoint,
                               struct rj_endpoint_socket *held)
{
    rj_tell_receiver(conductor, &(struct rj_receiver_message){
                                    .kind = endpoint->is_sending ? RJ_RECEIVE_DETACH_SOCKET
                                                                 : RJ_RECEIVE_REMOVE_TRANSPORT,
                                    .endpoint_id = endpoint->id,
                                    .transport = {.id = held->id, .socket = held->socket},
                                });
    rj_list_remove(&held->link);
    /* On a DPDK port the next user's messages follow these, so its UDP port is free at once. The
     * kernel's socket must outlast the last frames that the pipelines send from it. */
    if (held->socket.path == RJ_PATH_KERNEL) {
        rj_counter_set(held->address_counter, RJ_ENDPOINT_CLOSING);
        conductor->kernel_sockets_in_flux++;
        rj_retire(conductor, close_socket, held);
    } else {
        close_socket(conductor, held);
    }
}

static void release(struct rj_conductor *conductor, void *thing)
{
    struct rj_endpoint *endpoint = thing;
    rj_free_counter(conductor, endpoint->status);
    rj_free_counter(conductor, endpoint->destination_count);
    free(endpoint->uri);
    free(endpoint->identity);
    free(endpoint);
}

/* Applications take the end of the status counter to mean that the kernel has the port back. */
static void leave_status_to_last_socket(struct rj_endpoint *endpoint)
{
    struct rj_endpoint_socket *last = NULL;
    RJ_LIST_EACH (held, &endpoint->sockets, struct rj_endpoint_socket, link) {
        last = held->socket.path == RJ_PATH_KERNEL ? held : last;
    }
    if (last != NULL) {
        last->status = endpoint->status;
        endpoint->status = NULL;
    }
}

void rj_endpoint_leave(struct rj_conductor *conductor, struct rj_endpoint *endpoint)
{
    if (endpoint == NULL || --endpoint->users > 0) {
        return;
    }
    rj_counter_set(endpoint->status, RJ_ENDPOINT_CLOSING);
    if (endpoint->is_sending) {
        rj_send_endpoint_close(conductor, endpoint);
    }
    leave_status_to_last_socket(endpoint);
    RJ_LIST_EACH (held, &endpoint->sockets, struct rj_endpoint_socket, link) {
        rj_endpoint_socket_remove(conductor, endpoint, held);
    }
    if (!endpoint->is_sending) {
        rj_tell_receiver(conductor,
                         &(struct rj_receiver_message){.kind = RJ_RECEIVE_REMOVE_ENDPOINT,
                                                       .endpoint_id = endpoint->id});
    }
    conductor->census.endpoints[endpoint->is_sending]--;
    rj_index_remove(conductor, RJ_INDEX_ENDPOINT, endpoint->id);
    rj_list_remove(&endpoint->link);
    rj_retire(conductor, release, endpoint);
}
