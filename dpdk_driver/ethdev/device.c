#include <limits.h>
#include <stdlib.h>

#include <rte_ethdev.h>
#include <rte_mbuf_dyn.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/eal/eal.h"
#include "dpdk_driver/eal/eal_log.h"
#include "dpdk_driver/ethdev/device_internal.h"
#include "dpdk_driver/ethdev/memif_link.h"
#include "dpdk_driver/port/thread.h"

#define RING_MEMORY (4 << 20)

static const enum rte_eth_event_type events[] = {RTE_ETH_EVENT_INTR_RESET, RTE_ETH_EVENT_INTR_RMV};

static struct rj_device *device_of(struct rj_port *port)
{
    _Static_assert(offsetof(struct rj_device, port) == 0, "a device starts with its port");
    return (struct rj_device *)port;
}

static uint16_t receive_plainly(struct rj_port *port, struct rte_mbuf **packets, uint16_t most)
{
    struct rj_device *device = device_of(port);
    if (!rj_port_guard_enter(&device->guard, RJ_PORT_GUARD_RECEIVE)) {
        return 0;
    }
    uint16_t count = rte_eth_rx_burst(device->id, 0, packets, most);
    rj_port_guard_leave(&device->guard, RJ_PORT_GUARD_RECEIVE);
    return count;
}

/* For a device with timestamps, or one that is shared with the kernel. */
static uint16_t receive_with_extras(struct rj_port *port, struct rte_mbuf **packets, uint16_t most)
{
    struct rj_device *device = device_of(port);
    uint16_t count = receive_plainly(port, packets, most);
    if (device->kernel_copies != NULL && count < most) {
        count += rj_queue_pop(device->kernel_copies, &packets[count]);
    }
    for (uint16_t index = 0; port->has_timestamps && index < count; index++) {
        struct rte_mbuf *packet = packets[index];
        struct rj_packet_note *note = rte_mbuf_to_priv(packet);
        uint64_t ticks =
            *RTE_MBUF_DYNFIELD(packet, device->timestamp_offset, rte_mbuf_timestamp_t *);
        note->epoch_ns = packet->ol_flags & device->timestamp_flag
                             ? rj_device_clock_convert(&device->clock, ticks)
                             : 0;
    }
    return count;
}

/* Each driver wants its own seed in the checksum field, and ena wants flags changed as well. */
static uint16_t prepare_and_send(struct rj_device *device, uint16_t queue,
                                 struct rte_mbuf **packets, uint16_t count)
{
    uint16_t sound = rte_eth_tx_prepare(device->id, queue, packets, count);
    uint16_t taken = rte_eth_tx_burst(device->id, queue, packets, sound);
    if (rj_unlikely(taken == sound && sound < count)) { /* it would be refused for ever */
        rte_pktmbuf_free(packets[taken++]);
        rj_fetch_add(&device->refused, 1);
    }
    return taken;
}

/* With no link, packets are lost as on a cut cable, so that nothing waits for this port. */
static uint16_t transmit_plainly(struct rj_port *port, uint16_t queue, struct rte_mbuf **packets,
                                 uint16_t count)
{
    struct rj_device *device = device_of(port);
    if (rj_unlikely((rj_load_relaxed(&port->link_epoch) & 1) == 0 ||
                    !rj_port_guard_enter(&device->guard, queue))) {
        rte_pktmbuf_free_bulk(packets, count);
        rj_fetch_add(&device->unsent, count);
        return count;
    }
    uint16_t taken = device->needs_preparing ? prepare_and_send(device, queue, packets, count)
                                             : rte_eth_tx_burst(device->id, queue, packets, count);
    rj_port_guard_leave(&device->guard, queue);
    return taken;
}

/* The housekeeper borrows the first queue. Whoever finds it taken tries again later. */
static uint16_t transmit_beside_lacp(struct rj_port *port, uint16_t queue,
                                     struct rte_mbuf **packets, uint16_t count)
{
    struct rj_device *device = device_of(port);
    if (queue != 0) {
        return transmit_plainly(port, queue, packets, count);
    }
    if (__atomic_exchange_n(&device->is_first_queue_taken, true, __ATOMIC_ACQUIRE)) {
        return 0;
    }
    uint16_t taken = transmit_plainly(port, queue, packets, count);
    rj_store_release(&device->is_first_queue_taken, false);
    return taken;
}

void rj_device_send_lacp(struct rj_device *device)
{
    struct rte_mbuf *none = NULL;
    transmit_beside_lacp(&device->port, 0, &none, 0);
}

static const struct rj_port_operations *operations_of(const struct rj_device *device)
{
    static const struct rj_port_operations operations[2][2] = {
        {{receive_plainly, transmit_plainly}, {receive_plainly, transmit_beside_lacp}},
        {{receive_with_extras, transmit_plainly}, {receive_with_extras, transmit_beside_lacp}},
    };
    return &operations[device->port.has_timestamps || device->is_isolated][device->is_lacp];
}

/* On EAL's interrupt thread, which must not stop a device itself. */
static int note_event(uint16_t id, enum rte_eth_event_type event, void *context, void *result)
{
    (void)id;
    (void)result;
    struct rj_device *device = context;
    rj_store_release(event == RTE_ETH_EVENT_INTR_RMV ? &device->is_removed : &device->wants_reset,
                     true);
    return 0;
}

void rj_device_declare(const struct rj_device_config *config, struct rj_eal_devices *devices)
{
    struct rj_device_string string;
    struct rj_fault unused;
    devices->count++;
    if (!rj_device_string_parse(&string, config->device, &unused)) {
        return;
    }
    devices->heap_bytes += rj_packet_pool_bytes(rj_device_plan(config, &string).pool) + RING_MEMORY;
    for (int index = 0; index < rj_device_string_leaf_count(&string); index++) {
        struct rj_device_string leaf;
        if (rj_device_string_leaf(&string, index, &leaf, &unused) && leaf.kind == RJ_DEVICE_PCI) {
            struct rj_eal_pci_device *pci = &devices->pci[devices->pci_count++];
            pci->port = config->number;
            memcpy(pci->address, leaf.name, sizeof(pci->address));
            rj_device_string_join(&leaf, pci->arguments, sizeof(pci->arguments));
        }
    }
}

static void name_setting(const struct rj_device_config *config, struct rj_fault *fault)
{
    struct rj_fault cause = *fault;
    rj_fault_set(fault, cause.code, 0, "ramjet.port.%d.device: %s", config->number, cause.text);
    fault->os_error = cause.os_error;
}

static bool bring_up(struct rj_device *device, struct rj_fault *fault)
{
    struct rj_device_string string;
    if (!rj_device_string_parse(&string, device->config.device, fault)) {
        return false;
    }
    device->plan = rj_device_plan(&device->config, &string);
    if (!rj_device_attach(device, &string, fault) || !rj_device_configure(device, fault)) {
        return false;
    }
    device->port.operations = operations_of(device);
    for (size_t index = 0; index < RJ_COUNT_OF(events); index++) {
        rte_eth_dev_callback_register(device->id, events[index], note_event, device);
    }
    /* An error that matters goes into the fault; others are about interrupts that nobody uses. */
    rj_eal_log_limit(RJ_SEVERITY_INFO);
    bool has_started = rj_device_start(device, fault);
    rj_eal_log_limit(RJ_SEVERITY_ERROR);
    return has_started;
}

struct rj_device *rj_device_open(const struct rj_device_config *config, struct rj_journal *journal,
                                 struct rj_fault *fault)
{
    struct rj_device *device = rj_allocate_lines(sizeof(*device));
    device->config = *config;
    device->journal = journal;
    device->id = RJ_NO_ETHDEV;
    device->ethdev.id = RJ_NO_ETHDEV;
    device->timer_lcore = UINT_MAX;
    if (!bring_up(device, fault)) {
        name_setting(config, fault);
        rj_device_close(device);
        return NULL;
    }
    return device;
}

void rj_device_close(struct rj_device *device)
{
    if (device == NULL) {
        return;
    }
    rj_eal_log_limit(RJ_SEVERITY_TRACE); /* nothing could be done about it now */
    rj_memif_link_destroy(device->memif);
    if (device->port.operations != NULL) {
        for (size_t index = 0; index < RJ_COUNT_OF(events); index++) {
            while (rte_eth_dev_callback_unregister(device->id, events[index], note_event, device) ==
                   -EAGAIN) {
                rj_sleep(RJ_MILLISECOND);
            }
        }
        rj_device_stop(device);
    }
    rj_device_detach(device);
    rj_eal_log_limit(RJ_SEVERITY_ERROR);
    rj_eal_return_lcore(device->timer_lcore);
    rj_queue_destroy(device->kernel_copies);
    rte_mempool_free(device->port.pool);
    free(device->groups);
    free(device);
}

struct rj_port *rj_device_port(struct rj_device *device)
{
    return &device->port;
}

const char *rj_device_driver_name(const struct rj_device *device)
{
    return device->driver_name;
}
