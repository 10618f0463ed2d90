/* The kernel's interface behind a device that keeps one: af_packet, af_xdp and mlx5. What is asked
 * of it here is undone when it is closed or the process dies. */
#pragma once

#include "shm/fault.h"

struct rj_netdev {
    char name[16];
    int index; /* 0 if it is not open */
    int mtu;
    bool is_veth;
    bool is_bond_of_nic; /* this is the kernel's bond, which the NIC is a member of */
    int socket;          /* a packet socket of our own */
    int ring_socket;     /* af_packet's, or -1 */
};

enum rj_netdev_filter {
    RJ_NETDEV_MULTICAST,
    RJ_NETDEV_UNICAST,
    RJ_NETDEV_PROMISCUOUS,
};

bool rj_netdev_open(struct rj_netdev *netdev, const char *name, struct rj_fault *fault);
void rj_netdev_close(struct rj_netdev *netdev);

bool rj_netdev_is_up(const struct rj_netdev *netdev);

/* Whether it has been deleted, renamed or moved away since it was opened. */
bool rj_netdev_is_gone(const struct rj_netdev *netdev);

/* The index of the kernel's bond that it is a member of, or 0. */
int rj_netdev_bond(const struct rj_netdev *netdev);

/* Whether the kernel has an interface for this VLAN on it. Otherwise a NIC may filter the VLAN out.
 */
bool rj_netdev_has_vlan(const struct rj_netdev *netdev, int32_t vlan);

bool rj_netdev_strips_vlans(const struct rj_netdev *netdev);

struct rj_netdev_queues {
    int count;       /* that it spreads what it receives over */
    int combined;    /* those of them that are combined channels */
    bool is_steered; /* it has rules from `ethtool --config-ntuple` */
};

struct rj_netdev_queues rj_netdev_receive_queues(const struct rj_netdev *netdev);

/* Adds an address to the interface's filter, or takes it out. Calls are counted. */
bool rj_netdev_filter(const struct rj_netdev *netdev, enum rj_netdev_filter filter,
                      const uint8_t mac[6], bool is_wanted);

/* What af_packet's full ring has dropped since the last call, which its driver does not count. */
int64_t rj_netdev_take_ring_drops(const struct rj_netdev *netdev);

/* Asks for copies of the ARP and IGMP frames that the kernel receives. */
bool rj_netdev_copy_control(const struct rj_netdev *netdev, struct rj_fault *fault);

/* One such frame, with its VLAN tag if it had one. Returns its length, or 0. */
size_t rj_netdev_read_control(const struct rj_netdev *netdev, uint8_t *frame, size_t size);
