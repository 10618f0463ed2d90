/* A port on a DPDK Ethernet device. Everything here but the port's own operations is slow control,
 * for one thread at a time: the one that starts the driver, then the housekeeper. It is safe while
 * other threads poll the port. */
#pragma once

#include "dpdk_driver/base/journal.h"
#include "dpdk_driver/port/port.h"
#include "shm/fault.h"

#define RJ_DEVICE_TEXT_SIZE 512

/* Zero is the default of every field but `device`. */
struct rj_device_config {
    /* A PCI address or a virtual device, with any arguments after commas:
     *   0000:3b:00.0
     *   net_af_packet0,iface=va
     *   net_memif0,role=server,socket=/run/a.sock
     *   net_bonding0,mode=1,member=0000:3b:00.0,member=0000:3b:00.1
     * Bonding modes are 1 (active-backup) and 4 (LACP). A member with arguments of its own has
     * semicolons for its commas: member=net_af_packet0;iface=va. */
    char device[RJ_DEVICE_TEXT_SIZE];
    int32_t number;          /* the N of ramjet.port.N, for messages */
    int32_t mtu;             /* the longest IP packet; 0 for 1500 */
    int32_t receive_ring;    /* descriptors, cut to the device's limits; 0 for its kind's default */
    int32_t transmit_ring;   /* the same */
    int32_t transmit_queues; /* wanted; 0 for RJ_NET_AGENT_COUNT. The device may give fewer */
    int32_t mbufs;           /* 0 for enough to fill every ring, and a margin */
    uint8_t mac[6];          /* all zeros for the device's own */
    /* As in the port's struct rj_interface. A device that is shared with the kernel (mlx5) takes
     * only what is sent to this address, and to the groups that were joined. */
    uint32_t address;
    int32_t vlan;
    bool disables_checksum_offload;
    bool wants_timestamps; /* from the device's clock; draws a warning if it has none */
    bool is_promiscuous;
    bool allows_pause_frames;
};

struct rj_device;
struct rj_eal_devices;

/* Before rj_eal_start(): adds what the device needs of EAL. At most RJ_MAX_PORTS times. A fault in
 * `config` is left for rj_device_open() to report. */
void rj_device_declare(const struct rj_device_config *config, struct rj_eal_devices *devices);

/* Needs rj_eal_start(). Returns with the device started; its link may come up later. Warnings, now
 * and from the calls below, go to `journal`, which may be NULL. NULL if the device is missing,
 * unbound, busy or cannot do what is asked. */
struct rj_device *rj_device_open(const struct rj_device_config *config, struct rj_journal *journal,
                                 struct rj_fault *fault);

/* No thread may be using the port, or hold one of its mbufs. NULL is ignored. */
void rj_device_close(struct rj_device *device);

struct rj_port *rj_device_port(struct rj_device *device);

/* Such as "net_ice". */
const char *rj_device_driver_name(const struct rj_device *device);

/* Call every 10 ms or so, with a monotonic time. It follows the link (link_epoch), resets a
 * device that asks for it, and publishes statistics to `counters`, which are the
 * path's RJ_PORT_COUNTER_COUNT or NULL. Returns the number of changes that it saw. */
int rj_device_tend(struct rj_device *device, int64_t now_ns, struct rj_counter *counters);

/* Lets an IPv4 group (network order) through the device's filter, or stops doing so. Calls are
 * counted for each group. A device whose filter is full or missing takes all multicast. */
void rj_device_join(struct rj_device *device, uint32_t group);
void rj_device_leave(struct rj_device *device, uint32_t group);

/* Has the next rj_device_tend() stop and set up the device afresh. Any thread may call it. */
void rj_device_request_reset(struct rj_device *device);
