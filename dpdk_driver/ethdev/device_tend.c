#define ALLOW_EXPERIMENTAL_API /* rte_eth_read_clock() */

#include <limits.h>
#include <time.h>

#include <rte_alarm.h>
#include <rte_ethdev.h>
#include <rte_timer.h>

#include "dpdk_driver/eal/eal.h"
#include "dpdk_driver/ethdev/device_internal.h"
#include "dpdk_driver/ethdev/memif_link.h"
#include "dpdk_driver/port/system.h"
#include "shm/port_counters.h"

/* A NIC answers these through its firmware, which takes a while. */
#define LINK_INTERVAL_NS (20 * RJ_MILLISECOND)
#define STATISTICS_INTERVAL_NS (100 * RJ_MILLISECOND)
#define RESET_INTERVAL_NS RJ_SECOND

/* One thread calls it: a memif's own, EAL's for a bond, or else the one that tends the device. */
void rj_device_set_link(struct rj_device *device, bool is_up)
{
    uint32_t epoch = rj_load_relaxed(&device->port.link_epoch);
    if ((epoch & 1) != is_up) {
        rj_store_release(&device->port.link_epoch, epoch + 1);
    }
}

static bool is_link_up(const struct rj_ethdev *ethdev, uint32_t *speed)
{
    if (ethdev->netdev.index != 0 && ethdev->kind != RJ_DEVICE_PCI) {
        return rj_netdev_is_up(&ethdev->netdev); /* their drivers always say yes */
    }
    struct rte_eth_link link = {0};
    bool is_up = rte_eth_link_get_nowait(ethdev->id, &link) == 0 && link.link_status;
    *speed = is_up && link.link_speed != RTE_ETH_SPEED_NUM_UNKNOWN ? link.link_speed : 0;
    return is_up;
}

static void poll_link(struct rj_device *device)
{
    uint32_t members_up = 0;
    for (int index = 0; index < device->member_count; index++) {
        uint32_t speed;
        members_up |= is_link_up(&device->members[index], &speed) ? 1U << index : 0;
    }
    /* When a bond changes members, the switch has to learn where we are: a new epoch has the
     * address announced. This waits one poll, for the bond to have seen the change too. */
    if (device->members_have_changed) {
        rj_device_set_link(device, false);
    }
    device->members_have_changed = members_up != device->members_up;
    device->members_up = members_up;
    uint32_t speed = 0;
    rj_device_set_link(device, is_link_up(&device->ethdev, &speed));
    rj_store_relaxed(&device->link_speed, speed);
}

/* A bond polls its members on EAL's interrupt thread. A NIC that two threads ask at once may tell
 * either that its link is down, so we ask from that thread too. */
static void poll_bond(void *device)
{
    poll_link(device);
    rte_eal_alarm_set(LINK_INTERVAL_NS / RJ_MICROSECOND, poll_bond, device);
}

void rj_device_watch_link(struct rj_device *device)
{
    if (device->member_count > 0) {
        rte_eal_alarm_set(1, poll_bond, device);
    } else {
        poll_link(device);
    }
}

void rj_device_forget_link(struct rj_device *device)
{
    if (device->member_count > 0) {
        rte_eal_alarm_cancel(poll_bond, device); /* which waits for one that is running */
    }
    rj_device_set_link(device, false);
}

static void publish_statistics(struct rj_device *device, struct rj_counter *counters)
{
    struct rte_eth_stats totals;
    if (device->is_broken || rte_eth_stats_get(device->id, &totals) != 0) {
        return;
    }
    const struct {
        enum rj_port_counter counter;
        uint64_t total;
    } rows[RJ_COUNT_OF(device->statistics)] = {
        {RJ_PORT_DEVICE_RECEIVED_PACKETS, totals.ipackets},
        {RJ_PORT_DEVICE_RECEIVED_BYTES, totals.ibytes},
        {RJ_PORT_DEVICE_SENT_PACKETS, totals.opackets},
        {RJ_PORT_DEVICE_SENT_BYTES, totals.obytes},
        {RJ_PORT_DEVICE_MISSED, totals.imissed},
        {RJ_PORT_DEVICE_NO_MBUF, totals.rx_nombuf},
        {RJ_PORT_DEVICE_RECEIVE_ERRORS, totals.ierrors},
        {RJ_PORT_DEVICE_SEND_ERRORS, totals.oerrors + (uint64_t)rj_load_relaxed(&device->refused)},
    };
    for (size_t index = 0; index < RJ_COUNT_OF(rows); index++) {
        /* A reset may take a device's totals back to zero. A memif's only read as zero while it is
         * disconnected. */
        int64_t total = (int64_t)rows[index].total;
        int64_t last = device->statistics[index];
        if (total >= last || device->memif == NULL) {
            rj_counter_add_shared(&counters[rows[index].counter],
                                  total >= last ? total - last : total);
            device->statistics[index] = total;
        }
    }
    rj_counter_add_shared(&counters[RJ_PORT_DEVICE_MISSED],
                          rj_netdev_take_ring_drops(&device->ethdev.netdev));
}

static void publish_state(const struct rj_device *device, struct rj_counter *counters)
{
    rj_counter_set(&counters[RJ_PORT_LINK_UP], device->reported_epoch & 1);
    rj_counter_set(&counters[RJ_PORT_LINK_CHANGES], device->reported_epoch);
    rj_counter_set(&counters[RJ_PORT_LINK_SPEED], rj_load_relaxed(&device->link_speed));
    rj_counter_set(&counters[RJ_PORT_DEVICE_RESETS], device->resets);
    rj_counter_set(&counters[RJ_PORT_DEVICE_UNSENT], rj_load_relaxed(&device->unsent));
}

static void read_clock(struct rj_device *device)
{
    uint64_t ticks;
    struct timespec wall;
    int64_t before_ns = rj_port_monotonic_ns();
    bool is_read = rte_eth_read_clock(device->id, &ticks) == 0;
    clock_gettime(CLOCK_REALTIME, &wall);
    int64_t after_ns = rj_port_monotonic_ns();
    if (is_read && after_ns - before_ns < 5 * RJ_MICROSECOND) { /* else we were interrupted */
        rj_device_clock_read(&device->clock, ticks, after_ns,
                             wall.tv_sec * RJ_SECOND + wall.tv_nsec);
    }
}

static bool restart(struct rj_device *device, struct rj_fault *fault)
{
    rj_device_stop(device);
    if (device->ethdev.kind == RJ_DEVICE_PCI) {
        int result = rte_eth_dev_reset(device->id);
        if (result != 0 && result != -ENOTSUP) {
            return rj_fail_os(fault, -result, "the device refused");
        }
        if (!rj_device_configure(device, fault)) {
            return false;
        }
    }
    device->is_broken = false;
    return rj_device_start(device, fault);
}

static void reset(struct rj_device *device)
{
    if (device->memif != NULL) {
        device->resets++;
        rj_memif_link_reconnect(device->memif);
        return;
    }
    bool was_broken = device->is_broken;
    device->resets += !was_broken;
    struct rj_fault fault;
    device->is_broken = !restart(device, &fault);
    if (!device->is_broken) {
        rj_journal_write(device->journal, RJ_SEVERITY_WARNING, "port %d: the device was reset",
                         device->config.number);
    } else if (!was_broken) {
        rj_journal_write(device->journal, RJ_SEVERITY_ERROR,
                         "port %d: a reset failed, and is tried again every second: %s",
                         device->config.number, fault.text);
    }
}

static void give_up(struct rj_device *device)
{
    rj_port_guard_shut(&device->guard);
    rj_device_forget_link(device);
    device->is_broken = true;
    device->next_reset_ns = INT64_MAX;
    rj_journal_write(device->journal, RJ_SEVERITY_ERROR,
                     "port %d: the device was removed. Restart the driver once it is back",
                     device->config.number);
}

static void run_chores(struct rj_device *device, int64_t now_ns)
{
    if (device->memif == NULL && device->member_count == 0 && now_ns >= device->next_link_ns) {
        device->next_link_ns = now_ns + LINK_INTERVAL_NS;
        poll_link(device);
    }
    if (device->is_lacp) {
        rj_device_send_lacp(device);
    }
    if (device->is_isolated) {
        rj_device_copy_from_kernel(device);
    }
    if (device->timer_lcore != UINT_MAX) {
        unsigned own = rj_eal_act_as(device->timer_lcore);
        rte_timer_manage();
        rj_eal_act_as(own);
    }
}

int rj_device_tend(struct rj_device *device, int64_t now_ns, struct rj_counter *counters)
{
    if (__atomic_exchange_n(&device->is_removed, false, __ATOMIC_ACQUIRE)) {
        give_up(device);
    }
    if (now_ns >= device->next_reset_ns &&
        (__atomic_exchange_n(&device->wants_reset, false, __ATOMIC_ACQUIRE) || device->is_broken)) {
        device->next_reset_ns = now_ns + RESET_INTERVAL_NS;
        reset(device);
    }
    if (!device->is_broken) {
        run_chores(device, now_ns);
    }
    uint32_t epoch = rj_load_acquire(&device->port.link_epoch);
    int changes = (int)(epoch - device->reported_epoch);
    if (changes != 0) {
        rj_journal_write(device->journal, epoch & 1 ? RJ_SEVERITY_INFO : RJ_SEVERITY_WARNING,
                         "port %d: link %s", device->config.number, epoch & 1 ? "up" : "down");
        device->reported_epoch = epoch;
    }
    if (counters != NULL) {
        publish_state(device, counters);
    }
    if (now_ns >= device->next_statistics_ns) {
        device->next_statistics_ns = now_ns + STATISTICS_INTERVAL_NS;
        if (counters != NULL) {
            publish_statistics(device, counters);
        }
        if (device->port.has_timestamps && !device->is_broken) {
            read_clock(device);
        }
    }
    return changes;
}

void rj_device_request_reset(struct rj_device *device)
{
    rj_store_release(&device->wants_reset, true);
}
