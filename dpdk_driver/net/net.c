#include "dpdk_driver/net/net.h"

#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/net/frame.h"
#include "dpdk_driver/net/lane.h"
#include "dpdk_driver/net/reassembly.h"

/* A letter may hold an mbuf, and the names lane may never come for it. */
#define AGENT_MAILBOX 255
#define NAMES_MAILBOX 63

#define LANE_BIT(id) ((uint8_t)(1U << (id)))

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
    rj_igmp_init(&net->stations[id].igmp, path, config->socket_limit, rj_random_next(random));
    net->stations[id].reassembly = rj_reassembly_create(path);
    return check_device(path, fault);
}

/* All post goes to or from the receiver's lane. */
static void init_mailboxes(struct rj_lane *lane, bool agents_share_thread)
{
    for (enum rj_lane_id from = 0; from < RJ_LANE_COUNT; from++) {
        bool is_with_names = from == RJ_LANE_NAMES || lane->id == RJ_LANE_NAMES;
        if (from != RJ_LANE_RECEIVER && lane->id != RJ_LANE_RECEIVER) {
            continue;
        }
        lane->mailboxes[from] = rj_queue_create(
            sizeof(struct rj_letter), is_with_names ? NAMES_MAILBOX : AGENT_MAILBOX, RJ_ONE_WRITER);
        if (from == lane->id || (agents_share_thread && !is_with_names)) {
            lane->thread_mates |= LANE_BIT(from);
        } else if (from != RJ_LANE_NAMES) {
            lane->always_watched |= LANE_BIT(from);
        }
    }
    lane->watched_mailboxes = lane->always_watched;
}

static void init_lane(struct rj_net *net, enum rj_lane_id id, const struct rj_net_config *config,
                      struct rj_random *random)
{
    struct rj_lane *lane = &net->lanes[id];
    lane->net = net;
    lane->id = id;
    lane->checksummer = *rj_checksummer(0);
    lane->generation = 1;
    lane->journal = config->journals[id];
    /* The sender has the odd ids, and the other two share the even ones. */
    lane->ip_id = (uint16_t)(rj_random_next(random) * 4 + id);
    lane->ip_id_step = id == RJ_LANE_SENDER ? 2 : 4;
    init_mailboxes(lane, config->agents_share_thread);
    rj_outlet_init(lane, RJ_OUTLET_LOCAL, config->agents_share_thread);
    uint16_t paths = 0;
    for (int path = 0; path < RJ_PATH_COUNT; path++) {
        if (net->paths[path].port != NULL) {
            rj_outlet_init(lane, path, config->agents_share_thread);
            paths |= (uint16_t)(1U << path);
        }
    }
    lane->polled_paths = id == RJ_LANE_RECEIVER ? paths : 0;
    lane->device_paths = paths & (uint16_t) ~(1U << RJ_PATH_KERNEL);
    if (config->neighbour_rows != NULL) {
        lane->neighbours.rows =
            config->neighbour_rows + (size_t)id * (size_t)config->neighbour_limit;
    }
    if (lane->device_paths != 0) {
        rj_neighbours_init(&lane->neighbours, config->neighbour_limit, rj_random_next(random));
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
    for (enum rj_lane_id id = 0; is_sound && id < RJ_LANE_COUNT; id++) {
        init_lane(net, id, config, &random);
    }
    if (!is_sound) {
        rj_net_destroy(net);
        return NULL;
    }
    return net;
}

static void destroy_lane(struct rj_lane *lane)
{
    for (int from = 0; from < RJ_LANE_COUNT; from++) {
        struct rj_letter letter;
        while (lane->mailboxes[from] != NULL && rj_queue_pop(lane->mailboxes[from], &letter)) {
            rte_pktmbuf_free(letter.packet);
        }
        rj_queue_destroy(lane->mailboxes[from]);
    }
    for (int index = 0; index < RJ_OUTLET_COUNT; index++) {
        rj_outlet_destroy(&lane->outlets[index]);
    }
    rte_pktmbuf_free_bulk(lane->carriers, (unsigned)lane->datagram_count);
    rj_neighbours_destroy(&lane->neighbours);
}

void rj_net_destroy(struct rj_net *net)
{
    if (net == NULL) {
        return;
    }
    for (int id = 0; id < RJ_LANE_COUNT; id++) {
        destroy_lane(&net->lanes[id]);
    }
    for (int id = 0; id < RJ_MAX_PORTS; id++) {
        rj_igmp_destroy(&net->stations[id].igmp);
        rj_reassembly_destroy(net->stations[id].reassembly);
    }
    rj_listeners_destroy(&net->listeners);
    free(net);
}

struct rj_lane *rj_net_lane(struct rj_net *net, enum rj_lane_id id)
{
    return &net->lanes[id];
}

static void remove_listener(struct rj_net *net, struct rj_listener *listener)
{
    rj_listeners_remove(&net->listeners, listener);
    if (listener->group != 0) {
        rj_igmp_leave(&net->stations[listener->path].igmp, &net->lanes[RJ_LANE_RECEIVER],
                      listener->group);
    }
}

void rj_net_attach(struct rj_net *net, const struct rj_socket *socket, uint64_t tag,
                   struct rj_now now)
{
    struct rj_lane *lane = &net->lanes[RJ_LANE_RECEIVER];
    lane->now_ns = now.ns;
    struct rj_listener *earlier = rj_listeners_at(&net->listeners, socket->index);
    if (earlier != NULL) {
        remove_listener(net, earlier);
    }
    rj_listeners_add(&net->listeners, &net->paths[socket->path], socket, tag);
    if (socket->path != RJ_PATH_KERNEL && socket->group.ipv4 != 0) {
        rj_igmp_join(&net->stations[socket->path].igmp, lane, socket->group.ipv4);
    }
}

void rj_net_detach(struct rj_net *net, const struct rj_socket *socket, struct rj_now now)
{
    net->lanes[RJ_LANE_RECEIVER].now_ns = now.ns;
    struct rj_listener *listener = rj_listeners_at(&net->listeners, socket->index);
    if (listener != NULL && listener->generation == socket->generation) {
        remove_listener(net, listener);
    }
}
