#include "dpdk_driver/conductor/send_endpoint.h"

#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/conductor/labels.h"
#include "dpdk_driver/conductor/needs.h"
#include "dpdk_driver/conductor/report.h"

static enum rj_step check_shared(struct rj_conductor *conductor, const struct rj_channel *channel,
                                 const struct rj_endpoint *endpoint)
{
    const struct rj_channel *held = &endpoint->channel;
    const char *key = NULL;
    if ((channel->stated & RJ_STATED_SEND_BUFFER) != 0 &&
        channel->options.send_buffer != held->options.send_buffer) {
        key = "so-sndbuf";
    } else if ((channel->stated & RJ_STATED_RECEIVE_BUFFER) != 0 &&
               channel->options.receive_buffer != held->options.receive_buffer) {
        key = "so-rcvbuf";
    } else if (channel->send_timestamp_offset != held->send_timestamp_offset) {
        key = "channel-snd-ts-offset";
    }
    return key == NULL ? RJ_STEP_DONE
                       : rj_refuse(conductor, RJ_FAULT_GENERIC,
                                   "option conflicts with existing publication: its %s differs "
                                   "from that of %s, whose socket it would share; make them equal",
                                   key, endpoint->uri);
}

static enum rj_step check_send_buffer(struct rj_conductor *conductor,
                                      const struct rj_channel *channel,
                                      const struct rj_endpoint *endpoint, int32_t path)
{
    int32_t length =
        endpoint != NULL ? endpoint->channel.options.send_buffer : channel->options.send_buffer;
    if (length == 0 && path == RJ_PATH_KERNEL) {
        length = conductor->system_buffers.send_default;
    }
    if (length != 0 && channel->options.mtu > length) {
        return rj_refuse(
            conductor, RJ_FAULT_GENERIC,
            "its mtu of %d is above the socket's send buffer of %d; lower mtu, or raise so-sndbuf",
            channel->options.mtu, length);
    }
    return RJ_STEP_DONE;
}

static bool has_fixed_target(const struct rj_place *place)
{
    enum rj_control_mode mode = place->channel.control_mode;
    return rj_address_is_multicast(&place->addresses.endpoint) || mode == RJ_CONTROL_NONE;
}

static struct rj_socket_request request_for(const struct rj_channel *channel,
                                            struct rj_address local)
{
    return (struct rj_socket_request){
        .agent = RJ_NET_SENDER,
        .local = local,
        .ttl = channel->options.ttl,
        .send_buffer = channel->options.send_buffer,
        .receive_buffer = channel->options.receive_buffer,
    };
}

static enum rj_step plan_new(struct rj_conductor *conductor, const struct rj_place *place,
                             struct rj_socket_request *request)
{
    const struct rj_addresses *addresses = &place->addresses;
    bool is_multicast = rj_address_is_multicast(&addresses->endpoint);
    bool has_endpoint = rj_address_is_set(&addresses->endpoint);
    bool has_control = rj_address_is_set(&addresses->control) && !is_multicast;
    if (!has_endpoint && (place->channel.control_mode == RJ_CONTROL_NONE ||
                          (!has_control && place->channel.control_mode != RJ_CONTROL_MANUAL))) {
        return rj_refuse(conductor, RJ_FAULT_INVALID_CHANNEL,
                         "no publication has its tag, and it does not say where to send; give "
                         "endpoint, or control and control-mode");
    }
    struct rj_address local = has_control ? addresses->control : addresses->interface;
    if (!rj_address_is_set(&local)) {
        local = rj_address_wildcard(has_endpoint ? addresses->endpoint.family
                                                 : (uint16_t)RJ_FAMILY_IPV4);
    }
    *request = request_for(&place->channel, local);
    request->uses_port_range = has_control;
    if (is_multicast) {
        request->group = rj_control_group(&addresses->endpoint);
    } else if (has_fixed_target(place)) {
        request->peer = addresses->endpoint;
    }
    RJ_REQUIRE(rj_step_of(!has_fixed_target(place) || rj_target_check_room(conductor)));
    return rj_route(conductor, request, &addresses->endpoint);
}

static const struct rj_socket *first_socket(const struct rj_endpoint *endpoint)
{
    return &RJ_CONTAINER(endpoint->sockets.next, struct rj_endpoint_socket, link)->socket;
}

enum rj_step rj_send_endpoint_plan(struct rj_conductor *conductor, const struct rj_place *place,
                                   const struct rj_endpoint *endpoint,
                                   struct rj_socket_request *request)
{
    if (endpoint != NULL) {
        request->path = first_socket(endpoint)->path;
        RJ_REQUIRE(check_shared(conductor, &place->channel, endpoint));
    } else {
        RJ_REQUIRE(plan_new(conductor, place, request));
    }
    return check_send_buffer(conductor, &place->channel, endpoint, request->path);
}

static void add_socket(struct rj_conductor *conductor, struct rj_endpoint *endpoint,
                       const struct rj_socket *socket)
{
    rj_endpoint_socket_add(conductor, endpoint, socket, &endpoint->creator);
    rj_tell_receiver(conductor, &(struct rj_receiver_message){.kind = RJ_RECEIVE_ATTACH_SOCKET,
                                                              .endpoint_id = endpoint->id,
                                                              .transport.socket = *socket});
    rj_tell_sender(conductor, &(struct rj_sender_message){.kind = RJ_SEND_ADD_SOCKET,
                                                          .endpoint_id = endpoint->id,
                                                          .socket = *socket});
}

struct rj_endpoint *rj_send_endpoint_open(struct rj_conductor *conductor, struct rj_task *task,
                                          const struct rj_place *place)
{
    const struct rj_channel *channel = &place->channel;
    struct rj_socket socket = rj_take_socket(conductor, task);
    struct rj_endpoint *endpoint =
        rj_endpoint_create(conductor, &task->command, place, true, &socket);
    enum rj_control_mode mode = has_fixed_target(place) ? RJ_CONTROL_NONE : channel->control_mode;
    if (mode == RJ_CONTROL_MANUAL || mode == RJ_CONTROL_DYNAMIC) {
        endpoint->destination_count = rj_channel_counter(
            conductor, endpoint, RJ_COUNTER_TYPE_DESTINATIONS, &endpoint->creator, NULL);
    }
    struct rj_sender_message message = {
        .kind = RJ_SEND_ADD_ENDPOINT,
        .endpoint_id = endpoint->id,
        .endpoint =
            {
                .cast = mode == RJ_CONTROL_DYNAMIC    ? RJ_CAST_DYNAMIC
                        : mode == RJ_CONTROL_RESPONSE ? RJ_CAST_RESPONSE
                                                      : RJ_CAST_FIXED,
                .timestamp_offset = channel->send_timestamp_offset,
                .ttl = endpoint->is_multicast ? channel->options.ttl : 0,
                .destination_count = endpoint->destination_count,
            },
    };
    rj_tell_sender(conductor, &message);
    add_socket(conductor, endpoint, &socket);
    if (has_fixed_target(place)) {
        /* Commands name targets by ids that are never negative. */
        struct rj_target *target =
            rj_target_add(conductor, endpoint, RJ_NULL_ID - endpoint->id, &channel->endpoint);
        rj_target_aim(conductor, target, &place->addresses.endpoint, socket.path);
    }
    return endpoint;
}

static void forget_target(struct rj_conductor *conductor, struct rj_target *target)
{
    conductor->census.targets--;
    rj_index_remove(conductor, RJ_INDEX_TARGET, target->id);
    rj_list_remove(&target->link);
    free(target);
}

void rj_send_endpoint_close(struct rj_conductor *conductor, struct rj_endpoint *endpoint)
{
    RJ_LIST_EACH (target, &endpoint->targets, struct rj_target, link) {
        forget_target(conductor, target);
    }
    rj_tell_sender(conductor, &(struct rj_sender_message){.kind = RJ_SEND_REMOVE_ENDPOINT,
                                                          .endpoint_id = endpoint->id});
}

static const struct rj_socket *socket_on(const struct rj_endpoint *endpoint, int32_t path)
{
    RJ_LIST_EACH (held, &endpoint->sockets, struct rj_endpoint_socket, link) {
        if (held->socket.path == path) {
            return &held->socket;
        }
    }
    return NULL;
}

enum rj_step rj_need_way_to(struct rj_conductor *conductor, struct rj_task *task,
                            struct rj_endpoint *endpoint, const struct rj_address *address,
                            int32_t *path)
{
    const struct rj_host *host = &conductor->errands.host;
    struct rj_socket_request request =
        request_for(&endpoint->channel, rj_address_wildcard(address->family));
    request.path = host->reach(host->context, first_socket(endpoint), address, &conductor->fault);
    RJ_REQUIRE(rj_step_of(request.path >= 0));
    *path = request.path;
    const struct rj_socket *existing = socket_on(endpoint, request.path);
    if (existing != NULL && existing->local.family != address->family) {
        return rj_refuse(
            conductor, RJ_FAULT_INVALID_CHANNEL,
            "the publication's socket %s cannot send to %s; give it an interface of that kind",
            rj_address_format(&existing->local).text, rj_address_format(address).text);
    }
    if (existing == NULL) {
        RJ_REQUIRE(rj_need_counters(conductor, 1));
        RJ_REQUIRE(rj_need_socket(conductor, task, &request));
        struct rj_socket socket = rj_take_socket(conductor, task);
        add_socket(conductor, endpoint, &socket);
    }
    return RJ_STEP_DONE;
}

bool rj_target_check_room(struct rj_conductor *conductor)
{
    return rj_check_limit(conductor, conductor->census.targets, conductor->limits.destinations,
                          "send destinations", "ramjet.limit.destinations");
}

struct rj_target *rj_target_add(struct rj_conductor *conductor, struct rj_endpoint *endpoint,
                                int64_t id, const struct rj_host_port *name)
{
    struct rj_target *target = RJ_NEW(struct rj_target);
    target->id = id;
    target->endpoint = endpoint;
    target->name = *name;
    rj_list_append(&endpoint->targets, &target->link);
    rj_index_put(conductor, RJ_INDEX_TARGET, id, target);
    conductor->census.targets++;
    return target;
}

void rj_target_aim(struct rj_conductor *conductor, struct rj_target *target,
                   const struct rj_address *address, int32_t path)
{
    target->address = *address;
    rj_tell_sender(conductor, &(struct rj_sender_message){
                                  .kind = RJ_SEND_SET_DESTINATION,
                                  .endpoint_id = target->endpoint->id,
                                  .destination =
                                      {
                                          .id = target->id,
                                          .reported_id = rj_max(target->id, RJ_NULL_ID),
                                          .address = *address,
                                          .path = path,
                                          .is_named = !rj_address_is_set(&target->name.address) &&
                                                      !target->endpoint->is_multicast,
                                      },
                              });
}

void rj_target_remove(struct rj_conductor *conductor, struct rj_target *target)
{
    rj_tell_sender(conductor, &(struct rj_sender_message){.kind = RJ_SEND_REMOVE_DESTINATION,
                                                          .endpoint_id = target->endpoint->id,
                                                          .destination.id = target->id});
    forget_target(conductor, target);
}
