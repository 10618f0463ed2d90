/* The interfaces as the agents see them, and how they change while the agents run.
 *
 * There are two editions. One thread writes the one that no agent reads and publishes it. Each
 * agent moves to it within a millisecond, and keeps no pointer into an edition across a call of
 * rj_net_follow_trunks(). */
#pragma once

#include "dpdk_driver/net/interface.h"
#include "shm/atomic.h"

#define RJ_VLAN_ID_MASK 0xfff

struct rj_trunks_edition {
    uint32_t serial;
    uint8_t counts[RJ_MAX_PORTS]; /* of each port's interfaces */
    struct rj_interfaces interfaces;
    uint8_t numbers[RJ_MAX_PORTS][RJ_VLAN_ID_MASK + 1]; /* an entry's index and 1, or 0 */
};

/* Starts as all zeros. */
struct rj_trunks {
    const struct rj_trunks_edition *latest;
    struct rj_trunks_edition editions[2];
};

/* Every agent that runs must have moved to the latest edition. */
void rj_trunks_publish(struct rj_trunks *trunks, const struct rj_interfaces *interfaces);

/* Bits for the ports that have an address in `edition` which they lack in `old`. */
uint16_t rj_trunks_grown_ports(const struct rj_trunks_edition *edition,
                               const struct rj_trunks_edition *old);

/* NULL if the port is not on that VLAN. */
static inline const struct rj_interface *rj_trunks_find(const struct rj_trunks_edition *edition,
                                                        int32_t path, uint16_t vlan)
{
    uint8_t number = edition->numbers[path][vlan];
    return number != 0 ? &edition->interfaces.entries[number - 1] : NULL;
}
