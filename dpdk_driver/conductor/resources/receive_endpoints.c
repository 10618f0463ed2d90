#include "dpdk_driver/conductor/resources/receive_endpoints.h"

#include <stdlib.h>

#include "dpdk_driver/base/multimap.h"
#include "dpdk_driver/conductor/services/needs.h"

#define KEYS_PER_TRANSPORT 2

static struct rj_key uri_key(int64_t endpoint_id, const char *uri)
{
    return (struct rj_key){(int64_t)rj_text_hash(rj_text_of(uri)), endpoint_id};
}

bool rj_receive_endpoints_init(struct rj_receive_endpoints *endpoints, struct rj_services *services)
{
    /* Above 0, which is a wildcard in round-trip probes, and far from overflow. */
    *endpoints = (struct rj_receive_endpoints){
        .next_receiver_id = (int64_t)(rj_random_next(&services->random) >> 2) + 1};
    endpoints->transports = rj_table_create(KEYS_PER_TRANSPORT * services->limits.sockets, 0);
    return rj_endpoints_init(&endpoints->all, services, RJ_COUNTER_TYPE_RECEIVE_CHANNEL) &&
           endpoints->transports != NULL;
}

void rj_receive_endpoints_destroy(struct rj_receive_endpoints *endpoints)
{
    rj_endpoints_destroy(&endpoints->all);
    rj_table_destroy(endpoints->transports);
}

enum rj_step rj_receive_endpoint_check_shared(const struct rj_endpoint *endpoint,
                                              struct rj_task *task, const struct rj_channel *uri)
{
    const struct rj_channel *held = rj_endpoint_uri(endpoint);
    const char *key =
        held->control_mode != RJ_CONTROL_MANUAL ? rj_endpoint_buffer_conflict(endpoint, uri) : NULL;
    if (key == NULL && uri->receive_timestamp_offset != held->receive_timestamp_offset) {
        key = "channel-rcv-ts-offset";
    } else if (key == NULL && uri->media_timestamp_offset != held->media_timestamp_offset) {
        key = "media-rcv-ts-offset";
    } else if (key == NULL && rj_endpoint_sources_differ(endpoint, uri)) {
        key = "sources";
    }
    return key == NULL
               ? RJ_STEP_DONE
               : rj_refuse(
                     task, RJ_FAULT_GENERIC,
                     "option conflicts with existing subscription: its %s differs from that of %s",
                     key, endpoint->facts.uri);
}

/* A DPDK port has no socket buffer, so there only one that the channel states is held against it.
 */
static enum rj_step check_window(struct rj_task *task, const struct rj_channel *uri, int32_t path)
{
    int32_t length = uri->options.receive_buffer != 0
                         ? uri->options.receive_buffer
                         : task->services->system_buffers.receive_default;
    bool matters = path == RJ_PATH_KERNEL || (uri->stated & RJ_STATED_RECEIVE_BUFFER) != 0;
    if (matters && length != 0 && uri->options.receiver_window > length) {
        return rj_refuse(task, RJ_FAULT_GENERIC,
                         "its window of %d is above the socket's receive buffer of %d; lower "
                         "rcv-wnd, or raise so-rcvbuf",
                         uri->options.receiver_window, length);
    }
    return RJ_STEP_DONE;
}

/* The buffers and timestamps are those of the subscription's own channel. */
static enum rj_step need_socket(struct rj_task *task, const struct rj_udp_channel *channel,
                                const struct rj_channel *subscription)
{
    const struct rj_addresses *addresses = &channel->addresses;
    struct rj_socket_request request = {
        .agent = RJ_NET_RECEIVER,
        .local = addresses->endpoint,
        .uses_port_range = true,
        .has_control = rj_address_is_set(&addresses->control),
        .wants_timestamps = subscription->media_timestamp_offset != RJ_TIMESTAMP_OFF,
        .ttl = channel->uri.options.ttl,
        .send_buffer = subscription->options.send_buffer,
        .receive_buffer = subscription->options.receive_buffer,
    };
    const struct rj_address *peer = &addresses->control;
    if (rj_address_is_multicast(&addresses->endpoint)) {
        request.group = addresses->endpoint;
        request.sources = channel->uri.sources;
        request.local = addresses->interface;
        request.local.port = addresses->endpoint.port;
        peer = &addresses->endpoint;
    } else if (!rj_address_is_set(&request.local)) {
        request.local =
            rj_address_wildcard(rj_address_is_set(peer) ? peer->family : (uint16_t)RJ_FAMILY_IPV4);
    }
    RJ_REQUIRE(rj_need_route(task, &request, peer));
    RJ_REQUIRE(check_window(task, subscription, request.path));
    return rj_need_socket(task, &request);
}

static void tell_receiver(struct rj_receive_endpoints *endpoints,
                          const struct rj_transport *transport, enum rj_receiver_message_kind kind)
{
    const struct rj_transport_facts *facts = &transport->facts;
    struct rj_receiver_message message = {.kind = kind, .endpoint_id = facts->endpoint_id};
    message.transport.id = facts->id;
    message.transport.socket = *rj_socket_of(&transport->socket);
    message.transport.control = facts->control;
    message.transport.registers =
        !rj_address_is_set(&message.transport.socket.group) && rj_address_is_set(&facts->control);
    message.transport.is_named =
        message.transport.registers && !rj_address_is_set(&facts->control_name.address);
    rj_tell_receiver(endpoints->all.services, &message);
}

static void add_transport(struct rj_receive_endpoints *endpoints, struct rj_endpoint *endpoint,
                          struct rj_task *task, const struct rj_udp_channel *channel,
                          const struct rj_command_header *owner)
{
    struct rj_reserve *reserve = &task->services->reserve;
    struct rj_transport *transport = rj_reserve_allocate(reserve, sizeof(*transport));
    struct rj_transport_facts *facts = &transport->facts;
    rj_endpoint_add_socket(endpoint, &transport->socket, task, owner);
    const struct rj_address *group = &rj_socket_of(&transport->socket)->group;
    facts->id = ++endpoints->last_transport_id;
    facts->endpoint_id = endpoint->facts.id;
    facts->uri = rj_reserve_copy_text(reserve, task->command.text);
    facts->canonical_form = rj_reserve_copy_text(reserve, rj_text_of(channel->canonical_form));
    facts->control =
        rj_address_is_set(group) ? rj_control_group(group) : channel->addresses.control;
    facts->control_name = channel->uri.control;
    facts->addresses = channel->addresses;
    rj_state_enter(&task->services->state, &transport->socket.saved, RJ_SAVED_TRANSPORT);
    RJ_ASSERT(rj_table_put(endpoints->transports, rj_id_key(facts->id), transport));
    rj_multimap_add(endpoints->transports, uri_key(facts->endpoint_id, facts->uri),
                    &transport->uri_link);
    tell_receiver(endpoints, transport, RJ_RECEIVE_ADD_TRANSPORT);
}

enum rj_step rj_transports_add(struct rj_receive_endpoints *endpoints, struct rj_endpoint *endpoint,
                               struct rj_task *task, const struct rj_udp_channel *channel,
                               const struct rj_command_header *owner)
{
    /* Destinations that come and go at speed leave an eighth of the counters to everybody else. */
    const struct rj_counter_store *store = task->services->counters;
    RJ_REQUIRE(rj_need_counters(
        task, (int32_t)rj_max(1, rj_min(store->resting_count, store->counters.capacity / 8))));
    RJ_REQUIRE(need_socket(task, channel, rj_endpoint_uri(endpoint)));
    add_transport(endpoints, endpoint, task, channel, owner);
    return RJ_STEP_DONE;
}

void rj_transports_remove(struct rj_receive_endpoints *endpoints, struct rj_endpoint *endpoint,
                          struct rj_transport *transport)
{
    struct rj_transport_facts *facts = &transport->facts;
    tell_receiver(endpoints, transport, RJ_RECEIVE_REMOVE_TRANSPORT);
    rj_table_remove(endpoints->transports, rj_id_key(facts->id));
    rj_multimap_remove(endpoints->transports, uri_key(facts->endpoint_id, facts->uri),
                       &transport->uri_link);
    free(facts->uri);
    free(facts->canonical_form);
    rj_endpoint_remove_socket(endpoints->all.services, endpoint, &transport->socket);
}

void rj_transports_move_control(struct rj_receive_endpoints *endpoints,
                                struct rj_transport *transport, const struct rj_address *control)
{
    struct rj_state *state = &endpoints->all.services->state;
    struct rj_endpoint *endpoint = transport->socket.endpoint;
    if (rj_endpoint_uri(endpoint)->control_mode != RJ_CONTROL_MANUAL) {
        endpoint->facts.channel.addresses.control = *control;
        rj_state_touch(state, &endpoint->saved);
    }
    transport->facts.control = transport->facts.addresses.control = *control;
    rj_state_touch(state, &transport->socket.saved);
    tell_receiver(endpoints, transport, RJ_RECEIVE_MOVE_CONTROL);
}

struct rj_endpoint *rj_receive_endpoints_add(struct rj_receive_endpoints *endpoints,
                                             struct rj_task *task,
                                             const struct rj_udp_channel *channel)
{
    const struct rj_channel *uri = &channel->uri;
    struct rj_endpoint *endpoint = rj_reserve_allocate(&task->services->reserve, sizeof(*endpoint));
    rj_endpoints_add(&endpoints->all, endpoint, task, channel);
    endpoint->facts.receiver_id = endpoints->next_receiver_id++;
    struct rj_receiver_message message = {.kind = RJ_RECEIVE_ADD_ENDPOINT,
                                          .endpoint_id = endpoint->facts.id};
    message.endpoint = (struct rj_endpoint_plan){
        .receiver_id = endpoint->facts.receiver_id,
        .group_tag = uri->options.group_tag,
        .has_group_tag = uri->options.has_group_tag,
        .is_multi_destination = uri->control_mode == RJ_CONTROL_MANUAL,
        .receive_timestamp_offset = uri->receive_timestamp_offset,
        .media_timestamp_offset = uri->media_timestamp_offset,
    };
    rj_tell_receiver(task->services, &message);
    return endpoint;
}

enum rj_step rj_receive_endpoints_open(struct rj_receive_endpoints *endpoints, struct rj_task *task,
                                       const struct rj_udp_channel *channel,
                                       struct rj_endpoint **endpoint)
{
    bool is_manual = channel->uri.control_mode == RJ_CONTROL_MANUAL;
    RJ_REQUIRE(is_manual ? RJ_STEP_DONE : need_socket(task, channel, &channel->uri));
    *endpoint = rj_receive_endpoints_add(endpoints, task, channel);
    if (!is_manual) {
        add_transport(endpoints, *endpoint, task, channel, &(*endpoint)->facts.creator);
    }
    return RJ_STEP_DONE;
}

void rj_receive_endpoints_leave(struct rj_receive_endpoints *endpoints,
                                struct rj_endpoint *endpoint)
{
    if (--endpoint->users > 0) {
        return;
    }
    RJ_LIST_EACH (transport, &endpoint->sockets, struct rj_transport, socket.link) {
        rj_transports_remove(endpoints, endpoint, transport);
    }
    rj_tell_receiver(endpoints->all.services,
                     &(struct rj_receiver_message){.kind = RJ_RECEIVE_REMOVE_ENDPOINT,
                                                   .endpoint_id = endpoint->facts.id});
    rj_endpoints_remove(&endpoints->all, endpoint);
}

struct rj_transport *rj_transports_find(const struct rj_receive_endpoints *endpoints, int64_t id)
{
    return rj_table_get(endpoints->transports, rj_id_key(id));
}

struct rj_transport *rj_transports_added_as(const struct rj_receive_endpoints *endpoints,
                                            const struct rj_endpoint *endpoint, const char *uri)
{
    struct rj_key key = uri_key(endpoint->facts.id, uri);
    RJ_MULTIMAP_EACH (transport, endpoints->transports, key, struct rj_transport, uri_link) {
        if (strcmp(transport->facts.uri, uri) == 0) {
            return transport;
        }
    }
    return NULL;
}

struct rj_transport *rj_transports_match(const struct rj_endpoint *endpoint,
                                         const struct rj_udp_channel *channel)
{
    struct rj_transport *bound_there = NULL;
    RJ_LIST_EACH (transport, &endpoint->sockets, struct rj_transport, socket.link) {
        if (strcmp(transport->facts.canonical_form, channel->canonical_form) == 0) {
            return transport;
        }
        if (rj_address_equal(&rj_socket_of(&transport->socket)->local,
                             &channel->addresses.endpoint) &&
            rj_address_equal(&transport->facts.control, &channel->addresses.control)) {
            bound_there = transport;
        }
    }
    return bound_there;
}
