/* The counters of each path: a DPDK port, or the kernel side path. They have the type
 * RJ_COUNTER_TYPE_PORT, and a struct rj_port_counter_key. */
#pragma once

/* Keys are stored, so add at the end only. */
#define RJ_PORT_COUNTERS(X)                                            \
    X(LINK_UP, "link up")                                              \
    X(RECEIVED_DATAGRAMS, "datagrams received")                        \
    X(SENT_DATAGRAMS, "datagrams sent")                                \
    X(LOCAL_DATAGRAMS, "datagrams received from this driver")          \
    X(IGNORED_PACKETS, "packets for another host or protocol")         \
    X(MALFORMED_PACKETS, "packets dropped: malformed")                 \
    X(BAD_CHECKSUMS, "packets dropped: bad checksum")                  \
    X(NO_SOCKET_DROPS, "datagrams dropped: no socket")                 \
    X(HANDOVER_DROPS, "datagrams dropped: agent behind")               \
    X(NO_ROUTE_DROPS, "datagrams dropped: no route")                   \
    X(UNRESOLVED_DROPS, "packets dropped: no ARP answer")              \
    X(LINK_DOWN_DROPS, "packets dropped: link down")                   \
    X(STALLED_DROPS, "packets dropped: transmit stalled")              \
    X(TRANSMIT_FULL, "times transmit was full")                        \
    X(POOL_EMPTY, "sends that found no mbuf")                          \
    X(ARP_REQUESTS_SENT, "ARP requests sent")                          \
    X(ARP_REPLIES_SENT, "ARP replies sent")                            \
    X(MAC_CHANGES, "neighbour MAC changes")                            \
    X(ADDRESS_CONFLICTS, "ARP packets that claim our address")         \
    X(ECHO_REPLIES_SENT, "ICMP echo replies sent")                     \
    X(GROUPS, "multicast groups joined")                               \
    X(IGMP_QUERIES, "IGMP queries received")                           \
    X(IGMP_REPORTS_SENT, "IGMP reports and leaves sent")               \
    X(FRAGMENTED_DATAGRAMS, "datagrams sent in fragments")             \
    X(REASSEMBLED_DATAGRAMS, "datagrams reassembled")                  \
    X(REASSEMBLY_FAILURES, "datagrams dropped: reassembly failed")     \
    X(LINK_CHANGES, "link changes")                                    \
    X(LINK_SPEED, "link speed in Mbit/s")                              \
    X(DEVICE_RESETS, "device resets")                                  \
    X(DEVICE_RECEIVED_PACKETS, "packets received by the device")       \
    X(DEVICE_RECEIVED_BYTES, "bytes received by the device")           \
    X(DEVICE_SENT_PACKETS, "packets sent by the device")               \
    X(DEVICE_SENT_BYTES, "bytes sent by the device")                   \
    X(DEVICE_MISSED, "packets dropped: RX ring or socket buffer full") \
    X(DEVICE_NO_MBUF, "receives put off: mbuf pool empty")             \
    X(DEVICE_RECEIVE_ERRORS, "device receive errors")                  \
    X(DEVICE_SEND_ERRORS, "device send errors")                        \
    X(DEVICE_UNSENT, "packets not sent: link down or socket stuck")    \
    X(NEIGHBOUR_REFUSALS, "times the ARP table was full")

#define RJ_PORT_COUNTER_KEY(name, label) RJ_PORT_##name,
enum rj_port_counter {
    RJ_PORT_COUNTERS(RJ_PORT_COUNTER_KEY) RJ_PORT_COUNTER_COUNT
};
