/* UDP for the agents, over any mix of DPDK ports and the kernel side path.
 *
 * Each agent has an rj_net_agent, which only its thread uses. The receiver reads every port, speaks
 * ARP, ICMP and IGMP, and hands the other agents what is theirs. Nothing here reads a clock, waits
 * or uses the heap once it is created. */
#pragma once

#include "dpdk_driver/base/journal.h"
#include "dpdk_driver/base/now.h"
#include "dpdk_driver/base/traffic.h"
#include "dpdk_driver/net/interface.h"
#include "shm/fault.h"

struct rj_port;
struct rj_net;
struct rj_net_agent;
union rj_neighbour_row;

struct rj_net_path {
    struct rj_port *port;        /* NULL if there is no such path */
    struct rj_counter *counters; /* RJ_PORT_COUNTER_COUNT of them, in a row */
};

struct rj_net_config {
    struct rj_net_path paths[RJ_PATH_COUNT];
    const struct rj_interfaces *interfaces; /* it is copied */
    int32_t socket_limit;
    int32_t neighbour_limit;
    /* Where tools see the ARP table: neighbour_limit rows for each agent. It may be NULL. */
    union rj_neighbour_row *neighbour_rows;
    /* The sender and the receiver run on one thread, so they can share a TX queue directly. */
    bool agents_share_thread;
    uint64_t seed;
    /* Each agent's warnings, all of which mean that traffic is being lost. Any may be NULL. */
    struct rj_journal *journals[RJ_NET_AGENT_COUNT];
};

/* The ports outlive the net. */
struct rj_net *rj_net_create(const struct rj_net_config *config, struct rj_fault *fault);

/* Frees every mbuf that it holds. No agent may be in use. */
void rj_net_destroy(struct rj_net *net);

struct rj_net_agent *rj_net_agent_of(struct rj_net *net, enum rj_net_agent_id id);

/* On one thread at a time, while the agents run: replaces the interfaces. The net must have
 * settled, which it does once each agent has run a millisecond after the last change.
 *
 * Every port keeps an interface, and each socket's `interface` stays on its VLAN. A socket for a
 * new address may be attached at once. Routes follow by themselves. */
void rj_net_set_interfaces(struct rj_net *net, const struct rj_interfaces *interfaces);
bool rj_net_has_settled(const struct rj_net *net);

/* On the receiver's thread: start and stop delivering a socket's datagrams, marked with `tag`, to
 * its agent, and join or leave its group. Another agent may still get a few after a detach. */
void rj_net_attach(struct rj_net *net, const struct rj_socket *socket, uint64_t tag,
                   struct rj_now now);
void rj_net_detach(struct rj_net *net, const struct rj_socket *socket, struct rj_now now);

/* Takes a burst of datagrams whose lengths and checksums are sound, and runs the agent's timers.
 * They stay valid until rj_net_flush(). Call it at the start of every duty cycle. */
int rj_net_receive(struct rj_net_agent *agent, struct rj_now now,
                   const struct rj_datagram **datagrams);

/* The way from one socket to one remote address. Plain data: it needs no release. */
struct rj_udp_route {
    struct rj_address remote;
    int32_t path;
    /* The rest is net's own. */
    _Alignas(8) uint8_t opaque[104];
};

void rj_udp_route_init(struct rj_net_agent *agent, struct rj_udp_route *route,
                       const struct rj_socket *socket, const struct rj_address *remote);

/* False while the route's port is behind with what it was given. New data should then wait. A port
 * whose link is down, or that has taken nothing for 100 ms, is ready: it drops what it is given. */
bool rj_net_is_ready(const struct rj_net_agent *agent, const struct rj_udp_route *route);

/* Copies a datagram into the agent's next burst. False if there was no mbuf or no room for it, or
 * if it is longer than the socket's max_payload. One that is taken may still be lost, as on any
 * network: its next hop may never answer, say. */
bool rj_net_send(struct rj_net_agent *agent, struct rj_udp_route *route, const void *payload,
                 int32_t length);

/* For the sender, once in a duty cycle at most. Between the begin and the end, what is sent has the
 * class that was last given, which must come before the first send and stay valid. It is marked,
 * takes its priority's TX queue, and is not ready until its path's line admits it; see line.h. */
void rj_net_begin_classes(struct rj_net_agent *agent);
void rj_net_use_class(struct rj_net_agent *agent, const struct rj_traffic_class *traffic);
void rj_net_end_classes(struct rj_net_agent *agent);
void rj_net_set_lines(struct rj_net_agent *agent, const struct rj_lines_config *config);

/* Whether it is the line that keeps a route from being ready. Its turn is then sure to come. */
bool rj_net_is_pacing(const struct rj_net_agent *agent, const struct rj_udp_route *route);

/* Ends a duty cycle: transmits what was sent. What a port does not
 * take is kept, in order, for the next time. Returns the number of packets moved. */
int rj_net_flush(struct rj_net_agent *agent, struct rj_now now);

/* Warns, at most once a second, that `things` from the network are being refused by a setting. */
void rj_net_warn_of_limit(struct rj_net_agent *agent, const char *things, const char *setting);
