/* The driver-to-driver resolver: each driver announces its own name to its neighbours, and passes
 * on the names that it has learnt. It talks to stock drivers too.
 *
 * All but rj_gossip_find() is for the one thread that owns RJ_NET_NAMES. It has no clock. */
#pragma once

#include "dpdk_driver/base/now.h"
#include "dpdk_driver/base/socket.h"
#include "dpdk_driver/names/config.h"
#include "shm/counter_store.h"

struct rj_gossip;
struct rj_net_agent;

/* `config` outlives it. NULL if there is no room for its counters. */
struct rj_gossip *rj_gossip_create(const struct rj_gossip_config *config,
                                   struct rj_counter_store *counters, struct rj_fault *fault);

/* NULL is ignored. */
void rj_gossip_destroy(struct rj_gossip *gossip);

/* The caller has opened `socket` on RJ_NET_NAMES at the config's interface, has it attached to the
 * net with any tag, and closes it at the end. */
void rj_gossip_start(struct rj_gossip *gossip, struct rj_net_agent *agent,
                     const struct rj_socket *socket);

/* One duty cycle of the agent, flush included; every 10 ms will do. 0 if there was nothing to do.
 */
int rj_gossip_work(struct rj_gossip *gossip, struct rj_now now);

/* The index in the config of a bootstrap neighbour whose name is due for a look-up, or -1. It is
 * not given again until the caller answers, with NULL if the name is unknown. */
int32_t rj_gossip_take_question(struct rj_gossip *gossip, struct rj_now now);
void rj_gossip_answer(struct rj_gossip *gossip, int32_t index, const struct rj_address *address,
                      struct rj_now now);

/* A learnt name, IPv4 first, or the driver's own. The port is 0. Any thread; takes a brief lock. */
bool rj_gossip_find(struct rj_gossip *gossip, const char *name, struct rj_address *address);
