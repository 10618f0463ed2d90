/* A tap is shown every burst that a net takes from a port or offers to one, and what turns round
 * inside the driver. Without one, a burst costs one more branch. */
#pragma once

#include "dpdk_driver/base/socket.h"

struct rte_mbuf;
struct rj_net;

struct rj_tap_burst {
    enum rj_net_agent_id agent; /* on whose thread it is shown */
    int32_t path;
    bool is_sent;
    int count;
    struct rte_mbuf *const *packets; /* to be read, and not kept */
};

struct rj_tap {
    void (*show)(struct rj_tap *tap, const struct rj_tap_burst *burst);
};

/* From any thread; NULL for none. An agent may call the earlier tap a little later, so a tap must
 * outlive the agents' threads. */
void rj_net_set_tap(struct rj_net *net, struct rj_tap *tap);
