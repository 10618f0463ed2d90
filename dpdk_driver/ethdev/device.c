/* The thread that tends a device, and the calls that give it work. */
#define ALLOW_EXPERIMENTAL_API /* rte_eth_read_clock() */

#include "dpdk_driver/ethdev/device.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <rte_ethdev.h>
#include <rte_timer.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/eal/eal_log.h"
#include "dpdk_driver/eal/lcore.h"
#include "dpdk_driver/ethdev/groups.h"
#include "dpdk_driver/ethdev/lifecycle.h"
#include "dpdk_driver/ethdev/memif_link.h"
#include "dpdk_driver/port/system.h"
#include "shm/port_counters.h"

#define LINK_INTERVAL_NS (20 * RJ_MILLISECOND)
#define STATISTICS_INTERVAL_NS (100 * RJ_MILLISECOND)
#define RETRY_INTERVAL_NS RJ_SECOND /* for a reset, a probe or a join that failed */
#define TOTALS 8

/* What the thread knows of a leaf. */
struct leaf_state {
    bool has_told_failure;
    bool has_told_filter;
    int64_t totals[TOTALS]; /* DPDK's statistics, as last read */
};

struct rj_device {
    struct rj_lifecycle life;
    struct rj_groups groups;
    struct rj_wakeup wakeup;
    struct rj_thread thread;
    bool must_stop;
    pthread_mutex_t working; /* held by whoever works `life` */

    /* The thread's own. */
    struct rj_counter *counters;
    struct leaf_state states[RJ_DEVICE_MOST_MEMBERS];
    uint32_t reported_epoch;
    uint32_t link_speed;
    bool has_lost_link; /* since the device was last started */
    int64_t next_statistics_ns;
    int64_t next_reset_ns;
    int64_t next_filter_ns;
};

#define TELL(device, severity, format, ...)                                                    \
    rj_journal_write((device)->life.setup.journal, RJ_SEVERITY_##severity, "port %d: " format, \
                     (device)->life.setup.config.number, __VA_ARGS__)

static bool takes_commands(const struct rj_leaf *leaf)
{
    return leaf->is_running && !rj_load_acquire(&leaf->ethdev.is_recovering);
}

/* A memif's own thread sets its link, and EAL's sets a bond's. */
static bool follows_link(const struct rj_device *device)
{
    return device->life.memif == NULL && !rj_lifecycle_is_bond(&device->life);
}

static void follow_link(struct rj_device *device)
{
    struct rj_lifecycle *life = &device->life;
    bool is_up = (rj_load_relaxed(&life->bursts.port.link_epoch) & 1) != 0;
    if (!takes_commands(&life->leaves[0])) {
        is_up = false;
        device->link_speed = 0;
    } else if (!is_up || life->top->pmd->link != RJ_PMD_LINK_FIXED) {
        is_up = rj_ethdev_is_up(life->top, &device->link_speed);
        device->has_lost_link |= !is_up;
    }
    if (is_up && device->has_lost_link && (life->setup.quirks & RJ_PMD_RESET_WHEN_LINK_RETURNS)) {
        rj_store_release(&life->top->wants_reset, true);
        is_up = false;
    }
    rj_bursts_set_link(&life->bursts, is_up);
}

static bool polls_link(const struct rj_device *device)
{
    const struct rj_ethdev *top = device->life.top;
    return follows_link(device) && top->pmd->link != RJ_PMD_LINK_FIXED &&
           (!device->life.has_link_interrupt || top->netdev.is_bond_of_nic);
}

static void report_link(struct rj_device *device)
{
    const struct rj_lifecycle *life = &device->life;
    uint32_t epoch = rj_load_acquire(&life->bursts.port.link_epoch);
    if (epoch != device->reported_epoch) {
        rj_journal_write(life->setup.journal, epoch & 1 ? RJ_SEVERITY_INFO : RJ_SEVERITY_WARNING,
                         "port %d: link %s", life->setup.config.number, epoch & 1 ? "up" : "down");
        device->reported_epoch = epoch;
    }
    rj_counter_set(&device->counters[RJ_PORT_LINK_UP], epoch & 1);
    rj_counter_set(&device->counters[RJ_PORT_LINK_CHANGES], epoch);
    rj_counter_set(&device->counters[RJ_PORT_LINK_SPEED],
                   follows_link(device) ? device->link_speed : rj_load_relaxed(&life->bond.speed));
}

static void bring_back(struct rj_device *device, int index)
{
    struct rj_leaf *leaf = &device->life.leaves[index];
    struct leaf_state *state = &device->states[index];
    const char *name = leaf->ethdev.string.name;
    bool was_away = leaf->ethdev.id == RJ_NO_ETHDEV;
    struct rj_fault fault;
    /* As at the first start, an error that matters goes into the fault. */
    rj_eal_log_limit(RJ_SEVERITY_INFO);
    bool is_back = rj_lifecycle_bring_back(&device->life, leaf, &fault);
    rj_eal_log_limit(RJ_SEVERITY_ERROR);
    if (is_back) {
        TELL(device, WARNING, "the device %s %s", name, was_away ? "is back" : "was reset");
        state->has_told_failure = false;
        device->has_lost_link = false;
        device->next_filter_ns = 0;
    } else if (!state->has_told_failure) {
        TELL(device, ERROR, "the device %s did not come back, and is tried every second: %s", name,
             fault.text);
        state->has_told_failure = true;
    }
}

static void handle_removal(struct rj_device *device, struct rj_leaf *leaf)
{
    struct rj_ethdev *ethdev = &leaf->ethdev;
    if (ethdev->netdev.index != 0 && rj_netdev_is_gone(&ethdev->netdev)) {
        rj_store_relaxed(&ethdev->is_removed, true);
    }
    if (leaf->is_running && rj_load_acquire(&ethdev->is_removed)) {
        TELL(device, ERROR, "the device %s was removed, and will be used again when it is back",
             ethdev->string.name);
        rj_lifecycle_take_down(&device->life, leaf);
        device->next_reset_ns = rj_port_monotonic_ns() + RETRY_INTERVAL_NS;
    }
}

/* One leaf is reset at a time, and a second apart, so that a bond keeps its other members. */
static void recover(struct rj_device *device, int64_t now_ns)
{
    struct rj_lifecycle *life = &device->life;
    bool may_reset = true;
    for (int index = 0; now_ns >= device->next_reset_ns && index < life->leaf_count; index++) {
        struct rj_leaf *leaf = &life->leaves[index];
        if (may_reset && takes_commands(leaf) &&
            __atomic_exchange_n(&leaf->ethdev.wants_reset, false, __ATOMIC_ACQUIRE)) {
            may_reset = false;
            rj_counter_add_shared(&device->counters[RJ_PORT_DEVICE_RESETS], 1);
            rj_lifecycle_take_down(life, leaf);
            report_link(device);
        }
    }
    bool has_tried = false;
    for (int index = 0; now_ns >= device->next_reset_ns && index < life->leaf_count; index++) {
        if (!life->leaves[index].is_running) {
            bring_back(device, index);
            has_tried = true;
        }
    }
    if (has_tried) {
        device->next_reset_ns = rj_port_monotonic_ns() + RETRY_INTERVAL_NS;
    }
}

/* A virtual device that cannot be asked for all multicast has no filter. */
static bool take_all_multicast(const struct rj_ethdev *ethdev, bool is_wanted)
{
    if (ethdev->netdev.index != 0) {
        return true;
    }
    int result = is_wanted ? rte_eth_allmulticast_enable(ethdev->id)
                           : rte_eth_allmulticast_disable(ethdev->id);
    return result == 0 || (result == -ENOTSUP && !rj_device_string_is_nic(&ethdev->string));
}

/* Says once for each spell of trouble what became of groups that are not in a leaf's filter. */
static void tell_of_filter(struct rj_device *device, int index, enum rj_filter_result result,
                           bool takes_all, const struct rj_fault *fault)
{
    const struct rj_leaf *leaf = &device->life.leaves[index];
    bool is_lost = result == RJ_FILTER_FAILED || (result == RJ_FILTER_FULL && !takes_all);
    bool is_in_doubt = result == RJ_FILTER_FULL && (leaf->ethdev.pmd->quirks & RJ_PMD_NEEDS_TRUST);
    bool has_told = device->states[index].has_told_filter;
    device->states[index].has_told_filter = is_lost || is_in_doubt;
    if (is_lost) {
        device->next_filter_ns = rj_port_monotonic_ns() + RETRY_INTERVAL_NS;
    }
    if (result == RJ_FILTER_FAILED && !has_told) {
        TELL(device, ERROR, "a group is not received, and is tried every second: %s", fault->text);
    } else if ((is_lost || is_in_doubt) && !has_told) {
        rj_journal_write(
            device->life.setup.journal, is_lost ? RJ_SEVERITY_ERROR : RJ_SEVERITY_WARNING,
            "port %d: the filter of %s is full with %zu multicast addresses, and further groups "
            "%s. If it "
            "is a virtual function, trust it: `ip link set PF vf N trust on`",
            device->life.setup.config.number, leaf->ethdev.string.name, leaf->filter.count,
            is_lost ? "are not received" : "are received only if the device is trusted");
    }
}

/* Each filter is filled before all multicast is turned off, so no group goes without both. */
static void update_filters(struct rj_device *device, const struct rj_vlan_address *groups,
                           size_t count)
{
    struct rj_lifecycle *life = &device->life;
    enum rj_filter_result results[RJ_DEVICE_MOST_MEMBERS] = {0};
    struct rj_fault fault = {0};
    /* Otherwise an LACP bond drops all that is not unicast, ARP requests too. */
    bool needs_all = life->bond.is_lacp;
    for (int index = 0; index < life->leaf_count; index++) {
        struct rj_leaf *leaf = &life->leaves[index];
        if (takes_commands(leaf)) {
            results[index] = rj_filter_update(&leaf->filter, &leaf->ethdev, groups, count, &fault);
            needs_all |= results[index] == RJ_FILTER_FULL;
        } else if (leaf->is_running) {
            device->next_filter_ns = 0;
        }
    }
    if (rj_lifecycle_is_bond(life)) { /* it gives its own mode to each member that takes over */
        take_all_multicast(life->top, needs_all);
    }
    for (int index = 0; index < life->leaf_count; index++) {
        if (takes_commands(&life->leaves[index])) {
            bool takes_all = take_all_multicast(&life->leaves[index].ethdev, needs_all);
            tell_of_filter(device, index, results[index], takes_all, &fault);
        }
    }
}

static void follow_groups(struct rj_device *device, int64_t now_ns)
{
    if (!rj_groups_take_change(&device->groups) && now_ns < device->next_filter_ns) {
        return;
    }
    size_t count;
    struct rj_vlan_address *groups = rj_groups_copy(&device->groups, &count);
    device->next_filter_ns = groups != NULL ? INT64_MAX : 0;
    if (groups != NULL) {
        update_filters(device, groups, count);
    }
    free(groups);
}

static void publish_totals(struct rj_device *device, int index)
{
    const struct rj_ethdev *ethdev = &device->life.leaves[index].ethdev;
    int64_t *last = device->states[index].totals;
    struct rte_eth_stats totals;
    if (rte_eth_stats_get(ethdev->id, &totals) != 0) {
        return;
    }
    const struct {
        enum rj_port_counter counter;
        uint64_t total;
    } rows[TOTALS] = {
        {RJ_PORT_DEVICE_RECEIVED_PACKETS, totals.ipackets},
        {RJ_PORT_DEVICE_RECEIVED_BYTES, totals.ibytes},
        {RJ_PORT_DEVICE_SENT_PACKETS, totals.opackets},
        {RJ_PORT_DEVICE_SENT_BYTES, totals.obytes},
        {RJ_PORT_DEVICE_MISSED, totals.imissed},
        {RJ_PORT_DEVICE_NO_MBUF, totals.rx_nombuf},
        {RJ_PORT_DEVICE_RECEIVE_ERRORS, totals.ierrors},
        {RJ_PORT_DEVICE_SEND_ERRORS, totals.oerrors},
    };
    for (int row = 0; row < TOTALS; row++) {
        /* A reset may take a device's totals back to zero. A memif's only read as zero while it is
         * disconnected. */
        int64_t total = (int64_t)rows[row].total;
        if (total >= last[row] || device->life.memif == NULL) {
            rj_counter_add_shared(&device->counters[rows[row].counter],
                                  total >= last[row] ? total - last[row] : total);
            last[row] = total;
        }
    }
    rj_counter_add_shared(&device->counters[RJ_PORT_DEVICE_MISSED],
                          rj_netdev_take_ring_drops(&ethdev->netdev));
}

static void read_clock(struct rj_bursts *bursts)
{
    uint64_t ticks;
    struct timespec wall;
    int64_t before_ns = rj_port_monotonic_ns();
    bool is_read = rte_eth_read_clock(bursts->id, &ticks) == 0;
    clock_gettime(CLOCK_REALTIME, &wall);
    int64_t after_ns = rj_port_monotonic_ns();
    if (is_read && after_ns - before_ns < 5 * RJ_MICROSECOND) { /* else we were interrupted */
        rj_device_clock_read(&bursts->clock, ticks, after_ns,
                             wall.tv_sec * RJ_SECOND + wall.tv_nsec);
    }
}

static void publish_statistics(struct rj_device *device)
{
    struct rj_bursts *bursts = &device->life.bursts;
    for (int index = 0; index < device->life.leaf_count; index++) {
        if (takes_commands(&device->life.leaves[index])) {
            publish_totals(device, index);
        }
    }
    rj_counter_set(&device->counters[RJ_PORT_DEVICE_UNSENT], rj_load_relaxed(&bursts->unsent));
    rj_counter_add_shared(&device->counters[RJ_PORT_DEVICE_SEND_ERRORS],
                          __atomic_exchange_n(&bursts->refused, 0, __ATOMIC_RELAXED));
    if (bursts->port.has_timestamps && takes_commands(&device->life.leaves[0])) {
        read_clock(bursts);
    }
}

static void tend(struct rj_device *device, int64_t now_ns)
{
    struct rj_lifecycle *life = &device->life;
    if (life->memif == NULL) {
        for (int index = 0; index < life->leaf_count; index++) {
            handle_removal(device, &life->leaves[index]);
        }
        recover(device, now_ns);
        follow_groups(device, now_ns);
    } else if (__atomic_exchange_n(&life->top->wants_reset, false, __ATOMIC_ACQUIRE)) {
        rj_counter_add_shared(&device->counters[RJ_PORT_DEVICE_RESETS], 1);
        rj_memif_link_reconnect(life->memif);
    }
    if (follows_link(device)) {
        follow_link(device);
    }
    report_link(device);
    if (now_ns >= device->next_statistics_ns) {
        device->next_statistics_ns = now_ns + STATISTICS_INTERVAL_NS;
        publish_statistics(device);
    }
    if (life->timer_lcore != UINT_MAX) {
        rte_timer_manage();
    }
}

static void *run(void *argument)
{
    struct rj_device *device = argument;
    rj_lcore_act_as(device->life.timer_lcore);
    while (!rj_load_acquire(&device->must_stop)) {
        pthread_mutex_lock(&device->working);
        tend(device, rj_port_monotonic_ns());
        pthread_mutex_unlock(&device->working);
        rj_wakeup_wait(&device->wakeup,
                       polls_link(device) ? LINK_INTERVAL_NS : STATISTICS_INTERVAL_NS);
    }
    return NULL;
}

static void tell_of_choice(const struct rj_device *device)
{
    const struct rj_device_plan *plan = &device->life.setup.plan;
    const struct rj_port *port = &device->life.bursts.port;
    TELL(device, INFO, "MTU %u, RX queues %u x %u, TX queues %u x %u, UDP checksums in %s",
         port->mtu, plan->receive_queues, port->receive_ring, port->transmit_queues,
         plan->transmit_ring, port->offloads_udp_checksum ? "the device" : "software");
}

struct rj_device *rj_device_open(const struct rj_device_config *config, struct rj_journal *journal,
                                 struct rj_fault *fault)
{
    struct rj_device *device = rj_allocate_lines(sizeof(*device));
    if (device == NULL) {
        rj_fail_memory(fault);
        return NULL;
    }
    rj_wakeup_init(&device->wakeup);
    pthread_mutex_init(&device->working, NULL);
    struct rj_fault cause;
    if (!rj_lifecycle_open(&device->life, config, journal, &device->wakeup, &cause)) {
        rj_fault_set(fault, cause.code, 0, "ramjet.port.%d.device: %s", config->number, cause.text);
        fault->os_error = cause.os_error;
        rj_device_close(device);
        return NULL;
    }
    tell_of_choice(device);
    if (follows_link(device)) {
        follow_link(device);
    }
    return device;
}

void rj_device_close(struct rj_device *device)
{
    if (device != NULL) {
        rj_device_stop_tending(device);
        rj_lifecycle_close(&device->life);
        rj_groups_free(&device->groups);
        free(device);
    }
}

struct rj_port *rj_device_port(struct rj_device *device)
{
    return &device->life.bursts.port;
}

const char *rj_device_driver_name(const struct rj_device *device)
{
    return device->life.top->driver_name;
}

bool rj_device_start_tending(struct rj_device *device, struct rj_counter *counters,
                             const cpu_set_t *cpus, struct rj_fault *fault)
{
    char name[16];
    snprintf(name, sizeof(name), "rj-port%d", device->life.setup.config.number);
    device->counters = counters;
    device->must_stop = false;
    return rj_thread_start(&device->thread, name, cpus, run, device, fault);
}

void rj_device_stop_tending(struct rj_device *device)
{
    if (device != NULL) {
        rj_store_release(&device->must_stop, true);
        rj_wakeup_signal(&device->wakeup);
        rj_thread_join(&device->thread);
    }
}

void rj_device_join(struct rj_device *device, uint16_t vlan, uint32_t group)
{
    if (!rj_groups_join(&device->groups, (struct rj_vlan_address){group, vlan})) {
        struct rj_address address = rj_address_ipv4(group, 0);
        TELL(device, ERROR, "the group %s is not received, as the driver is out of memory",
             rj_address_format_host(&address).text);
    }
    rj_wakeup_signal(&device->wakeup);
}

void rj_device_leave(struct rj_device *device, uint16_t vlan, uint32_t group)
{
    rj_groups_leave(&device->groups, (struct rj_vlan_address){group, vlan});
    rj_wakeup_signal(&device->wakeup);
}

bool rj_device_add_addresses(struct rj_device *device, const struct rj_device_addresses *addresses,
                             struct rj_fault *fault)
{
    struct rj_lifecycle *life = &device->life;
    pthread_mutex_lock(&device->working);
    struct rj_serving serving = rj_lifecycle_serving(life);
    bool is_added =
        rj_addresses_add(&life->setup, &serving, &life->address_rules, addresses, fault);
    pthread_mutex_unlock(&device->working);
    return is_added;
}

void rj_device_keep_addresses(struct rj_device *device, const struct rj_device_addresses *addresses)
{
    struct rj_lifecycle *life = &device->life;
    pthread_mutex_lock(&device->working);
    struct rj_serving serving = rj_lifecycle_serving(life);
    rj_addresses_keep_only(&life->setup, &serving, &life->address_rules, addresses);
    pthread_mutex_unlock(&device->working);
}

void rj_device_request_reset(struct rj_device *device)
{
    for (int index = 0; index < device->life.leaf_count; index++) {
        rj_store_release(&device->life.leaves[index].ethdev.wants_reset, true);
    }
    rj_wakeup_signal(&device->wakeup);
}
