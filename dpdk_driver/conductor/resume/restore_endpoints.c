#include "dpdk_driver/conductor/resume/restore_endpoints.h"

#include "dpdk_driver/conductor/services/needs.h"

static enum rj_step read_channel(struct rj_restorer *restorer, enum rj_channel_use use,
                                 struct rj_udp_channel *channel)
{
    const struct rj_endpoint_record *body = &restorer->record.body.endpoint;
    const struct rj_addresses *addresses = &body->addresses;
    struct rj_task *task = &restorer->task;
    RJ_EXPECT(restorer, rj_is_sound_address(&addresses->endpoint) &&
                            rj_is_sound_address(&addresses->control) &&
                            rj_is_sound_address(&addresses->interface) && body->socket.path >= 0 &&
                            body->socket.path < RJ_PATH_COUNT);
    task->command.client_id = body->creator_client_id;
    task->command.correlation_id = body->creator_id;
    RJ_REQUIRE(rj_need_uri(task, use, &channel->uri));
    RJ_EXPECT(restorer, !channel->uri.is_ipc && !channel->uri.is_spy);
    channel->addresses = *addresses;
    rj_udp_channel_form(channel);
    restorer->restoration.local = body->socket.local;
    restorer->restoration.path = body->socket.path;
    return RJ_STEP_DONE;
}

/* The next one that is added gets the record's id. */
static enum rj_step prepare_endpoint(struct rj_restorer *restorer, struct rj_endpoints *endpoints,
                                     const struct rj_udp_channel *channel)
{
    int64_t id = restorer->record.body.endpoint.id;
    struct rj_endpoint *shared;
    RJ_EXPECT(restorer, id > endpoints->last_id && id < INT32_MAX * (int64_t)UINT16_MAX);
    RJ_REQUIRE(rj_endpoints_match(endpoints, &restorer->task, channel, &shared));
    RJ_EXPECT(restorer, shared == NULL);
    endpoints->last_id = id - 1;
    return RJ_STEP_DONE;
}

static void hold(struct rj_restorer *restorer, struct rj_endpoint *endpoint)
{
    endpoint->users++;
    rj_counter_set(endpoint->status, RJ_ENDPOINT_ACTIVE);
    rj_table_put(restorer->by_order, (struct rj_key){restorer->order, restorer->record.kind},
                 endpoint);
}

enum rj_step rj_release_endpoint(struct rj_restorer *restorer)
{
    enum rj_saved_kind kind = (enum rj_saved_kind)restorer->record.kind;
    struct rj_endpoint *endpoint = rj_restored(restorer, kind, restorer->order);
    if (endpoint != NULL && kind == RJ_SAVED_SEND_ENDPOINT) {
        rj_send_endpoints_leave(&restorer->resources->send_endpoints, endpoint);
    } else if (endpoint != NULL) {
        rj_receive_endpoints_leave(&restorer->resources->receive_endpoints, endpoint);
    }
    return RJ_STEP_DONE;
}

static enum rj_step show_last_socket(const struct rj_endpoint *endpoint)
{
    const struct rj_endpoint_socket *held =
        RJ_CONTAINER(endpoint->sockets.previous, struct rj_endpoint_socket, link);
    rj_counter_set(held->address_counter, RJ_ENDPOINT_ACTIVE);
    return RJ_STEP_DONE;
}

enum rj_step rj_restore_send_endpoint(struct rj_restorer *restorer)
{
    struct rj_send_endpoints *endpoints = &restorer->resources->send_endpoints;
    struct rj_udp_channel channel;
    struct rj_socket_request request;
    RJ_REQUIRE(read_channel(restorer, RJ_USE_PUBLICATION, &channel));
    RJ_REQUIRE(prepare_endpoint(restorer, &endpoints->all, &channel));
    RJ_REQUIRE(rj_send_endpoints_plan_new(endpoints, &restorer->task, &channel, &request));
    RJ_REQUIRE(rj_need_socket(&restorer->task, &request));
    struct rj_endpoint *endpoint = rj_send_endpoints_open(endpoints, &restorer->task, &channel);
    hold(restorer, endpoint);
    return show_last_socket(endpoint);
}

static const struct rj_socket *socket_on(const struct rj_endpoint *endpoint, int32_t path)
{
    RJ_LIST_EACH (held, &endpoint->sockets, struct rj_endpoint_socket, link) {
        if (rj_socket_of(held)->path == path) {
            return rj_socket_of(held);
        }
    }
    return NULL;
}

enum rj_step rj_restore_send_socket(struct rj_restorer *restorer)
{
    const struct rj_endpoint_record *body = &restorer->record.body.endpoint;
    const struct rj_socket_record *socket = &body->socket;
    struct rj_endpoint *endpoint =
        rj_endpoints_find(&restorer->resources->send_endpoints.all, body->id);
    RJ_EXPECT(restorer, endpoint != NULL && socket->path >= 0 && socket->path < RJ_PATH_COUNT &&
                            socket_on(endpoint, socket->path) == NULL &&
                            rj_is_sound_address(&socket->local));
    restorer->restoration.local = socket->local;
    RJ_REQUIRE(
        rj_send_endpoint_open_path(endpoint, &restorer->task, socket->local.family, socket->path));
    return show_last_socket(endpoint);
}

enum rj_step rj_restore_destination(struct rj_restorer *restorer)
{
    const struct rj_destination_record *body = &restorer->record.body.destination;
    struct rj_text host = restorer->record.texts[0];
    struct rj_destinations *destinations = &restorer->resources->destinations;
    struct rj_endpoint *endpoint =
        rj_endpoints_find(&restorer->resources->send_endpoints.all, body->endpoint_id);
    struct rj_send_destination *fixed = rj_destinations_find(destinations, body->id);
    RJ_EXPECT(restorer,
              endpoint != NULL && host.length < RJ_HOST_SIZE &&
                  rj_is_sound_address(&body->address) &&
                  rj_is_sound_address(&body->named_address) &&
                  (body->id < 0 ? fixed != NULL && fixed->facts.endpoint_id == body->endpoint_id
                                : fixed == NULL));
    const struct rj_socket *socket = socket_on(endpoint, body->path);
    RJ_EXPECT(restorer, !rj_address_is_set(&body->address) || socket != NULL);
    struct rj_destination_facts facts = {
        .id = body->id,
        .client_id = body->client_id,
        .endpoint_id = body->endpoint_id,
        .address = body->address,
        .path = socket != NULL ? body->path : RJ_PATH_KERNEL,
        .name = {.port = (uint16_t)body->named_port, .address = body->named_address},
    };
    memcpy(facts.name.host, host.bytes, (size_t)host.length);
    if (fixed != NULL) {
        rj_destinations_move(destinations, fixed, &facts.address, facts.path);
        return RJ_STEP_DONE;
    }
    RJ_REQUIRE(rj_destinations_need_room(destinations, &restorer->task));
    rj_destinations_add(destinations, &facts);
    return RJ_STEP_DONE;
}

enum rj_step rj_restore_receive_endpoint(struct rj_restorer *restorer)
{
    struct rj_receive_endpoints *endpoints = &restorer->resources->receive_endpoints;
    int64_t receiver_id = restorer->record.body.endpoint.receiver_id;
    struct rj_udp_channel channel;
    RJ_EXPECT(restorer, receiver_id > 0 && receiver_id < INT64_MAX);
    RJ_REQUIRE(read_channel(restorer, RJ_USE_SUBSCRIPTION, &channel));
    RJ_REQUIRE(prepare_endpoint(restorer, &endpoints->all, &channel));
    int64_t next_receiver_id = endpoints->next_receiver_id;
    endpoints->next_receiver_id = receiver_id;
    hold(restorer, rj_receive_endpoints_add(endpoints, &restorer->task, &channel));
    endpoints->next_receiver_id = next_receiver_id;
    return RJ_STEP_DONE;
}

enum rj_step rj_restore_transport(struct rj_restorer *restorer)
{
    const struct rj_endpoint_record *body = &restorer->record.body.endpoint;
    struct rj_receive_endpoints *endpoints = &restorer->resources->receive_endpoints;
    struct rj_endpoint *endpoint = rj_endpoints_find(&endpoints->all, body->id);
    struct rj_udp_channel channel;
    RJ_EXPECT(restorer, endpoint != NULL && body->transport_id > endpoints->last_transport_id &&
                            body->transport_id < INT64_MAX / 2);
    bool is_manual = rj_endpoint_uri(endpoint)->control_mode == RJ_CONTROL_MANUAL;
    RJ_REQUIRE(read_channel(restorer, is_manual ? RJ_USE_RECEIVE_DESTINATION : RJ_USE_SUBSCRIPTION,
                            &channel));
    endpoints->last_transport_id = body->transport_id - 1;
    RJ_REQUIRE(rj_transports_add(endpoints, endpoint, &restorer->task, &channel,
                                 &endpoint->facts.creator));
    return show_last_socket(endpoint);
}
