/* The checks that are ethdev's own follow lib/ethdev/rte_ethdev.c. */
#define ALLOW_EXPERIMENTAL_API

#include "tests/unit/pmd/fake_nic.h"

#include <net/if.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include <rte_devargs.h>
#include <rte_flow.h>
#include <rte_timer.h>
#include <rte_version.h>

#include "dpdk_driver/eal/pci.h"
#include "dpdk_driver/port/thread.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, readability-non-const-parameter,
 * misc-unused-parameters) */

#define MOST_NICS 4
#define UNTRUSTED_SLOTS 16

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct fake_nic nics[MOST_NICS];
static int nic_count;
static rte_eth_dev_cb_fn on_event[RTE_ETH_EVENT_MAX];
static void *event_contexts[RTE_ETH_EVENT_MAX];
static rte_dev_event_cb_fn on_bus_event;

void fake_lock(void)
{
    pthread_mutex_lock(&lock);
}

void fake_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

int64_t fake_unlock_with(int64_t value)
{
    fake_unlock();
    return value;
}

static bool has(const struct fake_nic *nic, enum rule rule)
{
    return (nic->contract->rules & rule) != 0;
}

static uint16_t id_of(const struct fake_nic *nic)
{
    return (uint16_t)(nic - nics);
}

static bool is_among(const struct rte_ether_addr *macs, int count, uint32_t group)
{
    const uint8_t *bytes = (const uint8_t *)&group;
    const uint8_t mac[6] = {1, 0, 0x5e, bytes[1] & 0x7f, bytes[2], bytes[3]};
    bool is_found = false;
    for (int index = 0; index < count; index++) {
        is_found |= memcmp(&macs[index], mac, sizeof(mac)) == 0;
    }
    return is_found;
}

bool fake_receives_group(const struct fake_nic *nic, uint32_t group)
{
    const struct fake_state *state = &nic->state;
    bool is_let_in = has(nic, PASSES_ALL_MULTICAST) || state->list_overflows ||
                     (state->takes_all_multicast && !nic->is_untrusted) ||
                     is_among(state->list, state->list_count, group) ||
                     is_among(state->added, state->added_count, group);
    for (int index = 0; state->is_isolated && index < FAKE_MOST_ADDRESSES; index++) {
        is_let_in |= state->rules[index] == group;
    }
    return state->is_started && is_let_in;
}

static void check_watched_group(struct fake_nic *nic)
{
    nic->interruptions += nic->watched_group != 0 && !fake_receives_group(nic, nic->watched_group);
}

/* Each command is between these two. */
static struct fake_nic *begin(uint16_t id)
{
    fake_lock();
    if (id >= nic_count || !nics[id].is_probed) {
        fprintf(stderr, "a command for port %u, which does not exist\n", id);
        abort();
    }
    nics[id].calls_in_recovery += nics[id].is_recovering;
    return &nics[id];
}

static int end(struct fake_nic *nic, int result)
{
    check_watched_group(nic);
    fake_unlock();
    return result;
}

static void forget(struct fake_nic *nic)
{
    memset(&nic->state, 0, sizeof(nic->state));
    nic->state.mtu = RTE_ETHER_MTU;
    /* A virtual function with no fixed address gets a new one at each reset. */
    nic->state.mac =
        (struct rte_ether_addr){{2, 0, 0, 0, (uint8_t)nic->resets, (uint8_t)id_of(nic)}};
}

struct fake_nic *fake_plug(const struct contract *contract, const struct fake_nic *sibling)
{
    struct fake_nic *nic = &nics[nic_count++];
    memset(nic, 0, sizeof(*nic));
    nic->contract = contract;
    nic->is_present = true;
    nic->is_probed = has(nic, ON_VMBUS);
    nic->flags = (has(nic, HAS_LINK_INTERRUPT) ? RTE_ETH_DEV_INTR_LSC : 0U) |
                 (has(nic, HAS_REMOVAL_INTERRUPT) ? RTE_ETH_DEV_INTR_RMV : 0U);
    snprintf(nic->name, sizeof(nic->name),
             has(nic, ON_VMBUS) ? "000d3a4f-b1c2-000d-3a4f-b1c2000d3a%02x" : "fffe:00:%02x.0",
             id_of(sibling != NULL ? sibling : nic));
    forget(nic);
    return nic;
}

void fake_unplug_all(void)
{
    nic_count = 0;
}

static struct fake_nic *nic_named(const char *name)
{
    for (struct fake_nic *nic = nics; nic < nics + nic_count; nic++) {
        if (strcmp(nic->name, name) == 0 && nic->is_present) {
            return nic;
        }
    }
    return NULL;
}

/* The bus. A struct rte_device is its first port's name. */

struct rj_pci_device rj_pci_describe(const char *address)
{
    fake_lock();
    const struct fake_nic *nic = nic_named(address);
    struct rj_pci_device device = {.exists = nic != NULL, .is_network = true};
    if (nic != NULL) {
        device.vendor = nic->contract->vendor;
        device.id = nic->contract->device;
    }
    fake_unlock();
    return device;
}

bool rj_pci_check(const char *address, struct rj_fault *fault)
{
    return rj_pci_describe(address).exists ||
           rj_fail(fault, RJ_FAULT_GENERIC, "there is no PCI device %s", address);
}

static bool accepts(const struct fake_nic *nic, const char *arguments)
{
    for (const char *next = arguments; *next != '\0'; next += *next == ',') {
        char key[32];
        snprintf(key, sizeof(key), "%.*s", (int)strcspn(next, "=,"), next);
        if (nic->contract->keys == NULL || strstr(nic->contract->keys, key) == NULL) {
            return false;
        }
        next += strcspn(next, ",");
    }
    return true;
}

int rte_eal_hotplug_add(const char *bus, const char *name, const char *arguments)
{
    int result = -ENODEV;
    fake_lock();
    for (struct fake_nic *nic = nics; nic < nics + nic_count; nic++) {
        if (strcmp(nic->name, name) == 0 && nic->is_present && !has(nic, ON_VMBUS) &&
            accepts(nic, arguments)) {
            snprintf(nic->arguments, sizeof(nic->arguments), "%s", arguments);
            nic->is_probed = true;
            forget(nic);
            result = 0;
        }
    }
    fake_unlock();
    return result;
}

int rte_dev_remove(struct rte_device *device)
{
    fake_lock();
    for (struct fake_nic *nic = nics; nic < nics + nic_count; nic++) {
        nic->is_probed &= strcmp(nic->name, (const char *)device) != 0;
    }
    fake_unlock();
    return 0;
}

const char *rte_dev_name(const struct rte_device *device)
{
    return (const char *)device;
}

const struct rte_devargs *rte_dev_devargs(const struct rte_device *device)
{
    static _Thread_local struct rte_devargs given;
    given.args = nic_named((const char *)device)->arguments;
    return &given;
}

int rte_dev_event_callback_register(const char *name, rte_dev_event_cb_fn call, void *context)
{
    on_bus_event = call;
    return 0;
}

void fake_ask_back(struct fake_nic *nic)
{
    if (on_bus_event != NULL) {
        on_bus_event(nic->name, RTE_DEV_EVENT_REMOVE, NULL);
    }
}

int rte_eth_dev_callback_register(uint16_t id, enum rte_eth_event_type event,
                                  rte_eth_dev_cb_fn call, void *context)
{
    on_event[event] = call;
    event_contexts[event] = context;
    return 0;
}

void fake_raise(struct fake_nic *nic, enum rte_eth_event_type event)
{
    fake_lock();
    bool is_masked = (event == RTE_ETH_EVENT_INTR_LSC && !nic->state.conf.intr_conf.lsc) ||
                     (event == RTE_ETH_EVENT_INTR_RMV && !nic->state.conf.intr_conf.rmv);
    fake_unlock();
    if (!is_masked && on_event[event] != NULL) {
        on_event[event](id_of(nic), event, event_contexts[event], NULL);
    }
}

/* Finding, configuring and starting. */

int rte_eth_dev_is_valid_port(uint16_t id)
{
    return (int)LOCKED(id < nic_count && nics[id].is_probed);
}

/* mana adds a number to each port's name. */
int rte_eth_dev_get_port_by_name(const char *name, uint16_t *id)
{
    fake_lock();
    const struct fake_nic *nic = nic_named(name);
    bool is_found = nic != NULL && nic->is_probed && strcmp(nic->contract->label, "mana") != 0;
    *id = is_found ? id_of(nic) : 0;
    fake_unlock();
    return is_found ? 0 : -ENODEV;
}

int rte_eth_dev_socket_id(uint16_t id)
{
    return SOCKET_ID_ANY;
}

int rte_eth_dev_info_get(uint16_t id, struct rte_eth_dev_info *info)
{
    struct fake_nic *nic = begin(id);
    const struct contract *contract = nic->contract;
    struct fake_nic *first = nics;
    while (strcmp(first->name, nic->name) != 0) {
        first++;
    }
    struct rte_eth_desc_lim rings = {contract->most_ring, 32, contract->ring_step};
    *info = (struct rte_eth_dev_info)
    {
        .device = (struct rte_device *)first->name, .driver_name = contract->driver_name,
        .if_index = has(nic, SHARED_WITH_KERNEL) ? if_nametoindex(FAKE_INTERFACE) : 0,
        .min_mtu = RTE_ETHER_MIN_MTU, .max_mtu = contract->max_mtu,
        .max_rx_pktlen = contract->max_rx_pktlen,
#if RTE_VERSION >= RTE_VERSION_NUM(23, 11, 0, 0)
        .max_rx_bufsize = UINT32_MAX,
#endif
        .dev_flags = &nic->flags, .max_rx_queues = FAKE_MOST_QUEUES,
        .max_tx_queues = FAKE_MOST_QUEUES,
        .rx_offload_capa = RTE_ETH_RX_OFFLOAD_CHECKSUM |
                           (has(nic, FILTERS_VLANS) ? RTE_ETH_RX_OFFLOAD_VLAN_FILTER : 0) |
                           (contract->clock != NO_TIMESTAMPS ? RTE_ETH_RX_OFFLOAD_TIMESTAMP : 0),
        .tx_offload_capa = RTE_ETH_TX_OFFLOAD_IPV4_CKSUM | RTE_ETH_TX_OFFLOAD_UDP_CKSUM |
                           RTE_ETH_TX_OFFLOAD_TCP_CKSUM,
        .rx_desc_lim = rings, .tx_desc_lim = rings,
    };
    return end(nic, 0);
}

static bool allows_mtu(const struct contract *contract, uint32_t mtu)
{
    return mtu <= contract->max_mtu &&
           (contract->max_mtu != UINT16_MAX ||
            mtu + RTE_ETHER_HDR_LEN + RTE_ETHER_CRC_LEN <= contract->max_rx_pktlen);
}

int rte_eth_dev_configure(uint16_t id, uint16_t receive, uint16_t transmit,
                          const struct rte_eth_conf *conf)
{
    struct fake_nic *nic = begin(id);
    struct rte_eth_dev_info info;
    if (rte_eth_dev_info_get(id, &info) != 0 || nic->state.is_started ||
        receive > FAKE_MOST_QUEUES || transmit > FAKE_MOST_QUEUES ||
        !allows_mtu(nic->contract, conf->rxmode.mtu) ||
        (conf->rxmode.offloads & ~info.rx_offload_capa) != 0 ||
        (conf->txmode.offloads & ~info.tx_offload_capa) != 0 ||
        (conf->intr_conf.lsc && !has(nic, HAS_LINK_INTERRUPT)) ||
        (conf->intr_conf.rmv && !has(nic, HAS_REMOVAL_INTERRUPT)) ||
        (has(nic, EQUAL_POWER_OF_TWO_QUEUES) &&
         (receive != transmit || !rte_is_power_of_2(receive)))) {
        return end(nic, -EINVAL);
    }
    nic->state.conf = *conf;
    nic->state.receive_queues = receive;
    nic->state.transmit_queues = transmit;
    if (!has(nic, MTU_ONLY_BY_SETTING)) {
        nic->state.mtu = (uint16_t)conf->rxmode.mtu;
    }
    return end(nic, 0);
}

int rte_eth_dev_set_mtu(uint16_t id, uint16_t mtu)
{
    struct fake_nic *nic = begin(id);
    bool is_allowed = nic->state.receive_queues > 0 && allows_mtu(nic->contract, mtu);
    nic->state.mtu = is_allowed ? mtu : nic->state.mtu;
    return end(nic, is_allowed ? 0 : -EINVAL);
}

static bool allows_ring(const struct fake_nic *nic, uint16_t ring)
{
    return ring >= 32 && ring <= nic->contract->most_ring && ring % nic->contract->ring_step == 0 &&
           (!has(nic, POWER_OF_TWO_RINGS) || rte_is_power_of_2(ring));
}

int rte_eth_rx_queue_setup(uint16_t id, uint16_t queue, uint16_t ring, unsigned node,
                           const struct rte_eth_rxconf *conf, struct rte_mempool *pool)
{
    struct fake_nic *nic = begin(id);
    nic->state.receive_ring = ring;
    nic->state.pool = pool;
    uint32_t room = rte_pktmbuf_data_room_size(pool) - RTE_PKTMBUF_HEADROOM;
    bool holds_frame =
        (has(nic, POWER_OF_TWO_BUFFERS) ? rte_align32prevpow2(room) : room) >= nic->state.mtu + 26U;
    return end(nic, queue < nic->state.receive_queues && allows_ring(nic, ring) && holds_frame
                        ? 0
                        : -EINVAL);
}

int rte_eth_tx_queue_setup(uint16_t id, uint16_t queue, uint16_t ring, unsigned node,
                           const struct rte_eth_txconf *conf)
{
    struct fake_nic *nic = begin(id);
    uint64_t offloads = nic->state.conf.txmode.offloads;
    bool is_refused =
        queue >= nic->state.transmit_queues || !allows_ring(nic, ring) ||
        (has(nic, TX_RING_IN_32S) && (ring % 32 != 0 || ring == 32)) ||
        (has(nic, TCP_CHECKSUM_WITH_UDP) &&
         !(offloads & RTE_ETH_TX_OFFLOAD_UDP_CKSUM) != !(offloads & RTE_ETH_TX_OFFLOAD_TCP_CKSUM));
    return end(nic, is_refused ? -EINVAL : 0);
}

/* A queue is its count of waiting packets. */
static uint16_t receive_burst(void *queue, struct rte_mbuf **packets, uint16_t most)
{
    int *waiting = queue;
    struct fake_nic *nic = &nics[((char *)queue - (char *)nics) / (ptrdiff_t)sizeof(*nic)];
    uint16_t count = 0;
    fake_lock();
    for (; count<most && * waiting> 0; --*waiting) {
        packets[count++] = rte_pktmbuf_alloc(nic->state.pool);
    }
    fake_unlock();
    return count;
}

void fake_deliver(struct fake_nic *nic, int count)
{
    fake_lock();
    int queues = has(nic, SPREADS_OVER_PAIRS)
                     ? RTE_MAX(nic->state.receive_queues, nic->state.transmit_queues)
                     : 1;
    for (int flow = 0; flow < count && !nic->state.is_deaf; flow++) {
        nic->waiting[flow % queues]++;
    }
    fake_unlock();
}

int rte_eth_dev_start(uint16_t id)
{
    static void *queues[MOST_NICS][FAKE_MOST_QUEUES];
    static void *no_callbacks[FAKE_MOST_QUEUES];
    struct fake_nic *nic = begin(id);
    for (int queue = 0; queue < FAKE_MOST_QUEUES; queue++) {
        queues[id][queue] = queue < nic->state.receive_queues ? &nic->waiting[queue] : NULL;
    }
    rte_eth_fp_ops[id].rx_pkt_burst = receive_burst;
    rte_eth_fp_ops[id].rxq.data = queues[id];
    rte_eth_fp_ops[id].rxq.clbk = (void *)no_callbacks;
    nic->state.is_started = nic->state.pool != NULL;
    nic->state.is_deaf = false;
    nic->timer_lcore = rte_lcore_id();
    return end(nic, nic->state.is_started ? 0 : -EINVAL);
}

int rte_eth_dev_stop(uint16_t id)
{
    struct fake_nic *nic = begin(id);
    nic->state.is_started = false;
    return end(nic, 0);
}

int rte_eth_dev_close(uint16_t id)
{
    struct fake_nic *nic = begin(id);
    nic->is_probed = nic->state.is_started;
    return end(nic, nic->is_probed ? -EINVAL : 0);
}

int rte_eth_dev_reset(uint16_t id)
{
    struct fake_nic *nic = begin(id);
    if (!has(nic, HAS_RESET)) {
        return end(nic, -ENOTSUP);
    }
    nic->resets++;
    while (nic->holds_reset) {
        fake_unlock();
        rj_sleep(RJ_MILLISECOND);
        fake_lock();
    }
    forget(nic);
    return end(nic, nic->fails_reset ? -EAGAIN : 0);
}

int rte_timer_manage(void)
{
    fake_lock();
    for (struct fake_nic *nic = nics; nic < nics + nic_count; nic++) {
        nic->watchdog_runs += rte_lcore_id() != LCORE_ID_ANY && nic->timer_lcore == rte_lcore_id();
    }
    fake_unlock();
    return 0;
}

/* Filters. */

int rte_eth_macaddr_get(uint16_t id, struct rte_ether_addr *mac)
{
    struct fake_nic *nic = begin(id);
    *mac = nic->state.mac;
    return end(nic, 0);
}

int rte_eth_dev_default_mac_addr_set(uint16_t id, struct rte_ether_addr *mac)
{
    struct fake_nic *nic = begin(id);
    nic->state.mac = *mac;
    return end(nic, 0);
}

int rte_eth_dev_mac_addr_add(uint16_t id, struct rte_ether_addr *mac, uint32_t pool)
{
    struct fake_nic *nic = begin(id);
    int slots = nic->contract->mac_slots;
    if (nic->state.added_count >= (nic->is_untrusted ? RTE_MIN(slots, UNTRUSTED_SLOTS) : slots)) {
        return end(nic, slots == 0 ? -ENOTSUP : -ENOSPC);
    }
    nic->state.added[nic->state.added_count++] = *mac;
    return end(nic, 0);
}

int rte_eth_dev_mac_addr_remove(uint16_t id, struct rte_ether_addr *mac)
{
    struct fake_nic *nic = begin(id);
    for (int index = 0; index < nic->state.added_count; index++) {
        if (rte_is_same_ether_addr(&nic->state.added[index], mac)) {
            nic->state.added[index] = nic->state.added[--nic->state.added_count];
        }
    }
    return end(nic, 0);
}

int rte_eth_dev_set_mc_addr_list(uint16_t id, struct rte_ether_addr *macs, uint32_t count)
{
    struct fake_nic *nic = begin(id);
    enum list_manner manner = nic->contract->list;
    bool is_long = (int)count > nic->contract->list_size;
    if (manner == NO_LIST || manner == LIST_IGNORED) {
        return end(nic, manner == NO_LIST ? -ENOTSUP : 0);
    }
    if (is_long && (manner == LIST_REFUSED_IF_LONG || manner == LIST_EMPTIED_FIRST)) {
        return end(nic, -EINVAL);
    }
    if (manner == LIST_EMPTIED_FIRST) {
        nic->state.list_count = 0;
        check_watched_group(nic);
    }
    nic->state.list_count = RTE_MIN((int)count, nic->contract->list_size);
    memcpy(nic->state.list, macs, (size_t)nic->state.list_count * sizeof(*macs));
    nic->state.list_overflows = manner == LIST_OR_ALL_IF_LONG && is_long;
    return end(nic, 0);
}

static int set_all_multicast(uint16_t id, bool is_on)
{
    struct fake_nic *nic = begin(id);
    if (is_on && !has(nic, HAS_ALL_MULTICAST)) {
        return end(nic, -ENOTSUP);
    }
    nic->state.takes_all_multicast = is_on;
    return end(nic, 0);
}

int rte_eth_allmulticast_enable(uint16_t id)
{
    return set_all_multicast(id, true);
}

int rte_eth_allmulticast_disable(uint16_t id)
{
    return set_all_multicast(id, false);
}

int rte_eth_promiscuous_disable(uint16_t id)
{
    return end(begin(id), 0);
}

int rte_eth_dev_get_vlan_offload(uint16_t id)
{
    struct fake_nic *nic = begin(id);
    bool is_filtering = (nic->state.conf.rxmode.offloads & RTE_ETH_RX_OFFLOAD_VLAN_FILTER) != 0;
    return end(nic, is_filtering ? RTE_ETH_VLAN_FILTER_OFFLOAD : 0);
}

int rte_eth_dev_set_vlan_offload(uint16_t id, int offloads)
{
    struct fake_nic *nic = begin(id);
    if ((offloads & RTE_ETH_VLAN_FILTER_OFFLOAD) != 0) {
        nic->state.conf.rxmode.offloads |= RTE_ETH_RX_OFFLOAD_VLAN_FILTER;
    }
    return end(nic, 0);
}

int rte_eth_dev_vlan_filter(uint16_t id, uint16_t vlan, int is_on)
{
    struct fake_nic *nic = begin(id);
    bool is_filtering = (nic->state.conf.rxmode.offloads & RTE_ETH_RX_OFFLOAD_VLAN_FILTER) != 0;
    nic->state.vlan = is_filtering && is_on ? vlan : 0;
    return end(nic, is_filtering ? 0 : -ENOSYS);
}

int rte_eth_dev_flow_ctrl_get(uint16_t id, struct rte_eth_fc_conf *control)
{
    return end(begin(id), -ENOTSUP);
}

int rte_flow_isolate(uint16_t id, int is_on, struct rte_flow_error *error)
{
    struct fake_nic *nic = begin(id);
    nic->state.is_isolated = has(nic, SHARED_WITH_KERNEL) && !nic->state.is_started && is_on;
    return end(nic, nic->state.is_isolated ? 0 : -ENOTSUP);
}

struct rte_flow *rte_flow_create(uint16_t id, const struct rte_flow_attr *attributes,
                                 const struct rte_flow_item pattern[],
                                 const struct rte_flow_action actions[],
                                 struct rte_flow_error *error)
{
    struct fake_nic *nic = begin(id);
    uint32_t *rule = nic->state.rules;
    while (*rule != 0) {
        rule++;
    }
    while (pattern->type != RTE_FLOW_ITEM_TYPE_IPV4) {
        pattern++;
    }
    bool is_taken = nic->state.is_started && !nic->refuses_rules;
    *rule = is_taken ? ((const struct rte_flow_item_ipv4 *)pattern->spec)->hdr.dst_addr : 0;
    end(nic, 0);
    return is_taken ? (struct rte_flow *)rule : NULL;
}

int rte_flow_destroy(uint16_t id, struct rte_flow *rule, struct rte_flow_error *error)
{
    struct fake_nic *nic = begin(id);
    *(uint32_t *)rule = 0;
    return end(nic, 0);
}

int rte_flow_flush(uint16_t id, struct rte_flow_error *error)
{
    struct fake_nic *nic = begin(id);
    memset(nic->state.rules, 0, sizeof(nic->state.rules));
    return end(nic, 0);
}

/* Readings. */

int rte_eth_link_get_nowait(uint16_t id, struct rte_eth_link *link)
{
    struct fake_nic *nic = begin(id);
    nic->link_questions += !nic->state.conf.intr_conf.lsc; /* else ethdev has the answer */
    nic->state.is_deaf |= nic->is_link_down && has(nic, DEAF_AFTER_LINK_LOSS);
    *link = (struct rte_eth_link){.link_speed = 25000,
                                  .link_status = nic->state.is_started && !nic->is_link_down};
    return end(nic, 0);
}

int rte_eth_stats_get(uint16_t id, struct rte_eth_stats *totals)
{
    struct fake_nic *nic = begin(id);
    nic->statistics_reads++;
    *totals = (struct rte_eth_stats){0};
    return end(nic, 0);
}

int rte_eth_read_clock(uint16_t id, uint64_t *ticks)
{
    struct fake_nic *nic = begin(id);
    *ticks = rte_rdtsc();
    return end(nic, nic->contract->clock >= TIMESTAMPS_WITH_HOSTS_CLOCK ? 0 : -ENOTSUP);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name, readability-non-const-parameter,
 * misc-unused-parameters) */
