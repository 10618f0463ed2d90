#include "dpdk_driver/conductor/lookups.h"

#include "dpdk_driver/conductor/needs.h"
#include "dpdk_driver/conductor/report.h"
#include "dpdk_driver/conductor/send_endpoint.h"

static void note_move(struct rj_conductor *conductor, const struct rj_host_port *name,
                      const struct rj_address *address)
{
    rj_conductor_count(conductor, RJ_SYSTEM_RESOLUTION_CHANGES);
    rj_journal_write(conductor->journal, RJ_SEVERITY_INFO, "%s is now at %s", name->host,
                     rj_address_format(address).text);
}

static enum rj_step follow_target(struct rj_conductor *conductor, struct rj_task *task,
                                  struct rj_target *target)
{
    struct rj_endpoint *endpoint = target->endpoint;
    struct rj_address address;
    int32_t path;
    RJ_REQUIRE(rj_need_name(conductor, task, RJ_NEED_ENDPOINT_NAME, &target->name, &address));
    if (rj_address_equal(&address, &target->address)) {
        return RJ_STEP_DONE;
    }
    RJ_REQUIRE(rj_need_way_to(conductor, task, endpoint, &address, &path));
    if (endpoint->channel.control_mode != RJ_CONTROL_MANUAL) {
        endpoint->addresses.endpoint = address;
    }
    note_move(conductor, &target->name, &address);
    rj_target_aim(conductor, target, &address, path);
    return RJ_STEP_DONE;
}

static enum rj_step follow_control(struct rj_conductor *conductor, struct rj_task *task,
                                   struct rj_endpoint *endpoint,
                                   struct rj_endpoint_socket *transport)
{
    struct rj_address address;
    RJ_REQUIRE(
        rj_need_name(conductor, task, RJ_NEED_CONTROL_NAME, &transport->control_name, &address));
    if (rj_address_equal(&address, &transport->control)) {
        return RJ_STEP_DONE;
    }
    if (address.family != transport->socket.local.family) {
        return rj_refuse(conductor, RJ_FAULT_INVALID_CHANNEL,
                         "%s has moved between IPv4 and IPv6; subscribe again",
                         transport->control_name.host);
    }
    if (endpoint->channel.control_mode != RJ_CONTROL_MANUAL) {
        endpoint->addresses.control = address;
    }
    note_move(conductor, &transport->control_name, &address);
    transport->control = address;
    rj_tell_receiver(conductor, &(struct rj_receiver_message){
                                    .kind = RJ_RECEIVE_MOVE_CONTROL,
                                    .endpoint_id = endpoint->id,
                                    .transport = {.id = transport->id, .control = address},
                                });
    return RJ_STEP_DONE;
}

/* What a message is about. All are NULL if it has been removed since. */
struct peer {
    struct rj_endpoint *endpoint;
    struct rj_target *target;
    struct rj_endpoint_socket *transport;
    bool *is_resolving;
};

static struct peer find_peer(const struct rj_conductor *conductor, int64_t endpoint_id, int64_t id)
{
    struct peer peer = {.endpoint = rj_index_get(conductor, RJ_INDEX_ENDPOINT, endpoint_id)};
    if (peer.endpoint != NULL && peer.endpoint->is_sending) {
        peer.target = rj_index_get(conductor, RJ_INDEX_TARGET, id);
        peer.is_resolving = peer.target != NULL ? &peer.target->is_resolving : NULL;
    } else if (peer.endpoint != NULL) {
        peer.transport = rj_endpoint_socket_find(peer.endpoint, id);
        peer.is_resolving = peer.transport != NULL ? &peer.transport->is_resolving : NULL;
    }
    return peer;
}

static enum rj_step follow(struct rj_conductor *conductor, struct rj_task *task)
{
    struct peer peer = find_peer(conductor, task->message.endpoint_id, task->message.id);
    if (peer.is_resolving == NULL) {
        return RJ_STEP_DONE;
    }
    enum rj_step outcome = peer.target != NULL
                               ? follow_target(conductor, task, peer.target)
                               : follow_control(conductor, task, peer.endpoint, peer.transport);
    if (outcome == RJ_STEP_FAILED) {
        rj_report_fault(conductor, &conductor->fault, "looking a name up again",
                        rj_text_of(peer.endpoint->uri));
    }
    *peer.is_resolving = outcome == RJ_STEP_WAIT;
    return outcome;
}

void rj_look_up_again(struct rj_conductor *conductor, const struct rj_conductor_message *message)
{
    struct peer peer = find_peer(conductor, message->endpoint_id, message->id);
    if (peer.is_resolving != NULL && !*peer.is_resolving) {
        rj_task_for_message(conductor, message, follow);
    }
}
