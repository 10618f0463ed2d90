#include "dpdk_driver/conductor/receive_endpoint.h"

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/conductor/needs.h"

static enum rj_step check_shared(struct rj_conductor *conductor, const struct rj_channel *channel,
                                 const struct rj_endpoint *endpoint)
{
    const struct rj_channel *held = &endpoint->channel;
    bool has_own_socket = held->control_mode != RJ_CONTROL_MANUAL;
    const char *key = NULL;
    if (has_own_socket && (channel->stated & RJ_STATED_SEND_BUFFER) != 0 &&
        channel->options.send_buffer != held->options.send_buffer) {
        key = "so-sndbuf";
    } else if (has_own_socket && (channel->stated & RJ_STATED_RECEIVE_BUFFER) != 0 &&
               channel->options.receive_buffer != held->options.receive_buffer) {
        key = "so-rcvbuf";
    } else if (channel->receive_timestamp_offset != held->receive_timestamp_offset) {
        key = "channel-rcv-ts-offset";
    } else if (channel->media_timestamp_offset != held->media_timestamp_offset) {
        key = "media-rcv-ts-offset";
    }
    return key == NULL
               ? RJ_STEP_DONE
               : rj_refuse(
                     conductor, RJ_FAULT_GENERIC,
                     "option conflicts with existing subscription: its %s differs from that of %s",
                     key, endpoint->uri);
}

/* A DPDK port has no socket buffer, so there only one that the channel states is held against it.
 */
static enum rj_step check_window(struct rj_conductor *conductor, const struct rj_channel *channel,
                                 int32_t path)
{
    int32_t length = channel->options.receive_buffer != 0
                         ? channel->options.receive_buffer
                         : conductor->system_buffers.receive_default;
    bool matters = path == RJ_PATH_KERNEL || (channel->stated & RJ_STATED_RECEIVE_BUFFER) != 0;
    if (matters && length != 0 && channel->options.receiver_window > length) {
        return rj_refuse(conductor, RJ_FAULT_GENERIC,
                         "its window of %d is above the socket's receive buffer of %d; lower "
                         "rcv-wnd, or raise so-rcvbuf",
                         channel->options.receiver_window, length);
    }
    return RJ_STEP_DONE;
}

enum rj_step rj_need_transport(struct rj_conductor *conductor, struct rj_task *task,
                               const struct rj_place *place, const struct rj_channel *subscription)
{
    const struct rj_addresses *addresses = &place->addresses;
    struct rj_socket_request request = {
        .agent = RJ_NET_RECEIVER,
        .local = addresses->endpoint,
        .uses_port_range = true,
        .wants_timestamps = subscription->media_timestamp_offset != RJ_TIMESTAMP_OFF,
        .ttl = place->channel.options.ttl,
        .send_buffer = subscription->options.send_buffer,
        .receive_buffer = subscription->options.receive_buffer,
    };
    const struct rj_address *peer = &addresses->control;
    if (rj_address_is_multicast(&addresses->endpoint)) {
        request.group = addresses->endpoint;
        request.local = addresses->interface;
        request.local.port = addresses->endpoint.port;
        peer = &addresses->endpoint;
    } else if (!rj_address_is_set(&request.local)) {
        request.local =
            rj_address_wildcard(rj_address_is_set(peer) ? peer->family : (uint16_t)RJ_FAMILY_IPV4);
    }
    RJ_REQUIRE(rj_route(conductor, &request, peer));
    RJ_REQUIRE(check_window(conductor, subscription, request.path));
    return rj_need_socket(conductor, task, &request);
}

enum rj_step rj_need_receive_endpoint(struct rj_conductor *conductor, struct rj_task *task,
                                      const struct rj_place *place,
                                      const struct rj_endpoint *endpoint)
{
    if (endpoint != NULL) {
        return check_shared(conductor, &place->channel, endpoint);
    }
    return place->channel.control_mode == RJ_CONTROL_MANUAL
               ? RJ_STEP_DONE
               : rj_need_transport(conductor, task, place, &place->channel);
}

struct rj_endpoint *rj_receive_endpoint_open(struct rj_conductor *conductor, struct rj_task *task,
                                             const struct rj_place *place)
{
    const struct rj_channel *channel = &place->channel;
    bool is_manual = channel->control_mode == RJ_CONTROL_MANUAL;
    struct rj_socket socket = is_manual ? (struct rj_socket){0} : rj_take_socket(conductor, task);
    struct rj_endpoint *endpoint =
        rj_endpoint_create(conductor, &task->command, place, false, is_manual ? NULL : &socket);
    rj_tell_receiver(conductor,
                     &(struct rj_receiver_message){
                         .kind = RJ_RECEIVE_ADD_ENDPOINT,
                         .endpoint_id = endpoint->id,
                         .endpoint =
                             {
                                 .receiver_id = conductor->next_receiver_id++,
                                 .group_tag = channel->options.group_tag,
                                 .has_group_tag = channel->options.has_group_tag,
                                 .is_multi_destination = is_manual,
                                 .receive_timestamp_offset = channel->receive_timestamp_offset,
                                 .media_timestamp_offset = channel->media_timestamp_offset,
                             },
                     });
    if (!is_manual) {
        rj_transport_add(conductor, endpoint, &socket, task->command.text, place,
                         &endpoint->creator);
    }
    return endpoint;
}

void rj_transport_add(struct rj_conductor *conductor, struct rj_endpoint *endpoint,
                      const struct rj_socket *socket, struct rj_text uri,
                      const struct rj_place *place, const struct rj_command_header *owner)
{
    bool is_multicast = rj_address_is_set(&socket->group);
    struct rj_endpoint_socket *transport =
        rj_endpoint_socket_add(conductor, endpoint, socket, owner);
    transport->uri = rj_copy_text(uri);
    transport->identity = rj_copy_text(rj_text_of(place->identity));
    transport->control_name = place->channel.control;
    transport->control = is_multicast ? rj_control_group(&socket->group) : place->addresses.control;
    bool registers = !is_multicast && rj_address_is_set(&transport->control);
    rj_tell_receiver(
        conductor,
        &(struct rj_receiver_message){
            .kind = RJ_RECEIVE_ADD_TRANSPORT,
            .endpoint_id = endpoint->id,
            .transport =
                {
                    .id = transport->id,
                    .socket = *socket,
                    .control = transport->control,
                    .registers = registers,
                    .is_named = registers && !rj_address_is_set(&transport->control_name.address),
                },
        });
}

struct rj_endpoint_socket *rj_transport_added_as(const struct rj_endpoint *endpoint,
                                                 struct rj_text uri)
{
    RJ_LIST_EACH (transport, &endpoint->sockets, struct rj_endpoint_socket, link) {
        if (strlen(transport->uri) == (size_t)uri.length &&
            memcmp(transport->uri, uri.bytes, (size_t)uri.length) == 0) {
            return transport;
        }
    }
    return NULL;
}

struct rj_endpoint_socket *rj_transport_find(const struct rj_endpoint *endpoint,
                                             const struct rj_place *place)
{
    struct rj_endpoint_socket *bound_there = NULL;
    RJ_LIST_EACH (transport, &endpoint->sockets, struct rj_endpoint_socket, link) {
        if (strcmp(transport->identity, place->identity) == 0) {
            return transport;
        }
        if (rj_address_equal(&transport->socket.local, &place->addresses.endpoint) &&
            rj_address_equal(&transport->control, &place->addresses.control)) {
            bound_there = transport;
        }
    }
    return bound_there;
}
