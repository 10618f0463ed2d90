/* The counters of each path: a DPDK port, or the kernel side path. They have the type
 * RJ_COUNTER_TYPE_PORT, and a struct rj_port_counter_key. */
#pragma once

/* Keys are stored, so add at the end only. */
#define RJ_PORT_COUNTERS(X)                     \
    X(LINK_UP, "link up")                       \
    X(RECEIVED_DATAGRAMS, "datagrams received") \
    X(SENT_DATAGRAMS, "datagrams sent")

#define RJ_PORT_COUNTER_KEY(name, label) RJ_PORT_##name,
enum rj_port_counter {
    RJ_PORT_COUNTERS(RJ_PORT_COUNTER_KEY) RJ_PORT_COUNTER_COUNT
};
