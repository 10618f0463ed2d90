#include "tests/unit/net/rig.h"

#include <stdio.h>

#include <rte_mbuf.h>

#include "dpdk_driver/base/allocate.h"

#define POOL_SIZE 2047
#define KERNEL_POOL_SIZE 63

static const int paths[] = {0, 1, RJ_PATH_KERNEL};
static struct rte_mbuf *taken[POOL_SIZE];
static unsigned taken_count;

static uint16_t mock_receive(struct rj_port *port, struct rte_mbuf **packets, uint16_t most)
{
    struct mock_port *mock = (struct mock_port *)port;
    int count = (int)rj_min(most, mock->arriving_count);
    for (int index = 0; index < mock->arriving_count; index++) {
        *(index < count ? &packets[index] : &mock->arriving[index - count]) = mock->arriving[index];
    }
    mock->arriving_count -= count;
    return (uint16_t)count;
}

static uint16_t mock_transmit(struct rj_port *port, uint16_t queue, struct rte_mbuf **packets,
                              uint16_t count)
{
    struct mock_port *mock = (struct mock_port *)port;
    assert_true(queue < port->transmit_queues);
    uint16_t accepted = (uint16_t)rj_min(count, mock->transmit_room);
    mock->transmit_room -= accepted;
    for (int index = 0; index < accepted; index++) {
        struct rte_mbuf *packet = packets[index];
        assert_int_equal(rte_mbuf_refcnt_read(packet), 1);
        assert_int_equal(packet->pkt_len, packet->data_len);
        assert_true(packet->data_off + packet->data_len <= packet->buf_len);
        assert_true(packet->ol_flags == 0 || (packet->l2_len == AT_IP && packet->l3_len == 20));
        struct frame *frame = &mock->sent[mock->sent_count++ % RIG_MOST_FRAMES];
        *frame = (struct frame){packet->data_len, packet->ol_flags, .queue = queue};
        memcpy(frame->bytes, rte_pktmbuf_mtod(packet, void *),
               (size_t)rj_min(packet->data_len, LONGEST_FRAME));
        mock->last_note = *(struct rj_packet_note *)rte_mbuf_to_priv(packet);
        /* Whoever has it next must not count on zeros. */
        memset(packet->buf_addr, 0xa5, RTE_PKTMBUF_HEADROOM + RJ_CACHE_LINE);
        rte_pktmbuf_free(packet);
    }
    return accepted;
}

static struct mock_port *create_port(int path)
{
    static const struct rj_port_operations operations = {mock_receive, mock_transmit};
    struct mock_port *mock = RJ_NEW(struct mock_port);
    char name[16];
    snprintf(name, sizeof(name), "mock%d", path);
    bool is_kernel = path == RJ_PATH_KERNEL;
    mock->port = (struct rj_port){
        .operations = &operations,
        .pool = rte_pktmbuf_pool_create(name, is_kernel ? KERNEL_POOL_SIZE : POOL_SIZE, 0,
                                        RJ_CACHE_LINE,
                                        is_kernel ? UINT16_MAX : RTE_MBUF_DEFAULT_BUF_SIZE, -1),
        .transmit_queues = RJ_PORT_MOST_QUEUES,
        .mtu = 1500,
        .link_epoch = !is_kernel,
    };
    assert_non_null(mock->port.pool);
    wire_put(mock->port.mac, 6, wire_mac(IP(10, 0, path, 1)));
    mock->transmit_room = RIG_ENDLESS;
    return mock;
}

int rig_set_up(void **state)
{
    struct rig *rig = RJ_NEW(struct rig);
    rig->now.ns = 1000 * RJ_SECOND;
    rig->config = (struct rj_net_config){.socket_limit = 256, .neighbour_limit = 32, .seed = 7};
    for (size_t index = 0; index < RJ_COUNT_OF(paths); index++) {
        int id = paths[index];
        rig->ports[id] = create_port(id);
        struct rj_net_path *path = &rig->config.paths[id];
        path->port = &rig->ports[id]->port;
        path->counters = rig->ports[id]->counters;
    }
    rig->config.interfaces = &rig->interfaces;
    for (uint8_t id = 0; id < 2; id++) {
        struct rj_interface *interface = &rig->interfaces.entries[rig->interfaces.count++];
        *interface = (struct rj_interface){
            .path = id,
            .address_count = 1,
            .addresses = {{htonl(IP(10, 0, id, 1)), 24}},
            .neighbour_count = 1,
            .neighbours = {{htonl(IP(10, 0, id, 9))}},
        };
        wire_put(interface->neighbours[0].mac, 6, wire_mac(IP(10, 0, id, 9)));
        rig->interfaces.arp_rates[id] = 1000;
    }
    for (int agent = 0; agent < RJ_NET_AGENT_COUNT; agent++) {
        rig->config.journals[agent] = rj_journal_create(NULL);
    }
    *state = rig;
    return 0;
}

int rig_tear_down(void **state)
{
    struct rig *rig = *state;
    rig_refill_pool();
    rj_net_destroy(rig->net);
    unsigned missing = 0;
    for (size_t index = 0; index < RJ_COUNT_OF(paths); index++) {
        struct mock_port *mock = rig->ports[paths[index]];
        rte_pktmbuf_free_bulk(mock->arriving, (unsigned)mock->arriving_count);
        missing += rig_mbufs_in_use(rig, paths[index]);
        rte_mempool_free(mock->port.pool);
        free(mock);
    }
    for (int agent = 0; agent < RJ_NET_AGENT_COUNT; agent++) {
        rj_journal_destroy(rig->config.journals[agent]);
    }
    free(rig);
    assert_int_equal(missing, 0);
    return 0;
}

void rig_create(struct rig *rig)
{
    struct rj_fault fault;
    rig->net = rj_net_create(&rig->config, &fault);
    assert_non_null(rig->net);
    for (enum rj_net_agent_id id = 0; id < RJ_NET_AGENT_COUNT; id++) {
        rig->agents[id] = rj_net_agent_of(rig->net, id);
    }
}

struct rig *rig_start(void **state)
{
    struct rig *rig = *state;
    rig_create(rig);
    rig_advance(rig, 2100);
    rig_forget(rig);
    return rig;
}

static int cycle(struct rig *rig, enum rj_net_agent_id agent)
{
    const struct rj_datagram *datagrams;
    int count = rj_net_receive(rig->agents[agent], rig->now, &datagrams);
    for (int index = 0; index < count; index++) {
        const struct rj_datagram *datagram = &datagrams[index];
        rig->received[agent][rig->received_count[agent]++ % RIG_MOST_RECEIVED] = (struct received){
            *datagram, memcmp(datagram->payload, wire_pattern(), (size_t)datagram->length) == 0};
    }
    return count + rj_net_flush(rig->agents[agent], rig->now);
}

void rig_cycle_agent(struct rig *rig, enum rj_net_agent_id agent)
{
    cycle(rig, agent);
}

void rig_settle(struct rig *rig)
{
    for (int work = 1; work > 0;) {
        work = 0;
        for (enum rj_net_agent_id agent = 0; agent < RJ_NET_AGENT_COUNT; agent++) {
            work += cycle(rig, agent);
        }
        for (size_t index = 0; index < RJ_COUNT_OF(paths); index++) {
            work += rig->ports[paths[index]]->arriving_count;
        }
    }
}

void rig_advance(struct rig *rig, int64_t milliseconds)
{
    for (; milliseconds > 0; milliseconds--) {
        rig->now.ns += RJ_MILLISECOND;
        rig_settle(rig);
    }
}

void rig_forget(struct rig *rig)
{
    for (size_t index = 0; index < RJ_COUNT_OF(paths); index++) {
        rig->ports[paths[index]]->sent_count = 0;
    }
    memset(rig->received_count, 0, sizeof(rig->received_count));
}

struct rj_socket rig_socket(struct rig *rig, enum rj_net_agent_id agent, int path, uint16_t port,
                            uint32_t group)
{
    struct rj_socket socket = {
        .index = rig->socket_count++,
        .generation = 1,
        .agent = agent,
        .path = path,
        .local = rj_address_ipv4(0, port),
    };
    if (group != 0) {
        socket.group = rj_address_ipv4(htonl(group), port);
    }
    rj_net_attach(rig->net, &socket, 100 + (uint64_t)socket.index, rig->now);
    return socket;
}

struct rj_udp_route rig_route(struct rig *rig, const struct rj_socket *socket, uint32_t address,
                              uint16_t port)
{
    struct rj_address remote = rj_address_ipv4(htonl(address), port);
    struct rj_udp_route route;
    rj_udp_route_init(rig->agents[socket->agent], &route, socket, &remote);
    return route;
}

struct rj_udp_route rig_sender_route(struct rig *rig, int path, uint32_t address)
{
    struct rj_socket socket = rig_socket(rig, RJ_NET_SENDER, path, 3000, 0);
    return rig_route(rig, &socket, address, 4000);
}

void rig_send(struct rig *rig, struct rj_udp_route *route, int32_t length)
{
    assert_true(rj_net_send(rig->agents[RJ_NET_SENDER], route, wire_pattern(), length));
}

struct rj_packet_note *rig_queue(struct rig *rig, int path, const struct frame *frame)
{
    struct mock_port *mock = rig->ports[path];
    struct rte_mbuf *packet = rte_pktmbuf_alloc(mock->port.pool);
    assert_non_null(packet);
    packet->data_len = (uint16_t)frame->length;
    packet->pkt_len = packet->data_len;
    /* All of it, so that a frame cut short is followed by what would make it look whole. */
    memcpy(rte_pktmbuf_mtod(packet, void *), frame->bytes, sizeof(frame->bytes));
    packet->ol_flags = frame->flags;
    packet->vlan_tci = frame->stripped_tag;
    mock->arriving[mock->arriving_count++] = packet;
    return memset(rte_mbuf_to_priv(packet), 0, sizeof(struct rj_packet_note));
}

void rig_arrive(struct rig *rig, struct frame frame)
{
    rig_queue(rig, 0, &frame);
    rig_settle(rig);
}

int64_t rig_counter(const struct rig *rig, int path, enum rj_port_counter counter)
{
    return rj_counter_get(&rig->ports[path]->counters[counter]);
}

void rig_check_warning(struct rig *rig, enum rj_net_agent_id agent, const char *fragment)
{
    struct rj_journal_line line;
    assert_true(rj_journal_read(rig->config.journals[agent], &line));
    assert_contains(line.text, fragment);
    assert_false(rj_journal_read(rig->config.journals[agent], &line));
}

void rig_empty_pool(struct rig *rig, int path, unsigned left)
{
    struct rte_mempool *pool = rig->ports[path]->port.pool;
    taken_count = rte_mempool_avail_count(pool) - left;
    assert_int_equal(rte_pktmbuf_alloc_bulk(pool, taken, taken_count), 0);
}

void rig_refill_pool(void)
{
    rte_pktmbuf_free_bulk(taken, taken_count);
    taken_count = 0;
}

unsigned rig_mbufs_in_use(const struct rig *rig, int path)
{
    return rte_mempool_in_use_count(rig->ports[path]->port.pool);
}

const struct mbuf_flags mbuf_flags = {
    .offload_ipv4 = RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_IP_CKSUM,
    .offload_udp = RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_UDP_CKSUM,
    .checksums_good = RTE_MBUF_F_RX_IP_CKSUM_GOOD | RTE_MBUF_F_RX_L4_CKSUM_GOOD,
    .checksums_bad = RTE_MBUF_F_RX_IP_CKSUM_BAD | RTE_MBUF_F_RX_L4_CKSUM_BAD,
    .udp_checksum_left_out = RTE_MBUF_F_RX_L4_CKSUM_NONE,
    .vlan_stripped = RTE_MBUF_F_RX_VLAN | RTE_MBUF_F_RX_VLAN_STRIPPED,
};
