/* A bound UDP port as plain data, on a DPDK port or in the kernel, and what arrives on one. */
#pragma once

#include "dpdk_driver/base/address.h"

/* A path is the way out of the driver: a DPDK port's number in the settings, or the kernel. */
#define RJ_MAX_PORTS 8
#define RJ_PATH_KERNEL RJ_MAX_PORTS
#define RJ_PATH_COUNT (RJ_MAX_PORTS + 1)

/* An interface is one VLAN of a DPDK port, or its untagged traffic; see net/interface.h. */
#define RJ_MAX_INTERFACES 64 /* of all ports together */
#define RJ_MAX_ADDRESSES 8   /* of one interface */

/* The agents that use the network; see net/net.h. */
enum rj_net_agent_id {
    RJ_NET_RECEIVER,
    RJ_NET_SENDER,
    RJ_NET_NAMES, /* the driver-to-driver name resolver */
    RJ_NET_AGENT_COUNT,
};

struct rj_socket_request {
    enum rj_net_agent_id agent; /* who sends from it, and reads what arrives */
    int32_t path;               /* as chosen by rj_binder_route() */
    /* The address may be a wildcard and the port 0. For multicast: the interface, and the port to
     * send from. A receiver gives the group's port. */
    struct rj_address local;
    struct rj_address group;   /* the multicast group and port to listen to; unset for unicast */
    struct rj_address peer;    /* for a sender to one unicast address, that address; else unset */
    struct rj_sources sources; /* of the group */
    bool uses_port_range; /* a port of 0 comes from this agent's wildcard range, if one is set */
    bool has_control; /* for a receiver: it hears from one control address, and so on one path */
    bool wants_timestamps;
    uint8_t ttl;         /* for multicast; 0 means 1 */
    int32_t send_buffer; /* the kernel's buffers; 0 leaves the system's default */
    int32_t receive_buffer;
};

struct rj_socket {
    int32_t index;       /* below ramjet.limit.sockets; used again after a close */
    uint32_t generation; /* tells the users of one index apart */
    enum rj_net_agent_id agent;
    int32_t path;
    struct rj_address local;  /* with the real port; the address is a wildcard if that was asked */
    struct rj_address source; /* what the request's peer sees in place of a wildcard; or unset */
    struct rj_address group;
    struct rj_sources sources;
    /* On a DPDK port: the address that it sends from and listens to, and that address's VLAN. With
     * 0, a unicast socket has all of the port's addresses, and each peer's route chooses one. */
    uint32_t interface;
    uint16_t vlan;
    uint8_t ttl;
    /* A wildcard address that waits for unknown peers listens beyond its `path`: on every DPDK
     * port where no other socket has its UDP port, and in the kernel if that could bind it too. */
    bool is_on_every_port;
    bool is_in_kernel;
    int32_t max_payload;     /* the longest datagram that it can send */
    int32_t receive_packets; /* the size of its port's RX ring, or 0 in the kernel */
};

struct rj_datagram {
    const uint8_t *payload; /* at any alignment */
    int32_t length;
    struct rj_address source;
    uint64_t tag;     /* as given to rj_net_attach() for the socket that it came to */
    int64_t epoch_ns; /* when the device or kernel received it, or 0 */
};
