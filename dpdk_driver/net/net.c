#include "dpdk_driver/net/net.h"

#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/net/agent.h"
#include "dpdk_driver/net/packet.h"
#include "dpdk_driver/net/reassembly.h"

/* A message may hold an mbuf, and the name resolver may never come for it. */
#define AGENT_INBOX 255
#define NAMES_INBOX 63

#define AGENT_BIT(id) ((uint8_t)(1U << (id)))

static bool check_device(const struct rj_path *path, struct rj_fault *fault)
{
    int mtu = path->port->mtu;
    int room = rte_pktmbuf_data_room_size(path->port->pool) - RTE_PKTMBUF_HEADROOM;
    int most = room + RJ_IP_AND_TRANSPORT_LENGTH;
    return (mtu >= RJ_LEAST_MTU && mtu <= most) ||
           rj_fail(fault, RJ_FAULT_GENERIC,
                   "port%d has an MTU of %d; set ramjet.port.%d.mtu to between %d and %d", path->id,
                   mtu, path->id, RJ_LEAST_MTU, most);
}

static bool init_path(struct rj_net *net, uint8_t id, const struct rj_net_config *config,
                      struct rj_random *random, struct rj_fault *fault)
{
    const struct rj_net_path *given = &config->paths[id];
    struct rj_path *path = &net->paths[id];
    *path = (struct rj_path){
        .port = given->port,
        .counters = given->counters,
        .id = id,
        .link_header_length = RTE_ETHER_HDR_LEN + (given->interface.vlan != 0 ? RTE_VLAN_HLEN : 0),
        .interface = given->interface,
    };
    if (path->port == NULL || id == RJ_PATH_KERNEL) {
        return true;
    }
    rj_igmp_init(&net->port_states[id].igmp, path, config->socket_limit, rj_random_next(random));
    net->port_states[id].reassembly = rj_reassembly_create(path);
    return check_device(path, fault);
}

/* All post goes to or from the receiver. */
static void init_inboxes(struct rj_net_agent *agent, bool agents_share_thread)
{
    for (enum rj_net_agent_id from = 0; from < RJ_NET_AGENT_COUNT; from++) {
        bool is_with_names = from == RJ_NET_NAMES || agent->id == RJ_NET_NAMES;
        if (from != RJ_NET_RECEIVER && agent->id != RJ_NET_RECEIVER) {
            continue;
        }
        agent->inboxes[from] =
            rj_queue_create(sizeof(struct rj_net_message),
                            is_with_names ? NAMES_INBOX : AGENT_INBOX, RJ_ONE_WRITER);
        if (from == agent->id || (agents_share_thread && !is_with_names)) {
            agent->thread_mates |= AGENT_BIT(from);
        } else if (from != RJ_NET_NAMES) {
            agent->always_watched |= AGENT_BIT(from);
        }
    }
    agent->watched_inboxes = agent->always_watched;
}

static void init_agent(struct rj_net *net, enum rj_net_agent_id id,
                       const struct rj_net_config *config, struct rj_random *random)
{
    struct rj_net_agent *agent = &net->agents[id];
    agent->net = net;
    agent->id = id;
    agent->checksummer = *rj_checksummer(0);
    agent->generation = 1;
    agent->journal = config->journals[id];
    /* The sender has the odd ids, and the other two share the even ones. */
    agent->ip_id = (uint16_t)(rj_random_next(random) * 4 + id);
    agent->ip_id_step = id == RJ_NET_SENDER ? 2 : 4;
    init_inboxes(agent, config->agents_share_thread);
    rj_tx_queue_init(agent, RJ_TX_QUEUE_LOCAL, config->agents_share_thread);
    uint16_t paths = 0;
    for (int path = 0; path < RJ_PATH_COUNT; path++) {
        if (net->paths[path].port != NULL) {
            rj_tx_queue_init(agent, path, config->agents_share_thread);
            paths |= (uint16_t)(1U << path);
        }
    }
    agent->polled_paths = id == RJ_NET_RECEIVER ? paths : 0;
    agent->device_paths = paths & (uint16_t) ~(1U << RJ_PATH_KERNEL);
    if (config->neighbour_rows != NULL) {
        agent->neighbours.rows =
            config->neighbour_rows + (size_t)id * (size_t)config->neighbour_limit;
    }
    if (agent->device_paths != 0) {
        rj_neighbours_init(&agent->neighbours, config->neighbour_limit, rj_random_next(random));
    }
}

struct rj_net *rj_net_create(const struct rj_net_config *config, struct rj_fault *fault)
{
    struct rj_net *net = rj_allocate_lines(sizeof(*net));
    struct rj_random random = {config->seed};
    rj_listeners_init(&net->listeners, config->socket_limit);
    bool is_sound = true;
    for (uint8_t id = 0; is_sound && id < RJ_PATH_COUNT; id++) {
        is_sound = init_path(net, id, config, &random, fault);
    }
    for (enum rj_net_agent_id id = 0; is_sound && id < RJ_NET_AGENT_COUNT; id++) {
        init_agent(net, id, config, &random);
    }
    if (!is_sound) {
        rj_net_destroy(net);
        return NULL;
    }
    return net;
}

static void destroy_agent(struct rj_net_agent *agent)
{
    for (int from = 0; from < RJ_NET_AGENT_COUNT; from++) {
        struct rj_net_message message;
        while (agent->inboxes[from] != NULL && rj_queue_pop(agent->inboxes[from], &message)) {
            rte_pktmbuf_free(message.packet);
        }
        rj_queue_destroy(agent->inboxes[from]);
    }
    for (int index = 0; index < RJ_TX_QUEUE_COUNT; index++) {
        rj_tx_queue_destroy(&agent->tx_queues[index]);
    }
    rte_pktmbuf_free_bulk(agent->carriers, (unsigned)agent->datagram_count);
    rj_neighbours_destroy(&agent->neighbours);
}

void rj_net_destroy(struct rj_net *net)
{
    if (net == NULL) {
        return;
    }
    for (int id = 0; id < RJ_NET_AGENT_COUNT; id++) {
        destroy_agent(&net->agents[id]);
    }
    for (int id = 0; id < RJ_MAX_PORTS; id++) {
        rj_igmp_destroy(&net->port_states[id].igmp);
        rj_reassembly_destroy(net->port_states[id].reassembly);
    }
    rj_listeners_destroy(&net->listeners);
    free(net);
}

struct rj_net_agent *rj_net_agent_of(struct rj_net *net, enum rj_net_agent_id id)
{
    return &net->agents[id];
}

static void remove_listener(struct rj_net *net, struct rj_listener *listener)
{
    rj_listeners_remove(&net->listeners, listener);
    if (listener->group != 0) {
        rj_igmp_leave(&net->port_states[listener->path].igmp, &net->agents[RJ_NET_RECEIVER],
                      listener->group);
    }
}

void rj_net_attach(struct rj_net *net, const struct rj_socket *socket, uint64_t tag,
                   struct rj_now now)
{
    struct rj_net_agent *agent = &net->agents[RJ_NET_RECEIVER];
    agent->now_ns = now.ns;
    struct rj_listener *earlier = rj_listeners_at(&net->listeners, socket->index);
    if (earlier != NULL) {
        remove_listener(net, earlier);
    }
    rj_listeners_add(&net->listeners, &net->paths[socket->path], socket, tag);
    if (socket->path != RJ_PATH_KERNEL && socket->group.ipv4 != 0) {
        rj_igmp_join(&net->port_states[socket->path].igmp, agent, socket->group.ipv4);
    }
}

void rj_net_detach(struct rj_net *net, const struct rj_socket *socket, struct rj_now now)
{
    net->agents[RJ_NET_RECEIVER].now_ns = now.ns;
    struct rj_listener *listener = rj_listeners_at(&net->listeners, socket->index);
    if (listener != NULL && listener->generation == socket->generation) {
        remove_listener(net, listener);
    }
}
