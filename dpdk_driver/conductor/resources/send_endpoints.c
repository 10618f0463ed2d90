#include "dpdk_driver/conductor/resources/send_endpoints.h"

#include "dpdk_driver/conductor/services/labels.h"
#include "dpdk_driver/conductor/services/needs.h"

static bool is_multicast(const struct rj_udp_channel *channel)
{
    return rj_address_is_multicast(&channel->addresses.endpoint);
}

static bool has_fixed_destination(const struct rj_udp_channel *channel)
{
    return is_multicast(channel) || channel->uri.control_mode == RJ_CONTROL_NONE;
}

bool rj_send_endpoint_is_group(const struct rj_endpoint *endpoint)
{
    enum rj_control_mode mode = rj_endpoint_uri(endpoint)->control_mode;
    return is_multicast(&endpoint->facts.channel) || mode == RJ_CONTROL_MANUAL ||
           mode == RJ_CONTROL_DYNAMIC;
}

static enum rj_step check_shared(struct rj_task *task, const struct rj_channel *uri,
                                 const struct rj_endpoint *endpoint)
{
    const char *key = rj_endpoint_buffer_conflict(endpoint, uri);
    if (key == NULL &&
        uri->send_timestamp_offset != rj_endpoint_uri(endpoint)->send_timestamp_offset) {
        key = "channel-snd-ts-offset";
    } else if (key == NULL && rj_endpoint_sources_differ(endpoint, uri)) {
        key = "control-sources";
    }
    return key == NULL ? RJ_STEP_DONE
                       : rj_refuse(task, RJ_FAULT_GENERIC,
                                   "option conflicts with existing publication: its %s differs "
                                   "from that of %s, whose socket it would share; make them equal",
                                   key, endpoint->facts.uri);
}

static enum rj_step check_send_buffer(struct rj_task *task, int32_t mtu, int32_t length,
                                      int32_t path)
{
    if (length == 0 && path == RJ_PATH_KERNEL) {
        length = task->services->system_buffers.send_default;
    }
    if (length != 0 && mtu > length) {
        return rj_refuse(
            task, RJ_FAULT_GENERIC,
            "its mtu of %d is above the socket's send buffer of %d; lower mtu, or raise so-sndbuf",
            mtu, length);
    }
    return RJ_STEP_DONE;
}

static struct rj_socket_request request_for(const struct rj_channel *uri, struct rj_address local)
{
    return (struct rj_socket_request){
        .agent = RJ_NET_SENDER,
        .local = local,
        .ttl = uri->options.ttl,
        .send_buffer = uri->options.send_buffer,
        .receive_buffer = uri->options.receive_buffer,
    };
}

enum rj_step rj_send_endpoints_plan_new(const struct rj_send_endpoints *endpoints,
                                        struct rj_task *task, const struct rj_udp_channel *channel,
                                        struct rj_socket_request *request)
{
    const struct rj_addresses *addresses = &channel->addresses;
    enum rj_control_mode mode = channel->uri.control_mode;
    bool has_endpoint = rj_address_is_set(&addresses->endpoint);
    bool has_control = rj_address_is_set(&addresses->control) && !is_multicast(channel);
    if (!has_endpoint && (mode == RJ_CONTROL_NONE || (!has_control && mode != RJ_CONTROL_MANUAL))) {
        return rj_refuse(task, RJ_FAULT_INVALID_CHANNEL,
                         "no publication has its tag, and it does not say where to send; give "
                         "endpoint, or control and control-mode");
    }
    struct rj_address local = has_control ? addresses->control : addresses->interface;
    if (!rj_address_is_set(&local)) {
        local = rj_address_wildcard(has_endpoint ? addresses->endpoint.family
                                                 : (uint16_t)RJ_FAMILY_IPV4);
    }
    *request = request_for(&channel->uri, local);
    request->uses_port_range = has_control;
    if (is_multicast(channel)) {
        request->group = rj_control_group(&addresses->endpoint);
        request->sources = channel->uri.control_sources;
    } else if (has_fixed_destination(channel)) {
        request->peer = addresses->endpoint;
    }
    if (has_fixed_destination(channel)) {
        RJ_REQUIRE(rj_destinations_need_room(endpoints->destinations, task));
    }
    return rj_need_route(task, request, &addresses->endpoint);
}

enum rj_step rj_send_endpoints_plan(const struct rj_send_endpoints *endpoints, struct rj_task *task,
                                    const struct rj_udp_channel *channel,
                                    struct rj_endpoint **endpoint,
                                    struct rj_socket_request *request)
{
    const struct rj_channel *uri = &channel->uri;
    RJ_REQUIRE(rj_endpoints_match(&endpoints->all, task, channel, endpoint));
    if (*endpoint == NULL) {
        RJ_REQUIRE(rj_send_endpoints_plan_new(endpoints, task, channel, request));
        return check_send_buffer(task, uri->options.mtu, uri->options.send_buffer, request->path);
    }
    request->path = rj_endpoint_first_socket(*endpoint)->path;
    RJ_REQUIRE(check_shared(task, uri, *endpoint));
    return check_send_buffer(task, uri->options.mtu,
                             rj_endpoint_uri(*endpoint)->options.send_buffer, request->path);
}

/* The receiver is told too, since it reads every port. */
static void add_socket(struct rj_endpoint *endpoint, struct rj_task *task)
{
    struct rj_services *services = task->services;
    struct rj_endpoint_socket *held = rj_reserve_allocate(&services->reserve, sizeof(*held));
    if (!rj_list_is_empty(&endpoint->sockets)) {
        rj_state_enter(&services->state, &held->saved, RJ_SAVED_SEND_SOCKET);
    }
    rj_endpoint_add_socket(endpoint, held, task, &endpoint->facts.creator);
    rj_tell_receiver(services,
                     &(struct rj_receiver_message){.kind = RJ_RECEIVE_ATTACH_SOCKET,
                                                   .endpoint_id = endpoint->facts.id,
                                                   .transport.socket = *rj_socket_of(held)});
    rj_tell_sender(services, &(struct rj_sender_message){.kind = RJ_SEND_ADD_SOCKET,
                                                         .endpoint_id = endpoint->facts.id,
                                                         .socket = *rj_socket_of(held)});
}

struct rj_endpoint *rj_send_endpoints_open(struct rj_send_endpoints *endpoints,
                                           struct rj_task *task,
                                           const struct rj_udp_channel *channel)
{
    struct rj_services *services = task->services;
    struct rj_endpoint *endpoint = rj_reserve_allocate(&services->reserve, sizeof(*endpoint));
    rj_endpoints_add(&endpoints->all, endpoint, task, channel);
    enum rj_control_mode mode =
        has_fixed_destination(channel) ? RJ_CONTROL_NONE : channel->uri.control_mode;
    if (mode == RJ_CONTROL_MANUAL || mode == RJ_CONTROL_DYNAMIC) {
        endpoint->destination_count =
            rj_channel_counter_create(services->counters, RJ_COUNTER_TYPE_DESTINATIONS,
                                      endpoint->facts.uri, &endpoint->facts.creator, NULL);
    }
    struct rj_sender_message message = {.kind = RJ_SEND_ADD_ENDPOINT,
                                        .endpoint_id = endpoint->facts.id};
    message.endpoint.cast = mode == RJ_CONTROL_DYNAMIC    ? RJ_CAST_DYNAMIC
                            : mode == RJ_CONTROL_RESPONSE ? RJ_CAST_RESPONSE
                                                          : RJ_CAST_FIXED;
    message.endpoint.timestamp_offset = channel->uri.send_timestamp_offset;
    message.endpoint.ttl = is_multicast(channel) ? channel->uri.options.ttl : 0;
    message.endpoint.destination_count = endpoint->destination_count;
    rj_tell_sender(services, &message);
    add_socket(endpoint, task);
    if (has_fixed_destination(channel)) {
        struct rj_destination_facts destination = {
            .id = RJ_NULL_ID - endpoint->facts.id,
            .endpoint_id = endpoint->facts.id,
            .address = channel->addresses.endpoint,
            .path = rj_endpoint_first_socket(endpoint)->path,
            .name = channel->uri.endpoint,
        };
        rj_destinations_add(endpoints->destinations, &destination);
    }
    return endpoint;
}

void rj_send_endpoints_leave(struct rj_send_endpoints *endpoints, struct rj_endpoint *endpoint)
{
    struct rj_services *services = endpoints->all.services;
    int64_t id = endpoint->facts.id;
    if (--endpoint->users > 0) {
        return;
    }
    rj_destinations_forget_all(endpoints->destinations, id);
    rj_tell_sender(services,
                   &(struct rj_sender_message){.kind = RJ_SEND_REMOVE_ENDPOINT, .endpoint_id = id});
    RJ_LIST_EACH (held, &endpoint->sockets, struct rj_endpoint_socket, link) {
        rj_tell_receiver(services,
                         &(struct rj_receiver_message){.kind = RJ_RECEIVE_DETACH_SOCKET,
                                                       .endpoint_id = id,
                                                       .transport.socket = *rj_socket_of(held)});
        rj_endpoint_remove_socket(services, endpoint, held);
    }
    rj_endpoints_remove(&endpoints->all, endpoint);
}

enum rj_step rj_send_endpoint_open_path(struct rj_endpoint *endpoint, struct rj_task *task,
                                        uint16_t family, int32_t path)
{
    struct rj_socket_request request =
        request_for(rj_endpoint_uri(endpoint), rj_address_wildcard(family));
    request.path = path;
    RJ_REQUIRE(rj_need_counters(task, 1));
    RJ_REQUIRE(rj_need_socket(task, &request));
    add_socket(endpoint, task);
    return RJ_STEP_DONE;
}

enum rj_step rj_send_endpoint_need_path(struct rj_endpoint *endpoint, struct rj_task *task,
                                        const struct rj_address *address, int32_t *path)
{
    const struct rj_host *host = &task->services->jobs.host;
    *path = host->reach(host->context, rj_endpoint_first_socket(endpoint), address, task->fault);
    RJ_REQUIRE(rj_step_of(*path >= 0));
    RJ_LIST_EACH (held, &endpoint->sockets, struct rj_endpoint_socket, link) {
        const struct rj_socket *socket = rj_socket_of(held);
        if (socket->path == *path) {
            return socket->local.family == address->family
                       ? RJ_STEP_DONE
                       : rj_refuse(task, RJ_FAULT_INVALID_CHANNEL,
                                   "the publication's socket %s cannot send to %s; give it an "
                                   "interface of that kind",
                                   rj_address_format(&socket->local).text,
                                   rj_address_format(address).text);
        }
    }
    return rj_send_endpoint_open_path(endpoint, task, address->family, *path);
}

void rj_send_endpoints_move(struct rj_send_endpoints *endpoints, struct rj_endpoint *endpoint,
                            struct rj_send_destination *destination,
                            const struct rj_address *address, int32_t path)
{
    if (rj_endpoint_uri(endpoint)->control_mode != RJ_CONTROL_MANUAL) {
        endpoint->facts.channel.addresses.endpoint = *address;
        rj_state_touch(&endpoints->all.services->state, &endpoint->saved);
    }
    rj_destinations_move(endpoints->destinations, destination, address, path);
}
