/* What the settings say of one port's device. */
#pragma once

#include "dpdk_driver/base/socket.h"

#define RJ_DEVICE_TEXT_SIZE 512

/* One of a port's addresses, or a group that it has joined. */
struct rj_vlan_address {
    uint32_t address; /* IPv4, in network order */
    uint32_t vlan;    /* 0 for untagged */
};

struct rj_device_addresses {
    int32_t count;
    /* While they change, a device has both the old and the new. */
    struct rj_vlan_address entries[2 * RJ_MAX_INTERFACES * RJ_MAX_ADDRESSES];
};

/* Zero is the default of every field but `device`. */
struct rj_device_config {
    /* A PCI address, a VMBus UUID or a virtual device, with any arguments after commas:
     *   0000:3b:00.0
     *   000d3a4f-b1c2-000d-3a4f-b1c2000d3a4f,vf=7870:00:00.0
     *   net_af_packet0,iface=va
     *   net_memif0,role=server,socket=/run/a.sock
     *   net_bonding0,mode=1,member=0000:3b:00.0,member=0000:3b:00.1
     * Bonding modes are 1 (active-backup) and 4 (LACP). A member or a vf with arguments of its own
     * has semicolons for its commas: member=net_af_packet0;iface=va. */
    char device[RJ_DEVICE_TEXT_SIZE];
    int32_t number;          /* the N of ramjet.port.N, for messages */
    int32_t mtu;             /* the longest IP packet; 0 for 1500 */
    int32_t receive_ring;    /* descriptors, cut to the device's limits; 0 to go by the window */
    int32_t transmit_ring;   /* descriptors, cut likewise; 0 for 512 */
    int32_t transmit_queues; /* wanted; 0 for RJ_PORT_MOST_QUEUES. The device may give fewer */
    int32_t mbufs;           /* 0 for enough to fill every ring, and a margin */
    int32_t window_packets;  /* how many packets the default receiver window holds */
    uint8_t mac[6];          /* all zeros for the device's own */
    bool disables_checksum_offload;
    bool disables_latency_arguments;
    bool wants_timestamps; /* from the device's clock; draws a warning if it has none */
    bool is_promiscuous;
    bool allows_pause_frames;
    /* The device lets in their VLANs. One that is shared with the kernel (mlx5) takes only what is
     * sent to them, and to the groups that were joined. */
    struct rj_device_addresses addresses;
};

static inline bool rj_device_is_tagged(const struct rj_device_config *config)
{
    bool is_tagged = false;
    for (int32_t index = 0; index < config->addresses.count; index++) {
        is_tagged |= config->addresses.entries[index].vlan != 0;
    }
    return is_tagged;
}
