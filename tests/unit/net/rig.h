/* A net on mock ports and a fake clock. Port 0 is 10.0.0.1/24, and port 1 is 10.0.1.1/24; each has
 * a static entry for host 9 of its subnet. There is a kernel path too. Every test fails if it ends
 * with an mbuf missing from a pool. */
#pragma once

#include <arpa/inet.h>

#include "dpdk_driver/net/net.h"
#include "dpdk_driver/port/port.h"
#include "shm/port_counters.h"
#include "tests/support/check.h"
#include "tests/unit/net/groups.h"
#include "tests/unit/net/wire.h"

#define OURS IP(10, 0, 0, 1)
#define OURS_ON_PORT_1 IP(10, 0, 1, 1)
#define PEER IP(10, 0, 0, 2)
#define STATIC_PEER IP(10, 0, 0, 9)
#define STATIC_PEER_ON_PORT_1 IP(10, 0, 1, 9)

#define RIG_MOST_FRAMES 2048
#define RIG_MOST_RECEIVED 1024
#define RIG_ENDLESS INT32_MAX

struct mock_port {
    struct rj_port port;
    struct rj_counter counters[RJ_PORT_COUNTER_COUNT];
    int transmit_room; /* the packets that it will still take */
    int sent_count;
    struct frame sent[RIG_MOST_FRAMES];
    struct rj_packet_note last_note;
    int arriving_count;
    struct rte_mbuf *arriving[RIG_MOST_FRAMES];
};

struct received {
    struct rj_datagram datagram; /* its payload is gone */
    bool is_pattern;
};

struct rig {
    struct rj_net_config config;
    struct rj_interfaces interfaces;
    struct rj_net *net;
    struct rj_net_agent *agents[RJ_NET_AGENT_COUNT];
    struct rj_now now;
    struct mock_port *ports[RJ_PATH_COUNT];
    int socket_count;
    int received_count[RJ_NET_AGENT_COUNT];
    struct received received[RJ_NET_AGENT_COUNT][RIG_MOST_RECEIVED];
};

/* A test may change `config`, `interfaces` and the ports before rig_start(). */
int rig_set_up(void **state);
int rig_tear_down(void **state);
#define RIG_TEST(name) cmocka_unit_test_setup_teardown(name, rig_set_up, rig_tear_down)

/* Creates the net, and runs it until its announcements are over and forgotten. */
struct rig *rig_start(void **state);
void rig_create(struct rig *rig);

void rig_cycle_agent(struct rig *rig, enum rj_net_agent_id agent);
/* Cycles every agent until all is quiet, with the clock standing. */
void rig_settle(struct rig *rig);
void rig_advance(struct rig *rig, int64_t milliseconds);
void rig_forget(struct rig *rig);

/* An attached socket. Its tag is 100 more than its index. `group` is 0 for unicast. */
struct rj_socket rig_socket(struct rig *rig, enum rj_net_agent_id agent, int path, uint16_t port,
                            uint32_t group);
struct rj_udp_route rig_route(struct rig *rig, const struct rj_socket *socket, uint32_t address,
                              uint16_t port);
/* From a new socket of the sender's, on port 3000, to port 4000. */
struct rj_udp_route rig_sender_route(struct rig *rig, int path, uint32_t address);

/* Sends the pattern from the sender, which must take it. */
void rig_send(struct rig *rig, struct rj_udp_route *route, int32_t length);

/* Queues a frame on a port, and returns its mbuf's note. */
struct rj_packet_note *rig_queue(struct rig *rig, int path, const struct frame *frame);
/* Queues it on port 0, and settles. */
void rig_arrive(struct rig *rig, struct frame frame);

int64_t rig_counter(const struct rig *rig, int path, enum rj_port_counter counter);

/* Asserts that the agent's journal has just one line, with this in it. */
void rig_check_warning(struct rig *rig, enum rj_net_agent_id agent, const char *fragment);

/* Takes all but `left` of the mbufs in a port's pool, until rig_refill_pool(). */
void rig_empty_pool(struct rig *rig, int path, unsigned left);
void rig_refill_pool(void);
unsigned rig_mbufs_in_use(const struct rig *rig, int path);

/* DPDK's, so that the tests need not include it. */
extern const struct mbuf_flags {
    uint64_t offload_ipv4;
    uint64_t offload_udp;
    uint64_t checksums_good;
    uint64_t checksums_bad;
    uint64_t udp_checksum_left_out;
    uint64_t vlan_stripped;
} mbuf_flags;
