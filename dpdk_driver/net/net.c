#include "dpdk_driver/net/net.h"

#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/net/arp_queue.h"
#include "dpdk_driver/net/input.h"
#include "dpdk_driver/net/neighbours.h"
#include "dpdk_driver/net/packet.h"
#include "dpdk_driver/net/reassembly.h"
#include "dpdk_driver/net/tx_queue.h"

/* A message may hold an mbuf, and the name resolver may never come for it. */
#define AGENT_INBOX 255
#define NAMES_INBOX 63
/* Every destination may answer while the sender is still sending to the rest. Their answers may
 * take up to a quarter of the smallest pool. */
#define MOST_FEEDBACK 2047
#define FEEDBACK_SHARE 4

#define AGENT_BIT(id) ((uint8_t)(1U << (id)))

struct rj_net {
    struct rj_path paths[RJ_PATH_COUNT];
    struct rj_net_agent agents[RJ_NET_AGENT_COUNT];
    struct rj_arp_queue arp_queues[RJ_NET_AGENT_COUNT];
    struct rj_listeners listeners;
    struct rj_neighbours *neighbours;
    struct rj_input input[RJ_MAX_PORTS];
    bool has_names_socket; /* without one, that agent never runs */
    struct rj_trunks trunks;
};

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
    *path = (struct rj_path){.port = given->port, .counters = given->counters, .id = id};
    if (path->port == NULL || id == RJ_PATH_KERNEL) {
        return true;
    }
    RJ_ASSERT(net->trunks.latest->counts[id] > 0);
    net->input[id].reassembly = rj_reassembly_create(path);
    if (net->input[id].reassembly == NULL ||
        !rj_igmp_init(&net->input[id].igmp, path, config->socket_limit, rj_random_next(random))) {
        return rj_fail_memory(fault);
    }
    return check_device(path, fault);
}

static uint32_t inbox_size(const struct rj_net_agent *agent, enum rj_net_agent_id from)
{
    if (from == RJ_NET_NAMES || agent->id == RJ_NET_NAMES) {
        return NAMES_INBOX;
    }
    int64_t size = agent->id == RJ_NET_SENDER ? MOST_FEEDBACK : AGENT_INBOX;
    for (int id = 0; id < RJ_MAX_PORTS; id++) {
        if (agent->paths[id].port != NULL) {
            uint32_t pool_size = agent->paths[id].port->pool->size;
            size = rj_min(size, (int64_t)(rte_align32prevpow2(pool_size + 1) / FEEDBACK_SHARE) - 1);
        }
    }
    return (uint32_t)rj_max(size, AGENT_INBOX);
}

/* Every message goes to or from the receiver. */
static bool init_inboxes(struct rj_net_agent *agent, bool agents_share_thread)
{
    for (enum rj_net_agent_id from = 0; from < RJ_NET_AGENT_COUNT; from++) {
        bool is_with_names = from == RJ_NET_NAMES || agent->id == RJ_NET_NAMES;
        if (from != RJ_NET_RECEIVER && agent->id != RJ_NET_RECEIVER) {
            continue;
        }
        agent->inboxes[from] =
            rj_queue_create(sizeof(struct rj_net_message), inbox_size(agent, from), RJ_ONE_WRITER);
        if (agent->inboxes[from] == NULL) {
            return false;
        }
        if (from == agent->id || (agents_share_thread && !is_with_names)) {
            agent->same_thread |= AGENT_BIT(from);
        } else if (from != RJ_NET_NAMES) {
            agent->always_watched |= AGENT_BIT(from);
        }
    }
    agent->watched_inboxes = agent->always_watched;
    return true;
}

static bool init_agent(struct rj_net *net, enum rj_net_agent_id id,
                       const struct rj_net_config *config, struct rj_random *random)
{
    struct rj_net_agent *agent = &net->agents[id];
    agent->paths = net->paths;
    agent->listeners = &net->listeners;
    agent->neighbours = net->neighbours;
    agent->agents = net->agents;
    agent->trunks = &net->trunks;
    agent->edition = net->trunks.latest;
    agent->input = id == RJ_NET_RECEIVER ? net->input : NULL;
    agent->arp_queue = &net->arp_queues[id];
    agent->id = id;
    agent->checksummer = *rj_checksummer(0);
    agent->generation = net->neighbours->generation;
    agent->journal = config->journals[id];
    /* The sender has the odd ids, and the other two share the even ones. */
    agent->ip_id = (uint16_t)(rj_random_next(random) * 4 + id);
    agent->ip_id_step = id == RJ_NET_SENDER ? 2 : 4;
    rj_tx_queue_init(agent, RJ_TX_QUEUE_LOCAL, config->agents_share_thread);
    uint16_t paths = 0;
    for (int path = 0; path < RJ_PATH_COUNT; path++) {
        if (net->paths[path].port != NULL) {
            rj_tx_queue_init(agent, path, config->agents_share_thread);
            paths |= (uint16_t)(1U << path);
        }
    }
    agent->polled_paths = id == RJ_NET_RECEIVER ? paths : 0;
    return init_inboxes(agent, config->agents_share_thread);
}

struct rj_net *rj_net_create(const struct rj_net_config *config, struct rj_fault *fault)
{
    struct rj_net *net = rj_allocate_lines(sizeof(*net));
    if (net == NULL) {
        rj_fail_memory(fault);
        return NULL;
    }
    struct rj_random random = {config->seed};
    rj_trunks_publish(&net->trunks, config->interfaces);
    net->neighbours =
        rj_neighbours_create(config->neighbour_limit, config->neighbour_rows, config->seed);
    bool is_sound =
        (net->neighbours != NULL && rj_listeners_init(&net->listeners, config->socket_limit)) ||
        rj_fail_memory(fault);
    for (uint8_t id = 0; is_sound && id < RJ_PATH_COUNT; id++) {
        is_sound = init_path(net, id, config, &random, fault);
    }
    for (enum rj_net_agent_id id = 0; is_sound && id < RJ_NET_AGENT_COUNT; id++) {
        is_sound = init_agent(net, id, config, &random) || rj_fail_memory(fault);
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
    rte_pktmbuf_free_bulk(agent->datagram_mbufs, (unsigned)agent->datagram_count);
}

void rj_net_destroy(struct rj_net *net)
{
    if (net == NULL) {
        return;
    }
    for (int id = 0; id < RJ_NET_AGENT_COUNT; id++) {
        destroy_agent(&net->agents[id]);
        for (int32_t index = 0; index < net->arp_queues[id].count; index++) {
            rte_pktmbuf_free(net->arp_queues[id].packets[index].packet);
        }
    }
    for (int id = 0; id < RJ_MAX_PORTS; id++) {
        rj_igmp_destroy(&net->input[id].igmp);
        rj_reassembly_destroy(net->input[id].reassembly);
    }
    rj_neighbours_destroy(net->neighbours);
    rj_listeners_destroy(&net->listeners);
    free(net);
}

struct rj_net_agent *rj_net_agent_of(struct rj_net *net, enum rj_net_agent_id id)
{
    return &net->agents[id];
}

void rj_net_set_tap(struct rj_net *net, struct rj_tap *tap)
{
    for (int id = 0; id < RJ_NET_AGENT_COUNT; id++) {
        rj_store_release(&net->agents[id].tap, tap);
    }
}

bool rj_net_has_settled(const struct rj_net *net)
{
    bool has_settled = true;
    for (int id = 0; id < RJ_NET_AGENT_COUNT; id++) {
        /* Pairs with the release in rj_net_follow_trunks(). */
        has_settled &= (id == RJ_NET_NAMES && !rj_load_relaxed(&net->has_names_socket)) ||
                       rj_load_acquire(&net->agents[id].edition) == net->trunks.latest;
    }
    return has_settled;
}

void rj_net_set_interfaces(struct rj_net *net, const struct rj_interfaces *interfaces)
{
    RJ_ASSERT(rj_net_has_settled(net));
    rj_trunks_publish(&net->trunks, interfaces);
}

static void remove_listener(struct rj_net *net, struct rj_listener *listener)
{
    rj_listeners_remove(&net->listeners, listener);
    if (listener->group != 0) {
        rj_igmp_leave(&net->input[listener->path].igmp, &net->agents[RJ_NET_RECEIVER],
                      rj_link_of_key(listener->key).vlan, listener->group, &listener->sources);
    }
}

void rj_net_attach(struct rj_net *net, const struct rj_socket *socket, uint64_t tag,
                   struct rj_now now)
{
    struct rj_net_agent *agent = &net->agents[RJ_NET_RECEIVER];
    agent->now_ns = now.ns;
    rj_net_follow_trunks(agent);
    if (socket->agent == RJ_NET_NAMES) {
        rj_store_relaxed(&net->has_names_socket, true);
    }
    struct rj_listener *earlier = rj_listeners_at(&net->listeners, socket->index);
    if (earlier != NULL) {
        remove_listener(net, earlier);
    }
    rj_listeners_add(&net->listeners, socket, tag);
    if (socket->path != RJ_PATH_KERNEL && socket->group.ipv4 != 0) {
        rj_igmp_join(&net->input[socket->path].igmp, agent, socket->vlan, socket->group.ipv4,
                     &socket->sources);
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
