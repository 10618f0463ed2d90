#define ALLOW_EXPERIMENTAL_API /* rte_eth_bond_member_add() */

#include "dpdk_driver/ethdev/bond.h"

#include <rte_alarm.h>
#include <rte_eth_bond.h>
#include <rte_ethdev.h>
#include <rte_version.h>

#include "dpdk_driver/eal/eal_log.h"
#include "dpdk_driver/ethdev/pmd_insides.h"
#include "shm/invariant.h"

#if RTE_VERSION >= RTE_VERSION_NUM(23, 11, 0, 0)
#define MEMBER_KEY "member"
#else
#define MEMBER_KEY "slave"
#define rte_eth_bond_member_add rte_eth_bond_slave_add
#define rte_eth_bond_member_remove rte_eth_bond_slave_remove
#endif

#define WATCH_INTERVAL_US 20000

static void list_member(struct rj_bond *bond, const struct rj_ethdev *member)
{
    RJ_ASSERT(bond->member_count < RJ_DEVICE_MOST_MEMBERS);
    bond->members[bond->member_count++] = member;
}

void rj_bond_name_member(struct rj_bond *bond, struct rj_device_string *string,
                         const struct rj_ethdev *member)
{
    rj_insides_hide_link_interrupt(member->id);
    rj_device_string_add(string, MEMBER_KEY, "%u", member->id);
    int node = rte_eth_dev_socket_id(member->id);
    if (node >= 0) {
        rj_device_string_default(string, "socket_id", node);
    }
    list_member(bond, member);
}

bool rj_bond_form(uint16_t id, struct rj_fault *fault)
{
    return rj_ethdev_check(rte_eth_dev_configure(id, 1, 1, &(struct rte_eth_conf){0}),
                           "form the bond", fault);
}

bool rj_bond_set_mac(uint16_t id, const uint8_t mac[6], struct rj_fault *fault)
{
    struct rte_ether_addr address;
    memcpy(&address, mac, sizeof(address));
    return rj_ethdev_check(rte_eth_bond_mac_address_set(id, &address) == 0 ? 0 : -EIO,
                           "set the bond's MAC address", fault);
}

/* A bond polls its members on EAL's interrupt thread. A NIC that two threads ask at once may tell
 * either that its link is down, so we ask from that thread too. */
static void watch(void *argument)
{
    struct rj_bond *bond = argument;
    uint32_t members_up = 0;
    for (int index = 0; index < bond->member_count; index++) {
        uint32_t speed;
        members_up |= rj_ethdev_is_up(bond->members[index], &speed) ? 1U << index : 0;
    }
    /* When a bond changes members, the switch has to learn where we are: a new epoch has the
     * address announced. This waits one poll, for the bond to have seen the change too. */
    if (bond->members_have_changed) {
        rj_bursts_set_link(bond->bursts, false);
    }
    bond->members_have_changed = members_up != bond->members_up;
    bond->members_up = members_up;
    struct rte_eth_link link = {0};
    bool is_up = members_up != 0 && rte_eth_link_get_nowait(bond->bursts->id, &link) == 0 &&
                 link.link_status;
    rj_bursts_set_link(bond->bursts, is_up);
    rj_store_relaxed(&bond->speed,
                     is_up && link.link_speed != RTE_ETH_SPEED_NUM_UNKNOWN ? link.link_speed : 0);
    if (bond->is_lacp) {
        rj_bursts_send_lacp(bond->bursts);
    }
    rte_eal_alarm_set(WATCH_INTERVAL_US, watch, bond);
}

void rj_bond_watch(struct rj_bond *bond)
{
    rte_eal_alarm_set(1, watch, bond);
}

void rj_bond_unwatch(struct rj_bond *bond)
{
    rte_eal_alarm_cancel(watch, bond); /* which waits for one that is running */
}

/* An empty bond would go on polling its last member, so its guard stays shut. */
static void resume(struct rj_bond *bond)
{
    if (bond->member_count > 0) {
        rj_port_guard_open(&bond->bursts->guard);
    } else {
        rj_bursts_set_link(bond->bursts, false);
    }
    rj_bond_watch(bond);
}

void rj_bond_remove(struct rj_bond *bond, const struct rj_ethdev *member)
{
    rj_bond_unwatch(bond);
    rj_port_guard_shut(&bond->bursts->guard);
    /* The bond complains that it cannot free the queues of a started member. They are made anew. */
    rj_eal_log_limit(RJ_SEVERITY_TRACE);
    rte_eth_bond_member_remove(bond->bursts->id, member->id);
    rj_eal_log_limit(RJ_SEVERITY_ERROR);
    int index = 0;
    while (bond->members[index] != member) {
        index++;
        RJ_ASSERT(index < bond->member_count);
    }
    bond->members[index] = bond->members[--bond->member_count];
    bond->members_have_changed = true;
    resume(bond);
    rte_eth_dev_stop(member->id);
}

bool rj_bond_add(struct rj_bond *bond, const struct rj_ethdev *member, struct rj_fault *fault)
{
    rj_insides_hide_link_interrupt(member->id);
    if (!rj_ethdev_check(rte_eth_bond_member_add(bond->bursts->id, member->id) == 0 ? 0 : -EIO,
                         "put the member back in its bond", fault)) {
        return false;
    }
    rj_bond_unwatch(bond);
    list_member(bond, member);
    resume(bond);
    return true;
}
